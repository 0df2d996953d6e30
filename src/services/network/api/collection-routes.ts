import { Type, type Static, type TObject } from 'typebox';
import { badRequest, forbidden } from '../../../base/errors.ts';
import { closed, route, type Caller, type CallerRequest, type Route, type Target } from '../../../http/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { enforceCreate, enforceWrite } from '../access.ts';
import { checkQuota, isCounted, type Limits } from '../db/quotas.ts';
import { newStandardRow, revise, setTags, type Labels } from '../db/standard.ts';
import type { StandardRow } from '../db/tables.ts';
import { pathOf, withoutLacking, type AwaitLater, type Collection } from './collection.ts';
import { listPage, listParameters } from './listing.ts';
import { findVisible, present } from './reading.ts';
import { resourceAccess } from './resource-access.ts';
import { fixedSchemas, optionalText, ownerFields, tagList } from './schemas.ts';
import { tagRoutes } from './tag-routes.ts';

/** A bulk request is one transaction, and holds up every other writer while it runs. */
const MAX_BULK = 250;

const LABELS = { name: optionalText, description: optionalText };

const standardCreateBody = closed({
  ...LABELS,
  ...ownerFields,
  tags: Type.Optional(tagList),
});

type StandardBody = Static<typeof standardCreateBody>;

function ownerOf(caller: Caller, { project_id, tenant_id }: StandardBody): string {
  if (project_id && tenant_id && project_id !== tenant_id) throw badRequest('project_id and tenant_id do not match.');
  const owner = project_id ?? tenant_id ?? caller.projectId;
  if (caller.isAdmin || owner === caller.projectId) return owner;
  throw forbidden('Only an admin may create a resource for another project.', 'PolicyNotAuthorized');
}

/** A rule may ask about the text that the request sets, as `network_device` does. */
function withRequested(target: Target, body: object): Target {
  const texts = Object.entries(body).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  return { ...target, ...Object.fromEntries(texts) };
}

/** List, show, create (one or many), update, delete and tags, by Neutron's conventions. */
export function collectionRoutes<Row extends StandardRow, Create extends TObject, Update extends TObject>(
  db: Database,
  { maxLimit, quotas }: { readonly maxLimit: number; readonly quotas: Limits },
  collection: Collection<Row, Create, Update>,
): Route[] {
  const { name, plural, table, lacks = [] } = collection;
  const { guardedBy, read, toChange } = resourceAccess(db, collection);
  const all = pathOf(collection);
  // The literal type gives the handlers their parameter.
  const one = `${all}/:id` as '/:id';
  const fixed = fixedSchemas(collection.fixed);
  const standardFields = withoutLacking(collection, standardCreateBody.properties);
  const createBody = closed({ ...standardFields, ...fixed, ...collection.createBody.properties });
  const updateBody = closed({ ...withoutLacking(collection, LABELS), ...fixed, ...collection.updateBody.properties });

  async function create(tx: WriteTx, caller: Caller, body: StandardBody & Static<Create>, awaitLater: AwaitLater) {
    const standard = newStandardRow(tx, ownerOf(caller, body), body);
    const authorize = (target: Target) => enforceCreate(caller, name, body, withRequested(target, body));
    await collection.create(tx, { caller, body, standard, authorize, awaitLater });
    if (isCounted(name)) await checkQuota(tx, quotas, name, standard.project_id);
    if (body.tags) await setTags(tx, standard.id, body.tags);
    return standard.id;
  }

  /** Runs `body`, which gives ids, and shows those resources once all that it left to await has ended. */
  async function writeAndShow(
    { caller, query, requestId }: Pick<CallerRequest, 'caller' | 'query' | 'requestId'>,
    body: (tx: WriteTx, awaitLater: AwaitLater) => Promise<string[]>,
  ) {
    async function show(tx: ReadTx, ids: readonly string[]) {
      const rows: Row[] = [];
      for (const id of ids) rows.push(await findVisible(tx, collection, caller, id));
      return ids.length > 0 ? present(tx, collection, caller, rows, query.all('fields')) : [];
    }
    const { ids, pending, views } = await db.write(async (tx) => {
      tx.requestId = requestId;
      const pending: (() => Promise<void>)[] = [];
      const ids = await body(tx, (later) => later && pending.push(later));
      return { ids, pending, views: pending.length === 0 ? await show(tx, ids) : undefined };
    });
    await Promise.all(pending.map((later) => later()));
    return views ?? db.read((tx) => show(tx, ids));
  }

  const routes = [
    // These two ask policy about each resource, which is known only in the handler.
    route({
      method: 'GET',
      path: all,
      policy: 'regular_user',
      query: listParameters(collection),
      async handle(request) {
        await collection.beforeList?.(db, request);
        return db.read((tx) => listPage(tx, collection, request, maxLimit));
      },
    }),
    route({
      method: 'POST',
      path: all,
      policy: 'regular_user',
      query: ['fields'],
      status: 201,
      body: closed({
        [name]: Type.Optional(createBody),
        [plural]: Type.Optional(Type.Array(createBody, { minItems: 1, maxItems: MAX_BULK })),
      }),
      async handle(request) {
        const { caller, body } = request;
        const [key, ...others] = Object.keys(body);
        if (key === undefined || others.length > 0) throw badRequest(`The body must hold either ${name} or ${plural}.`);
        const items = [body[key]].flat() as (StandardBody & Static<Create>)[];
        if (items.length > 1) collection.checkBulk?.(items);
        const views = await writeAndShow(request, async (tx, awaitLater) => {
          const ids: string[] = [];
          for (const item of items) ids.push(await create(tx, caller, item, awaitLater));
          return ids;
        });
        return { [key]: key === name ? views[0] : views };
      },
    }),
    route({
      method: 'GET',
      path: one,
      ...guardedBy(`get_${name}`),
      query: ['fields'],
      handle: (request) =>
        read(request, async (tx, row) => {
          const [view] = await present(tx, collection, request.caller, [row], request.query.all('fields'));
          return { [name]: view };
        }),
    }),
    route({
      method: 'PUT',
      path: one,
      ...guardedBy(`update_${name}`),
      query: ['fields'],
      body: closed({ [name]: updateBody }),
      async handle(request) {
        const { caller } = request;
        const body = request.body[name] as Labels & Static<Update>;
        const [view] = await writeAndShow(request, async (tx, awaitLater) => {
          const row = await toChange(tx, request);
          enforceWrite(caller, `update_${name}`, body, withRequested(collection.target(row), body));
          await collection.update(tx, row, body, caller, awaitLater);
          await revise(tx, table, row.id, body);
          return [row.id];
        });
        return { [name]: view };
      },
    }),
    route({
      method: 'DELETE',
      path: one,
      ...guardedBy(`delete_${name}`),
      query: [],
      async handle(request) {
        await writeAndShow(request, async (tx, awaitLater) => {
          await collection.remove(tx, await toChange(tx, request), request.caller, awaitLater);
          return [];
        });
      },
    }),
  ];
  return [
    ...routes.filter(({ method }) => method !== 'PUT' || !lacks.includes('update')),
    ...(lacks.includes('tags') ? [] : tagRoutes(db, collection)),
  ];
}
