import { Type, type Static, type TSchema } from 'typebox';
import { forbidden } from '../../../base/errors.ts';
import { closed, route, type Caller, type Route } from '../../../http/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { unfilter } from '../db/port-groups.ts';
import { routerState } from '../db/router-state.ts';
import { canonicalRoute, routeKey } from '../model/router-checks.ts';
import type { ExtraRoute, RouterPort, RouterState } from '../model/router.ts';
import type { Addition } from '../routing/additions.ts';
import { requireProvider } from '../routing/drivers.ts';
import { concludeEdit, refuseWhileMoving } from '../routing/edits.ts';
import {
  attachPort,
  attachSubnet,
  badRouterRequest,
  detachInterface,
  findInterface,
  type InterfaceWish,
} from '../routing/router-ports.ts';
import type { Routing } from '../sagas/index.ts';
import { readablePorts } from './ports.ts';
import { findVisible } from './reading.ts';
import { resourceAccess } from './resource-access.ts';
import { readableRouters, type ShownRouter } from './router-view.ts';
import { routeList, setRoutes } from './routers.ts';
import { identifier } from './schemas.ts';
import { readableSubnets } from './subnets.ts';

const interfaceBody = closed({ port_id: Type.Optional(identifier), subnet_id: Type.Optional(identifier) });
const routesBody = closed({ router: closed({ routes: Type.Optional(routeList) }) });

interface Action<Body> {
  readonly tx: WriteTx;
  readonly caller: Caller;
  readonly row: ShownRouter;
  readonly before: RouterState;
  readonly body: Body;
}

function interfaceView({ id, project_id }: ShownRouter, port: RouterPort) {
  const subnets = [...new Set(port.addresses.map(({ subnet_id }) => subnet_id))];
  const owner = { id, project_id, tenant_id: project_id };
  return { ...owner, port_id: port.id, network_id: port.network.id, subnet_id: subnets[0], subnet_ids: subnets };
}

async function addInterface(world: Routing, action: Action<InterfaceWish>): Promise<RouterPort> {
  const { tx, caller, row, before, body } = action;
  requireProvider(world, row);
  if (body.port_id !== undefined && body.subnet_id === undefined) {
    const port = await findVisible(tx, readablePorts, caller, body.port_id);
    if (!caller.isAdmin && port.project_id !== row.project_id) {
      throw forbidden(`Port ${port.id} belongs to another project.`, 'PolicyNotAuthorized');
    }
    return attachPort(tx, row, port);
  }
  if (body.port_id !== undefined || body.subnet_id === undefined) {
    throw badRouterRequest('give either subnet_id or port_id');
  }
  const subnet = await findVisible(tx, readableSubnets, caller, body.subnet_id);
  // The holder of the gateway address gets the traffic of everyone on a shared subnet.
  if (!caller.isAdmin && ![subnet.project_id, subnet.network_project_id].includes(row.project_id)) {
    throw badRouterRequest(`subnet ${subnet.id} belongs to another project. Make a port on it, and add that`);
  }
  return attachSubnet(world.settings, tx, row, before, subnet);
}

export function routerActionRoutes(world: Routing): Route[] {
  const { guardedBy, write } = resourceAccess(world.db, readableRouters);

  /** Each action has a policy rule of its own name. */
  const action = <Body extends TSchema>(
    name: string,
    body: Body,
    act: (action: Action<Static<Body>>) => Promise<{ reply: object; addition?: Addition }>,
  ): Route =>
    route({
      method: 'PUT',
      path: `/v2.0/routers/:id/${name}` as '/:id',
      ...guardedBy(name),
      query: [],
      body,
      async handle(request) {
        const { reply, confirmation } = await write(request, async (tx, row) => {
          tx.requestId = request.requestId;
          refuseWhileMoving(row);
          const before = await routerState(tx, row);
          const { reply, addition } = await act({ tx, row, before, caller: request.caller, body: request.body });
          const change = await concludeEdit(world, tx, row.id, before, addition ? { places: 'update' } : {});
          return { reply, confirmation: await world.confirm(tx, change, addition) };
        });
        await confirmation?.();
        return reply;
      },
    });

  const routeAction = (name: string, combine: (present: readonly ExtraRoute[], given: ExtraRoute[]) => ExtraRoute[]) =>
    action(name, routesBody, async ({ tx, row, before, body }) => {
      const routes = combine(before.routes, (body.router.routes ?? []).map(canonicalRoute));
      if (routes.length > before.routes.length) requireProvider(world, row);
      await setRoutes(world, tx, row, routes);
      return { reply: { router: { id: row.id, name: row.name, routes } } };
    });

  return [
    action('add_router_interface', interfaceBody, async (request) => {
      const port = await addInterface(world, request);
      const filter = await unfilter(request.tx, port.id);
      return { reply: interfaceView(request.row, port), addition: { kind: 'port', id: port.id, filter } };
    }),
    action('remove_router_interface', interfaceBody, async ({ tx, row, before, body }) => {
      if ((body.port_id ?? body.subnet_id) === undefined) throw badRouterRequest('give subnet_id or port_id');
      const port = findInterface(before, body);
      const only = body.port_id === undefined ? body.subnet_id : undefined;
      await detachInterface(tx, before, port, only);
      const addresses = port.addresses.filter(({ subnet_id }) => only === undefined || subnet_id === only);
      return { reply: interfaceView(row, { ...port, addresses }) };
    }),
    routeAction('add_extraroutes', (present, given) => [
      ...new Map([...present, ...given].map((each) => [routeKey(each), each])).values(),
    ]),
    routeAction('remove_extraroutes', (present, given) => {
      const unwanted = new Set(given.map(routeKey));
      return present.filter((each) => !unwanted.has(routeKey(each)));
    }),
  ];
}
