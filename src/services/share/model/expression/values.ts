import { clip, parseBoolean, parseNumber } from '../../../../base/text.ts';

export type Value = number | string | boolean;

/** Why an expression has no value. It is returned, since throwing for each of thousands of pools is slow. */
export interface Failure {
  readonly cause: string;
}

export type Outcome = Value | Failure;

export const isFailure = (outcome: Outcome): outcome is Failure => typeof outcome === 'object';

/** Extra specs are always text, so text counts as the number that it spells. True is 1. */
export function numberOf(outcome: Outcome): number | Failure {
  if (typeof outcome === 'number' || isFailure(outcome)) return outcome;
  if (typeof outcome === 'boolean') return Number(outcome);
  return parseNumber(outcome) ?? { cause: `"${clip(outcome, 40)}" is not a number` };
}

export function isTrue(value: Value): boolean {
  if (typeof value !== 'string') return Boolean(value);
  return parseBoolean(value) ?? Boolean(parseNumber(value) ?? value);
}

export type Operator = (left: Value, right: Value) => Outcome;

const NOT_FINITE: Failure = { cause: 'it divides by zero, or gives no finite number' };

export const arithmetic =
  (calculate: (left: number, right: number) => number): Operator =>
  (left, right) => {
    const a = numberOf(left);
    const b = numberOf(right);
    if (isFailure(a)) return a;
    if (isFailure(b)) return b;
    const result = calculate(a, b);
    return Number.isFinite(result) ? result : NOT_FINITE;
  };

/** Two texts are never read as numbers here: an id may be all digits, and too long for one. */
export function equal(left: Value, right: Value): boolean {
  if (typeof left === typeof right) return left === right;
  if (typeof right === 'string') return equal(right, left);
  if (typeof left !== 'string') return Number(left) === Number(right);
  return (typeof right === 'boolean' ? parseBoolean(left) : parseNumber(left)) === right;
}

export const ordering =
  (holds: <T extends number | string>(left: T, right: T) => boolean): Operator =>
  (left, right) => {
    const a = numberOf(left);
    const b = numberOf(right);
    if (!isFailure(a) && !isFailure(b)) return holds(a, b);
    if (typeof left === 'string' && typeof right === 'string') return holds(left, right);
    return isFailure(a) ? a : b;
  };
