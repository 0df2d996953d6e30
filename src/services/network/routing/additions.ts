// What a request adds to a router, and how to take it back when the backend will not have it.
import { isRefusal } from '../../../base/errors.ts';
import type { WriteTx } from '../../../store/index.ts';
import { UNASSOCIATED, findFloatingIp, setAssociation, type Association } from '../db/floating-ips.ts';
import { refilter, type PortFilter } from '../db/port-groups.ts';
import { deletePort } from '../db/ports.ts';
import { letGo, portsHeldBy } from '../db/router-ports.ts';
import type { FloatingIpRow, RouterRow } from '../db/router-tables.ts';
import { findRouter, getRouter, setRouter } from '../db/routers.ts';
import { removeResource } from '../db/standard.ts';
import { tables } from '../db/tables.ts';
import { strandedBy } from '../model/router-checks.ts';
import { associationWith } from './associations.ts';
import { discardRouter, editRouter, stateOf } from './edits.ts';
import type { RoutingWorld } from './world.ts';

export interface Addition {
  /** An `association` is that of a floating IP which was there before. */
  readonly kind: 'router' | 'port' | 'floating-ip' | 'association';
  readonly id: string;
  /** Where such a floating IP led until then. */
  readonly former?: Association;
  /** What a user's port gave up to become the router's. */
  readonly filter?: PortFilter | undefined;
}

export async function deleteFloatingIp(tx: WriteTx, { id, floating_port_id }: FloatingIpRow): Promise<void> {
  await removeResource(tx, 'network_floating_ips', id);
  await deletePort(tx, floating_port_id);
}

/** Other requests may have built on the port while the backend was being asked. What they added goes with it. */
async function takeBackPort(tx: WriteTx, routerId: string, { id: portId, filter }: Addition): Promise<void> {
  const port = (await portsHeldBy(tx, routerId)).find(({ id }) => id === portId);
  if (!port) return;
  if (filter) await refilter(tx, portId, filter);
  await letGo(tx, port);
  const router = await stateOf(tx, routerId);
  const { routes, floatingIps } = strandedBy(router);
  for (const { id } of floatingIps) await setAssociation(tx, id, UNASSOCIATED);
  await setRouter(tx, routerId, { routes: JSON.stringify(router.routes.filter((route) => !routes.includes(route))) });
}

async function takeBackRouter(tx: WriteTx, row: RouterRow): Promise<void> {
  for (const { id } of (await stateOf(tx, row.id)).floating_ips) await setAssociation(tx, id, UNASSOCIATED);
  await discardRouter(tx, row);
}

/** Its port may have gone since, or have lost its router, or have taken another floating IP. */
async function ifStillPossible(tx: WriteTx, floatingIp: FloatingIpRow, former: Association): Promise<Association> {
  const ports = tables(tx).selectFrom('network_ports').selectAll();
  const port = await ports.where('id', '=', former.port_id).executeTakeFirst();
  if (!port) return UNASSOCIATED;
  return associationWith(tx, floatingIp, port, former.fixed_ip_address ?? undefined).catch((error: unknown) => {
    if (isRefusal(error) && error.status < 500) return UNASSOCIATED;
    throw error;
  });
}

async function takeBackFloatingIp(world: RoutingWorld, tx: WriteTx, routerId: string, addition: Addition) {
  const { kind, id, former = UNASSOCIATED } = addition;
  const floatingIp = await findFloatingIp(tx, id);
  if (floatingIp?.router_id !== routerId) return;
  if (kind === 'floating-ip') return deleteFloatingIp(tx, floatingIp);
  const association = await ifStillPossible(tx, floatingIp, former);
  const restore = () => setAssociation(tx, id, association);
  const { router_id: home } = association;
  if (home === null || home === routerId) await restore();
  else await editRouter(world, tx, await getRouter(tx, home), { isUndo: true }, restore);
}

/** Safe to repeat. */
export async function takeBack(world: RoutingWorld, tx: WriteTx, routerId: string, addition: Addition): Promise<void> {
  const row = await findRouter(tx, routerId);
  if (!row) return;
  if (addition.kind === 'router') return takeBackRouter(tx, row);
  await editRouter(world, tx, row, { isUndo: true }, () =>
    addition.kind === 'port' ? takeBackPort(tx, routerId, addition) : takeBackFloatingIp(world, tx, routerId, addition),
  );
}
