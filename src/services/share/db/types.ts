import { badRequest } from '../../../base/errors.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { TypeSettings } from '../admin-options.ts';
import type { Pairs } from '../model/share.ts';
import { tables, type TypeRow } from './tables.ts';

/** What is needed of a caller. */
export interface Viewer {
  readonly isAdmin: boolean;
  readonly credentials: { readonly project?: { readonly id: string } | undefined };
}

export const specsOf = (type: TypeRow): Pairs => JSON.parse(type.extra_specs) as Pairs;

const allTypes = (tx: ReadTx) => tables(tx).selectFrom('share_types').selectAll();

/** The public types, and the private ones that the project has been given. */
function typesOpenTo(tx: ReadTx, { credentials }: Viewer) {
  const given = tables(tx)
    .selectFrom('share_type_projects')
    .select('type_id')
    .where('project_id', '=', credentials.project?.id ?? '');
  return allTypes(tx).where((is) => is.or([is('is_public', '=', 1), is('id', 'in', given)]));
}

const visibleTypes = (tx: ReadTx, viewer: Viewer) => (viewer.isAdmin ? allTypes(tx) : typesOpenTo(tx, viewer));

/** An admin sees every type. An id wins over a name. */
export async function findVisibleType(tx: ReadTx, viewer: Viewer, idOrName: string): Promise<TypeRow | undefined> {
  const found = await visibleTypes(tx, viewer)
    .where((is) => is.or([is('id', '=', idOrName), is('name', '=', idOrName)]))
    .execute();
  return found.find(({ id }) => id === idOrName) ?? found[0];
}

export const typeNamed = (tx: ReadTx, name: string): Promise<TypeRow | undefined> =>
  allTypes(tx).where('name', '=', name).executeTakeFirst();

/** It may be private: `findVisibleType` says whether a caller may use it. */
export const defaultType = (tx: ReadTx, settings: TypeSettings): Promise<TypeRow | undefined> =>
  typeNamed(tx, settings.DEFAULT.default_share_type);

/** As in Manila, asking for the public types also gives the private ones that the project may use. */
export function listTypes(tx: ReadTx, viewer: Viewer, isPublic: boolean | undefined): Promise<TypeRow[]> {
  const types = isPublic ? typesOpenTo(tx, viewer) : visibleTypes(tx, viewer);
  return (isPublic === false ? types.where('is_public', '=', 0) : types).orderBy('name').execute();
}

export async function insertType(tx: WriteTx, type: TypeRow): Promise<void> {
  await tables(tx).insertInto('share_types').values(type).execute();
}

export type CopiedType = Pick<TypeRow, 'id' | 'name'> & { readonly is_public: boolean; readonly extra_specs: Pairs };

export async function adoptTypes(tx: WriteTx, types: readonly CopiedType[]): Promise<void> {
  for (const { id, name, is_public, extra_specs } of types) {
    if (await typeNamed(tx, name)) throw badRequest(`Two share types are named ${name}.`);
    const fields = { is_public: flag(is_public), extra_specs: JSON.stringify(extra_specs) };
    await insertType(tx, { id, name, description: null, ...fields, created_at: tx.now });
  }
}

export async function updateType(tx: WriteTx, { id, name, description, is_public, extra_specs }: TypeRow) {
  const changes = { name, description, is_public, extra_specs };
  await tables(tx).updateTable('share_types').set(changes).where('id', '=', id).execute();
}

export async function deleteType(tx: WriteTx, { id, name }: TypeRow): Promise<void> {
  if (await tables(tx).selectFrom('shares').select('id').where('type_id', '=', id).limit(1).executeTakeFirst()) {
    throw badRequest(`Share type ${name} is in use and cannot be deleted. Delete its shares first.`);
  }
  await tables(tx).deleteFrom('share_quotas').where('type_id', '=', id).execute();
  await tables(tx).deleteFrom('share_types').where('id', '=', id).execute();
}

export async function projectsOfType(tx: ReadTx, typeId: string): Promise<string[]> {
  const given = tables(tx).selectFrom('share_type_projects').select('project_id').where('type_id', '=', typeId);
  return (await given.orderBy('project_id').execute()).map(({ project_id }) => project_id);
}

/** False if the project had it already. */
export async function giveType(tx: WriteTx, type_id: string, project_id: string): Promise<boolean> {
  const added = await tables(tx)
    .insertInto('share_type_projects')
    .values({ type_id, project_id })
    .onConflict((existing) => existing.doNothing())
    .returning('type_id')
    .execute();
  return added.length > 0;
}

/** False if the project did not have it. */
export async function withdrawType(tx: WriteTx, typeId: string, projectId: string): Promise<boolean> {
  const removed = await tables(tx)
    .deleteFrom('share_type_projects')
    .where('type_id', '=', typeId)
    .where('project_id', '=', projectId)
    .returning('type_id')
    .execute();
  return removed.length > 0;
}
