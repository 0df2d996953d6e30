import { sql, type Generated, type Selectable, type Updateable } from 'kysely';
import { chunks } from '../../../base/collections.ts';
import { plural } from '../../../base/text.ts';
import { tablesOf, type Flag, type ReadTx, type Schema, type WriteTx } from '../../../store/index.ts';
import type { NodeFacts } from '../model/bare-metal.ts';
import { mappingTables } from './mapping-table.ts';

/** A host, its compute service and its hypervisor are one row. */
interface HostTable {
  /** Of both the service and the hypervisor, before microversion 2.53. */
  id: Generated<number>;
  name: string;
  uuid: string;
  service_uuid: string;
  cell: string;
  /** The zone that the host last named. Its real zone follows from its aggregates. */
  named_zone: string | null;
  simulated: Flag;
  /** A JSON `HostReport`. */
  report: string;
  /** JSON `NodeFacts`, for a bare-metal node. */
  node: string | null;
  disabled: Generated<Flag>;
  disabled_reason: string | null;
  forced_down: Generated<Flag>;
  failed_builds: Generated<number>;
}

export type HostRow = Selectable<HostTable>;

export interface AggregateTable {
  id: Generated<number>;
  uuid: string;
  name: string;
  /** A JSON object. */
  metadata: string;
  created_at: number;
  updated_at: number | null;
}

export const hostTables = tablesOf<{
  compute_hosts: HostTable;
  host_aggregates: AggregateTable;
  host_aggregate_members: { aggregate_id: number; host: string };
  /** The revision at which each host or aggregate last changed or went. */
  host_changes: { kind: 'host' | 'aggregate'; subject: string; revision: number; gone_at: number | null };
}>();

export const hostSchema: Schema = {
  owner: 'compute.hosts',
  migrations: [
    ({ serial }) => `create table compute_hosts (
      id ${serial},
      name ctext not null unique,
      uuid ctext not null unique,
      service_uuid ctext not null,
      cell ctext not null,
      named_zone ctext,
      simulated integer not null,
      report ctext not null,
      node ctext,
      disabled integer not null default 0,
      disabled_reason ctext,
      forced_down integer not null default 0,
      failed_builds integer not null default 0
    );
    create table host_aggregates (
      id ${serial},
      uuid ctext not null unique,
      name ctext not null unique,
      metadata ctext not null,
      created_at bigint not null,
      updated_at bigint
    );
    create table host_aggregate_members (
      aggregate_id bigint not null references host_aggregates (id),
      host ctext not null references compute_hosts (name) on delete cascade,
      primary key (aggregate_id, host)
    );
    create index host_aggregate_members_by_host on host_aggregate_members (host);
    create table host_changes (
      kind ctext not null,
      subject ctext not null,
      revision bigint not null,
      primary key (kind, subject)
    );
    create index host_changes_by_revision on host_changes (revision);`,
    `alter table host_changes add column gone_at bigint;
    create index host_changes_gone on host_changes (gone_at) where gone_at is not null;`,
  ],
};

/** Runs one statement for each slice of a long list, and joins the rows. */
export async function inChunks<Item, Row>(
  items: readonly Item[],
  statement: (some: Item[]) => { execute(): Promise<Row[]> },
): Promise<Row[]> {
  const results: Row[][] = [];
  for (const some of chunks(items)) results.push(await statement(some).execute());
  return results.flat();
}

export type KnownHost = Pick<HostRow, 'name' | 'uuid' | 'cell' | 'named_zone' | 'node'>;

export const findHosts = (tx: ReadTx, names: readonly string[]): Promise<KnownHost[]> =>
  inChunks(names, (some) =>
    hostTables(tx)
      .selectFrom('compute_hosts')
      .select(['name', 'uuid', 'cell', 'named_zone', 'node'])
      .where('name', 'in', some),
  );

export const hostRows = (tx: ReadTx, names: readonly string[]): Promise<HostRow[]> =>
  inChunks(names, (some) => hostTables(tx).selectFrom('compute_hosts').selectAll().where('name', 'in', some));

