import type { Insertable, Selectable } from 'kysely';
import { chunks } from '../../../base/collections.ts';
import { conflict, notFound, type Refusal } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { Change } from '../model/change.ts';
import type { Inventories, Provider } from '../model/provider.ts';
import type { Resources } from '../model/query.ts';
import type { Authored, Authorship } from '../model/report.ts';
import { tables, type ProviderRow } from './tables.ts';

const PUBLIC_COLUMNS = [
  'uuid',
  'name',
  'parent_uuid',
  'root_uuid',
  'generation',
  'inventories',
  'usage',
  'traits',
  'aggregates',
  'updated_at',
] as const;

type PublicRow = Pick<Selectable<ProviderRow>, (typeof PUBLIC_COLUMNS)[number]>;

export const noSuchProvider = (uuid: string): Refusal => notFound(`No resource provider with uuid ${clip(uuid)} found`);

export const duplicateProvider = (field: 'name' | 'uuid', value: string): Refusal =>
  conflict(`Conflicting resource provider ${field}: ${value} already exists.`, 'placement.duplicate_name');

/** Hosts of one kind have the same lists, so each distinct text is parsed, and held in memory, once. */
function providerDecoder(): (row: PublicRow) => Provider {
  const parsed = new Map<string, unknown>();
  function parse(text: string): unknown {
    let value = parsed.get(text);
    if (value === undefined) parsed.set(text, (value = JSON.parse(text)));
    return value;
  }
  return (row) => ({
    uuid: row.uuid,
    name: row.name,
    parentUuid: row.parent_uuid,
    rootUuid: row.root_uuid,
    generation: row.generation,
    inventories: parse(row.inventories) as Inventories,
    usage: parse(row.usage) as Resources,
    traits: parse(row.traits) as string[],
    aggregates: parse(row.aggregates) as string[],
    updatedAt: row.updated_at,
  });
}

const encode = ({ provider, authorship }: Authored): Insertable<ProviderRow> => ({
  uuid: provider.uuid,
  name: provider.name,
  parent_uuid: provider.parentUuid,
  root_uuid: provider.rootUuid,
  generation: provider.generation,
  inventories: JSON.stringify(provider.inventories),
  usage: JSON.stringify(provider.usage),
  traits: JSON.stringify(provider.traits),
  aggregates: JSON.stringify(provider.aggregates),
  authorship: authorship && JSON.stringify(authorship),
  updated_at: provider.updatedAt,
});

export async function allProviders(tx: ReadTx): Promise<Provider[]> {
  const rows = await tables(tx).selectFrom('placement_providers').select(PUBLIC_COLUMNS).orderBy('id').execute();
  return rows.map(providerDecoder());
}

/** In the order of their UUIDs. */
export async function providersAfter(tx: ReadTx, marker: string, limit: number): Promise<Provider[]> {
  const page = tables(tx).selectFrom('placement_providers').select(PUBLIC_COLUMNS).where('uuid', '>', marker);
  return (await page.orderBy('uuid').limit(limit).execute()).map(providerDecoder());
}

/** The providers whose `column` holds one of `values`, by UUID. */
export async function findProviders(
  tx: ReadTx,
  values: readonly string[],
  column: 'uuid' | 'root_uuid' = 'uuid',
): Promise<Map<string, Authored>> {
  const decode = providerDecoder();
  const found = new Map<string, Authored>();
  for (const some of chunks(values)) {
    for (const row of await tables(tx)
      .selectFrom('placement_providers')
      .selectAll()
      .where(column, 'in', some)
      .execute()) {
      const authorship = row.authorship === null ? null : (JSON.parse(row.authorship) as Authorship);
      found.set(row.uuid, { provider: decode(row), authorship });
    }
  }
  return found;
}

export const findProvider = async (tx: ReadTx, uuid: string): Promise<Authored | undefined> =>
  (await findProviders(tx, [uuid])).get(uuid);

export async function getProvider(tx: ReadTx, uuid: string): Promise<Authored> {
  const found = await findProvider(tx, uuid);
  if (!found) throw noSuchProvider(uuid);
  return found;
}

/** Refuses a name that another provider has, stored or among those given. */
export async function refuseTakenNames(tx: ReadTx, named: readonly Pick<Provider, 'uuid' | 'name'>[]): Promise<void> {
  const wanted = new Map<string, string>();
  for (const { uuid, name } of named) {
    if (wanted.has(name)) throw duplicateProvider('name', name);
    wanted.set(name, uuid);
  }
  for (const names of chunks([...wanted.keys()])) {
    const holders = await tables(tx)
      .selectFrom('placement_providers')
      .select(['uuid', 'name'])
      .where('name', 'in', names)
      .execute();
    const rival = holders.find(({ uuid, name }) => wanted.get(name) !== uuid);
    if (rival) throw duplicateProvider('name', rival.name);
  }
}

/** Inserts or replaces whole rows. */
export async function saveProviders(tx: WriteTx, changed: readonly Authored[]): Promise<Change> {
  const stamped = changed.map((each) => ({ ...each, provider: { ...each.provider, updatedAt: tx.now } }));
  const replaced = [...PUBLIC_COLUMNS.filter((column) => column !== 'uuid'), 'authorship'] as const;
  for (const some of chunks(stamped)) {
    await tables(tx)
      .insertInto('placement_providers')
      .values(some.map(encode))
      .onConflict((existing) =>
        existing
          .column('uuid')
          .doUpdateSet((row) => Object.fromEntries(replaced.map((column) => [column, row.ref(`excluded.${column}`)]))),
      )
      .execute();
  }
  return { providers: stamped.map(({ provider }) => provider) };
}

export async function deleteProviders(tx: WriteTx, providers: readonly Provider[]): Promise<Change> {
  const busy = providers.find(({ usage }) => Object.keys(usage).length > 0);
  if (busy) {
    throw conflict(
      `Unable to delete resource provider ${busy.uuid}: Resource provider has allocations.`,
      'placement.resource_provider.inuse',
    );
  }
  const removedProviders = providers.map(({ uuid }) => uuid);
  for (const some of chunks(removedProviders)) {
    await tables(tx).deleteFrom('placement_providers').where('uuid', 'in', some).execute();
  }
  return { removedProviders };
}

/** The same provider with some fields replaced, one generation on. */
export const revised = ({ provider, authorship }: Authored, fields: Partial<Provider> = {}): Authored => ({
  provider: { ...provider, ...fields, generation: provider.generation + 1 },
  authorship,
});
