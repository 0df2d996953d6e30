import { sql, type Updateable } from 'kysely';
import { badRequest } from '../../../base/errors.ts';
import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { RouterFlavor } from '../model/driver-choice.ts';
import { missing } from '../model/errors.ts';
import type { DriverRecords } from '../model/router-driver.ts';
import { mark } from './marks.ts';
import type { RouterLink, RouterRow } from './router-tables.ts';
import { tables } from './tables.ts';

const MAX_RECORDS = 1000;
const MAX_RECORD_NAME = 255;
const MAX_RECORD_VALUE = 4096;

const selectRouter = prepared((tx, { id }: { id: string }) =>
  tables(tx).selectFrom('network_routers').selectAll().where('id', '=', id),
);

export const findRouter = async (tx: ReadTx, id: string): Promise<RouterRow | undefined> =>
  (await selectRouter(tx, { id })).rows[0];

export async function getRouter(tx: ReadTx, id: string): Promise<RouterRow> {
  const row = await findRouter(tx, id);
  if (!row) throw missing('Router', id);
  return row;
}

export async function setRouter(tx: WriteTx, id: string, columns: Updateable<RouterRow>): Promise<void> {
  if (Object.values<unknown>(columns).every((value) => value === undefined)) return;
  await tables(tx).updateTable('network_routers').set(columns).where('id', '=', id).execute();
}

/** Call when anything in a router's state has changed. Gives whether a backend will hear of it. */
export async function touchRouter(tx: WriteTx, id: string): Promise<boolean> {
  const row = await tables(tx)
    .updateTable('network_routers')
    .set((eb) => ({ revision_number: eb('revision_number', '+', 1), updated_at: tx.now }))
    .where('id', '=', id)
    .returning('lane')
    .executeTakeFirst();
  return row !== undefined && mark(tx, 'router', id, row.lane);
}

/** Call when a network or a subnet changes in what the state of a router shows of it. */
export async function touchRoutersOn(tx: WriteTx, networkId: string): Promise<void> {
  const ports = await tables(tx)
    .selectFrom('network_ports')
    .select('device_id')
    .distinct()
    .where('network_id', '=', networkId)
    .where('role', 'in', ['router-interface', 'router-gateway'])
    .execute();
  for (const { device_id } of ports) await touchRouter(tx, device_id);
}

export function linkOf(row: RouterLink): RouterLink {
  const { flavor_id, ha, distributed, provider, profile_id, metainfo, lane, uses_gateways } = row;
  return { flavor_id, ha, distributed, provider, profile_id, metainfo, lane, uses_gateways };
}

export const formerLinkOf = ({ former_link }: Pick<RouterRow, 'former_link'>): RouterLink | undefined =>
  former_link === null ? undefined : (JSON.parse(former_link) as RouterLink);

const selectFlavor = prepared((tx, { id }: { id: string }) =>
  tables(tx).selectFrom('network_flavors').selectAll().where('id', '=', id),
);

const selectProfiles = prepared((tx, { id }: { id: string }) =>
  tables(tx)
    .selectFrom('network_flavor_profiles as b')
    .innerJoin('network_service_profiles as p', 'p.id', 'b.profile_id')
    .selectAll('p')
    .select(sql<number>`(select count(*) from network_routers r where r.profile_id = p.id)`.as('routers'))
    .where('b.flavor_id', '=', id)
    .orderBy('b.ordinal'),
);

const selectMoving = prepared((tx) =>
  tables(tx).selectFrom('network_routers').select('former_link').where('former_link', 'is not', null),
);

/** `leaving` is the profile of the router that asks, which takes no room from itself. */
export async function routerFlavor(tx: ReadTx, id: string, leaving: string | null): Promise<RouterFlavor> {
  const [flavor] = (await selectFlavor(tx, { id })).rows;
  if (!flavor) throw missing('Flavor', id);
  // A router in the midst of a move counts on both its profiles, since an undo must find room.
  const formers = (await selectMoving(tx, {})).rows.map((row) => formerLinkOf(row)?.profile_id);
  const profiles = (await selectProfiles(tx, { id })).rows.map((row) => ({
    ...row,
    enabled: row.enabled === 1,
    routers: row.routers + formers.filter((former) => former === row.id).length - Number(row.id === leaving),
  }));
  return { id, name: flavor.name, serviceType: flavor.service_type, enabled: flavor.enabled === 1, profiles };
}

/** A driver may be plain JavaScript, and a statement that failed would end the transaction on PostgreSQL. */
function checkedText(what: string, text: unknown, most: number): string {
  if (typeof text === 'string' && text.length <= most && !text.includes('\0')) return text;
  throw badRequest(`A driver's record needs a ${what} of text, up to ${most} characters.`);
}

export function recordsOf(tx: WriteTx, { id: router_id, provider }: Pick<RouterRow, 'id' | 'provider'>): DriverRecords {
  const keyOf = (name: string) => ({ router_id, provider, name: checkedText('name', name, MAX_RECORD_NAME) });
  const records = tables(tx).selectFrom('network_router_records').where('provider', '=', provider);
  return {
    async set(name, value) {
      const row = { ...keyOf(name), value: checkedText('value', value, MAX_RECORD_VALUE) };
      const others = await records
        .select('name')
        .where('router_id', '=', router_id)
        .where('name', '!=', name)
        .execute();
      if (others.length >= MAX_RECORDS) throw badRequest(`A driver may keep ${MAX_RECORDS} records for a router.`);
      await tables(tx)
        .insertInto('network_router_records')
        .values(row)
        .onConflict((existing) => existing.columns(['router_id', 'provider', 'name']).doUpdateSet({ value }))
        .execute();
    },
    async delete(name) {
      await tables(tx)
        .deleteFrom('network_router_records')
        .where((eb) => eb.and(keyOf(name)))
        .execute();
    },
    async taken(name) {
      const named = records.select('value').where('name', '=', keyOf(name).name);
      return (await named.where('router_id', '!=', router_id).execute()).map(({ value }) => value);
    },
  };
}

/** Drops the router's records, but for those of `keptProvider`. */
export async function dropRecords(tx: WriteTx, routerId: string, keptProvider = ''): Promise<void> {
  await tables(tx)
    .deleteFrom('network_router_records')
    .where('router_id', '=', routerId)
    .where('provider', '!=', keptProvider)
    .execute();
}
