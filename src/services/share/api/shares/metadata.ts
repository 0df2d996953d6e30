import { own } from '../../../../base/collections.ts';
import { badRequest } from '../../../../base/errors.ts';
import { closed, route, type Caller, type Route } from '../../../../http/index.ts';
import { setShare } from '../../db/shares.ts';
import type { ShareRow } from '../../db/tables.ts';
import type { Pairs } from '../../model/share.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import type { ShareApiSettings } from '../options.ts';
import { itemOf, metadata, pairsIn, storedMetadata, without } from './fields.ts';
import { getShare, shareGuards } from './lookup.ts';

const path = '/v2/shares/:id/metadata';
const ADMIN_KEYS_RULE = 'share:update_admin_only_metadata';

export function guardAdminKeys(caller: Caller, settings: ShareApiSettings, before: Pairs, after: Pairs): void {
  const isChanged = (key: string) => own(before, key) !== own(after, key);
  if (settings.DEFAULT.admin_only_metadata.some(isChanged)) caller.enforce(ADMIN_KEYS_RULE);
}

export function metadataRoutes({ db, settings }: ShareApiDeps): Route[] {
  const { owned, readable } = shareGuards(db);
  const reading = { method: 'GET', policy: 'share:get_share_metadata', ...readable } as const;
  const updating = { policy: 'share:update_share_metadata', ...owned };

  const change = (caller: Caller, { id }: ShareRow, next: (items: Pairs) => Pairs) =>
    db.write(async (tx) => {
      const before = pairsIn((await getShare(tx, caller, id)).metadata);
      const after = next(before);
      guardAdminKeys(caller, settings, before, after);
      await setShare(tx, id, { metadata: storedMetadata(after) });
      return { metadata: after };
    });

  /** What replacing all the items leaves alone. */
  function beyondReach(caller: Caller, items: Pairs): Pairs {
    const keys = caller.can(ADMIN_KEYS_RULE) ? [] : settings.DEFAULT.admin_only_metadata;
    return Object.fromEntries(Object.entries(items).filter(([key]) => keys.includes(key)));
  }

  return [
    route({ ...reading, path, handle: ({ resource }) => ({ metadata: pairsIn(resource.metadata) }) }),
    route({
      ...reading,
      path: `${path}/:key`,
      handle: ({ resource, params: { key } }) => ({ meta: { [key]: itemOf(pairsIn(resource.metadata), key) } }),
    }),
    route({
      method: 'POST',
      path,
      ...updating,
      body: closed({ metadata }),
      handle: ({ caller, resource, body }) => change(caller, resource, (items) => ({ ...items, ...body.metadata })),
    }),
    route({
      method: 'PUT',
      path,
      ...updating,
      body: closed({ metadata }),
      handle: ({ caller, resource, body }) =>
        change(caller, resource, (items) => ({ ...beyondReach(caller, items), ...body.metadata })),
    }),
    route({
      method: 'PUT',
      path: `${path}/:key`,
      ...updating,
      body: closed({ meta: metadata }),
      async handle({ caller, resource, params, body }) {
        const [key, ...others] = Object.keys(body.meta);
        if (key !== params.key || others.length > 0) throw badRequest('The body must hold only the key in the path.');
        await change(caller, resource, (items) => ({ ...items, ...body.meta }));
        return body;
      },
    }),
    route({
      method: 'DELETE',
      path: `${path}/:key`,
      policy: 'share:delete_share_metadata',
      ...owned,
      status: 200,
      async handle({ caller, resource, params }) {
        await change(caller, resource, (items) => without(items, params.key));
      },
    }),
  ];
}
