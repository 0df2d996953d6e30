// While a server moves, it holds the claim at the target, and its migration holds the one at the source.
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { mapAmounts, type Allocations } from '../../placement/index.ts';
import { neighboursOf } from '../db/host-assignments.ts';
import { updateMapping } from '../db/mappings.ts';
import { getMove, saveMove } from '../db/moves.ts';
import { endOf, type Move, type Side } from '../model/move.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import { LostRace, claimOf, firstFitAlternate, recheckAffinity, recordDecisions, type ClaimDeps } from './claims.ts';
import type { Decider } from './decider.ts';
import type { Errand } from './placer.ts';
import type { Placed } from './scheduler.ts';

export const MIGRATION = 'MIGRATION';

/** On its own host a server needs the larger amount of each class, so the migration keeps only what the new one lacks. */
function claimBothEnds(
  { placement }: ClaimDeps,
  tx: WriteTx,
  spec: RequestSpec,
  move: Move,
  host: string,
  wanted: Allocations,
): Promise<boolean> {
  const former = move.formerClaim ?? {};
  const kept =
    host === move.source.host
      ? mapAmounts(former, (amount, provider, resourceClass) => amount - (wanted[provider]?.[resourceClass] ?? 0))
      : former;
  const ofMigration = { ...claimOf(spec, move.id, kept), consumerType: MIGRATION, isInUse: true };
  return placement.claim(tx, claimOf(spec, move.serverId, wanted), ofMigration);
}

async function aim(tx: WriteTx, move: Move, { host, cell, zone, portProviders, alternates }: Placed): Promise<void> {
  await saveMove(tx, { ...move, destination: { host, cell, zone, portProviders }, alternates });
  await updateMapping(tx, move.serverId, { other_host: host === move.source.host ? null : host });
}

/** Only what is in the host's own tree: a credit on a sharing provider would also go to other hosts. */
export function withCredit(
  { placement }: Pick<ClaimDeps, 'placement'>,
  spec: RequestSpec,
  sourceUuid: string | undefined,
  held: Allocations,
): RequestSpec {
  if (!spec.departure?.stay.allowed) return spec;
  const reusable = mapAmounts(held, (amount, provider) =>
    placement.index.rootOf(provider) === sourceUuid ? amount : 0,
  );
  return { ...spec, departure: { ...spec.departure, reusable } };
}

export async function moveErrand(deps: ClaimDeps, tx: ReadTx, given: RequestSpec, move: Move): Promise<Errand> {
  const { placement, hosts, networks } = deps;
  const { serverId } = move;
  const held = given.departure?.stay.allowed ? await placement.heldBy(tx, serverId) : {};
  const spec = withCredit(deps, given, hosts.named(move.source.host)?.uuid, held);
  const operation = move.type === 'resize' ? 'resize' : 'migration';
  return {
    spec,
    operation,
    serverIds: [serverId],
    stillWaiting: () => Promise.resolve([serverId]),
    async claim(tx, [proposal]) {
      const latest = await getMove(tx, move.id);
      if (!proposal || latest.destination) return [];
      recheckAffinity(spec, await neighboursOf(tx, spec), proposal.host);
      const source = { ...latest.source, portProviders: spec.ports && (await networks.portProviders(tx, serverId)) };
      const holding = { ...latest, source, formerClaim: await placement.heldBy(tx, serverId) };
      if (!(await claimBothEnds(deps, tx, spec, holding, proposal.host, proposal.allocations)))
        throw new LostRace('The host is now full.');
      await aim(tx, holding, proposal);
      await recordDecisions(deps, tx, spec, operation, [proposal]);
      return [proposal];
    },
  };
}

export async function redirectMove(
  deps: ClaimDeps,
  decider: Decider,
  tx: WriteTx,
  given: RequestSpec,
  move: Move,
  cause: string,
): Promise<Placed | undefined> {
  const { placement, hosts } = deps;
  const { serverId, alternates, source } = move;
  const spec = withCredit(deps, given, hosts.named(source.host)?.uuid, await placement.heldBy(tx, move.id));
  const setback = { spec, serverId, cause, alternates, from: endOf(move, 'target').host };
  const placed = await firstFitAlternate(deps, decider, tx, setback, (host, way) =>
    claimBothEnds(deps, tx, spec, move, host, way),
  );
  if (placed) await aim(tx, move, placed);
  return placed;
}

export async function settleMoveClaims(
  { placement }: ClaimDeps,
  tx: WriteTx,
  spec: RequestSpec,
  move: Move,
  kept: Side,
): Promise<void> {
  if (move.formerClaim === null) return;
  const back = kept === 'source' ? [{ ...claimOf(spec, move.serverId, move.formerClaim), isInUse: true }] : [];
  await placement.claim(tx, claimOf(spec, move.id, {}), ...back);
  await saveMove(tx, { ...move, formerClaim: null });
  await updateMapping(tx, move.serverId, { other_host: null });
}
