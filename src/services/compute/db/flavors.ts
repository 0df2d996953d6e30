import type { Generated, Selectable } from 'kysely';
import { badRequest, conflict } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { after, flag, ordering, tablesOf } from '../../../store/index.ts';
import type { Flag, ReadTx, Schema, SortKey, WriteTx } from '../../../store/index.ts';
import type { Flavor } from '../model/flavor.ts';

interface FlavorTable {
  serial: Generated<number>;
  id: string;
  name: string;
  description: string | null;
  vcpus: number;
  ram_mb: number;
  root_gb: number;
  ephemeral_gb: number;
  swap_mb: number;
  rxtx_factor: number;
  is_public: Flag;
  /** A JSON object. */
  extra_specs: string;
  created_at: number;
  updated_at: number | null;
}

const tables = tablesOf<{ flavors: FlavorTable; flavor_access: { flavor_id: string; project_id: string } }>();

export const flavorSchema: Schema = {
  owner: 'compute.flavors',
  migrations: [
    ({ serial }) => `create table flavors (
      serial ${serial},
      id ctext not null unique,
      name ctext not null unique,
      description ctext,
      vcpus integer not null,
      ram_mb integer not null,
      root_gb integer not null,
      ephemeral_gb integer not null,
      swap_mb integer not null,
      rxtx_factor double precision not null,
      is_public integer not null,
      extra_specs ctext not null,
      created_at bigint not null,
      updated_at bigint
    );
    create table flavor_access (
      flavor_id ctext not null references flavors (id) on delete cascade,
      project_id ctext not null,
      primary key (flavor_id, project_id)
    );`,
  ],
};

export type FlavorColumn = keyof FlavorTable;

export interface Viewer {
  /** Absent for a token that is not scoped to a project. */
  readonly projectId: string | undefined;
  readonly isAdmin: boolean;
}

export interface FlavorSearch {
  /** `usable` means the public flavors and those granted to the viewer's project. */
  readonly access: 'usable' | 'private' | 'any';
  readonly minRamMb: number;
  readonly minRootGb: number;
  readonly sort: SortKey<FlavorColumn>;
  readonly marker: string | undefined;
  readonly limit: number;
}

const toFlavor = (row: Selectable<FlavorTable>): Flavor => ({
  id: row.id,
  name: row.name,
  description: row.description,
  vcpus: row.vcpus,
  ramMb: row.ram_mb,
  rootGb: row.root_gb,
  ephemeralGb: row.ephemeral_gb,
  swapMb: row.swap_mb,
  rxtxFactor: row.rxtx_factor,
  isPublic: row.is_public === 1,
  extraSpecs: JSON.parse(row.extra_specs) as Record<string, string>,
});

const allFlavors = (tx: ReadTx) => tables(tx).selectFrom('flavors').selectAll();

function visibleTo(tx: ReadTx, { projectId, isAdmin }: Viewer) {
  if (isAdmin) return allFlavors(tx);
  const grants = tables(tx)
    .selectFrom('flavor_access')
    .select('flavor_id')
    .where('project_id', '=', projectId ?? '');
  return allFlavors(tx).where((is) => is.or([is('is_public', '=', 1), is('id', 'in', grants)]));
}

/** Finds a flavor only if it is public, is granted to the viewer's project, or the viewer is an admin. */
export async function findFlavorFor(tx: ReadTx, id: string, viewer: Viewer): Promise<Flavor | undefined> {
  const row = await visibleTo(tx, viewer).where('id', '=', id).executeTakeFirst();
  return row && toFlavor(row);
}

export async function flavorSerial(tx: ReadTx, id: string): Promise<number | null> {
  return (
    (await tables(tx).selectFrom('flavors').select('serial').where('id', '=', id).executeTakeFirst())?.serial ?? null
  );
}

export async function listFlavors(tx: ReadTx, viewer: Viewer, search: FlavorSearch): Promise<Flavor[]> {
  const { access, sort, marker } = search;
  const keys: SortKey<FlavorColumn>[] = [sort, { column: 'serial', direction: sort.direction }];
  let query = visibleTo(tx, { ...viewer, isAdmin: viewer.isAdmin && access !== 'usable' })
    .where((is) => is(is.cast<number>('ram_mb', 'bigint'), '>=', search.minRamMb))
    .where((is) => is(is.cast<number>('root_gb', 'bigint'), '>=', search.minRootGb));
  if (access === 'private') query = query.where('is_public', '=', 0);
  if (marker !== undefined) {
    const last = await visibleTo(tx, viewer).where('id', '=', marker).executeTakeFirst();
    if (!last) throw badRequest(`marker [${clip(marker)}] not found`);
    query = query.where(after(keys, last));
  }
  return (await query.orderBy(ordering(keys)).limit(search.limit).execute()).map(toFlavor);
}

export async function insertFlavor(tx: WriteTx, flavor: Flavor): Promise<void> {
  const { id, name } = flavor;
  const rival = await allFlavors(tx)
    .where((is) => is.or([is('id', '=', id), is('name', '=', name)]))
    .executeTakeFirst();
  if (rival) throw conflict(`Flavor with ${rival.name === name ? `name ${name}` : `ID ${id}`} already exists.`);
  await tables(tx)
    .insertInto('flavors')
    .values({
      id,
      name,
      description: flavor.description,
      vcpus: flavor.vcpus,
      ram_mb: flavor.ramMb,
      root_gb: flavor.rootGb,
      ephemeral_gb: flavor.ephemeralGb,
      swap_mb: flavor.swapMb,
      rxtx_factor: flavor.rxtxFactor,
      is_public: flag(flavor.isPublic),
      extra_specs: JSON.stringify(flavor.extraSpecs),
      created_at: tx.now,
    })
    .execute();
}

/** Stores the description and the extra specs. Nothing else in a flavor can change. */
export async function updateFlavor(tx: WriteTx, { id, description, extraSpecs }: Flavor): Promise<void> {
  await tables(tx)
    .updateTable('flavors')
    .set({ description, extra_specs: JSON.stringify(extraSpecs), updated_at: tx.now })
    .where('id', '=', id)
    .execute();
}

export async function deleteFlavor(tx: WriteTx, id: string): Promise<void> {
  await tables(tx).deleteFrom('flavors').where('id', '=', id).execute();
}

export async function projectsWithAccess(tx: ReadTx, flavorId: string): Promise<string[]> {
  const grants = await tables(tx)
    .selectFrom('flavor_access')
    .select('project_id')
    .where('flavor_id', '=', flavorId)
    .orderBy('project_id')
    .execute();
  return grants.map((grant) => grant.project_id);
}

/** Gives false if the project had access already. */
export async function grantFlavor(tx: WriteTx, flavorId: string, projectId: string): Promise<boolean> {
  const added = await tables(tx)
    .insertInto('flavor_access')
    .values({ flavor_id: flavorId, project_id: projectId })
    .onConflict((existing) => existing.doNothing())
    .returning('flavor_id')
    .execute();
  return added.length > 0;
}

/** Gives false if the project had no access. */
export async function revokeFlavor(tx: WriteTx, flavorId: string, projectId: string): Promise<boolean> {
  const removed = await tables(tx)
    .deleteFrom('flavor_access')
    .where('flavor_id', '=', flavorId)
    .where('project_id', '=', projectId)
    .returning('flavor_id')
    .execute();
  return removed.length > 0;
}
