import { arithmetic, equal, isFailure, isTrue, numberOf, ordering, type Operator, type Outcome } from './values.ts';

/** A compiled part of an expression. `Subject` is whatever its variables are read from. */
export type Term<Subject> = (subject: Subject) => Outcome;

/** An operator, and the operand on its right. */
export interface Link<Subject> {
  readonly operator: Operator;
  readonly term: Term<Subject>;
}

export type Operators = ReadonlyMap<string, Operator>;

export const POWER = arithmetic((a, b) => a ** b);

export const PRODUCTS: Operators = new Map([
  ['*', arithmetic((a, b) => a * b)],
  ['/', arithmetic((a, b) => a / b)],
]);

export const SUMS: Operators = new Map([
  ['+', arithmetic((a, b) => a + b)],
  ['-', arithmetic((a, b) => a - b)],
]);

export const COMPARISONS: Operators = new Map<string, Operator>([
  ['==', equal],
  ['!=', (a, b) => !equal(a, b)],
  ['<', ordering((a, b) => a < b)],
  ['<=', ordering((a, b) => a <= b)],
  ['>', ordering((a, b) => a > b)],
  ['>=', ordering((a, b) => a >= b)],
]);

export const EXTREMES: Operators = new Map([
  ['min', arithmetic(Math.min)],
  ['max', arithmetic(Math.max)],
]);

/** `a - b + c`. It is a loop, so that a long row takes no more stack than a short one. */
export const fold =
  <S>(first: Term<S>, links: readonly Link<S>[]): Term<S> =>
  (subject) => {
    let left = first(subject);
    for (const { operator, term } of links) {
      if (isFailure(left)) return left;
      const right = term(subject);
      left = isFailure(right) ? right : operator(left, right);
    }
    return left;
  };

/** `a < b <= c` is `a < b and b <= c`. */
export const compare =
  <S>(first: Term<S>, links: readonly Link<S>[]): Term<S> =>
  (subject) => {
    let left = first(subject);
    if (isFailure(left)) return left;
    for (const { operator, term } of links) {
      const right = term(subject);
      if (isFailure(right)) return right;
      const holds = operator(left, right);
      if (holds !== true) return holds;
      left = right;
    }
    return true;
  };

/** `or` gives its first true operand and `and` its first false one, or else the last. */
export const firstThatIs =
  <S>(wanted: boolean, terms: readonly Term<S>[]): Term<S> =>
  (subject) => {
    let outcome: Outcome = !wanted;
    for (const term of terms) {
      outcome = term(subject);
      if (isFailure(outcome) || isTrue(outcome) === wanted) break;
    }
    return outcome;
  };

export const choose =
  <S>(condition: Term<S>, ifTrue: Term<S>, ifFalse: Term<S>): Term<S> =>
  (subject) => {
    const outcome = condition(subject);
    if (isFailure(outcome)) return outcome;
    return isTrue(outcome) ? ifTrue(subject) : ifFalse(subject);
  };

export const not =
  <S>(term: Term<S>): Term<S> =>
  (subject) => {
    const outcome = term(subject);
    return isFailure(outcome) ? outcome : !isTrue(outcome);
  };

export const calculate =
  <S>(change: (value: number) => number, term: Term<S>): Term<S> =>
  (subject) => {
    const value = numberOf(term(subject));
    return isFailure(value) ? value : change(value);
  };
