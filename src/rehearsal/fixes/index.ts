import type { RequestSpec } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import type { Fix, FixOptions } from './fix.ts';

export type { Change, ChangeKind, Fix, FixOptions } from './fix.ts';

/** The least changes that would make a request fit, least first. Leaves the rehearsal as it was. */
export function smallestFixes(rehearsal: Rehearsal, spec: RequestSpec, options: FixOptions = {}): Fix[] {
  const { count = 1, kinds = ['enable-host'], excludedHosts, limit = 5 } = options;
  if (count > 1 || !kinds.includes('enable-host')) return [];
  const request = rehearsal.read(spec);
  const helps = (name: string): boolean =>
    rehearsal.attempt(() => {
      rehearsal.setHost(name, { disabled: false });
      return 'ways' in rehearsal.tryHost(request, name);
    });
  return [...rehearsal.hosts()]
    .filter(({ name, disabled }) => disabled && !excludedHosts?.has(name) && helps(name))
    .slice(0, limit)
    .map(({ name: host }) => ({ changes: [{ kind: 'enable-host', host }], summary: `Enable host ${host}.` }));
}
