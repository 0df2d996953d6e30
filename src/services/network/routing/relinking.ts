// The records of a router's move from one driver to another. The saga in sagas/move-router.ts orders them.
import { isDeepStrictEqual } from 'node:util';
import { badRequest, isRefusal } from '../../../base/errors.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { Change } from '../backends/outcomes.ts';
import { agentsOfRouter, gatewayHosts, setRouterHosts } from '../db/agents.ts';
import { DATA_PLANE, mark } from '../db/marks.ts';
import { relabelInterfaces } from '../db/router-ports.ts';
import type { RouterLink, RouterRow } from '../db/router-tables.ts';
import { dropRecords, findRouter, formerLinkOf, linkOf, recordsOf, setRouter, touchRouter } from '../db/routers.ts';
import { clashOf, flagClash, type Flags } from '../model/driver-choice.ts';
import type { RouterState } from '../model/router.ts';
import { chooseLink, precommit, providerOf, type ChosenLink } from './drivers.ts';
import { concludeEdit, stateOf } from './edits.ts';
import { recordDecision, recordHosts } from './gateways.ts';
import type { RoutingWorld } from './world.ts';

export interface LinkWish extends Partial<Flags> {
  /** Null takes the flavor away. */
  readonly flavorId?: string | null | undefined;
}

async function linkForFlags(world: RoutingWorld, tx: ReadTx, row: RouterRow, flags: Flags): Promise<ChosenLink> {
  const provider = providerOf(world, row);
  const clash = provider && clashOf(provider.driver, flags);
  if (provider && !clash) return { link: { ...linkOf(row), ha: flag(flags.ha), distributed: flag(flags.distributed) } };
  return chooseLink(world, tx, row.flavor_id, flags, row).catch((error: unknown) => {
    // Whatever has become of the flavor since, the cause is the flag.
    throw provider && clash && row.flavor_id !== null && isRefusal(error) ? flagClash(provider, clash, flags) : error;
  });
}

/** Nothing if the wish changes nothing. `isUp` is the router's administrative state once the request is through. */
export async function linkAfter(
  world: RoutingWorld,
  tx: ReadTx,
  row: RouterRow,
  { flavorId = row.flavor_id, ...given }: LinkWish,
  isUp: boolean,
): Promise<ChosenLink | undefined> {
  const flags = { ha: given.ha ?? row.ha === 1, distributed: given.distributed ?? row.distributed === 1 };
  const isSameFlavor = flavorId === row.flavor_id;
  if (isSameFlavor && flag(flags.ha) === row.ha && flag(flags.distributed) === row.distributed) return undefined;
  if (isUp) {
    throw badRequest(
      `Router ${row.id} can change its flavor, ha or distributed only while it is down. Set admin_state_up to false.`,
      'BadRequest',
    );
  }
  return isSameFlavor ? linkForFlags(world, tx, row, flags) : chooseLink(world, tx, flavorId, given, row);
}

/** What an undo needs, beside the former link in the router's row. */
export interface Move {
  readonly routerId: string;
  /** Absent when the new backend is the simulated one. */
  readonly change?: Change | undefined;
  readonly formerLane: string;
  /** The request that moves a router may also be the one that takes it down. */
  readonly wasUp: boolean;
  readonly agentIds: readonly string[];
  readonly records: RouterState['records'];
}

async function setLink(tx: WriteTx, id: string, link: RouterLink, former: RouterLink | null): Promise<void> {
  await setRouter(tx, id, { ...link, former_link: former && JSON.stringify(former), active_agent_id: null });
  await relabelInterfaces(tx, id, link);
}

/** An undo could not bring back a gateway, whose address may be another's by then. */
async function refuseRewiring(tx: WriteTx, before: RouterState): Promise<void> {
  const { gateway, routes } = await stateOf(tx, before.id);
  if (isDeepStrictEqual([gateway, routes], [before.gateway, before.routes])) return;
  throw badRequest(
    `Router ${before.id} cannot change its gateway or its routes in the request that moves it. Send two requests.`,
    'BadRequest',
  );
}

/** Hands the router's record to the new driver. Either driver may veto. The old backend keeps what it has. */
export async function beginMove(
  world: RoutingWorld,
  tx: WriteTx,
  row: RouterRow,
  before: RouterState,
  { link, explanation }: ChosenLink,
): Promise<Move> {
  const { id } = row;
  if (link.lane !== DATA_PLANE || row.lane !== DATA_PLANE) await refuseRewiring(tx, before);
  const agentIds = await agentsOfRouter(tx, id);
  const stays = link.provider === row.provider;
  const former = providerOf(world, row);
  if (former && !stays) await precommit(tx, former, id, { before, after: undefined });
  await setLink(tx, id, link, linkOf(row));
  await setRouterHosts(tx, id, []);
  if (explanation) await recordDecision(world, tx, row, 'move', explanation);
  const change = await concludeEdit(world, tx, id, stays ? before : undefined, { places: 'move' });
  return {
    routerId: id,
    change,
    formerLane: row.lane,
    wasUp: before.admin_state_up,
    agentIds,
    records: before.records,
  };
}

/** Safe to repeat, as is the next. */
export async function completeMove(tx: WriteTx, { routerId, formerLane }: Move): Promise<void> {
  const row = await findRouter(tx, routerId);
  if (!row?.former_link) return;
  await setRouter(tx, routerId, { former_link: null });
  await dropRecords(tx, routerId, row.provider);
  if (formerLane !== row.lane) await mark(tx, 'router', routerId, formerLane);
}

export async function undoMove(world: RoutingWorld, tx: WriteTx, move: Move): Promise<void> {
  const { routerId, wasUp, agentIds, records } = move;
  const row = await findRouter(tx, routerId);
  const former = row && formerLinkOf(row);
  if (!former) return;
  await setLink(tx, routerId, former, null);
  await setRouter(tx, routerId, { admin_state_up: flag(wasUp) });
  const gateways = new Set((await gatewayHosts(tx)).map(({ agentId }) => agentId));
  await setRouterHosts(
    tx,
    routerId,
    agentIds.filter((id) => gateways.has(id)),
  );
  await dropRecords(tx, routerId);
  const restored = recordsOf(tx, { id: routerId, provider: former.provider });
  for (const [name, value] of Object.entries(records)) await restored.set(name, value);
  await touchRouter(tx, routerId);
  if (former.lane !== row.lane) await mark(tx, 'router', routerId, row.lane);
  await recordDecision(world, tx, row, 'undo', {
    candidate_kind: 'driver',
    candidates: 0,
    steps: [],
    chosen: { name: former.provider, label: former.provider, simulated: false },
    because: `the move to provider ${row.provider} failed, and was undone`,
    notes: [`Provider ${former.provider} owns the router again, on the gateway hosts that it had.`],
  });
  if (agentIds.length > 0) await recordHosts(world, tx, row, 'undo', 'it was there before the move that was undone');
}
