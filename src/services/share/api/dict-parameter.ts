import { invalidParameter, type Query } from '../../../http/index.ts';
import type { Pairs } from '../model/share.ts';

const LONGEST = 8192;
const MOST_PAIRS = 128;
const SCALAR = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+`;
const PAIR = new RegExp(String.raw`\s*(${SCALAR})\s*:\s*(${SCALAR})\s*(?:,|$)`, 'gy');

const ESCAPE = /\\(x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|['"\\nrt])/g;
const CONTROLS: Pairs = { n: '\n', r: '\r', t: '\t' };

const unescaped = (_: string, code: string): string =>
  code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : (CONTROLS[code] ?? code);

const unquote = (scalar: string): string =>
  /^['"]/.test(scalar) ? scalar.slice(1, -1).replace(ESCAPE, unescaped) : scalar;

const isStorable = (text: string): boolean => !text.includes('\0') && text.isWellFormed();

/** The client sends a filter of pairs as Python prints a dictionary: `{'tier': 'gold', 'qos': True}`. */
export function dictParameter(query: Query, name: string): Pairs {
  const text = query.text(name)?.trim() ?? '{}';
  const inside = text.length > LONGEST ? undefined : /^\{(.*)\}$/s.exec(text)?.[1]?.trim();
  const pairs = [...(inside ?? '').matchAll(PAIR)];
  if (pairs.map(([whole]) => whole).join('') !== inside) {
    throw invalidParameter(name, text, `a dictionary such as {'key': 'value'}, of at most ${LONGEST} characters`);
  }
  const entries = pairs.map(([, key = '', value = '']) => [unquote(key), unquote(value)] as const);
  if (entries.length > MOST_PAIRS || !entries.flat().every(isStorable)) {
    throw invalidParameter(name, text, `at most ${MOST_PAIRS} pairs of valid text`);
  }
  return Object.fromEntries(entries);
}
