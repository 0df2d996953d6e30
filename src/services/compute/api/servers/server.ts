import { own } from '../../../../base/collections.ts';
import { conflict, isRefusal, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { MappingRow } from '../../db/mapping-table.ts';
import { findMapping, updateMapping } from '../../db/mappings.ts';
import type { Server } from '../../model/server.ts';
import { features } from '../versions.ts';
import type { Needs } from './dependencies.ts';
import { editable, editsOf } from './fields.ts';
import { actionFor, noSuchServer, requireUnlocked, type Located } from './lookup.ts';
import { serverAction } from './operations.ts';
import { present } from './present.ts';
import { addressesView, serverView, unknownServerView } from './view.ts';

const path = '/v2.1/servers/:id';

/** Show, update and delete one server, and list its addresses. */
export function serverRoutes(deps: Needs<'db' | 'clock' | 'lookup' | 'hosts' | 'networks' | 'deletion'>): Route[] {
  const { db, clock, lookup, deletion } = deps;
  const addressesOf = async (located: Located) => addressesView((await present(deps, located)).ports, false);

  async function remove(request: CallerRequest, { server }: Located): Promise<void> {
    requireUnlocked(request.caller, server);
    if (deps.hosts.named(server.host ?? '')?.node?.isProtected)
      throw conflict(`Instance ${server.id} cannot be deleted: an operator has protected its bare-metal node.`);
    await db.write(async (tx) => {
      if ((await findMapping(tx, server.id))?.deleting !== 0) return;
      await updateMapping(tx, server.id, { deleting: 1 });
      tx.requestId = request.requestId;
      await deletion.preempt(tx, server.id, actionFor(request, server.id, 'delete', clock.now()));
    });
    // Clients that wait for a delete take a status of ERROR to mean that it failed.
    if (server.vm_state === 'error') await lookup.untilGone(server.id);
  }

  return [
    route({
      method: 'GET',
      path,
      policy: 'os_compute_api:servers:show',
      async load({ caller, params, version }): Promise<{ mapping: MappingRow; server?: Server | undefined }> {
        try {
          return await lookup.locate(caller, params.id);
        } catch (error) {
          if (!isRefusal(error, 503) || !version.has(features.downCells)) throw error;
          return lookup.mapped(caller, params.id);
        }
      },
      target: lookup.guard.target,
      async handle(request) {
        const { mapping, server } = request.resource;
        if (server) return { server: serverView(request, await present(deps, { mapping, server })) };
        if (mapping.deleting) throw noSuchServer(mapping.id);
        return { server: unknownServerView(request, mapping) };
      },
    }),

    route({
      method: 'PUT',
      path,
      policy: 'os_compute_api:servers:update',
      ...lookup.guard,
      body: closed({ server: closed(editable) }),
      async handle(request) {
        const { caller, body, version, resource } = request;
        const edits = editsOf(body.server);
        const server = await lookup.edit(caller, resource.server.id, () => ({ ...edits, updated_at: clock.now() }));
        return {
          server: serverView(request, await present(deps, { ...resource, server }), version.has(features.cleanup)),
        };
      },
    }),

    route({
      method: 'DELETE',
      path,
      policy: 'os_compute_api:servers:delete',
      ...lookup.guard,
      handle: (request) => remove(request, request.resource),
    }),

    // Every delete is immediate, so there is nothing more to force.
    route({
      ...serverAction(lookup, 'forceDelete', 'os-deferred-delete:force'),
      handle: (request) => remove(request, request.resource),
    }),

    route({
      method: 'GET',
      path: `${path}/ips`,
      policy: 'os_compute_api:ips:index',
      ...lookup.guard,
      handle: async ({ resource }) => ({ addresses: await addressesOf(resource) }),
    }),

    route({
      method: 'GET',
      path: `${path}/ips/:network`,
      policy: 'os_compute_api:ips:show',
      ...lookup.guard,
      async handle({ resource, params }) {
        const addresses = own(await addressesOf(resource), params.network);
        if (!addresses) throw notFound(`Instance is not a member of the network ${clip(params.network)}.`);
        return { [params.network]: addresses };
      },
    }),
  ];
}
