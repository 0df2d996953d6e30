import { sql, type RawBuilder, type SqlBool } from 'kysely';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { after, ordering, type Flag, type ReadTx, type SortKey } from '../../../store/index.ts';
import { locationsOf, sharedPartOf } from '../model/locations.ts';
import type { Pairs } from '../model/share.ts';
import { tables, type ShareRow } from './tables.ts';

/** A share, with what other tables say about it. */
export interface DescribedShare extends ShareRow {
  type_name: string;
  /** Its pool's, or until it has one the zone that was asked for. */
  shown_zone: string | null;
  /** Null until it has a pool. */
  simulated: Flag | null;
  rules_status: 'active' | 'error' | 'syncing';
}

export type SortColumn = keyof DescribedShare;

type ExactColumn = 'name' | 'description' | 'status' | 'type_id' | 'project_id' | 'user_id';

export interface ShareFilter {
  /** Without this, every project's. */
  readonly within: { readonly projectId: string; readonly orPublic: boolean } | undefined;
  readonly equal?: Readonly<Record<ExactColumn, string | undefined>>;
  readonly containing?: Readonly<Record<'name' | 'description', string | undefined>>;
  readonly pairs?: Readonly<Record<'metadata' | 'extra_specs', Pairs>>;
  /** A pool, a service or a host. */
  readonly place?: string | undefined;
  readonly locationPath: string | undefined;
  readonly locationId: string | undefined;
}

export interface SharePage {
  readonly sort: SortKey<SortColumn>;
  readonly limit: number;
  readonly offset: number;
  readonly marker: string | undefined;
}

type Condition = RawBuilder<SqlBool>;

const ofService = (column: 'zone' | 'simulated') =>
  sql`(select ${sql.ref(`s.${column}`)} from share_pools p join share_services s on s.name = p.service
    where p.name = shares.pool)`;

const withOtherTables = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('shares')
    .selectAll()
    .select([
      sql<string>`(select t.name from share_types t where t.id = shares.type_id)`.as('type_name'),
      sql<string | null>`coalesce(${ofService('zone')}, shares.zone)`.as('shown_zone'),
      sql<Flag | null>`${ofService('simulated')}`.as('simulated'),
      // An error prevails, and its word sorts first.
      sql<
        DescribedShare['rules_status']
      >`coalesce((select min(case r.state when 'error' then 'error' else 'syncing' end)
        from share_access_rules r where r.share_id = shares.id and r.state <> 'active'), 'active')`.as('rules_status'),
    ]);

/** Nested, so that the added columns can be sorted and paged on like any other. */
const described = (tx: ReadTx) => tables(tx).selectFrom(withOtherTables(tx).as('shares')).selectAll();

export const describeShare = (tx: ReadTx, id: string): Promise<DescribedShare | undefined> =>
  described(tx).where('id', '=', id).executeTakeFirst();

function holdsPair({ engine }: ReadTx, column: string, key: string, value: string): Condition {
  const ref = sql.ref(`shares.${column}`);
  const pairs = engine === 'sqlite' ? sql`json_each(${ref})` : sql`json_each_text(cast(${ref} as json))`;
  return sql`exists (select 1 from ${pairs} pair where pair.key = ${key} and pair.value = ${value})`;
}

function exportedAt({ engine }: ReadTx, path: string): Condition {
  const paths =
    engine === 'sqlite'
      ? sql`json_each(export_locations)`
      : sql`json_array_elements_text(cast(export_locations as json))`;
  return sql`${path} in (select value from ${paths})`;
}

async function hasLocation(tx: ReadTx, locationId: string): Promise<Condition> {
  const shared = sharedPartOf(locationId);
  const alike = await tables(tx)
    .selectFrom('shares')
    .select(['id', 'export_locations'])
    .where(sql<SqlBool>`substr(id, 9) = ${shared}`)
    .execute();
  const share = alike.find((row) => locationsOf(row).some(({ id }) => id === locationId));
  return sql`id = ${share?.id ?? ''}`;
}

const startsWith = (start: string): Condition => sql`substr(pool, 1, length(cast(${start} as text))) = ${start}`;

const given = (values: Readonly<Record<string, string | undefined>> = {}) =>
  Object.entries(values).filter((entry): entry is [string, string] => entry[1] !== undefined);

async function conditionOf(tx: ReadTx, filter: ShareFilter): Promise<Condition> {
  const { within, place, locationPath, locationId } = filter;
  const all: Condition[] = [sql`1 = 1`];
  if (within) all.push(sql`(project_id = ${within.projectId} ${sql.raw(within.orPublic ? 'or is_public = 1' : '')})`);
  for (const [column, value] of given(filter.equal)) all.push(sql`${sql.ref(column)} = ${value}`);
  for (const [column, part] of given(filter.containing)) {
    // Unlike LIKE, this has no wild cards, and minds case on both engines.
    if (part !== '') all.push(sql`replace(${sql.ref(column)}, ${part}, '') <> ${sql.ref(column)}`);
  }
  for (const [column, pairs] of Object.entries<Pairs>(filter.pairs ?? {})) {
    for (const [key, value] of Object.entries(pairs)) all.push(holdsPair(tx, column, key, value));
  }
  if (place !== undefined) all.push(sql`(pool = ${place} or ${startsWith(`${place}#`)} or ${startsWith(`${place}@`)})`);
  if (locationPath !== undefined) all.push(exportedAt(tx, locationPath));
  if (locationId !== undefined) all.push(await hasLocation(tx, locationId));
  return sql`(${sql.join(all, sql` and `)})`;
}

export async function searchShares(tx: ReadTx, filter: ShareFilter, page: SharePage): Promise<DescribedShare[]> {
  const keys: SortKey<SortColumn>[] = [page.sort, { column: 'id', direction: page.sort.direction, required: true }];
  let matching = described(tx).where(await conditionOf(tx, filter));
  if (page.marker !== undefined) {
    // The marker may have stopped matching since its page was read, but it must be the caller's to see.
    const marker = await describeShare(tx, page.marker);
    if (!marker || (filter.within && marker.project_id !== filter.within.projectId && !marker.is_public)) {
      throw badRequest(`Marker ${clip(page.marker)} could not be found.`);
    }
    matching = matching.where(after(keys, marker));
  }
  return matching.orderBy(ordering(keys)).limit(page.limit).offset(page.offset).execute();
}

export async function countShares(tx: ReadTx, filter: ShareFilter): Promise<number> {
  const { count } = await tables(tx)
    .selectFrom('shares')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where(await conditionOf(tx, filter))
    .executeTakeFirstOrThrow();
  return count;
}
