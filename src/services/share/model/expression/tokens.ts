import { clip } from '../../../../base/text.ts';

export interface Token {
  readonly kind: 'number' | 'text' | 'name' | 'symbol' | 'end';
  /** Text is without its quotes, and an operator has one spelling. */
  readonly value: string;
  /** From 1. */
  readonly column: number;
}

export class SyntaxFault extends Error {
  constructor(column: number, cause: string) {
    super(`at column ${column}: ${cause}`);
  }
}

const SPELLINGS = new Map([
  ['&&', 'and'],
  ['||', 'or'],
  ['!', 'not'],
  ['<>', '!='],
]);

const WORD_OPERATORS = new Set(['and', 'or', 'not']);

const TOKEN =
  /(?<number>\d+(?:\.\d+)?)|(?<name>[A-Za-z_][\w.]*)|(?<text>"[^"]*"|'[^']*')|(?<symbol><>|[<>=!]=|&&|\|\||[-+*/^<>!?:(),])|\s+/y;

function complaintAbout(character: string): string {
  if (character === '"' || character === "'") return 'this quote is never closed.';
  if (character === '=') return 'write == to compare.';
  if (/[‘’“”]/.test(character)) return `write a straight quote in place of ${character}.`;
  return `${JSON.stringify(character)} has no meaning here.`;
}

export const describeToken = ({ kind, value }: Token): string => (kind === 'end' ? 'the end' : `"${clip(value, 40)}"`);

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < source.length; at = TOKEN.lastIndex) {
    const column = at + 1;
    TOKEN.lastIndex = at;
    const groups = TOKEN.exec(source)?.groups;
    if (!groups) throw new SyntaxFault(column, complaintAbout(String.fromCodePoint(source.codePointAt(at) ?? 0)));
    const { number, name, text, symbol } = groups;
    const word = name?.toLowerCase() ?? '';
    if (WORD_OPERATORS.has(word)) tokens.push({ kind: 'symbol', value: word, column });
    else if (name) tokens.push({ kind: 'name', value: name, column });
    else if (number) tokens.push({ kind: 'number', value: number, column });
    else if (text) tokens.push({ kind: 'text', value: text.slice(1, -1), column });
    else if (symbol) tokens.push({ kind: 'symbol', value: SPELLINGS.get(symbol) ?? symbol, column });
  }
  return tokens;
}
