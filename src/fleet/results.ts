import type { Power } from '../protocol/guest.ts';
import { compareTickets, type ObjectSpec, type ObjectState, type Result } from '../protocol/messages.ts';
import type { WriteTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import type { HostFailure } from './fleet.ts';
import { agentOfHost, findObject, publish, specOf } from './objects.ts';
import { noteHeld } from './restores.ts';
import type { ObjectRow } from './tables.ts';

export type StoredFailure = Pick<HostFailure, 'kind' | 'message'>;

/**
 * Ends an order that failed. The desired state goes back to the last one that the host reached, or to absence, so
 * what a caller was told has failed never happens later. If that fails too, the host is left alone.
 */
export function fallBack(
  context: FleetContext,
  tx: WriteTx,
  row: ObjectRow,
  { kind, message }: StoredFailure,
): Promise<void> {
  const next =
    row.spec === row.fallback
      ? ({ status: 'failed' } as const)
      : ({ status: 'pending', spec: row.fallback, revision: row.revision + 1 } as const);
  const failure = JSON.stringify({ kind, message });
  return publish(context, tx, { ...row, ...next, failed_revision: row.revision, failure, updated_at: tx.now });
}

/** How the desired state follows what a host has reached. A guest keeps its own power, and a share is never made twice. */
function changesAfter(spec: ObjectSpec, state: ObjectState): { power: Power } | { mustExist: true } | undefined {
  if (!('power' in spec)) return spec.mustExist ? undefined : { mustExist: true };
  return 'power' in state && state.power !== spec.power ? { power: state.power } : undefined;
}

/**
 * Takes in what a host says of an order. A result for one that has been replaced changes nothing, and nor does one from
 * a `simulator` that has lost the host to another replica.
 */
export function recordResult(context: FleetContext, host: string, result: Result, simulator?: string): Promise<void> {
  return context.db.write(async (tx) => {
    if (simulator !== undefined && tx.engine !== 'sqlite' && (await agentOfHost(tx, host)) !== simulator) return;
    const { kind, id } = result;
    const row = await findObject(tx, { host, kind, id });
    if (!row || compareTickets(result, row) !== 0) return;

    if ('failure' in result) {
      const fields = { host, kind, id, cause: result.failure.message };
      const level = result.failure.kind === 'failed' ? 'warn' : 'debug';
      tx.afterCommit(() => context.log[level](fields, 'a host could not carry out an order'));
      if (result.failure.kind === 'changed-since-backup') await noteHeld(tx, { host, kind, id });
      // Failing to bring back what was reached before is no reason to stop wanting it.
      if (row.status === 'pending') await fallBack(context, tx, row, result.failure);
      return;
    }

    const spec = specOf(row.spec);
    const changes = spec && result.state && changesAfter(spec, result.state);
    const state = result.state && JSON.stringify(result.state);
    if (row.status === 'reached' && !changes && state === row.state) return;
    const text = changes ? JSON.stringify({ ...spec, ...changes }) : row.spec;
    await publish(context, tx, { ...row, spec: text, state, status: 'reached', fallback: null, updated_at: tx.now });
    if (result.state && 'exportLocations' in result.state && row.state !== null && state !== row.state) {
      const change = { ...result.state, volumeId: id };
      for (const listener of context.listeners) await listener.shareLocationsChanged?.(tx, change);
    }
    if (!changes || !('power' in changes)) return;
    for (const listener of context.listeners) {
      await listener.guestPowerChanged?.(tx, { host, guestId: id, power: changes.power, fence: row.fence });
    }
  });
}
