// What a filter means.
import { own } from '../../base/collections.ts';
import { asItLooks } from '../../base/text.ts';
import type { NetworkFacts, PortLike } from '../facts.ts';

export const COMPARATORS = ['==', '!=', '<', '<=', '>', '>=', '=~'] as const;

export type Comparator = (typeof COMPARATORS)[number];

export interface Comparison {
  readonly type: 'comparison';
  /** In its main spelling. */
  readonly variable: string;
  readonly comparator: Comparator;
  readonly literal: string;
}

export type Expression =
  | Comparison
  | { readonly type: 'kind'; readonly kind: PortLike['kind'] }
  | { readonly type: 'all' | 'any'; readonly terms: readonly Expression[] };

export type Value = string | null | readonly string[];

export const ADDRESS = 'port.address';
export const VENDOR = 'port.vendor';
export const TAGS = 'network.tags';
export const EXTRA = 'port.extra.';

const OF_NETWORK: Readonly<Record<string, (network: NetworkFacts) => Value>> = {
  'network.name': (network) => network.name,
  [TAGS]: (network) => network.tags,
};

const OF_PORT: Readonly<Record<string, (port: PortLike) => Value>> = {
  [ADDRESS]: (port) => port.address,
  'port.category': (port) => port.category,
  'port.physical_network': (port) => port.physicalNetwork,
  [VENDOR]: (port) => port.vendor,
};

/** Besides those of `extra`. */
export const VARIABLES = Object.keys({ ...OF_PORT, ...OF_NETWORK });

export const isOrdering = (comparator: Comparator): boolean => /^[<>]/.test(comparator);

function extraGetter(key: string): (port: PortLike) => Value {
  return ({ extra }) => {
    const value = own(extra, key);
    if (typeof value === 'string') return value;
    return typeof value === 'number' || typeof value === 'boolean' ? String(value) : null;
  };
}

const TESTS: Readonly<Record<Exclude<Comparator, '!='>, (text: string, literal: string) => boolean>> = {
  '==': (text, literal) => text === literal,
  '<': (text, literal) => text < literal,
  '<=': (text, literal) => text <= literal,
  '>': (text, literal) => text > literal,
  '>=': (text, literal) => text >= literal,
  '=~': (text, literal) => text.startsWith(literal),
};

/** `!=` is always the opposite of `==`. The others are false of null, and true of a list if they are of one item. */
export function testOf({ comparator, literal }: Comparison): (value: Value) => boolean {
  const negated = comparator === '!=';
  const test = TESTS[negated ? '==' : comparator];
  return (value) => {
    if (typeof value === 'string') return test(value, literal) !== negated;
    return (value?.some((item) => test(item, literal)) ?? false) !== negated;
  };
}

/** The parser has respelled the literal, so facts must follow, unless it is too plain to have another spelling. */
function factTestOf(comparison: Comparison): (value: Value) => boolean {
  const test = testOf(comparison);
  if (/^[!-~]*$/.test(comparison.literal)) return test;
  return (value) => test(typeof value === 'string' ? asItLooks(value) : (value?.map(asItLooks) ?? null));
}

export function compile(expression: Expression): (port: PortLike, network: NetworkFacts) => boolean {
  if (expression.type === 'kind') return ({ kind }) => kind === expression.kind;
  if (expression.type === 'comparison') {
    const { variable } = expression;
    const [ofNetwork, test] = [OF_NETWORK[variable], factTestOf(expression)];
    if (ofNetwork) return (_, network) => test(ofNetwork(network));
    const ofPort = OF_PORT[variable] ?? extraGetter(variable.slice(EXTRA.length));
    return (port) => test(ofPort(port));
  }
  const terms = expression.terms.map(compile);
  const decisive = expression.type === 'any';
  return (port, network) => {
    for (const term of terms) if (term(port, network) === decisive) return decisive;
    return !decisive;
  };
}

function networkTestsIn(expression: Expression): ((network: NetworkFacts) => boolean)[] {
  if (expression.type === 'kind') return [];
  if (expression.type !== 'comparison') return expression.terms.flatMap(networkTestsIn);
  const [get, test] = [OF_NETWORK[expression.variable], factTestOf(expression)];
  return get ? [(network) => test(get(network))] : [];
}

/** Spells out which of the conditions on the network are true. */
export function compileView(expression: Expression): (network: NetworkFacts) => string {
  const tests = networkTestsIn(expression);
  return (network) => tests.reduce((view, test) => view + (test(network) ? 'y' : 'n'), '');
}
