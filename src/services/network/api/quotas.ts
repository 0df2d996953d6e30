import { Type } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import { ownerTarget } from '../access.ts';
import {
  UNLIMITED,
  isCounted,
  limitsOf,
  projectsWithLimits,
  resetLimits,
  setLimit,
  usageOf,
  type Limits,
} from '../db/quotas.ts';
import { optionalBoolean, wholeNumber } from './schemas.ts';

const ONE = '/v2.0/quotas/:project';
const MAX_PROJECT_ID = 255;

interface ProjectRequest {
  readonly params: { readonly project: string };
}

const limit = Type.Union([wholeNumber, Type.Enum([UNLIMITED, String(UNLIMITED)])], {
  description: 'a whole number, or -1 for no limit',
});

const change = Type.Object({ force: optionalBoolean, check_limit: optionalBoolean }, { additionalProperties: limit });

async function changeLimit(tx: WriteTx, projectId: string, resource: string, most: number, checksUse: boolean) {
  if (!isCounted(resource)) {
    if (most === UNLIMITED) return;
    throw badRequest(`There is no network quota named ${clip(resource)}.`);
  }
  const used = checksUse && most !== UNLIMITED ? await usageOf(tx, resource, projectId) : most;
  if (used > most) throw badRequest(`The quota for ${resource} cannot be ${most}, since ${used} are in use.`);
  await setLimit(tx, projectId, resource, most);
}

export function quotaRoutes(db: Database, defaults: Limits): Route[] {
  const target = (_: undefined, { params }: ProjectRequest) => ownerTarget(params.project);
  const guard = { method: 'GET', policy: 'get_quota', target } as const;
  const usage = ({ params: { project } }: ProjectRequest) =>
    db.read(async (tx) => {
      const quota: Record<string, unknown> = {};
      for (const [resource, most] of Object.entries(await limitsOf(tx, defaults, project))) {
        if (isCounted(resource))
          quota[resource] = { limit: most, used: await usageOf(tx, resource, project), reserved: 0 };
      }
      return { quota };
    });
  return [
    route({
      method: 'GET',
      path: '/v2.0/quotas',
      policy: 'get_quotas',
      handle: () =>
        db.read(async (tx) => {
          const quotas = [];
          for (const id of await projectsWithLimits(tx)) {
            quotas.push({ ...(await limitsOf(tx, defaults, id)), ...ownerTarget(id) });
          }
          return { quotas };
        }),
    }),
    route({
      ...guard,
      path: ONE,
      handle: async ({ params }) => ({ quota: await db.read((tx) => limitsOf(tx, defaults, params.project)) }),
    }),
    route({
      method: 'PUT',
      path: ONE,
      policy: 'update_quota',
      target,
      body: closed({ quota: change }),
      handle: ({ params: { project }, body }) =>
        db.write(async (tx) => {
          if (project.length > MAX_PROJECT_ID)
            throw badRequest(`A project's id has at most ${MAX_PROJECT_ID} characters.`);
          const { force = false, check_limit = false, ...limits } = body.quota;
          for (const [resource, most] of Object.entries(limits)) {
            await changeLimit(tx, project, resource, Number(most), check_limit && !force);
          }
          return { quota: await limitsOf(tx, defaults, project) };
        }),
    }),
    route({
      method: 'DELETE',
      path: ONE,
      policy: 'delete_quota',
      target,
      handle: ({ params }) => db.write((tx) => resetLimits(tx, params.project)),
    }),
    route({ ...guard, path: `${ONE}/default`, handle: () => ({ quota: defaults }) }),
    route({ ...guard, path: `${ONE}/details`, handle: usage }),
    route({ ...guard, path: `${ONE}/details.json`, handle: usage }),
  ];
}
