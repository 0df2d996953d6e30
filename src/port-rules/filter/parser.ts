import { own } from '../../base/collections.ts';
import { asItLooks, clip, didYouMean } from '../../base/text.ts';
import type { PortLike } from '../facts.ts';
import type { PortFilter } from '../rule.ts';
import {
  ADDRESS,
  COMPARATORS,
  EXTRA,
  TAGS,
  VARIABLES,
  compile,
  compileView,
  isOrdering,
  type Comparator,
  type Expression,
} from './expression.ts';
import { FilterError, tokensOf, type Token } from './tokens.ts';

export const MAX_FILTER_LENGTH = 4096;
export const MAX_FILTER_DEPTH = 32;

/** Something that is allowed, and likely not what was meant. */
export interface Doubt {
  readonly offset: number;
  readonly text: string;
}

export interface ParsedFilter extends PortFilter {
  readonly expression: Expression;
  readonly doubts: readonly Doubt[];
}

const ALIASES: Readonly<Record<string, string>> = { 'port.class': 'port.category', 'network.tag': TAGS };
const KINDS: Readonly<Record<string, PortLike['kind']>> = { 'port.is_port': 'port', 'port.is_portgroup': 'group' };
const NAMES = [...VARIABLES, ...Object.keys(KINDS), `${EXTRA}KEY`];

const MIXED =
  '&& and || are mixed without brackets. Berth reads && first; Ironic has no precedence and may group them otherwise. Add brackets';

function fail({ offset }: Token, message: string): never {
  throw new FilterError(offset, message);
}

function shown({ type, text }: Token): string {
  if (type === 'end') return 'the end of the filter';
  return type === 'literal' ? clip(text) : `"${clip(text)}"`;
}

function variableOf(token: Token): string {
  const name = own(ALIASES, token.text) ?? token.text;
  if (VARIABLES.includes(name) || (name.startsWith(EXTRA) && name !== EXTRA)) return name;
  const known = [...NAMES, ...Object.keys(ALIASES)];
  const meant = known.find((each) => each.endsWith(`.${name}`));
  const hint = didYouMean(meant ?? name, known) || ` The variables are ${NAMES.join(', ')}.`;
  return fail(token, `unknown variable ${shown(token)}.${hint}`);
}

class Parser {
  readonly doubts: Doubt[] = [];
  readonly #tokens: Iterator<Token, void>;
  readonly #end: Token;
  #next: Token | undefined;

  constructor(text: string) {
    this.#tokens = tokensOf(text);
    this.#end = { type: 'end', text: '', offset: text.trimEnd().length };
  }

  /** Reads to the bracket that closes `opening` or, with none, to the end. */
  group(depth: number, opening?: Token): Expression {
    const alternatives = [[this.#term(depth)]];
    const operators: Token[] = [];
    let token = this.#take();
    for (; token.type === '&&' || token.type === '||'; token = this.#take()) {
      operators.push(token);
      if (token.type === '||') alternatives.push([]);
      alternatives.at(-1)?.push(this.#term(depth));
    }
    if (opening && token.type === 'end') fail(opening, 'this bracket is not closed; add a )');
    if (!opening && token.type === ')') fail(token, 'this bracket closes nothing; remove it, or add a ( before it');
    if (token.type !== ')' && token.type !== 'end')
      fail(token, `expected && or || between two conditions, and found ${shown(token)}`);
    const change = operators.find(({ type }) => type !== operators[0]?.type);
    if (change) this.doubts.push({ offset: change.offset, text: MIXED });

    const join = (type: 'all' | 'any', terms: Expression[]) => (terms.length === 1 && terms[0]) || { type, terms };
    return join(
      'any',
      alternatives.map((terms) => join('all', terms)),
    );
  }

  #term(depth: number): Expression {
    const token = this.#take();
    if (token.type === '(') {
      if (depth === MAX_FILTER_DEPTH) fail(token, `brackets may nest at most ${MAX_FILTER_DEPTH} deep; remove some`);
      return this.group(depth + 1, token);
    }
    if (token.type !== 'word')
      fail(token, `expected a condition such as port.vendor == 'purple', and found ${shown(token)}`);
    const kind = own(KINDS, token.text);
    if (!kind) return this.#comparison(variableOf(token));
    if (this.#peek().type === 'comparator')
      fail(this.#peek(), `${token.text} is a condition by itself; remove the comparison`);
    return { type: 'kind', kind };
  }

  #comparison(variable: string): Expression {
    const sign = this.#take();
    if (sign.type !== 'comparator')
      fail(sign, `expected a comparator (${COMPARATORS.join(' ')}) after the variable, and found ${shown(sign)}`);
    const comparator = sign.text as Comparator;
    if (variable === TAGS && isOrdering(comparator))
      fail(sign, 'tags have no order; use == (has the tag), != (lacks it) or =~ (has one that starts so)');
    const quoted = this.#take();
    if (quoted.type !== 'literal') {
      const example = quoted.type === 'word' ? clip(quoted.text) : 'purple';
      fail(quoted, `expected text in quotes, such as '${example}', and found ${shown(quoted)}`);
    }
    const typed = asItLooks(quoted.text.slice(1, -1));
    const literal = variable === ADDRESS ? typed.toLowerCase().replaceAll('-', ':') : typed;
    const doubt = (text: string) => this.doubts.push({ offset: quoted.offset, text });
    if (variable === ADDRESS && !isOrdering(comparator) && !isAddress(literal, comparator === '=~'))
      doubt(`no MAC address ${comparator === '=~' ? 'starts like' : 'is'} this; write it as in 52:54:00:12:34:56`);
    else if (variable !== ADDRESS && isOrdering(comparator) && /^\d+$/.test(literal))
      doubt(`${comparator} compares text, so '100' comes before '25'; give all the numbers as many digits`);
    return { type: 'comparison', variable, comparator, literal };
  }

  #peek(): Token {
    return (this.#next ??= this.#tokens.next().value ?? this.#end);
  }

  #take(): Token {
    const token = this.#peek();
    this.#next = undefined;
    return token;
  }
}

const isAddress = (text: string, isPrefix: boolean): boolean =>
  /^([\da-f]{2}:){5}[\da-f]{2}$/.test(isPrefix ? text + '00:00:00:00:00:00'.slice(text.length) : text);

/** Throws a `FilterError`. */
export function parseFilter(text: string): ParsedFilter {
  if (text.length > MAX_FILTER_LENGTH) {
    const hint = 'match a prefix with =~, or split the rule';
    throw new FilterError(0, `a filter may have at most ${MAX_FILTER_LENGTH} characters; ${hint}`);
  }
  const parser = new Parser(text);
  const expression = parser.group(0);
  return { text, expression, doubts: parser.doubts, matches: compile(expression), viewOf: compileView(expression) };
}
