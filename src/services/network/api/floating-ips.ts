import { sql } from 'kysely';
import { Type, type Static } from 'typebox';
import { closed, nullable, type Caller } from '../../../http/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { maySee, ownerTarget } from '../access.ts';
import { findPortNetwork, type FixedIpWish, type PortNetwork } from '../db/addresses.ts';
import { UNASSOCIATED, setAssociation, type Association } from '../db/floating-ips.ts';
import { createOwnPort, narrowedTo } from '../db/router-ports.ts';
import type { FloatingIpRow } from '../db/router-tables.ts';
import { selectByIds } from '../db/standard.ts';
import { tables } from '../db/tables.ts';
import { canonicalAddress } from '../model/address.ts';
import { missing } from '../model/errors.ts';
import { deleteFloatingIp, type Addition } from '../routing/additions.ts';
import { associationWith, badFloatingIpRequest, handOver } from '../routing/associations.ts';
import type { Routing } from '../sagas/index.ts';
import { oneAtATime, type AwaitLater, type Collection, type Readable } from './collection.ts';
import { readablePorts } from './ports.ts';
import { findVisible } from './reading.ts';
import { routersWithStatus } from './router-view.ts';
import { identifier, text } from './schemas.ts';

type Row = FloatingIpRow & { status: 'ACTIVE' | 'DOWN' | 'ERROR' };

const updateBody = closed({
  port_id: Type.Optional(nullable(identifier)),
  fixed_ip_address: Type.Optional(nullable(text)),
});

const createBody = closed({
  ...updateBody.properties,
  floating_network_id: identifier,
  floating_ip_address: Type.Optional(nullable(text)),
  subnet_id: Type.Optional(nullable(identifier)),
});

export const readableFloatingIps: Readable<Row> = {
  name: 'floatingip',
  plural: 'floatingips',
  kind: 'FloatingIP',
  table: 'network_floating_ips',
  lacks: ['name'],
  // A router that waits for a later change may well have this floating IP, but the database cannot tell.
  source: sql`select f.*, coalesce((
      select case
        when r.status = 'ERROR' then 'ERROR'
        when r.status = 'ACTIVE' and r.admin_state_up = 1 then 'ACTIVE'
      end from (${routersWithStatus}) as r where r.id = f.router_id
    ), 'DOWN') as status
    from network_floating_ips f`,
  visibleTo: (projectId) => sql`r.project_id = ${projectId}`,
  target: (row) => ownerTarget(row.project_id),
  columns: {
    status: { column: 'status' },
    floating_network_id: { column: 'floating_network_id' },
    floating_ip_address: { column: 'floating_ip_address', canonical: canonicalAddress },
    fixed_ip_address: { column: 'fixed_ip_address', canonical: canonicalAddress },
    port_id: { column: 'port_id' },
    router_id: { column: 'router_id' },
  },
  fixed: { qos_policy_id: { value: null, reason: 'Berth does not shape the traffic of floating IPs' } },
  async details(tx, rows) {
    const ports = tables(tx).selectFrom('network_ports').selectAll();
    const ids = rows.flatMap(({ port_id }) => port_id ?? []);
    const found = await selectByIds(ids, (batch) => ports.where('id', 'in', batch).execute());
    const details = new Map<string | null, object>(
      found.map(({ id, name, network_id, mac_address, admin_state_up, status, device_id, device_owner }) => [
        id,
        { name, network_id, mac_address, admin_state_up: admin_state_up === 1, status, device_id, device_owner },
      ]),
    );
    return (row) => ({ port_details: details.get(row.port_id) ?? null });
  },
};

async function externalNetwork(tx: WriteTx, caller: Caller, id: string): Promise<PortNetwork> {
  const network = await findPortNetwork(tx, id);
  if (!network || !maySee(caller, network)) throw missing('Network', id);
  if (network.external === 0) throw badFloatingIpRequest(`network ${id} is not an external network`);
  const ipv4 = narrowedTo(network, ({ ip_version }) => ip_version === 4);
  if (ipv4.subnets.length === 0) throw badFloatingIpRequest(`network ${id} has no IPv4 subnet`);
  return ipv4;
}

function addressWish({ subnet_id, floating_ip_address }: Static<typeof createBody>): FixedIpWish[] | undefined {
  const wish = { subnet_id: subnet_id ?? undefined, ip_address: floating_ip_address ?? undefined };
  return (wish.subnet_id ?? wish.ip_address) === undefined ? undefined : [wish];
}

async function associationOf(
  tx: WriteTx,
  caller: Caller,
  floatingIp: Parameters<typeof associationWith>[1],
  { port_id: portId, fixed_ip_address: address }: Static<typeof updateBody>,
): Promise<Association> {
  if (portId)
    return associationWith(tx, floatingIp, await findVisible(tx, readablePorts, caller, portId), address ?? undefined);
  if (address) throw badFloatingIpRequest('fixed_ip_address needs a port_id');
  return UNASSOCIATED;
}

export function floatingIpCollection(world: Routing): Collection<Row, typeof createBody, typeof updateBody> {
  async function reroute(
    tx: WriteTx,
    awaitLater: AwaitLater,
    routers: { from: string | null; to: string | null; addition?: Addition },
    body: () => Promise<unknown>,
  ): Promise<void> {
    for (const change of await handOver(world, tx, routers, body)) {
      awaitLater(await world.confirm(tx, change, change.routerId === routers.to ? routers.addition : undefined));
    }
  }

  return {
    ...readableFloatingIps,
    createBody,
    updateBody,
    checkBulk: oneAtATime('Floating IPs'),

    async create(tx, { caller, body, standard, authorize, awaitLater }) {
      const { id } = standard;
      authorize(ownerTarget(standard.project_id));
      const network = await externalNetwork(tx, caller, body.floating_network_id);
      const own = { ...standard, floating_network_id: network.id };
      const association = await associationOf(tx, caller, own, body);
      const portId = await createOwnPort(tx, network, {
        role: 'floating-ip',
        device_id: id,
        device_owner: 'network:floatingip',
        projectId: network.network_project_id,
        baseMac: world.settings.base_mac,
        fixedIps: addressWish(body),
      });
      const addresses = tables(tx).selectFrom('network_addresses').select('address');
      const { address } = await addresses.where('port_id', '=', portId).executeTakeFirstOrThrow();
      const row = { ...own, ...association, floating_port_id: portId, floating_ip_address: address };
      await reroute(tx, awaitLater, { from: null, to: row.router_id, addition: { kind: 'floating-ip', id } }, () =>
        tables(tx).insertInto('network_floating_ips').values(row).execute(),
      );
    },

    async update(tx, row, body, caller, awaitLater) {
      const { port_id = row.port_id } = body;
      const { fixed_ip_address = port_id === row.port_id ? row.fixed_ip_address : null } = body;
      if (port_id === row.port_id && fixed_ip_address === row.fixed_ip_address) return;
      const association = await associationOf(tx, caller, row, { port_id, fixed_ip_address });
      const former = { port_id: row.port_id, fixed_ip_address: row.fixed_ip_address, router_id: row.router_id };
      const addition = { kind: 'association', id: row.id, former } as const;
      await reroute(tx, awaitLater, { from: row.router_id, to: association.router_id, addition }, () =>
        setAssociation(tx, row.id, association),
      );
    },

    remove: (tx, row, _caller, awaitLater) =>
      reroute(tx, awaitLater, { from: row.router_id, to: null }, () => deleteFloatingIp(tx, row)),
  };
}
