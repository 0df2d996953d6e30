// A chassis groups the nodes of one enclosure. Nothing but lists depends on it.
import { badRequest, notFound } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { route, type Route } from '../../../http/index.ts';
import type { ReadTx } from '../../../store/index.ts';
import { allOf, equals, findPage, refuseDuplicates, when } from '../db/search.ts';
import { chassis, nodes } from '../db/tables.ts';
import type { Chassis } from '../model/node.ts';
import type { ApiDependencies } from './dependencies.ts';
import { Form, patchRequest } from './form.ts';
import { json, optionalUuid, text } from './inputs.ts';
import { linksTo } from './links.ts';
import { listRoutes, listableNodes, type Collection } from './listing.ts';
import { nodeCollection } from './node-view.ts';
import { createdAt, presenter, stored, timestamps, type Shape } from './shape.ts';

const shape: Shape<Chassis> = {
  fields: {
    ...stored<Chassis>('uuid', 'description', 'extra'),
    ...timestamps,
    links: ({ uuid }, { baseUrl }) => linksTo(baseUrl, `chassis/${uuid}`),
    nodes: ({ uuid }, { baseUrl }) => linksTo(baseUrl, `chassis/${uuid}/nodes`),
  },
  introduced: {},
  brief: ['uuid', 'description', 'links'],
};

const collection: Collection<Chassis> = {
  plural: 'chassis',
  table: chassis,
  shape,
  sortKeys: ['uuid', 'description', 'created_at', 'updated_at'],
  filters: {},
  complete: (_tx, found) => found,
};

const form = new Form(shape, { description: text(255), extra: json() }, { uuid: optionalUuid });

async function getChassis(tx: ReadTx, uuid: string): Promise<Chassis> {
  const found = await chassis.find(tx, { uuid: uuid.toLowerCase() });
  if (!found) throw notFound(`Chassis ${clip(uuid)} could not be found.`);
  return found;
}

export function chassisRoutes({ db, drivers }: ApiDependencies): Route[] {
  const path = '/v1/chassis/:chassis';

  return [
    ...listRoutes(db, collection, { path: '/v1/chassis', policy: 'baremetal:chassis:get', scope: () => when(true) }),
    ...listRoutes(db, nodeCollection(drivers), {
      path: `${path}/nodes`,
      policy: 'baremetal:chassis:get',
      load({ caller, params }) {
        // Or a 404 would tell anyone which chassis exist.
        caller.enforce('baremetal:chassis:get');
        return db.read((tx) => getChassis(tx, params.chassis));
      },
      scope: (request, { uuid }) =>
        allOf(equals('chassis_uuid', uuid), listableNodes(request, 'baremetal:node:list_all')),
    }),
    route({
      method: 'POST',
      path: '/v1/chassis',
      policy: 'baremetal:chassis:create',
      query: [],
      body: form.body,
      handle: (request) =>
        db.write(async (tx) => {
          const given = form.created(request.body);
          const fields = { ...given, uuid: given.uuid ?? newUuid(), created_at: tx.now, updated_at: null };
          await refuseDuplicates<Chassis>(tx, chassis, 'chassis', fields, ['uuid']);
          const shown = presenter(shape, request)(await chassis.insert(tx, fields));
          return createdAt(`${request.baseUrl}/v1/chassis/${fields.uuid}`, shown);
        }),
    }),
    route({
      method: 'GET',
      path,
      policy: 'baremetal:chassis:get',
      query: ['fields'],
      handle: async (request) =>
        presenter(shape, request)(await db.read((tx) => getChassis(tx, request.params.chassis))),
    }),
    route({
      ...patchRequest,
      path,
      policy: 'baremetal:chassis:update',
      query: [],
      handle: (request) =>
        db.write(async (tx) => {
          const before = await getChassis(tx, request.params.chassis);
          const changes = { ...form.patched(request, before), updated_at: tx.now };
          await chassis.update(tx, { id: before.id }, changes);
          return presenter(shape, request)({ ...before, ...changes });
        }),
    }),
    route({
      method: 'DELETE',
      path,
      policy: 'baremetal:chassis:delete',
      query: [],
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { id, uuid } = await getChassis(tx, params.chassis);
          const [node] = await findPage(tx, nodes, { conditions: [equals('chassis_uuid', uuid)], limit: 1 });
          if (node) throw badRequest(`Chassis ${uuid} cannot be deleted while it has nodes, such as ${node.uuid}.`);
          await chassis.remove(tx, { id });
        }),
    }),
  ];
}
