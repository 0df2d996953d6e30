/* The language of `filter_function` and `goodness_function`. docs/share-scheduling.md describes it. */
import { parse } from './parser.ts';
import type { Term } from './terms.ts';
import { SyntaxFault } from './tokens.ts';
import { resolveVariable, type Pairing } from './variables.ts';

export { isFailure, isTrue, numberOf } from './values.ts';

export type Expression = Term<Pairing>;

const MOST_CACHED = 1000;

/** Pools mostly share a few functions. */
const cache = new Map<string, Expression>();

function parsed(text: string): Expression | SyntaxFault {
  try {
    return parse(text, resolveVariable);
  } catch (error) {
    if (error instanceof SyntaxFault) return error;
    throw error;
  }
}

/** Such as `at column 12: expected a value, but found the end.` Gives nothing for a sound expression. */
export function faultOfExpression(text: string): string | undefined {
  const result = parsed(text);
  return result instanceof SyntaxFault ? result.message : undefined;
}

/** Never throws: text that cannot be parsed gives an expression that always fails. */
export function compile(text: string): Expression {
  const known = cache.get(text);
  if (known) return known;
  const result = parsed(text);
  const failure = { cause: result instanceof SyntaxFault ? result.message : '' };
  const expression = result instanceof SyntaxFault ? () => failure : result;
  if (cache.size >= MOST_CACHED) cache.clear();
  cache.set(text, expression);
  return expression;
}
