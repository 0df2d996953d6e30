/*
 * After a restore, real hosts are ahead of the database. Their fences would refuse every order until the new ones had
 * caught up, and from then on an order could replace disks that were made since. So each order says how far the backup
 * knew its object. A host takes it whatever its fence if the object has not changed since, and otherwise holds the
 * object as it is, until an admin releases it.
 */
import { sql } from 'kysely';
import type { Finding } from '../audit/index.ts';
import { newUuid } from '../base/ids.ts';
import type { Order } from '../protocol/messages.ts';
import {
  migrate,
  prepared,
  tablesOf,
  type Database,
  type Flag,
  type ReadTx,
  type Schema,
  type WriteTx,
} from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { findObject, publish, type Address } from './objects.ts';
import { fleetSchema, tables as fleetTables, type ObjectRow } from './tables.ts';

/** Keeps a host from taking the order that releases an object for one that it carried out after the backup. */
const REVISIONS_SKIPPED = 2 ** 20;

const tables = tablesOf<{
  fleet_restore: { id: string };
  /** The last revision of each object that the backup knew. */
  fleet_restored_objects: Address & { revision: number; held: Flag };
  fleet_objects: ObjectRow;
}>();

export const restoreSchema: Schema = {
  owner: 'fleet.restores',
  migrations: [
    `create table fleet_restore (id ctext primary key);
    create table fleet_restored_objects (
      host ctext not null,
      kind ctext not null,
      id ctext not null,
      revision bigint not null,
      held integer not null,
      primary key (host, kind, id),
      foreign key (host, kind, id) references fleet_objects (host, kind, id) on delete cascade
    );`,
  ],
};

export const fleetSchemas = [fleetSchema, restoreSchema];

/** Call on a restored database before it is served. Gives the number of real hosts. */
export async function markRestored(db: Database): Promise<number> {
  for (const schema of fleetSchemas) await migrate(db, schema);
  return db.write(async (tx) => {
    await tables(tx).deleteFrom('fleet_restore').execute();
    await tables(tx).insertInto('fleet_restore').values({ id: newUuid() }).execute();
    // What was held after an earlier restore still is.
    await tables(tx).deleteFrom('fleet_restored_objects').where('held', '=', 0).execute();
    await sql`insert into fleet_restored_objects (host, kind, id, revision, held)
      select host, kind, id, revision, 0 from fleet_objects join fleet_hosts on name = host where simulated = 0
      on conflict do nothing`.execute(tx.kysely);
    return (await fleetTables(tx).selectFrom('fleet_hosts').select('name').where('simulated', '=', 0).execute()).length;
  });
}

const selectRestore = prepared((tx) => tables(tx).selectFrom('fleet_restore').select('id'));

/** A host's orders, each with what the last restore knew of its object, if there has been one. */
export async function sinceRestore(tx: ReadTx, host: string, orders: Order[]): Promise<Order[]> {
  const [restore] = orders.length === 0 ? [] : (await selectRestore(tx, {})).rows;
  if (!restore) return orders;
  const rows = await tables(tx).selectFrom('fleet_restored_objects').selectAll().where('host', '=', host).execute();
  const known = new Map(rows.map(({ kind, id, revision }) => [`${kind}/${id}`, revision]));
  return orders.map((order) => ({
    ...order,
    restore: { id: restore.id, revision: known.get(`${order.kind}/${order.id}`) ?? 0 },
  }));
}

export async function noteHeld(tx: WriteTx, address: Address): Promise<void> {
  await tables(tx)
    .insertInto('fleet_restored_objects')
    .values({ ...address, revision: 0, held: 1 })
    .onConflict((existing) => existing.columns(['host', 'kind', 'id']).doUpdateSet({ held: 1 }))
    .execute();
}

/** Without those that have since been deleted at both ends. */
const heldObjects = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('fleet_restored_objects as known')
    .innerJoin('fleet_objects as wanted', (join) =>
      join
        .onRef('wanted.host', '=', 'known.host')
        .onRef('wanted.kind', '=', 'known.kind')
        .onRef('wanted.id', '=', 'known.id'),
    )
    .select(['known.host', 'known.kind', 'known.id'])
    .where('held', '=', 1)
    .where((row) => row.or([row('spec', 'is not', null), row('status', '!=', 'reached')]));

export async function auditHeld(tx: ReadTx): Promise<Finding[]> {
  return (await heldObjects(tx).execute()).map(({ host, kind, id }) => ({
    kind: 'changed-since-backup',
    resource: id,
    message: `On host ${host}, ${kind} ${id} has changed since the backup that was restored. The host takes no order for it.`,
    advice: `Copy out what is wanted. Then \`berth host release ${id}\` makes it as the backup says, which may replace its disks.`,
  }));
}

/** Has each host that holds the object follow the database again, at once. Gives those hosts. */
export async function release(context: FleetContext, tx: WriteTx, id: string): Promise<string[]> {
  const held = await heldObjects(tx).where('known.id', '=', id).execute();
  for (const address of held) {
    const row = (await findObject(tx, address)) as ObjectRow;
    const revision = row.revision + REVISIONS_SKIPPED;
    await tables(tx)
      .updateTable('fleet_restored_objects')
      .set({ revision: Number.MAX_SAFE_INTEGER, held: 0 })
      .where((eb) => eb.and(address))
      .execute();
    const afresh = { status: 'pending', fallback: row.spec, failed_revision: null, failure: null } as const;
    await publish(context, tx, { ...row, ...afresh, revision, updated_at: tx.now });
  }
  return held.map(({ host }) => host);
}
