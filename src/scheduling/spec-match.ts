import { own } from '../base/collections.ts';
import { parseBoolean, parseNumber } from '../base/text.ts';

export type Matcher = (value: string | number) => boolean;

const NUMERIC: Readonly<Record<string, (value: number, operand: number) => boolean>> = {
  // A lone `=` means "at least".
  '=': (value, operand) => value >= operand,
  '==': (value, operand) => value === operand,
  '!=': (value, operand) => value !== operand,
  '>=': (value, operand) => value >= operand,
  '<=': (value, operand) => value <= operand,
};

const TEXTUAL: Readonly<Record<string, (value: string, operands: readonly [string, ...string[]]) => boolean>> = {
  's==': (value, [operand]) => value === operand,
  's!=': (value, [operand]) => value !== operand,
  's<': (value, [operand]) => value < operand,
  's<=': (value, [operand]) => value <= operand,
  's>': (value, [operand]) => value > operand,
  's>=': (value, [operand]) => value >= operand,
  '<in>': (value, [operand]) => value.includes(operand),
  '<all-in>': (value, operands) => operands.every((operand) => value.includes(operand)),
  '<or>': (value, operands) => operands.some((operand, at) => at % 2 === 0 && operand === value),
};

/**
 * Reads an extra spec's value, such as `>= 4` or `<or> a <or> b`. One that starts with no operator asks for equal
 * text. Gives nothing when an operator lacks its operand, or a numeric one has no number.
 */
export function parseMatcher(requirement: string): Matcher | undefined {
  const [operator = '', first, ...rest] = requirement.trim().split(/\s+/);
  const numeric = own(NUMERIC, operator);
  const textual = own(TEXTUAL, operator);
  if (!numeric && !textual) return (value) => String(value) === requirement;
  if (first === undefined) return undefined;
  if (textual) {
    const operands = [first, ...rest] as const;
    return (value) => textual(String(value), operands);
  }
  const operand = parseNumber(first);
  if (!numeric || operand === undefined) return undefined;
  return (value) => {
    const number = typeof value === 'number' ? value : parseNumber(value);
    return number !== undefined && numeric(number, operand);
  };
}

export type CapabilityMatcher = (value: string | number | boolean) => boolean;

/** Manila's dialect of `parseMatcher`: it ignores case, and adds booleans and `<is>`. */
export function parseCapabilityMatcher(requirement: string): CapabilityMatcher | undefined {
  const wanted = requirement.trim().toLowerCase();
  const [operator, operand = ''] = wanted.split(/\s+/);
  if (operator === '<is>') {
    const truth = parseBoolean(operand);
    return truth === undefined ? undefined : (value) => (parseBoolean(String(value)) ?? false) === truth;
  }
  const matches = parseMatcher(wanted);
  if (!matches) return undefined;
  const truth = parseBoolean(wanted);
  return (value) => {
    if (typeof value === 'boolean' && truth !== undefined) return value === truth;
    return matches(typeof value === 'number' ? value : String(value).toLowerCase());
  };
}

/** Whether a value starts like an operator but has none, as `> 4` and `>=4` do. It would be compared as plain text. */
export function hasFalseOperator(requirement: string): boolean {
  const [word = ''] = requirement.trim().toLowerCase().split(/\s+/);
  return /^(s?[<>=]|s?!=)/.test(word) && word !== '<is>' && !own(NUMERIC, word) && !own(TEXTUAL, word);
}
