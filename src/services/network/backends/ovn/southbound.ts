import { isDeepStrictEqual } from 'node:util';
import { chunks } from '../../../../base/collections.ts';
import type { Fleet } from '../../../../fleet/index.ts';
import type { Replica } from '../../../../ovsdb/index.ts';
import type { Database, ReadTx } from '../../../../store/index.ts';
import { DATA_PLANE } from '../../db/marks.ts';
import { setUpHost } from '../../db/port-status.ts';
import type { AgentRow } from '../../db/router-tables.ts';
import { selectByIds } from '../../db/standard.ts';
import { tables } from '../../db/tables.ts';
import type { HostRegistry, HostSighting } from '../backend.ts';
import { hostNameOf, sightingOf } from './chassis.ts';
import type { Heartbeats } from './heartbeats.ts';
import type { OwnedRows } from './owned-rows.ts';
import { partsOf, type Owner } from './rows.ts';

export const SOUTHBOUND_COLUMNS = {
  SB_Global: ['nb_cfg'],
  Chassis: ['name', 'hostname', 'other_config'],
  Chassis_Private: ['name', 'nb_cfg'],
  Port_Binding: ['type', 'chassis', 'up', 'external_ids'],
};

export interface SouthboundWorld {
  readonly db: Database;
  readonly hosts: HostRegistry;
  readonly fleet: Pick<Fleet, 'hosts'>;
  readonly replica: Pick<Replica, 'rows'>;
  readonly bindings: OwnedRows;
  readonly heartbeats: Heartbeats;
}

export const sequenceIn = (replica: Pick<Replica, 'rows'>, table: string): unknown =>
  [...replica.rows(table).values()][0]?.cells.nb_cfg;

const asSighting = (agent: AgentRow): HostSighting => ({
  host: agent.host,
  chassis: agent.chassis,
  simulated: false,
  gateway: agent.gateway === 1,
  zones: JSON.parse(agent.zones) as string[],
  physicalNetworks: JSON.parse(agent.physical_networks ?? 'null') as string[] | null,
  alive: agent.alive === 1,
});

/** A host whose chassis has gone stays known, as a silent one: ovn-controller removes its chassis whenever it stops. */
async function sightings(tx: ReadTx, { fleet, replica, heartbeats }: SouthboundWorld, now: number) {
  const agents = await tables(tx).selectFrom('network_agents').selectAll().where('simulated', '=', 0).execute();
  const known = new Map(agents.map((agent) => [agent.host, asSighting(agent)]));
  const fleetHosts = new Map((await fleet.hosts(tx)).map((host) => [host.name, host]));
  const echoes = new Map(
    [...replica.rows('Chassis_Private').values()].map((row) => [row.text('name'), row.cells.nb_cfg]),
  );
  const sent = sequenceIn(replica, 'SB_Global') ?? 0;
  function isAlive(host: string, name: string): boolean {
    const before = known.get(host);
    return heartbeats.judge(name, sent, echoes.get(name), now) ?? (before?.chassis !== name || before.alive);
  }

  const seen = new Map<string, HostSighting>();
  for (const chassis of replica.rows('Chassis').values()) {
    const host = hostNameOf(chassis);
    if (fleetHosts.get(host)?.simulated) continue;
    const sighting = sightingOf(chassis, fleetHosts.get(host), isAlive(host, chassis.text('name')));
    // A host that was installed afresh leaves its old chassis behind.
    const rival = seen.get(host);
    const wins = rival?.alive === sighting.alive ? sighting.chassis === known.get(host)?.chassis : sighting.alive;
    if (!rival || wins) seen.set(host, sighting);
  }
  for (const [host, before] of known) {
    if (!seen.has(host)) seen.set(host, { ...before, alive: before.alive && isAlive(host, before.chassis ?? '') });
  }
  return { known, seen: [...seen.values()] };
}

/** Writes only what differs, unless `everyone` is to be recorded as heard from. Gives whether any host is new. */
export async function reportHosts(world: SouthboundWorld, now: number, everyone: boolean): Promise<boolean> {
  const { known, seen } = await world.db.read((tx) => sightings(tx, world, now));
  const news = seen.filter((sighting) => everyone || !isDeepStrictEqual(sighting, known.get(sighting.host)));
  if (news.length > 0) await world.db.write((tx) => world.hosts.report(tx, news));
  return news.some(({ host }) => !known.has(host));
}

/** Where a port is up, or a router's gateway is. */
function hostOf({ bindings, replica }: SouthboundWorld, owner: Owner): string | null {
  const isRouter = partsOf(owner).kind === 'router';
  const binding = bindings
    .ownedBy(owner)
    .find((row) => (isRouter ? row.text('type') === 'chassisredirect' : row.cells.up === true));
  const chassis = binding && replica.rows('Chassis').get(binding.text('chassis'));
  return chassis ? hostNameOf(chassis) : null;
}

const storedPorts = (tx: ReadTx) =>
  tables(tx).selectFrom('network_ports as it').select(['it.id', 'it.up_host as host']);

const storedRouters = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('network_routers as it')
    .leftJoin('network_agents as a', 'a.id', 'it.active_agent_id')
    .select(['it.id', 'a.host'])
    .where('it.lane', '=', DATA_PLANE);

/** Brings the statuses of these ports and routers up to date. */
export async function reportBindings(world: SouthboundWorld, owners: readonly Owner[]): Promise<void> {
  for (const batch of chunks(owners.map(partsOf))) {
    const idsOf = (wanted: string) => batch.filter(({ kind }) => kind === wanted).map(({ id }) => id);
    const stored = await world.db.read(async (tx) => ({
      ports: await selectByIds(idsOf('port'), (ids) => storedPorts(tx).where('it.id', 'in', ids).execute()),
      routers: await selectByIds(idsOf('router'), (ids) => storedRouters(tx).where('it.id', 'in', ids).execute()),
    }));
    const ports = stored.ports.filter(({ id, host }) => host !== hostOf(world, `port:${id}`));
    const routers = stored.routers.filter(({ id, host }) => host !== hostOf(world, `router:${id}`));
    if (ports.length + routers.length === 0) continue;
    await world.db.write(async (tx) => {
      for (const { id } of ports) await setUpHost(tx, id, hostOf(world, `port:${id}`));
      for (const { id } of routers) await world.hosts.setActiveHost(tx, id, hostOf(world, `router:${id}`) ?? undefined);
    });
  }
}
