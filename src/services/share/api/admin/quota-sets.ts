import { Type } from 'typebox';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import {
  booleanOrWord,
  closed,
  nullable,
  route,
  toBoolean,
  type CallerRequest,
  type Microversion,
  type Route,
} from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { DEFAULT_CLASS, accountsIn, classLimits, clearLimits, setLimits } from '../../db/quotas.ts';
import { QUOTA_RESOURCES, ceilingOf, wholeProject } from '../../model/quota.ts';
import type { Account, Amounts, Holder } from '../../model/quota.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';
import { underBothNames } from './old-names.ts';
import { limitSchemas, limitsIn, showLimits, showQuotas } from './quota-fields.ts';
import { getType } from './type-fields.ts';

type Request = CallerRequest<':id'>;

const forProject = {
  query: (version: Microversion) => ['user_id', ...(version.has(features.typeQuotas) ? ['share_type'] : [])],
  target: (_: unknown, { params }: Request) => ({ project_id: params.id }),
};

async function holderOf(tx: ReadTx, { params, query, caller }: Request): Promise<Holder> {
  const [user_id, type] = [query.text('user_id') ?? '', query.text('share_type') ?? ''];
  if (user_id !== '' && type !== '') throw badRequest("'user_id' and 'share_type' values are mutually exclusive.");
  if (user_id.length > 255) throw badRequest('Invalid input for query parameter user_id: the limit is 255 characters.');
  return { project_id: params.id, user_id, type_id: type === '' ? '' : (await getType(tx, caller, type)).id };
}

/** A limit may not be under what is in use, nor that of a user or a type over the project's. */
function checkBounds(changes: Partial<Amounts>, { holder, used }: Account, project: Account): void {
  for (const resource of QUOTA_RESOURCES) {
    const [limit, most] = [changes[resource], project.limits[resource]];
    if (limit === undefined) continue;
    const subject = `Quota value ${limit} for ${resource}`;
    if (ceilingOf(limit) < used[resource]) {
      throw badRequest(`${subject} is smaller than already used and reserved ${used[resource]}.`);
    }
    if (holder.user_id + holder.type_id !== '' && ceilingOf(limit) > ceilingOf(most)) {
      throw badRequest(`${subject} is greater than the project's limit of ${most}.`);
    }
  }
}

/** Manila counts these for a project and a user, and not for a type. */
const NOT_OF_TYPES = ['share_networks', 'share_groups', 'share_group_snapshots'];

const shownFor = ({ query }: Request, quotas: object): object =>
  Object.fromEntries(
    Object.entries(quotas).filter(([name]) => !query.text('share_type') || !NOT_OF_TYPES.includes(name)),
  );

export function quotaSetRoutes({ db, settings, projectExists }: ShareApiDeps): Route[] {
  async function requireProject(tx: ReadTx, id: string): Promise<void> {
    if (!(await projectExists(tx, id))) throw notFound(`No project has the ID ${clip(id)}.`);
  }

  async function accountsOf(tx: ReadTx, request: Request): Promise<{ asked: Account; project: Account }> {
    const { id } = request.params;
    await requireProject(tx, id);
    const accountOf = await accountsIn(tx, settings, id);
    return { asked: accountOf(await holderOf(tx, request)), project: accountOf(wholeProject(id)) };
  }

  const routes = underBothNames('quota-sets', 'os-quota-sets', [
    route({
      method: 'GET',
      path: '/v2/quota-sets/:id',
      policy: 'quota_set:show',
      ...forProject,
      async handle(request) {
        const { asked } = await db.read((tx) => accountsOf(tx, request));
        return {
          quota_set: { id: request.params.id, ...shownFor(request, showLimits(request.version, asked.limits)) },
        };
      },
    }),
    route({
      method: 'GET',
      path: '/v2/quota-sets/:id/defaults',
      policy: 'quota_set:show',
      handle: async ({ params: { id }, version }) => ({
        quota_set: { id, ...showLimits(version, await db.read((tx) => classLimits(tx, settings, DEFAULT_CLASS))) },
      }),
    }),
    route({
      method: 'PUT',
      path: '/v2/quota-sets/:id',
      policy: 'quota_set:update',
      ...forProject,
      body: closed({
        quota_set: closed({
          ...limitSchemas,
          tenant_id: Type.Optional(Type.String({ maxLength: 255 })),
          force: Type.Optional(nullable(booleanOrWord)),
        }),
      }),
      handle: (request) =>
        db.write(async (tx) => {
          const given = request.body.quota_set;
          if ((given.tenant_id ?? request.params.id) !== request.params.id) {
            throw badRequest("The body's tenant_id is not the project that the path names.");
          }
          const misplaced = NOT_OF_TYPES.find((name) => (Reflect.get(given, name) ?? null) !== null);
          if (misplaced && request.query.text('share_type'))
            throw badRequest(`A share type has no quota ${misplaced}.`);
          const changes = limitsIn(given);
          const { asked, project } = await accountsOf(tx, request);
          if (!toBoolean('force', given.force ?? false)) checkBounds(changes, asked, project);
          await setLimits(tx, asked.holder, changes);
          return { quota_set: shownFor(request, showLimits(request.version, { ...asked.limits, ...changes })) };
        }),
    }),
    route({
      method: 'DELETE',
      path: '/v2/quota-sets/:id',
      policy: 'quota_set:delete',
      ...forProject,
      status: 202,
      // The project may have gone already.
      handle: (request) => db.write(async (tx) => clearLimits(tx, await holderOf(tx, request))),
    }),
  ]);

  const detail = route({
    method: 'GET',
    path: '/v2/quota-sets/:id/detail',
    since: features.quotaDetail,
    policy: 'quota_set:show',
    ...forProject,
    async handle(request) {
      const { limits, used, reservedGb } = (await db.read((tx) => accountsOf(tx, request))).asked;
      const details = showQuotas(request.version, (of) => {
        const reserved = of({ gigabytes: reservedGb });
        return { limit: of(limits), in_use: of(used) - reserved, reserved };
      });
      return { quota_set: { id: request.params.id, ...shownFor(request, details) } };
    },
  });

  return [...routes, detail];
}
