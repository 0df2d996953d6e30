import { clip, didYouMean } from '../../../../base/text.ts';
import {
  COMPARISONS,
  EXTREMES,
  POWER,
  PRODUCTS,
  SUMS,
  calculate,
  choose,
  compare,
  firstThatIs,
  fold,
  not,
  type Link,
  type Operators,
  type Term,
} from './terms.ts';
import { SyntaxFault, describeToken, tokenize, type Token } from './tokens.ts';

export const MOST_CHARACTERS = 4096;
export const MOST_DEPTH = 32;

const FUNCTIONS = ['abs', ...EXTREMES.keys()];

/** Gives the term that reads a variable, or a sentence that says why there is no such variable. */
export type Resolver<Subject> = (name: string) => Term<Subject> | string;

/** The methods run from the loosest binding to the tightest. The order is Manila's, which is not C's or Python's. */
class Parser<S> {
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  readonly #resolve: Resolver<S>;
  #at = 0;
  #depth = 0;

  constructor(source: string, resolve: Resolver<S>) {
    this.#tokens = tokenize(source);
    this.#end = { kind: 'end', value: '', column: source.trimEnd().length + 1 };
    this.#resolve = resolve;
  }

  whole(): Term<S> {
    const term = this.#or();
    if (this.#next.kind !== 'end') throw this.#expected('an operator');
    return term;
  }

  #or(): Term<S> {
    const [first, ...rest] = this.#separated('or', () => this.#and());
    return rest.length > 0 ? firstThatIs(true, [first, ...rest]) : first;
  }

  #and(): Term<S> {
    const [first, ...rest] = this.#separated('and', () => this.#choice());
    return rest.length > 0 ? firstThatIs(false, [first, ...rest]) : first;
  }

  #choice(): Term<S> {
    const condition = this.#row(COMPARISONS, compare, () => this.#negation());
    if (!this.#take('?')) return condition;
    const ifTrue = this.#nested(() => this.#choice());
    this.#require(':');
    const ifFalse = this.#nested(() => this.#choice());
    return choose(condition, ifTrue, ifFalse);
  }

  #negation(): Term<S> {
    if (this.#take('not')) return not(this.#nested(() => this.#negation()));
    return this.#row(SUMS, fold, () => this.#row(PRODUCTS, fold, () => this.#signed()));
  }

  #signed(): Term<S> {
    const operand = () => this.#nested(() => this.#signed());
    if (this.#take('-')) return calculate((value) => 0 - value, operand());
    if (this.#take('+')) return calculate((value) => value, operand());
    const base = this.#operand();
    return this.#take('^') ? fold(base, [{ operator: POWER, term: operand() }]) : base;
  }

  #operand(): Term<S> {
    if (this.#take('(')) {
      const inner = this.#nested(() => this.#or());
      this.#require(')');
      return inner;
    }
    const token = this.#next;
    if (token.kind === 'symbol' || token.kind === 'end') throw this.#expected('a value');
    this.#at++;
    if (token.kind === 'name') return this.#take('(') ? this.#call(token) : this.#variable(token);
    const constant = token.kind === 'number' ? Number(token.value) : token.value;
    if (constant === Infinity) throw new SyntaxFault(token.column, 'this number is too large.');
    return () => constant;
  }

  #call({ value: name, column }: Token): Term<S> {
    if (!FUNCTIONS.includes(name)) {
      const advice = didYouMean(name, FUNCTIONS) || ` There are ${FUNCTIONS.join(', ')}.`;
      throw new SyntaxFault(column, `there is no function ${clip(name, 40)}.${advice}`);
    }
    const [first, ...rest] = this.#separated(',', () => this.#nested(() => this.#or()));
    this.#require(')');
    const extreme = EXTREMES.get(name);
    if (!extreme && rest.length === 0) return calculate(Math.abs, first);
    if (!extreme || rest.length === 0) {
      throw new SyntaxFault(column, `${name} takes ${extreme ? 'two or more values' : 'one value'}.`);
    }
    const links = rest.map((term) => ({ operator: extreme, term }));
    return fold(first, links);
  }

  #variable({ value: name, column }: Token): Term<S> {
    if (/^true$/i.test(name)) return () => true;
    if (/^false$/i.test(name)) return () => false;
    const term = this.#resolve(name);
    if (typeof term === 'string') throw new SyntaxFault(column, term);
    return term;
  }

  #row(operators: Operators, join: (first: Term<S>, links: Link<S>[]) => Term<S>, operand: () => Term<S>): Term<S> {
    const first = operand();
    const links: Link<S>[] = [];
    for (;;) {
      const operator = this.#next.kind === 'symbol' && operators.get(this.#next.value);
      if (!operator) return links.length > 0 ? join(first, links) : first;
      this.#at++;
      links.push({ operator, term: operand() });
    }
  }

  #separated(symbol: string, operand: () => Term<S>): [Term<S>, ...Term<S>[]] {
    const terms: [Term<S>, ...Term<S>[]] = [operand()];
    while (this.#take(symbol)) terms.push(operand());
    return terms;
  }

  #nested(parse: () => Term<S>): Term<S> {
    if (++this.#depth > MOST_DEPTH) throw new SyntaxFault(this.#next.column, `it nests over ${MOST_DEPTH} deep.`);
    const term = parse();
    this.#depth--;
    return term;
  }

  get #next(): Token {
    return this.#tokens[this.#at] ?? this.#end;
  }

  #take(symbol: string): boolean {
    const found = this.#next.kind === 'symbol' && this.#next.value === symbol;
    if (found) this.#at++;
    return found;
  }

  #require(symbol: string): void {
    if (!this.#take(symbol)) throw this.#expected(`"${symbol}"`);
  }

  #expected(what: string): SyntaxFault {
    return new SyntaxFault(this.#next.column, `expected ${what}, but found ${describeToken(this.#next)}.`);
  }
}

/** Throws a `SyntaxFault`. */
export function parse<Subject>(source: string, resolve: Resolver<Subject>): Term<Subject> {
  if (source.length > MOST_CHARACTERS) {
    throw new SyntaxFault(MOST_CHARACTERS + 1, `it is over ${MOST_CHARACTERS} characters long.`);
  }
  return new Parser(source, resolve).whole();
}