export const hasHostWithUuid = async (tx: ReadTx, uuid: string): Promise<boolean> =>
  (await hostTables(tx).selectFrom('compute_hosts').select('id').where('uuid', '=', uuid).execute()).length > 0;

export const nodeFactsOf = ({ node }: Pick<HostRow, 'node'>): NodeFacts | undefined =>
  node === null ? undefined : (JSON.parse(node) as NodeFacts);

export type ReportedHost = KnownHost & Pick<HostRow, 'service_uuid' | 'simulated' | 'report'>;

/** A known host keeps its ids and the state of its service. */
export async function saveHosts(tx: WriteTx, hosts: readonly ReportedHost[]): Promise<void> {
  await inChunks(hosts, (some) =>
    hostTables(tx)
      .insertInto('compute_hosts')
      .values(some)
      .onConflict((existing) =>
        existing.column('name').doUpdateSet({
          cell: sql`excluded.cell`,
          named_zone: sql`excluded.named_zone`,
          simulated: sql`excluded.simulated`,
          report: sql`excluded.report`,
          node: sql`excluded.node`,
        }),
      ),
  );
}

export async function deleteHosts(tx: WriteTx, names: readonly string[]): Promise<void> {
  await inChunks(names, (some) => hostTables(tx).deleteFrom('compute_hosts').where('name', 'in', some));
}

export type ServiceState = Pick<
  Updateable<HostTable>,
  'disabled' | 'disabled_reason' | 'forced_down' | 'failed_builds'
>;

export async function updateService(tx: WriteTx, name: string, state: ServiceState): Promise<void> {
  await hostTables(tx).updateTable('compute_hosts').set(state).where('name', '=', name).execute();
}

/** The host must have no servers. */
export async function setCell(tx: WriteTx, name: string, cell: string): Promise<void> {
  await hostTables(tx).updateTable('compute_hosts').set({ cell }).where('name', '=', name).execute();
}

export async function addFailedBuild(tx: WriteTx, name: string): Promise<void> {
  await hostTables(tx)
    .updateTable('compute_hosts')
    .set({ failed_builds: sql`failed_builds + 1` })
    .where('name', '=', name)
    .execute();
}

/** How many servers each of these hosts has, or each of all hosts. Those with none are left out. */
export async function serverCounts(tx: ReadTx, names?: readonly string[]): Promise<Map<string, number>> {
  const counts = mappingTables(tx)
    .selectFrom('server_mappings')
    .select(({ fn }) => ['host', fn.countAll<number>().as('count')])
    .where('host', 'is not', null)
    .$narrowType<{ host: string }>()
    .groupBy('host');
  const rows = await (names ? inChunks(names, (some) => counts.where('host', 'in', some)) : counts.execute());
  return new Map(rows.map(({ host, count }) => [host, count]));
}

/** One of these hosts that must stay as it is, and what it has. A server may yet come to the other end of its move. */
export async function firstOccupied(
  tx: ReadTx,
  names: readonly string[],
): Promise<{ host: string; has: string } | undefined> {
  if (names.length === 0) return undefined;
  const [occupied] = await serverCounts(tx, names);
  if (occupied) return { host: occupied[0], has: plural(occupied[1], 'server') };
  const moving = await mappingTables(tx)
    .selectFrom('server_mappings')
    .select(['id', 'other_host'])
    .where('other_host', 'is not', null)
    .$narrowType<{ other_host: string }>()
    .execute();
  const wanted = new Set(names);
  const found = moving.find(({ other_host }) => wanted.has(other_host));
  return found && { host: found.other_host, has: `one end of an open move of server ${found.id}` };
}

export const serversOn = (tx: ReadTx, names: readonly string[]): Promise<{ id: string; host: string | null }[]> =>
  inChunks(names, (some) =>
    mappingTables(tx).selectFrom('server_mappings').select(['id', 'host']).where('host', 'in', some).orderBy('id'),
  );
