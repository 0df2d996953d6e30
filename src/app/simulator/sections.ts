// What the simulator keeps where in its state.
import { volumeAsOrdered } from '../../agent/drivers/simulated-shares.ts';
import { guestAsOrdered } from '../../agent/drivers/simulated.ts';
import { newUuid } from '../../base/ids.ts';
import type { FleetMember } from '../../fleet/index.ts';
import type { ObjectSpec } from '../../protocol/messages.ts';
import type { SimulatedPool } from './pools.ts';
import type { SimulatorState } from './state.ts';

// A host's sections go by its UUID, so a new host with an old name starts empty.
export const ledgerOf = ({ uuid }: FleetMember): string => `host/${uuid}/ledger`;
export const guestsOf = ({ uuid }: FleetMember): string => `host/${uuid}/guests`;
export const volumesOf = ({ uuid }: FleetMember): string => `host/${uuid}/volumes`;
export const ownerOf = (section: string): string => /^host\/([^/]+)\//.exec(section)?.[1] ?? '';

export const poolsIn = (state: SimulatorState) => state.section<SimulatedPool>('pools');

export function identityOf(state: SimulatorState): string {
  const own = state.section<string>('simulator');
  const id = own.get('id') ?? newUuid();
  if (own.get('id') === undefined) own.set('id', id);
  return id;
}

/** What is stored of the host is from an earlier turn with it, and out of date. */
export function rebuild(state: SimulatorState, host: FleetMember, holdings: readonly ObjectSpec[]): void {
  state.atOnce(() => {
    for (const section of [ledgerOf, guestsOf, volumesOf]) state.clear(section(host));
    for (const spec of holdings) {
      if ('power' in spec) state.section(guestsOf(host)).set(spec.id, guestAsOrdered(spec));
      else state.section(volumesOf(host)).set(spec.id, volumeAsOrdered(spec));
    }
  });
}
