import { readFileSync } from 'node:fs';

/** The code blocks of one language in a page of docs/, in order. */
export function examplesIn(page, language) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(/^```(\w+)\n(.*?)^```$/gms)]
    .filter(([, each]) => each === language)
    .map(([, , code]) => code);
}
