import { groupBy } from '../../../base/collections.ts';
import { conflict, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { missing } from '../model/errors.ts';
import type { FlavorRow, ProfileRow, RouterLink } from './router-tables.ts';
import { tables } from './tables.ts';

/** Of flavors, and of profiles. Both are listed from memory. */
const MAX_ROWS = 1000;
export const MAX_PROFILES_PER_FLAVOR = 32;

async function refuseIfFull(tx: ReadTx, table: 'network_flavors' | 'network_service_profiles', what: string) {
  const { count } = await tables(tx)
    .selectFrom(table)
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .executeTakeFirstOrThrow();
  if (count >= MAX_ROWS) throw conflict(`A cloud may have at most ${MAX_ROWS} ${what}.`, 'OverQuota');
}

export const allFlavors = (tx: ReadTx): Promise<FlavorRow[]> =>
  tables(tx).selectFrom('network_flavors').selectAll().orderBy('id').execute();

export async function getFlavor(tx: ReadTx, id: string): Promise<FlavorRow> {
  const flavor = await tables(tx).selectFrom('network_flavors').selectAll().where('id', '=', id).executeTakeFirst();
  if (!flavor) throw missing('Flavor', id);
  return flavor;
}

export async function insertFlavor(tx: WriteTx, flavor: FlavorRow): Promise<void> {
  await refuseIfFull(tx, 'network_flavors', 'network flavors');
  await tables(tx).insertInto('network_flavors').values(flavor).execute();
}

export async function updateFlavor(tx: WriteTx, { id, ...columns }: FlavorRow): Promise<void> {
  await tables(tx).updateTable('network_flavors').set(columns).where('id', '=', id).execute();
}

/** A router that is moving away still holds its old flavor, since an undo would bring it back. */
async function routerWith(tx: ReadTx, flavorId: string): Promise<string | undefined> {
  const routers = tables(tx).selectFrom('network_routers').select('id');
  const present = await routers.where('flavor_id', '=', flavorId).limit(1).executeTakeFirst();
  if (present) return present.id;
  const moving = await routers.select('former_link').where('former_link', 'is not', null).execute();
  return moving.find(({ former_link }) => (JSON.parse(former_link ?? '{}') as RouterLink).flavor_id === flavorId)?.id;
}

/** Its bindings go with it. */
export async function deleteFlavor(tx: WriteTx, id: string): Promise<void> {
  const router = await routerWith(tx, id);
  if (router !== undefined) throw conflict(`Flavor ${id} is used by router ${router}.`, 'FlavorInUse');
  await tables(tx).deleteFrom('network_flavors').where('id', '=', id).execute();
}

export const allProfiles = (tx: ReadTx): Promise<ProfileRow[]> =>
  tables(tx).selectFrom('network_service_profiles').selectAll().orderBy('id').execute();

export async function getProfile(tx: ReadTx, id: string): Promise<ProfileRow> {
  const profiles = tables(tx).selectFrom('network_service_profiles').selectAll();
  const profile = await profiles.where('id', '=', id).executeTakeFirst();
  if (!profile) throw missing('ServiceProfile', id);
  return profile;
}

/** As `getProfile`, for one that is about to change or go. */
export async function getUnboundProfile(tx: ReadTx, id: string): Promise<ProfileRow> {
  const bindings = tables(tx).selectFrom('network_flavor_profiles').select('flavor_id');
  const binding = await bindings.where('profile_id', '=', id).limit(1).executeTakeFirst();
  if (!binding) return getProfile(tx, id);
  throw conflict(
    `Service profile ${id} is bound to flavor ${binding.flavor_id}. Unbind it first.`,
    'ServiceProfileInUse',
  );
}

export async function insertProfile(tx: WriteTx, profile: ProfileRow): Promise<void> {
  await refuseIfFull(tx, 'network_service_profiles', 'service profiles');
  await tables(tx).insertInto('network_service_profiles').values(profile).execute();
}

export async function updateProfile(tx: WriteTx, { id, ...columns }: ProfileRow): Promise<void> {
  await tables(tx).updateTable('network_service_profiles').set(columns).where('id', '=', id).execute();
}

export async function deleteProfile(tx: WriteTx, id: string): Promise<void> {
  await tables(tx).deleteFrom('network_service_profiles').where('id', '=', id).execute();
}

/** In the order in which they were bound. */
export const profilesOf = (tx: ReadTx, flavorId: string): Promise<ProfileRow[]> =>
  tables(tx)
    .selectFrom('network_flavor_profiles as b')
    .innerJoin('network_service_profiles as p', 'p.id', 'b.profile_id')
    .selectAll('p')
    .where('b.flavor_id', '=', flavorId)
    .orderBy('b.ordinal')
    .execute();

export const profileIdsOf = async (tx: ReadTx, flavorId: string): Promise<string[]> =>
  (await profilesOf(tx, flavorId)).map(({ id }) => id);

/** `profileIdsOf` for every flavor at once. */
export async function allProfileIds(tx: ReadTx): Promise<(flavorId: string) => string[]> {
  const bindings = await tables(tx).selectFrom('network_flavor_profiles').selectAll().orderBy('ordinal').execute();
  const byFlavor = groupBy(bindings, ({ flavor_id }) => flavor_id);
  return (flavorId) => (byFlavor.get(flavorId) ?? []).map(({ profile_id }) => profile_id);
}

/** Replaces the flavor's bindings. Routers keep the profile that they have. */
export async function setProfiles(tx: WriteTx, flavor_id: string, profileIds: readonly string[]): Promise<void> {
  await tables(tx).deleteFrom('network_flavor_profiles').where('flavor_id', '=', flavor_id).execute();
  for (const [ordinal, profile_id] of profileIds.entries()) {
    await getProfile(tx, profile_id);
    await tables(tx).insertInto('network_flavor_profiles').values({ flavor_id, profile_id, ordinal }).execute();
  }
}

export async function bindProfile(tx: WriteTx, flavorId: string, profileId: string): Promise<void> {
  const bound = await profileIdsOf(tx, flavorId);
  if (bound.includes(profileId)) {
    const message = `Service profile ${profileId} is already bound to flavor ${flavorId}.`;
    throw conflict(message, 'FlavorServiceProfileBindingExists');
  }
  if (bound.length >= MAX_PROFILES_PER_FLAVOR) {
    throw conflict(`A flavor may have at most ${MAX_PROFILES_PER_FLAVOR} service profiles.`, 'OverQuota');
  }
  await setProfiles(tx, flavorId, [...bound, profileId]);
}

export async function unbindProfile(tx: WriteTx, flavor_id: string, profile_id: string): Promise<void> {
  const { numDeletedRows } = await tables(tx)
    .deleteFrom('network_flavor_profiles')
    .where((eb) => eb.and({ flavor_id, profile_id }))
    .executeTakeFirstOrThrow();
  if (numDeletedRows > 0n) return;
  const message = `Service profile ${clip(profile_id)} is not bound to flavor ${flavor_id}.`;
  throw notFound(message, 'FlavorServiceProfileBindingNotFound');
}
