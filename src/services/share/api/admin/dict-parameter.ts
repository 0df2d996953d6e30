import { invalidParameter, type Query } from '../../../../http/index.ts';
import type { Pairs } from '../../model/share.ts';

const LONGEST = 8192;
const SCALAR = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+`;
const PAIR = new RegExp(String.raw`\s*(${SCALAR})\s*:\s*(${SCALAR})\s*(?:,|$)`, 'gy');

const unquote = (scalar: string): string =>
  /^['"]/.test(scalar) ? scalar.slice(1, -1).replace(/\\(['"\\])/g, '$1') : scalar;

/** The client sends a filter of pairs as Python prints a dictionary: `{'tier': 'gold', 'qos': True}`. */
export function pairsIn(query: Query, name: string): Pairs {
  const text = query.text(name)?.trim() ?? '{}';
  const inside = text.length > LONGEST ? undefined : /^\{(.*)\}$/s.exec(text)?.[1]?.trim();
  const pairs = [...(inside ?? '').matchAll(PAIR)];
  if (pairs.map(([whole]) => whole).join('') !== inside) {
    throw invalidParameter(name, text, `a dictionary such as {'key': 'value'}, of at most ${LONGEST} characters`);
  }
  return Object.fromEntries(pairs.map(([, key = '', value = '']) => [unquote(key), unquote(value)]));
}
