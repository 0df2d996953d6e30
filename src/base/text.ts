const TRUE_WORDS = new Set(['1', 't', 'true', 'on', 'y', 'yes']);
const FALSE_WORDS = new Set(['0', 'f', 'false', 'off', 'n', 'no']);

/** Reads the words that OpenStack takes for a boolean, in any case. */
export function parseBoolean(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  if (TRUE_WORDS.has(word)) return true;
  return FALSE_WORDS.has(word) ? false : undefined;
}

/** Reads a decimal number. Unlike `Number`, it takes neither an empty string nor hexadecimal. */
export function parseNumber(text: string): number | undefined {
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** Shortens text that is echoed in a message. */
export const clip = (text: string, length = 80): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}...` : text;

/** Without the quotes and spaces that people and spreadsheets put around a field. */
export const unquoted = (field: string): string =>
  field
    .trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .trim();

/** One spelling for text that looks the same: accents composed, as macOS may not leave them, and plain spaces. */
export const asItLooks = (text: string): string => text.normalize().replaceAll('\u00A0', ' ');

/** A word processor or a web page turns quotes into these, and then they would be read as part of the value. */
export const inCurlyQuotes = (text: string): boolean => /^[“‘„”].*[”’“]$/s.test(text);

export const CURLY_QUOTES = 'these are typographic quotes; use straight ones';

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, at) => at);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const substitute = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(substitute, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

/** The known word that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const typed = word.slice(0, 200).toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const distance = editDistance(typed, candidate.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/** ` Did you mean X?`, or nothing. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const suggestion = nearest(word, known);
  return suggestion === undefined ? '' : ` Did you mean ${suggestion}?`;
}
