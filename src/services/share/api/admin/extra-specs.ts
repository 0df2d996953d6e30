import { own } from '../../../../base/collections.ts';
import { badRequest, forbidden, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type CallerRequest, type Route } from '../../../../http/index.ts';
import { specsOf, updateType } from '../../db/types.ts';
import { REQUIRED_SPEC, checkSpecs } from '../../model/extra-specs.ts';
import type { Pairs } from '../../model/share.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { extraSpecs, specsIn, typeInPath } from './type-fields.ts';

function valueOf(specs: Pairs, { params: { id, key } }: CallerRequest<':id/:key'>): string {
  const value = own(specs, key);
  if (value === undefined) throw notFound(`Share Type ${clip(id)} has no extra specs with key ${clip(key)}.`);
  return value;
}

export function extraSpecRoutes({ db }: ShareApiDeps): Route[] {
  const read = async (request: CallerRequest<':id'>) => specsOf(await db.read((tx) => typeInPath(tx, request)));

  /** The shares that exist keep the specs that they were made with. */
  const edit = (request: CallerRequest<':id'>, change: (specs: Pairs) => Pairs) =>
    db.write(async (tx) => {
      const type = await typeInPath(tx, request);
      const specs = change(specsOf(type));
      checkSpecs(specs);
      await updateType(tx, { ...type, extra_specs: JSON.stringify(specs) });
    });

  async function set(request: CallerRequest<':id'>, changes: Pairs): Promise<Pairs> {
    await edit(request, (specs) => ({ ...specs, ...changes }));
    return changes;
  }

  return [
    route({
      method: 'GET',
      path: '/v2/types/:id/extra_specs',
      policy: 'share_types_extra_spec:index',
      handle: async (request) => ({ extra_specs: await read(request) }),
    }),
    route({
      method: 'POST',
      path: '/v2/types/:id/extra_specs',
      policy: 'share_types_extra_spec:create',
      body: closed({ extra_specs: extraSpecs }),
      handle: async (request) => ({ extra_specs: await set(request, specsIn(request.body.extra_specs)) }),
    }),
    route({
      method: 'GET',
      path: '/v2/types/:id/extra_specs/:key',
      policy: 'share_types_extra_spec:show',
      handle: async (request) => ({ [request.params.key]: valueOf(await read(request), request) }),
    }),
    route({
      method: 'PUT',
      path: '/v2/types/:id/extra_specs/:key',
      policy: 'share_types_extra_spec:update',
      body: extraSpecs,
      handle(request) {
        const [key, ...others] = Object.keys(request.body);
        if (key !== request.params.key || others.length > 0) {
          throw badRequest('Request body and URI mismatch: the body holds the one key that the path names.');
        }
        return set(request, specsIn(request.body));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2/types/:id/extra_specs/:key',
      policy: 'share_types_extra_spec:delete',
      status: 202,
      handle: (request) =>
        edit(request, (specs) => {
          const { key } = request.params;
          if (key === REQUIRED_SPEC) throw forbidden(`Extra spec '${key}' can't be deleted.`);
          valueOf(specs, request);
          return Object.fromEntries(Object.entries(specs).filter(([other]) => other !== key));
        }),
    }),
  ];
}
