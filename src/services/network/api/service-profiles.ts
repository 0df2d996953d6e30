import { Type, type Static } from 'typebox';
import { badRequest, messageOf, notFound } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import { flag, type Database } from '../../../store/index.ts';
import {
  allProfiles,
  deleteProfile,
  getProfile,
  getUnboundProfile,
  insertProfile,
  updateProfile,
} from '../db/flavors.ts';
import type { ProfileRow } from '../db/router-tables.ts';
import { invalidInput } from '../model/errors.ts';
import { findProvider, type Provider } from '../model/router-driver.ts';
import { optionalBoolean, optionalLongText } from './schemas.ts';
import { shortListPage, shortListParameters, withFields, type ShortList } from './short-lists.ts';

const ALL = '/v2.0/service_profiles';
const ONE = `${ALL}/:id`;

const PROFILES: ShortList = {
  plural: 'service_profiles',
  keys: ['id', 'description', 'driver', 'metainfo', 'enabled'],
};

const attributes = closed({
  description: optionalLongText,
  driver: optionalLongText,
  metainfo: Type.Optional(Type.String({ maxLength: 4096 })),
  enabled: optionalBoolean,
});
const body = closed({ service_profile: attributes });

const viewOf = (profile: ProfileRow) => ({ ...profile, enabled: profile.enabled === 1 });

function checkDriver(providers: readonly Provider[], { driver, metainfo }: ProfileRow): void {
  if (driver === '') {
    if (metainfo !== '') return;
    throw badRequest('A service profile needs a driver or metainfo.', 'ServiceProfileEmpty');
  }
  const provider = findProvider(providers, driver);
  if (!provider) {
    const names = providers.map(({ name }) => name).join(', ');
    const message = `No service provider has the driver or name ${clip(driver, 200)}. The providers are ${names}.`;
    throw notFound(message, 'ServiceProfileDriverNotFound');
  }
  try {
    provider.driver.checkMetainfo?.(metainfo);
  } catch (error) {
    const cause = clip(messageOf(error), 300).replace(/\.$/, '');
    throw invalidInput(`provider ${provider.name} refuses the metainfo: ${cause}`);
  }
}

const laidOver = (profile: ProfileRow, { enabled, ...texts }: Static<typeof attributes>): ProfileRow => ({
  ...profile,
  ...texts,
  enabled: enabled === undefined ? profile.enabled : flag(enabled),
});

export const serviceProfileRoutes = (db: Database, providers: readonly Provider[]): Route[] => [
  route({
    method: 'GET',
    path: ALL,
    policy: 'get_service_profile',
    query: shortListParameters(PROFILES),
    handle: async (request) => shortListPage(PROFILES, (await db.read(allProfiles)).map(viewOf), request, ALL),
  }),
  route({
    method: 'POST',
    path: ALL,
    policy: 'create_service_profile',
    query: [],
    status: 201,
    body,
    async handle(request) {
      const blank = { id: newUuid(), description: '', driver: '', metainfo: '', enabled: 1 } as const;
      const profile = laidOver(blank, request.body.service_profile);
      checkDriver(providers, profile);
      await db.write((tx) => insertProfile(tx, profile));
      return { service_profile: viewOf(profile) };
    },
  }),
  route({
    method: 'GET',
    path: ONE,
    policy: 'get_service_profile',
    query: ['fields'],
    handle: ({ params, query }) =>
      db.read(async (tx) => ({ service_profile: withFields(viewOf(await getProfile(tx, params.id)), query) })),
  }),
  route({
    method: 'PUT',
    path: ONE,
    policy: 'update_service_profile',
    query: [],
    body,
    handle: (request) =>
      db.write(async (tx) => {
        const before = await getUnboundProfile(tx, request.params.id);
        const profile = laidOver(before, request.body.service_profile);
        // A profile whose provider has left the configuration can still be disabled.
        if (profile.driver !== before.driver || profile.metainfo !== before.metainfo) checkDriver(providers, profile);
        await updateProfile(tx, profile);
        return { service_profile: viewOf(profile) };
      }),
  }),
  route({
    method: 'DELETE',
    path: ONE,
    policy: 'delete_service_profile',
    query: [],
    handle: ({ params }) => db.write(async (tx) => deleteProfile(tx, (await getUnboundProfile(tx, params.id)).id)),
  }),
];
