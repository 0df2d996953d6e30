import { Type, type Static } from 'typebox';
import { conflict, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { closed, nullable, type Caller } from '../../../http/index.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { maySee, ownerTarget } from '../access.ts';
import { findPortNetwork } from '../db/addresses.ts';
import { gatewayHosts } from '../db/agents.ts';
import { routerState } from '../db/router-state.ts';
import { setRouter } from '../db/routers.ts';
import { tables } from '../db/tables.ts';
import { invalidInput, missing } from '../model/errors.ts';
import { canonicalRoute, checkRoutes } from '../model/router-checks.ts';
import type { ExtraRoute } from '../model/router.ts';
import { chooseLink, precommit, providerOf, requireProvider } from '../routing/drivers.ts';
import { concludeEdit, discardRouter, refuseWhileMoving, stateOf } from '../routing/edits.ts';
import { recordDecision } from '../routing/gateways.ts';
import { MAX_ROUTES } from '../routing/options.ts';
import { beginMove, linkAfter } from '../routing/relinking.ts';
import { setGateway, type GatewayWish } from '../routing/router-ports.ts';
import type { Routing } from '../sagas/index.ts';
import { oneAtATime, type Collection } from './collection.ts';
import { readableRouters, type ShownRouter } from './router-view.ts';
import { identifier, listOf, optionalBoolean, optionalText, text } from './schemas.ts';

const MAX_GATEWAY_ADDRESSES = 16;
const MAX_ZONE_HINTS = 16;

const gatewayInfo = closed({
  network_id: Type.Optional(identifier),
  enable_snat: optionalBoolean,
  external_fixed_ips: Type.Optional(
    listOf(closed({ subnet_id: optionalText, ip_address: optionalText }), MAX_GATEWAY_ADDRESSES),
  ),
});

export const routeList = listOf(closed({ destination: text, nexthop: text }), MAX_ROUTES);

const sharedFields = {
  admin_state_up: optionalBoolean,
  flavor_id: Type.Optional(nullable(identifier)),
  ha: Type.Optional(nullable(Type.Boolean())),
  distributed: Type.Optional(nullable(Type.Boolean())),
  external_gateway_info: Type.Optional(nullable(gatewayInfo)),
};

const createBody = closed({
  ...sharedFields,
  availability_zone_hints: Type.Optional(listOf(identifier, MAX_ZONE_HINTS)),
});

const updateBody = closed({ ...sharedFields, routes: Type.Optional(nullable(routeList)) });

/** Null means that the flag was left out. */
const flagsOf = ({ ha, distributed }: Static<typeof updateBody>) => ({
  ha: ha ?? undefined,
  distributed: distributed ?? undefined,
});

/** Null and `{}` both ask for no gateway. */
async function gatewayWish(
  tx: ReadTx,
  caller: Caller,
  info: Static<typeof gatewayInfo> | null | undefined,
): Promise<GatewayWish | undefined> {
  if (!info || Object.keys(info).length === 0) return undefined;
  const { network_id: id, enable_snat: enableSnat, external_fixed_ips: fixedIps } = info;
  if (id === undefined) throw invalidInput('external_gateway_info needs a network_id');
  const network = await findPortNetwork(tx, id);
  if (!network || !maySee(caller, network)) throw missing('Network', id);
  return { network, enableSnat, fixedIps: fixedIps?.length ? fixedIps : undefined };
}

async function checkZones(tx: ReadTx, hints: readonly string[]): Promise<void> {
  if (hints.length === 0) return;
  const known = new Set((await gatewayHosts(tx)).flatMap(({ zones }) => zones));
  const unknown = hints.find((zone) => !known.has(zone));
  if (unknown === undefined) return;
  throw notFound(`No gateway host is in the availability zone ${clip(unknown)}.`, 'AvailabilityZoneNotFound');
}

/** Stores the routes and checks them against the router's ports as they now are. */
export async function setRoutes(world: Routing, tx: WriteTx, row: ShownRouter, routes: readonly ExtraRoute[]) {
  await setRouter(tx, row.id, { routes: JSON.stringify(routes.map(canonicalRoute)) });
  // A limit that was lowered since must not lock the router.
  const most = Math.max(world.settings.max_routes, (JSON.parse(row.routes) as unknown[]).length);
  checkRoutes(await stateOf(tx, row.id), most);
}

export const routerCollection = (world: Routing): Collection<ShownRouter, typeof createBody, typeof updateBody> => ({
  ...readableRouters,
  createBody,
  updateBody,
  checkBulk: oneAtATime('Routers'),

  async create(tx, { caller, body, standard, authorize, awaitLater }) {
    const { id, project_id } = standard;
    const { settings } = world;
    const flags = flagsOf(body);
    authorize(ownerTarget(project_id));
    // False is no default here: it may overrule the operator's.
    for (const [name, value] of Object.entries(flags)) {
      if (value === false) caller.enforce(`create_router:${name}`, ownerTarget(project_id));
    }
    const { link, explanation } = await chooseLink(world, tx, body.flavor_id ?? null, flags);
    const hints = [...new Set(body.availability_zone_hints)];
    if (link.uses_gateways === 1) await checkZones(tx, hints);
    await tables(tx)
      .insertInto('network_routers')
      .values({
        ...standard,
        ...link,
        admin_state_up: flag(body.admin_state_up ?? true),
        enable_snat: flag(settings.enable_snat_by_default),
        routes: '[]',
        availability_zone_hints: JSON.stringify(hints.length > 0 ? hints : settings.default_availability_zones),
      })
      .execute();
    if (explanation) await recordDecision(world, tx, standard, 'create', explanation);
    const wish = await gatewayWish(tx, caller, body.external_gateway_info);
    await setGateway(settings, tx, { id, gateway: null, floating_ips: [] }, wish);
    const change = await concludeEdit(world, tx, id, undefined, { places: 'create' });
    awaitLater(await world.confirm(tx, change, { kind: 'router', id }));
  },

  async update(tx, row, body, caller, awaitLater) {
    refuseWhileMoving(row);
    const before = await routerState(tx, row);
    const { admin_state_up: isUp = before.admin_state_up, external_gateway_info: info, routes } = body;
    const next = await linkAfter(world, tx, row, { ...flagsOf(body), flavorId: body.flavor_id }, isUp);
    await setRouter(tx, row.id, { admin_state_up: flag(isUp), name: 'name' in body ? String(body.name) : undefined });
    const wish = await gatewayWish(tx, caller, info);
    if (!next && (wish ?? routes?.length)) requireProvider(world, row);
    const portId = info === undefined ? undefined : await setGateway(world.settings, tx, before, wish);
    if (info !== undefined || routes !== undefined) {
      await setRoutes(world, tx, row, routes === undefined ? before.routes : (routes ?? []));
    }
    if (next) {
      awaitLater(await world.move(tx, await beginMove(world, tx, row, before, next)));
      return;
    }
    const change = await concludeEdit(world, tx, row.id, before, wish ? { places: 'update' } : {});
    // A gateway that replaces another is not undone, since the old one's address may be gone by then.
    const addition = portId !== undefined && !before.gateway ? ({ kind: 'port', id: portId } as const) : undefined;
    awaitLater(await world.confirm(tx, change, addition));
  },

  async remove(tx, row, _caller, awaitLater) {
    refuseWhileMoving(row);
    const before = await routerState(tx, row);
    if (before.interfaces.length > 0) {
      throw conflict(`Router ${row.id} still has interfaces. Remove them first.`, 'RouterInUse');
    }
    const provider = providerOf(world, row);
    if (provider) await precommit(tx, provider, row.id, { before, after: undefined });
    awaitLater(await world.confirm(tx, await discardRouter(tx, row)));
  },
});
