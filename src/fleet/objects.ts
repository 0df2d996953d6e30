import { sql } from 'kysely';
import { ADOPTED, type ObjectKind, type ObjectSpec, type Order } from '../protocol/messages.ts';
import {
  among,
  prepared,
  purgeOf,
  type Database,
  type Keys,
  type Purge,
  type ReadTx,
  type WriteTx,
} from '../store/index.ts';
import type { FleetContext } from './context.ts';
import type { PlacedGuest } from './fleet.ts';
import { CHANNELS, tables, type ObjectRow } from './tables.ts';

export type Address = Pick<ObjectRow, 'host' | 'kind' | 'id'>;

/** Spelled out, because neither engine uses a partial index for a condition with a parameter. */
const isPending = sql<boolean>`status = 'pending'`;
const stands = sql<boolean>`(spec is not null or status <> 'reached')`;

export const objectKey = ({ host, kind, id }: Address): string => `${host}/${kind}/${id}`;

export const specOf = <Kind extends ObjectKind>(text: string | null): ObjectSpec<Kind> | null =>
  text === null ? null : (JSON.parse(text) as ObjectSpec<Kind>);

type OrderRow = Pick<ObjectRow, 'kind' | 'id' | 'fence' | 'revision' | 'spec'>;

export const orderOf = ({ kind, id, fence, revision, spec }: OrderRow): Order => ({
  kind,
  id,
  fence,
  revision,
  spec: specOf(spec),
});

const select = prepared((tx, address: Address) =>
  tables(tx)
    .selectFrom('fleet_objects')
    .selectAll()
    .where((eb) => eb.and(address)),
);
const insert = prepared((tx, row: ObjectRow) => tables(tx).insertInto('fleet_objects').values(row));
const update = prepared((tx, { host, kind, id, ...changes }: ObjectRow) =>
  tables(tx)
    .updateTable('fleet_objects')
    .set(changes)
    .where((eb) => eb.and({ host, kind, id })),
);

const selectAgent = prepared((tx, { name }: { name: string }) =>
  tables(tx).selectFrom('fleet_hosts').select('agent_id').where('name', '=', name),
);

export const agentOfHost = async (tx: ReadTx, name: string): Promise<string | undefined> =>
  (await selectAgent(tx, { name })).rows[0]?.agent_id;

export const findObject = async (tx: ReadTx, { host, kind, id }: Address): Promise<ObjectRow | undefined> =>
  (await select(tx, { host, kind, id })).rows[0];

/** Stores a row, and wakes whoever must act on it: the agent if it is pending, and the callers who wait. */
export async function publish(
  { localAgents, presence, replies }: FleetContext,
  tx: WriteTx,
  row: ObjectRow,
  { isNew = false, agentId = presence.agentOf(row.host) ?? '' } = {},
): Promise<void> {
  await (isNew ? insert : update)(tx, row);

  const key = objectKey(row);
  if (replies.isWatched(key)) tx.afterCommit(() => replies.ring(key, row));
  else if (row.status !== 'pending' || row.failure !== null) tx.notify(CHANNELS.replies, key);

  if (row.status !== 'pending') return;
  const local = localAgents.get(agentId);
  if (local) tx.afterCommit(() => local.deliver(row.host, orderOf(row)));
  else tx.notify(CHANNELS.work, agentId);
}

export async function adoptGuests(tx: WriteTx, guests: readonly PlacedGuest[]): Promise<void> {
  const rowOf = ({ host, spec }: PlacedGuest): ObjectRow => ({
    host,
    kind: 'guest',
    id: spec.id,
    ...ADOPTED,
    spec: JSON.stringify(spec),
    status: 'reached',
    fallback: null,
    failed_revision: null,
    failure: null,
    state: JSON.stringify({ power: spec.power }),
    updated_at: tx.now,
  });
  await Promise.all(guests.map((guest) => insert(tx, rowOf(guest))));
}

/** An agent's orders: those still to do, or with `everything` all but the tombstones that it has carried out. */
export function ordersFor(tx: ReadTx, agentId: string, everything: boolean): Promise<OrderRow[]> {
  return tables(tx)
    .selectFrom('fleet_objects')
    .innerJoin('fleet_hosts', 'name', 'host')
    .select(['kind', 'id', 'fence', 'revision', 'spec'])
    .where('agent_id', '=', agentId)
    .where(everything ? stands : isPending)
    .execute();
}

/** Everything, as above, of a few hosts. */
export const standingOrders = prepared((tx, hosts: readonly string[]) =>
  tables(tx)
    .selectFrom('fleet_objects')
    .select(['host', 'kind', 'id', 'fence', 'revision', 'spec', 'status', 'state'])
    .where('host', 'in', hosts)
    .where(stands),
);

/** Those still to do, for an agent with very many hosts: it starts from the few pending rows, not from each host. */
export function pendingOrders(tx: ReadTx): Promise<(OrderRow & Address)[]> {
  return tables(tx)
    .selectFrom('fleet_objects')
    .select(['host', 'kind', 'id', 'fence', 'revision', 'spec'])
    .where(isPending)
    .execute();
}

export async function desiredSpecs<Kind extends ObjectKind>(
  tx: ReadTx,
  kind: Kind,
  { hosts, id }: { hosts?: readonly string[]; id?: Keys | undefined } = {},
): Promise<{ host: string; spec: ObjectSpec<Kind> }[]> {
  let query = tables(tx)
    .selectFrom('fleet_objects')
    .select(['host', 'spec'])
    .where('kind', '=', kind)
    .where('spec', 'is not', null)
    .where(among('id', id));
  if (hosts) query = query.where('host', 'in', hosts);
  const rows = await query.execute();
  return rows.map((row) => ({ host: row.host, spec: specOf(row.spec) as ObjectSpec<Kind> }));
}

/** One that its host has yet to carry out is an order, and stays. */
export const tombstonePurge = (db: Database): Purge =>
  purgeOf(
    db,
    'fleet_objects',
    (before) => sql`spec is null and status = 'reached' and updated_at < ${before.tombstone_days}`,
  );
