import { Type } from 'typebox';
import { badRequest, conflict, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { giveType, projectsOfType, withdrawType } from '../../db/types.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { underBothNames } from './old-names.ts';
import { typeInPath } from './type-fields.ts';

const access = closed({ project: Type.String({ minLength: 1, maxLength: 255 }) });

async function privateTypeId(tx: ReadTx, request: CallerRequest<':id'>): Promise<string> {
  const type = await typeInPath(tx, request);
  if (type.is_public) throw conflict('Type access modification is not applicable to public share type.');
  return type.id;
}

export const typeAccessRoutes = ({ db, projectExists }: ShareApiDeps): Route[] => [
  ...underBothNames('share_type_access', 'os-share-type-access', [
    route({
      method: 'GET',
      path: '/v2/types/:id/share_type_access',
      policy: 'share_type:list_project_access',
      handle: (request) =>
        db.read(async (tx) => {
          const { id, is_public } = await typeInPath(tx, request);
          if (is_public) throw notFound('Access list not available for public share types.');
          const projects = await projectsOfType(tx, id);
          return { share_type_access: projects.map((project_id) => ({ share_type_id: id, project_id })) };
        }),
    }),
  ]),
  route({
    method: 'POST',
    path: '/v2/types/:id/action',
    action: 'addProjectAccess',
    policy: 'share_type:add_project_access',
    body: closed({ addProjectAccess: access }),
    status: 202,
    handle: (request) =>
      db.write(async (tx) => {
        const [id, { project }] = [await privateTypeId(tx, request), request.body.addProjectAccess];
        if (!(await projectExists(tx, project))) throw badRequest(`No project has the ID ${clip(project)}.`);
        if (await giveType(tx, id, project)) return;
        throw conflict(`Share type access for ${id} / ${project} combination already exists.`);
      }),
  }),
  route({
    method: 'POST',
    path: '/v2/types/:id/action',
    action: 'removeProjectAccess',
    policy: 'share_type:remove_project_access',
    body: closed({ removeProjectAccess: access }),
    status: 202,
    handle: (request) =>
      db.write(async (tx) => {
        const [id, { project }] = [await privateTypeId(tx, request), request.body.removeProjectAccess];
        if (await withdrawType(tx, id, project)) return;
        throw notFound(`Share type access not found for ${id} / ${clip(project)} combination.`);
      }),
  }),
];
