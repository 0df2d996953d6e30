import { Type } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { closed, route, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { classLimits, setClassLimits } from '../../db/quotas.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { underBothNames } from './old-names.ts';
import { limitSchemas, limitsIn, showLimits } from './quota-fields.ts';

export function quotaClassRoutes({ db, settings }: ShareApiDeps): Route[] {
  const limitsOf = async (tx: ReadTx, { params, version }: CallerRequest<':id'>) =>
    showLimits(version, await classLimits(tx, settings, params.id));

  return underBothNames('quota-class-sets', 'os-quota-class-sets', [
    route({
      method: 'GET',
      path: '/v2/quota-class-sets/:id',
      policy: 'quota_class_set:show',
      handle: (request) =>
        db.read(async (tx) => ({ quota_class_set: { id: request.params.id, ...(await limitsOf(tx, request)) } })),
    }),
    route({
      method: 'PUT',
      path: '/v2/quota-class-sets/:id',
      policy: 'quota_class_set:update',
      body: closed({
        quota_class_set: closed({ ...limitSchemas, class_name: Type.Optional(Type.String({ maxLength: 255 })) }),
      }),
      handle: (request) =>
        db.write(async (tx) => {
          const [{ id }, given] = [request.params, request.body.quota_class_set];
          if (id === '' || id.length > 255) throw badRequest('The name of a quota class has 1 to 255 characters.');
          if ((given.class_name ?? id) !== id) throw badRequest("The body's class_name is not the one in the path.");
          await setClassLimits(tx, id, limitsIn(given));
          return { quota_class_set: await limitsOf(tx, request) };
        }),
    }),
  ]);
}
