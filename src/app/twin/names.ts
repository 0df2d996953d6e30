import { HOST_NAME, ZONE_NAME } from '../../protocol/names.ts';
import { CELL_NAME } from '../../store/index.ts';
import type { Differences } from './differences.ts';

const trimmed = (name: string): string => name.replace(/^[^A-Za-z0-9]+|-$/g, '');

/** Each `mend` leaves room for a number at the end. */
const RULES = {
  host: { allowed: HOST_NAME, mend: (name: string) => trimmed(name.replace(/[^\w.-]+/g, '-')).slice(0, 190) },
  cell: {
    allowed: CELL_NAME,
    mend: (name: string) => trimmed(name.toLowerCase().replace(/[^\w-]+/g, '-')).slice(0, 40),
  },
  zone: {
    allowed: ZONE_NAME,
    mend: (name: string) =>
      name
        .replace(/[:\p{Cc}]+/gu, '-')
        .slice(0, 245)
        .toWellFormed()
        .trim(),
  },
};

export type Rename = (name: string) => string;

/** Keeps each name that Berth allows, and gives any other the nearest that is free. */
export function renaming(kind: keyof typeof RULES, names: readonly string[], differences: Differences): Rename {
  const { allowed, mend } = RULES[kind];
  const taken = new Set(names);
  const changed = new Map<string, string>();
  for (const name of [...taken].filter((each) => !allowed.test(each))) {
    const stem = mend(name) || kind;
    let free = stem;
    for (let number = 2; taken.has(free); number++) free = `${stem}-${number}`;
    taken.add(free);
    changed.set(name, free);
    differences.add(`A ${kind} whose name Berth does not allow is renamed`, `${name} as ${free}`);
  }
  return (name) => changed.get(name) ?? name;
}
