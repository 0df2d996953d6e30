import { groupBy } from '../../../base/collections.ts';
import { prepared, type ReadTx } from '../../../store/index.ts';
import type { ExtraRoute, RouterPort, RouterState } from '../model/router.ts';
import type { RouterRow } from './router-tables.ts';
import { selectByIds } from './standard.ts';
import { tables } from './tables.ts';

const portAddresses = prepared((tx, routerIds: string[]) =>
  tables(tx)
    .selectFrom('network_ports as p')
    .innerJoin('networks as n', 'n.id', 'p.network_id')
    .leftJoin('network_addresses as a', 'a.port_id', 'p.id')
    .leftJoin('network_subnets as s', 's.id', 'a.subnet_id')
    .select(['p.id', 'p.device_id as router_id', 'p.role', 'p.mac_address', 'p.admin_state_up', 'p.network_id'])
    .select(['n.network_type', 'n.physical_network', 'n.segmentation_id', 'n.mtu', 'a.address', 'a.subnet_id'])
    .select(['s.ip_version', 's.cidr', 's.gateway_ip', 's.ipv6_ra_mode', 's.ipv6_address_mode'])
    .where('p.device_id', 'in', routerIds)
    .where('p.role', 'is not', null)
    .orderBy('p.created_at')
    .orderBy('p.id')
    .orderBy('s.ip_version')
    .orderBy('a.address'),
);

type PortAddress = Awaited<ReturnType<typeof portAddresses>>['rows'][number];

const portsIn = (rows: readonly PortAddress[], role: PortAddress['role']): RouterPort[] =>
  [...groupBy(rows, ({ id }) => id).values()].flatMap((ofPort) => {
    const [port] = ofPort;
    if (port?.role !== role) return [];
    const { network_id: id, network_type: type, physical_network, segmentation_id, mtu } = port;
    return {
      id: port.id,
      mac_address: port.mac_address,
      admin_state_up: port.admin_state_up === 1,
      network: { id, type, physical_network, segmentation_id, mtu },
      addresses: ofPort.flatMap((row) => {
        const { address, ip_version: version, subnet_id, cidr, gateway_ip, ipv6_ra_mode, ipv6_address_mode } = row;
        if (address === null || version === null || subnet_id === null || cidr === null) return [];
        return { address, version, subnet_id, cidr, gateway_ip, ipv6_ra_mode, ipv6_address_mode };
      }),
    };
  });

const floatingIps = prepared((tx, routerIds: string[]) =>
  tables(tx)
    .selectFrom('network_floating_ips as f')
    .innerJoin('network_ports as p', 'p.id', 'f.floating_port_id')
    .select(['f.router_id', 'f.id', 'f.floating_ip_address as address', 'p.mac_address'])
    .select(['f.fixed_ip_address as fixed_address', 'f.port_id'])
    .where('f.router_id', 'in', routerIds)
    .orderBy('f.id')
    .$narrowType<{ router_id: string; fixed_address: string; port_id: string }>(),
);

const hosts = prepared((tx, routerIds: string[]) =>
  tables(tx)
    .selectFrom('network_router_hosts as h')
    .innerJoin('network_agents as a', 'a.id', 'h.agent_id')
    .select(['h.router_id', 'a.host', 'a.chassis', 'h.priority'])
    .where('h.router_id', 'in', routerIds)
    .orderBy('h.priority', 'desc'),
);

const records = prepared((tx, routerIds: string[]) =>
  tables(tx).selectFrom('network_router_records').selectAll().where('router_id', 'in', routerIds),
);

/** Loads what belongs to these routers, and gives the function that puts one's state together. */
export async function routerStates(tx: ReadTx, rows: readonly RouterRow[]): Promise<(row: RouterRow) => RouterState> {
  const ids = rows.map(({ id }) => id);
  async function load<Row extends { router_id: string }>(
    select: (tx: ReadTx, ids: string[]) => Promise<{ rows: Row[] }>,
  ) {
    const byRouter = groupBy(
      await selectByIds(ids, async (batch) => (await select(tx, batch)).rows),
      (row) => row.router_id,
    );
    return (id: string) => byRouter.get(id) ?? [];
  }
  const [portsOf, floatingIpsOf, hostsOf, recordsOf] = [
    await load(portAddresses),
    await load(floatingIps),
    await load(hosts),
    await load(records),
  ];
  return ({ id, ...row }) => {
    const [gateway] = portsIn(portsOf(id), 'router-gateway');
    const own = recordsOf(id).filter(({ provider }) => provider === row.provider);
    return {
      id,
      project_id: row.project_id,
      name: row.name,
      revision: row.revision_number,
      admin_state_up: row.admin_state_up === 1,
      ha: row.ha === 1,
      distributed: row.distributed === 1,
      flavor_id: row.flavor_id,
      metainfo: row.metainfo,
      availability_zone_hints: JSON.parse(row.availability_zone_hints) as string[],
      gateway: gateway ? { ...gateway, enable_snat: row.enable_snat === 1 } : null,
      interfaces: portsIn(portsOf(id), 'router-interface'),
      routes: JSON.parse(row.routes) as ExtraRoute[],
      floating_ips: floatingIpsOf(id).map(({ id, address, mac_address, fixed_address, port_id }) => ({
        id,
        address,
        mac_address,
        fixed_address,
        port_id,
      })),
      hosts: hostsOf(id).map(({ host, chassis, priority }) => ({ host, chassis, priority })),
      records: Object.fromEntries(own.map(({ name, value }) => [name, value])),
    };
  };
}

export const routerState = async (tx: ReadTx, row: RouterRow): Promise<RouterState> =>
  (await routerStates(tx, [row]))(row);

/**
 * What a lane's backend should hold of these routers: a state, or null for nothing. One that is in the midst of a move
 * away from the lane is left out, and must stay as it is, because the move may yet be undone.
 */
export async function desiredRouters(
  tx: ReadTx,
  lane: string,
  ids: readonly string[],
): Promise<Map<string, RouterState | null>> {
  const rows = await selectByIds(ids, (batch) =>
    tables(tx).selectFrom('network_routers').selectAll().where('id', 'in', batch).execute(),
  );
  const stateOf = await routerStates(tx, rows);
  const desired = new Map<string, RouterState | null>(ids.map((id) => [id, null]));
  for (const row of rows) {
    if (row.lane === lane) desired.set(row.id, stateOf(row));
    else if (row.former_link !== null) desired.delete(row.id);
  }
  return desired;
}
