import { badRequest, conflict, notFound } from '../../../base/errors.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { Change } from '../backends/outcomes.ts';
import { floatingIpsOn, routerBetween, type Association } from '../db/floating-ips.ts';
import { routerState } from '../db/router-state.ts';
import type { FloatingIpRow } from '../db/router-tables.ts';
import { getRouter } from '../db/routers.ts';
import { tables, type PortRow } from '../db/tables.ts';
import { canonicalAddress } from '../model/address.ts';
import { requireProvider } from './drivers.ts';
import { concludeEdit, refuseWhileMoving } from './edits.ts';
import type { RoutingWorld } from './world.ts';

export const badFloatingIpRequest = (cause: string) => badRequest(`Bad floatingip request: ${cause}.`, 'BadRequest');

async function fixedAddressOf(tx: WriteTx, port: PortRow, wanted: string | undefined) {
  const all = await tables(tx).selectFrom('network_addresses').selectAll().where('port_id', '=', port.id).execute();
  const named = wanted === undefined ? undefined : canonicalAddress(wanted, 4);
  const [fixed, other] = all.filter(({ address }) =>
    named === undefined ? !address.includes(':') : address === named,
  );
  if (!fixed) throw badFloatingIpRequest(`port ${port.id} has no fixed IP ${named ?? 'of version 4'}`);
  if (other) throw badFloatingIpRequest(`port ${port.id} has several fixed IPv4 addresses, so name one`);
  return fixed;
}

/** Where a floating IP must lead to reach a port, at `wanted` or at its one IPv4 address. */
export async function associationWith(
  tx: WriteTx,
  { id, project_id, floating_network_id: networkId }: Pick<FloatingIpRow, 'id' | 'project_id' | 'floating_network_id'>,
  port: PortRow,
  wanted: string | undefined,
): Promise<Association> {
  if (port.project_id !== project_id) throw badFloatingIpRequest(`port ${port.id} belongs to another project`);
  if (port.role !== null) throw badFloatingIpRequest(`port ${port.id} belongs to ${port.device_id}`);
  const { address, subnet_id } = await fixedAddressOf(tx, port, wanted);
  const routerId = await routerBetween(tx, subnet_id, networkId, project_id);
  if (routerId === undefined) {
    const message = `External network ${networkId} is not reachable from subnet ${subnet_id}: no router joins them.`;
    throw notFound(message, 'ExternalGatewayForFloatingIPNotFound');
  }
  const rival = (await floatingIpsOn(tx, port.id)).find(
    (other) => other.id !== id && other.fixed_ip_address === address && other.floating_network_id === networkId,
  );
  if (rival) {
    const message = `Fixed IP ${address} of port ${port.id} already has floating IP ${rival.floating_ip_address}.`;
    throw conflict(message, 'FloatingIPPortAlreadyAssociated');
  }
  return { port_id: port.id, fixed_ip_address: address, router_id: routerId };
}

/** Runs `body`, which takes a floating IP from one router, gives it to one, or both. Gives the change of each. */
export async function handOver(
  world: RoutingWorld,
  tx: WriteTx,
  { from, to }: { from: string | null; to: string | null },
  body: () => Promise<unknown>,
): Promise<Change[]> {
  const befores = [];
  for (const id of new Set([from, to])) {
    if (id === null) continue;
    const row = await getRouter(tx, id);
    refuseWhileMoving(row);
    if (id === to) requireProvider(world, row);
    befores.push(await routerState(tx, row));
  }
  await body();
  const changes = [];
  for (const before of befores) changes.push(await concludeEdit(world, tx, before.id, before, {}));
  return changes.filter((change) => change !== undefined);
}
