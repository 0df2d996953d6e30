import type { RequestSpec } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import type { Fix, FixOptions, FixSearch } from './fix.ts';
import { fixSearch } from './search.ts';

export type { Change, ChangeKind, Fix, FixOptions, FixSearch } from './fix.ts';
export { fixSearch } from './search.ts';
export type { Scene } from './trials.ts';

/** The least changes that would make a request fit, and whether all were looked for. Leaves the rehearsal as it was. */
export function searchFixes(rehearsal: Rehearsal, spec: RequestSpec, options: FixOptions = {}): FixSearch {
  const search = fixSearch(rehearsal, spec, options);
  for (;;) {
    const slice = search.next();
    if (slice.done) return slice.value;
  }
}

export const smallestFixes = (rehearsal: Rehearsal, spec: RequestSpec, options?: FixOptions): Fix[] =>
  searchFixes(rehearsal, spec, options).fixes;
