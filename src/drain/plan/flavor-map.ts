import { FileError, OperatorError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { clip, didYouMean, unquoted } from '../../base/text.ts';
import type { SnapshotFlavor } from '../../snapshot/index.ts';

const MAX_FILE_BYTES = 2 ** 20;

/** Each is a name or an id. */
export interface FlavorPair {
  readonly from: string;
  readonly to: string;
  readonly place?: { readonly file: string; readonly line: number };
}

/** Reads `OLD=NEW`. */
export function parseFlavorPair(text: string): FlavorPair | undefined {
  const [from, to, ...rest] = text.split('=').map(unquoted);
  return from && to && rest.length === 0 ? { from, to } : undefined;
}

/** One `OLD=NEW` to a line. A `#` at the start or after a space begins a comment. */
export const readFlavorPairs = (file: string): FlavorPair[] =>
  readTextFile(file, MAX_FILE_BYTES)
    .split('\n')
    .flatMap((written, at) => {
      const text = written.replace(/(^|\s)#.*/s, '').trim();
      if (text === '') return [];
      const pair = parseFlavorPair(text);
      if (!pair) throw new FileError(file, at + 1, 'expected OLD=NEW, each the name or id of a flavor');
      return { ...pair, place: { file, line: at + 1 } };
    });

/** By the old flavor's id. A name also stands for the earlier forms of that flavor which servers still have. */
export function flavorMapOf(
  flavors: readonly SnapshotFlavor[],
  pairs: readonly FlavorPair[],
): Map<string, SnapshotFlavor> {
  const map = new Map<string, SnapshotFlavor>();
  const listed = flavors.filter((flavor) => flavor.listed);
  for (const { from, to, place } of pairs) {
    const fail = (cause: string): never => {
      throw place ? new FileError(place.file, place.line, cause) : new OperatorError(`In the flavor map, ${cause}`);
    };
    const find = (wanted: string, among: readonly SnapshotFlavor[]): SnapshotFlavor[] => {
      const name = among.find(({ id }) => id === wanted)?.name ?? wanted.normalize();
      const found = among.filter((flavor) => flavor.name.normalize() === name.normalize());
      const names = among.map((flavor) => flavor.name);
      return found.length > 0 ? found : fail(`the cloud has no flavor ${clip(wanted)}.${didYouMean(wanted, names)}`);
    };
    const [next] = find(to, listed) as [SnapshotFlavor];
    for (const old of find(from, flavors)) {
      const earlier = map.get(old.id) ?? next;
      if (earlier !== next) fail(`flavor ${clip(from)} is mapped to both ${clip(earlier.name)} and ${clip(to)}.`);
      map.set(old.id, next);
    }
  }
  // Only an earlier form can be resized to its own name.
  return new Map([...map].filter(([id, next]) => id !== next.id));
}
