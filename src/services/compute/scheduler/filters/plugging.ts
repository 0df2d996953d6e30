import type { Rejection } from '../../../../scheduling/index.ts';
import type { BuiltInFilter } from '../host-request.ts';

const UNPLUGGED: Rejection = {
  code: 'cannot-plug',
  reason: 'cannot connect a guest to a network',
  source: 'operator',
  detail: 'Its agent is too old, or found no chassis of OVN.',
};

/** A real host that cannot plug guests in would run the server with no network. */
export const ableToPlug: BuiltInFilter = {
  name: 'able-to-plug',
  prepare: ({ spec, table }) =>
    spec.needsPlugging
      ? table.byProfile(({ sample }) => (sample.simulated || sample.report.plugsGuests ? undefined : UNPLUGGED))
      : undefined,
};
