// Every change of a router passes through here, so that its driver and its backend hear of each one.
import { conflict, isRefusal } from '../../../base/errors.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { Change } from '../backends/outcomes.ts';
import { setRouterHosts } from '../db/agents.ts';
import { mark } from '../db/marks.ts';
import { letGo, portsHeldBy } from '../db/router-ports.ts';
import { routerState } from '../db/router-state.ts';
import type { RouterRow } from '../db/router-tables.ts';
import { getRouter, touchRouter } from '../db/routers.ts';
import { removeResource } from '../db/standard.ts';
import type { RouterState } from '../model/router.ts';
import { precommit, providerOf } from './drivers.ts';
import { placeRouter } from './gateways.ts';
import type { RoutingWorld } from './world.ts';

export const stateOf = async (tx: WriteTx, id: string): Promise<RouterState> =>
  routerState(tx, await getRouter(tx, id));

export function refuseWhileMoving({ id, former_link }: RouterRow): void {
  if (former_link !== null) throw conflict(`Router ${id} is moving to another driver. Try again.`, 'RouterInUse');
}

export interface Edit {
  /** For the explanation, if the router is to be given gateway hosts. */
  readonly places?: string;
  /** The router's driver hears of it, but cannot veto it. */
  readonly isUndo?: boolean;
}

/**
 * Ends an edit of a router that was `before`: gives it hosts, asks its driver, and tells its backend. Gives the change,
 * unless the backend is the simulated one, which has it at once.
 */
export async function concludeEdit(
  world: RoutingWorld,
  tx: WriteTx,
  id: string,
  before: RouterState | undefined,
  { places, isUndo = false }: Edit,
): Promise<Change | undefined> {
  const row = await getRouter(tx, id);
  const provider = providerOf(world, row);
  if (provider && places !== undefined) await placeRouter(world, tx, provider, await routerState(tx, row), places);
  const isNew = before === undefined && row.former_link === null;
  const isHeard = isNew ? await mark(tx, 'router', id, row.lane) : await touchRouter(tx, id);
  if (provider?.driver.precommit) {
    await precommit(tx, provider, id, { before, after: await stateOf(tx, id) }).catch((err: unknown) => {
      if (!isUndo || isRefusal(err, 503)) throw err;
      world.log.warn({ err, router: id }, 'a driver cannot veto an undo');
    });
  }
  return isHeard ? { routerId: id, lane: row.lane, at: tx.now } : undefined;
}

export async function editRouter(
  world: RoutingWorld,
  tx: WriteTx,
  row: RouterRow,
  edit: Edit,
  body: (before: RouterState) => Promise<unknown>,
): Promise<Change | undefined> {
  const before = await routerState(tx, row);
  await body(before);
  return concludeEdit(world, tx, row.id, before, edit);
}

/** Deletes a router that has no floating IP, with its ports. Its backend catches up when it can. */
export async function discardRouter(tx: WriteTx, { id, lane }: RouterRow): Promise<Change | undefined> {
  for (const port of await portsHeldBy(tx, id)) await letGo(tx, port);
  await setRouterHosts(tx, id, []);
  await removeResource(tx, 'network_routers', id);
  return (await mark(tx, 'router', id, lane)) ? { routerId: id, lane, at: tx.now } : undefined;
}
