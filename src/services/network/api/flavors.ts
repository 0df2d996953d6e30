import { Type, type Static } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { closed, route, type Caller, type Route } from '../../../http/index.ts';
import { flag, type Database, type ReadTx, type WriteTx } from '../../../store/index.ts';
import {
  MAX_PROFILES_PER_FLAVOR,
  allFlavors,
  allProfileIds,
  bindProfile,
  deleteFlavor,
  getFlavor,
  insertFlavor,
  profileIdsOf,
  setProfiles,
  unbindProfile,
  updateFlavor,
} from '../db/flavors.ts';
import type { FlavorRow } from '../db/router-tables.ts';
import { ROUTER_SERVICE_TYPE, type Provider } from '../model/router-driver.ts';
import { identifier, optionalBoolean, optionalLongText, optionalText, text } from './schemas.ts';
import { serviceProfileRoutes } from './service-profiles.ts';
import { shortListPage, shortListParameters, withFields, type ShortList } from './short-lists.ts';

const ALL = '/v2.0/flavors';
const ONE = `${ALL}/:id`;
const BINDINGS = `${ONE}/service_profiles`;
const PROVIDERS_PATH = '/v2.0/service-providers';

const FLAVORS: ShortList = { plural: 'flavors', keys: ['id', 'name', 'description', 'service_type', 'enabled'] };
const PROVIDERS: ShortList = { plural: 'service_providers', keys: ['name', 'service_type', 'default'] };

const changeable = closed({
  name: optionalText,
  description: optionalLongText,
  enabled: optionalBoolean,
  service_profiles: Type.Optional(Type.Array(identifier, { maxItems: MAX_PROFILES_PER_FLAVOR, uniqueItems: true })),
});

const viewOf = (flavor: FlavorRow, profileIds: readonly string[]) => ({
  ...flavor,
  enabled: flavor.enabled === 1,
  service_profiles: profileIds,
});

const show = async (tx: ReadTx, flavor: FlavorRow) => viewOf(flavor, await profileIdsOf(tx, flavor.id));

const laidOver = (flavor: FlavorRow, { name, description, enabled }: Static<typeof changeable>): FlavorRow => ({
  ...flavor,
  name: name ?? flavor.name,
  description: description ?? flavor.description,
  enabled: enabled === undefined ? flavor.enabled : flag(enabled),
});

/** A list in a flavor's body needs the same rights as the calls that it stands for. */
async function rebind(tx: WriteTx, caller: Caller, flavorId: string, wanted: readonly string[] | undefined) {
  if (!wanted) return;
  const bound = await profileIdsOf(tx, flavorId);
  if (wanted.some((id, at) => id !== bound[at])) caller.enforce('create_flavor_service_profile');
  if (bound.some((id) => !wanted.includes(id))) caller.enforce('delete_flavor_service_profile');
  await setProfiles(tx, flavorId, wanted);
}

const bindingRoutes = (db: Database): Route[] => [
  route({
    method: 'POST',
    path: BINDINGS,
    policy: 'create_flavor_service_profile',
    query: [],
    status: 201,
    body: closed({ service_profile: closed({ id: identifier }) }),
    async handle({ params, body }) {
      await db.write(async (tx) => bindProfile(tx, (await getFlavor(tx, params.id)).id, body.service_profile.id));
      return body;
    },
  }),
  route({
    method: 'DELETE',
    path: `${BINDINGS}/:profile`,
    policy: 'delete_flavor_service_profile',
    query: [],
    handle: ({ params }) =>
      db.write(async (tx) => unbindProfile(tx, (await getFlavor(tx, params.id)).id, params.profile)),
  }),
];

function providerRoute(providers: readonly Provider[]): Route {
  const views = providers.map(({ name, isDefault }) => ({
    service_type: ROUTER_SERVICE_TYPE,
    name,
    default: isDefault,
  }));
  return route({
    method: 'GET',
    path: PROVIDERS_PATH,
    policy: 'get_service_provider',
    query: shortListParameters(PROVIDERS),
    handle: (request) => shortListPage(PROVIDERS, views, request, PROVIDERS_PATH),
  });
}

/** Flavors, service profiles, the bindings between them, and service providers. None belongs to a project. */
export const flavorRoutes = (db: Database, providers: readonly Provider[]): Route[] => [
  providerRoute(providers),
  ...serviceProfileRoutes(db, providers),
  ...bindingRoutes(db),
  route({
    method: 'GET',
    path: ALL,
    policy: 'get_flavor',
    query: shortListParameters(FLAVORS),
    handle: (request) =>
      db.read(async (tx) => {
        const profileIds = await allProfileIds(tx);
        const views = (await allFlavors(tx)).map((flavor) => viewOf(flavor, profileIds(flavor.id)));
        return shortListPage(FLAVORS, views, request, ALL);
      }),
  }),
  route({
    method: 'POST',
    path: ALL,
    policy: 'create_flavor',
    query: [],
    status: 201,
    body: closed({ flavor: closed({ ...changeable.properties, service_type: text }) }),
    handle({ caller, body: { flavor: given } }) {
      const { service_type } = given;
      if (service_type !== ROUTER_SERVICE_TYPE) {
        const message = `Invalid service type "${clip(service_type)}". The only one is ${ROUTER_SERVICE_TYPE}.`;
        throw badRequest(message, 'InvalidServiceType');
      }
      const flavor = laidOver({ id: newUuid(), name: '', description: '', service_type, enabled: 1 }, given);
      return db.write(async (tx) => {
        await insertFlavor(tx, flavor);
        await rebind(tx, caller, flavor.id, given.service_profiles);
        return { flavor: await show(tx, flavor) };
      });
    },
  }),
  route({
    method: 'GET',
    path: ONE,
    policy: 'get_flavor',
    query: ['fields'],
    handle: ({ params, query }) =>
      db.read(async (tx) => ({ flavor: withFields(await show(tx, await getFlavor(tx, params.id)), query) })),
  }),
  route({
    method: 'PUT',
    path: ONE,
    policy: 'update_flavor',
    query: [],
    body: closed({ flavor: changeable }),
    handle: ({ caller, params, body }) =>
      db.write(async (tx) => {
        const flavor = laidOver(await getFlavor(tx, params.id), body.flavor);
        await updateFlavor(tx, flavor);
        await rebind(tx, caller, flavor.id, body.flavor.service_profiles);
        return { flavor: await show(tx, flavor) };
      }),
  }),
  route({
    method: 'DELETE',
    path: ONE,
    policy: 'delete_flavor',
    query: [],
    handle: ({ params }) => db.write(async (tx) => deleteFlavor(tx, (await getFlavor(tx, params.id)).id)),
  }),
];
