import { Type } from 'typebox';
import { booleanOrWord, closed, route, toBoolean, type Route } from '../../../../http/index.ts';
import { flag } from '../../../../store/index.ts';
import { setShare } from '../../db/shares.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { eitherOf, maybe, shortText } from './fields.ts';
import { getShare, ownerOf, shareGuards } from './lookup.ts';
import { shareView } from './view.ts';

const path = '/v2/shares/:id';

const changesSchema = closed({
  display_name: maybe(shortText),
  name: maybe(shortText),
  display_description: maybe(shortText),
  description: maybe(shortText),
  is_public: Type.Optional(booleanOrWord),
});

export function shareRoutes({ db, operations }: ShareApiDeps): Route[] {
  const { owned, readable } = shareGuards(db);
  return [
    route({
      method: 'GET',
      path,
      policy: 'share:get',
      ...readable,
      handle: (request) => ({ share: shareView(request.resource, request) }),
    }),
    route({
      method: 'PUT',
      path,
      policy: 'share:update',
      ...owned,
      body: closed({ share: changesSchema }),
      handle: (request) =>
        db.write(async (tx) => {
          const { caller, resource, body } = request;
          const share = await getShare(tx, caller, resource.id);
          const name = eitherOf(body.share, 'name', 'display_name');
          const description = eitherOf(body.share, 'description', 'display_description');
          const isPublic = toBoolean('is_public', body.share.is_public ?? share.is_public === 1);
          if (isPublic && !share.is_public) caller.enforce('share:set_public_share', ownerOf(share));
          const changes = {
            ...(name !== undefined && { name }),
            ...(description !== undefined && { description }),
            is_public: flag(isPublic),
          };
          await setShare(tx, share.id, changes);
          return { share: shareView({ ...share, ...changes }, request) };
        }),
    }),
    route({
      method: 'DELETE',
      path,
      policy: 'share:delete',
      ...owned,
      query: [],
      status: 202,
      handle: ({ caller, resource, requestId }) =>
        db.write(async (tx) => {
          const share = await getShare(tx, caller, resource.id);
          if (share.status !== 'deleting') await operations.delete(tx, share, { force: false, requestId });
        }),
    }),
  ];
}
