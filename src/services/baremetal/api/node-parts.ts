// What the routes of ports and of port groups have in common.
import type { TSchema } from 'typebox';
import { groupBy } from '../../../base/collections.ts';
import { badRequest, isRefusal, notFound } from '../../../base/errors.ts';
import { isUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { route, type Caller, type CallerRequest, type Microversion, type Route } from '../../../http/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { canonicalMac } from '../../network/index.ts';
import { getIdleNode, getNode } from '../db/nodes.ts';
import type { Match, RecordTable } from '../db/record-table.ts';
import { equals, findPage, isAmong, onNodes } from '../db/search.ts';
import { attachments } from '../db/tables.ts';
import type { PatchOperation } from '../model/json-patch.ts';
import type { Json, Node } from '../model/node.ts';
import type { Port, PortGroup } from '../model/port.ts';
import { getVisibleNode, maySee, onNode, targetOf } from './access.ts';
import { patchRequest } from './form.ts';
import { NAME } from './inputs.ts';
import { listRoutes, listableNodes, sameText, unsupportedFilter, type Collection, type Filter } from './listing.ts';
import { createdAt, presenter } from './shape.ts';
import { features } from './versions.ts';

type Part = Port | PortGroup;

export type WithVifs<Model> = Model & { readonly internal_info: Json };

export interface PartKind<Model extends Part> {
  /** As in policy rules. */
  readonly resource: 'port' | 'portgroup';
  readonly noun: string;
  readonly table: RecordTable<Model>;
}

export async function withVifs<Model extends Part>(tx: ReadTx, parts: Model[]): Promise<WithVifs<Model>[]> {
  const nodeUuids = [...new Set(parts.map(({ node_uuid }) => node_uuid))];
  const found = await findPage(tx, attachments, { conditions: [isAmong('node_uuid', nodeUuids)] });
  const byPart = groupBy(found, ({ port_uuid, portgroup_uuid }) => port_uuid ?? portgroup_uuid);
  return parts.map((part) => {
    const vifs = (byPart.get(part.uuid) ?? []).map(
      ({ purpose, vif_id }) => [`${purpose}_vif_port_id`, vif_id] as const,
    );
    return { ...part, internal_info: Object.fromEntries(vifs) };
  });
}

/** By UUID or by name. It is the caller's to see if its node is. */
export async function getVisiblePart<Model extends Part>(
  tx: ReadTx,
  caller: Caller,
  { table, noun }: PartKind<Model>,
  ident: string,
): Promise<{ part: Model; node: Node }> {
  if (!NAME.test(ident)) throw badRequest(`Expected a UUID or a name, and got ${clip(ident)}.`);
  const part = await table.find(tx, (isUuid(ident) ? { uuid: ident.toLowerCase() } : { name: ident }) as Match<Model>);
  const node = part && (await getNode(tx, part.node_uuid));
  if (part && node && maySee(caller, node)) return { part, node };
  throw notFound(`${noun} ${clip(ident)} could not be found.`);
}

/** Guards a route whose path has `:part`. */
export const onPart = <Model extends Part>(db: Database, kind: PartKind<Model>, policy: string) => ({
  policy,
  load: ({ caller, params }: { readonly caller: Caller; readonly params: { readonly part: string } }) =>
    db.read((tx) => getVisiblePart(tx, caller, kind, params.part)),
  target: ({ node }: { readonly node: Node }) => targetOf(node),
});

const ofNode: Filter = {
  match: async ({ tx, request, value }) => equals('node_uuid', (await getVisibleNode(tx, request.caller, value)).uuid),
};

export const partFilters = (categorySince: Microversion): Record<string, Filter> => ({
  node: ofNode,
  node_uuid: ofNode,
  address: { match: ({ name, value }) => equals(name, canonicalMac(value)) },
  physical_network: sameText,
  category: sameText,
  class: { since: categorySince, match: ({ value }) => equals('category', value) },
  conductor_groups: {
    since: features.listByConductorGroups,
    match: ({ request, name }) =>
      onNodes(isAmong('conductor_group', request.query.all(name).join(',').toLowerCase().split(','))),
  },
  shard: unsupportedFilter('shards'),
});

/** Gives the node that a body names, idle, if the caller may add such a part to it. */
export type Admit = (ident: string) => Promise<Node>;

export interface PartRoutes<Model extends Part> extends PartKind<Model> {
  readonly collection: Collection<Model, WithVifs<Model>>;
  readonly since?: Microversion;
  readonly belowNodesSince?: Microversion;
  readonly body: TSchema;
  create(tx: WriteTx, request: { body: unknown; version: Microversion }, admit: Admit): Promise<Model>;
  update(
    tx: WriteTx,
    request: { body: readonly PatchOperation[]; version: Microversion },
    found: { part: Model; node: Node },
    admit: Admit,
  ): Promise<Model>;
  remove(tx: WriteTx, node: Node, part: Model): Promise<void>;
}

export function partRoutes<Model extends Part>(db: Database, kind: PartRoutes<Model>): Route[] {
  const { resource, collection, since } = kind;
  const rule = (action: string): string => `baremetal:${resource}:${action}`;
  const [all, one] = [`/v1/${resource}s`, `/v1/${resource}s/:part`] as const;

  const admitter =
    (tx: WriteTx, caller: Caller): Admit =>
    async (ident) => {
      const node = await getVisibleNode(tx, caller, ident).catch((error: unknown) => {
        throw isRefusal(error, 404) ? badRequest(error.message) : error;
      });
      caller.enforce(rule('create'), targetOf(node));
      return getIdleNode(tx, node.uuid);
    };

  async function forWriting(tx: WriteTx, caller: Caller, { uuid }: Model) {
    const { part } = await getVisiblePart(tx, caller, kind, uuid);
    return { part, node: await getIdleNode(tx, part.node_uuid) };
  }

  const shown = async (tx: ReadTx, request: CallerRequest, part: Model): Promise<object> =>
    (await withVifs(tx, [part])).map(presenter(collection.shape, request))[0] ?? {};

  return [
    ...listRoutes(db, collection, {
      path: all,
      since,
      policy: rule('list'),
      scope: (request) => onNodes(listableNodes(request, rule('list_all'))),
    }),
    ...listRoutes(db, collection, {
      path: `/v1/nodes/:node/${resource}s`,
      since: kind.belowNodesSince,
      ...onNode(db, rule('get')),
      scope: (_request, node) => equals('node_uuid', node.uuid),
    }),
    route({
      method: 'POST',
      path: all,
      since,
      policy: rule('create'),
      // The node is in the body. This asks whether the caller could do so on any node, and `admit` asks about that one.
      target: (_nothing, { caller: { credentials } }) =>
        targetOf({ owner: credentials.project?.id ?? null, lessee: credentials.project?.id ?? null }),
      query: [],
      body: kind.body,
      handle: (request) =>
        db.write(async (tx) => {
          const part = await kind.create(tx, request, admitter(tx, request.caller));
          return createdAt(`${request.baseUrl}${all}/${part.uuid}`, await shown(tx, request, part));
        }),
    }),
    route({
      method: 'GET',
      path: one,
      since,
      ...onPart(db, kind, rule('get')),
      query: ['fields'],
      handle: (request) => db.read((tx) => shown(tx, request, request.resource.part)),
    }),
    route({
      ...patchRequest,
      path: one,
      since,
      ...onPart(db, kind, rule('update')),
      query: [],
      handle: (request) =>
        db.write(async (tx) => {
          const found = await forWriting(tx, request.caller, request.resource.part);
          return shown(tx, request, await kind.update(tx, request, found, admitter(tx, request.caller)));
        }),
    }),
    route({
      method: 'DELETE',
      path: one,
      since,
      ...onPart(db, kind, rule('delete')),
      query: [],
      handle: ({ caller, resource: found }) =>
        db.write(async (tx) => {
          const { node, part } = await forWriting(tx, caller, found.part);
          await kind.remove(tx, node, part);
        }),
    }),
  ];
}
