import { isUuid } from '../base/ids.ts';
import { parseNumber } from '../base/text.ts';

/**
 * Gives the names of one kind numbers, in the order in which they sort, since the scheduler breaks ties by that order.
 * So every name must be shown to `of` before `settle`, and only then are the answers final.
 */
export class Pseudonyms {
  readonly #given = new Map<string, string>();
  readonly #spell: (digits: string) => string;

  constructor(spell: (digits: string) => string) {
    this.#spell = spell;
  }

  readonly of = (name: string): string => {
    const known = this.#given.get(name);
    if (known === undefined) this.#given.set(name, name);
    return known ?? name;
  };

  find(name: string): string | undefined {
    return this.#given.get(name);
  }

  settle(): void {
    const width = String(this.#given.size).length;
    for (const [at, name] of [...this.#given.keys()].sort().entries()) {
      this.#given.set(name, this.#spell(String(at + 1).padStart(width, '0')));
    }
  }
}

const named = (kind: string) => new Pseudonyms((digits) => `${kind}-${digits}`);

/** An id in hexadecimal may look like a longer one. */
const LONGEST_NUMBER = 24;

/** Numbers and truth values tell nothing, and the scheduler may compute with them. */
const isPlain = (text: string): boolean =>
  /^(true|false|)$/i.test(text) || (text.length <= LONGEST_NUMBER && parseNumber(text) !== undefined);

export function newPseudonyms() {
  const kinds = {
    id: new Pseudonyms((digits) => `00000000-0000-4000-8000-${digits.padStart(12, '0')}`),
    host: named('host'),
    cell: named('cell'),
    zone: named('zone'),
    project: named('project'),
    value: named('value'),
    provider: named('provider'),
    aggregate: named('aggregate'),
    flavor: named('flavor'),
    image: named('image'),
    server: named('server'),
    node: named('node'),
    network: named('network'),
    shareType: named('type'),
    pool: named('pool'),
    other: named('name'),
  };
  const all = Object.values(kinds);
  /** UUIDs are the same in any case. */
  const id = (text: string): string => kinds.id.of(isUuid(text) ? text.toLowerCase() : text);
  return {
    ...(Object.fromEntries(Object.entries(kinds).map(([kind, { of }]) => [kind, of])) as Record<
      keyof typeof kinds,
      Rename
    >),
    id,
    value: (text: string): string => (isPlain(text) ? text : kinds.value.of(text)),
    /** As whichever kind has it first. */
    find: (text: string): string | undefined => all.map((kind) => kind.find(text)).find((found) => found !== undefined),
    settle(): void {
      for (const kind of all) kind.settle();
    },
  };
}

export type Rename = (name: string) => string;
export type Names = ReturnType<typeof newPseudonyms>;
