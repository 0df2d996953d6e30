import { Type, type Static } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import {
  TAG_PARAMETERS,
  closed,
  matchesTags,
  nullable,
  route,
  tagFiltersOf,
  type OpenRequest,
  type Query,
  type Route,
} from '../../../http/index.ts';
import type { Database } from '../../../store/index.ts';
import { onScope, projectsOf, removeAssignments } from '../db/assignments.ts';
import { forgetDefaultProject, projects, users } from '../db/named-tables.ts';
import type { ProjectRow } from '../db/schema.ts';
import { announceTokenChange, revokeProjectTokens } from '../db/tokens.ts';
import { nameKey } from '../model/names.ts';
import { DOMAIN, projectScope } from '../model/scope.ts';
import {
  checkCommon,
  commonFields,
  commonFilter,
  descriptionField,
  extraAfter,
  flagOr,
  givenOr,
  isAnyOr,
  nameField,
} from './attributes.ts';
import { tagsField } from './project-tags.ts';
import { targetFrom } from './rules.ts';
import { collection, projectView, tagsOf } from './views.ts';

const name = nameField(64);
const fields = Type.Partial(
  Type.Object({
    ...commonFields,
    name,
    description: descriptionField,
    enabled: Type.Boolean(),
    tags: tagsField,
    is_domain: Type.Boolean(),
    parent_id: nullable(Type.String()),
  }),
);

type Values = Omit<ProjectRow, 'id' | 'name_key'>;

const NEW_PROJECT: Values = { name: '', description: '', enabled: 1, tags: '[]', extra: '{}' };

function changed(project: Values, given: Static<typeof fields>): Values {
  if (given.is_domain) throw badRequest('A project cannot act as a domain. Berth has one domain, Default.');
  if ((given.parent_id ?? DOMAIN.id) !== DOMAIN.id) throw badRequest('Berth does not support nested projects.');
  return {
    name: given.name ?? project.name,
    description: givenOr(given.description, project.description),
    enabled: flagOr(given.enabled, project.enabled),
    tags: given.tags ? JSON.stringify(given.tags) : project.tags,
    extra: extraAfter(project, given, fields),
  };
}

const FILTERS = ['name', 'domain_id', 'enabled', 'parent_id', 'is_domain', ...TAG_PARAMETERS];

function matches(query: Query, project: ProjectRow): boolean {
  return (
    nameKey(query.text('name') ?? project.name) === project.name_key &&
    isAnyOr(query.text('parent_id'), DOMAIN.id) &&
    query.boolean('is_domain') !== true
  );
}

function listView(request: OpenRequest, found: readonly ProjectRow[], path?: string) {
  const { query } = request;
  const tagFilters = tagFiltersOf(query);
  const wanted = found
    .filter(commonFilter(query))
    .filter((project) => matches(query, project) && matchesTags(tagFilters, tagsOf(project)));
  return collection(
    request,
    'projects',
    wanted.map((project) => projectView(request, project)),
    path,
  );
}

/** With no nesting, the domain is the only parent and there are no children. */
function relativesView(query: Query) {
  return {
    ...(query.boolean('parents_as_ids') && { parents: { [DOMAIN.id]: null } }),
    ...(query.boolean('parents_as_list') && { parents: [] }),
    ...(query.boolean('subtree_as_ids') && { subtree: null }),
    ...(query.boolean('subtree_as_list') && { subtree: [] }),
  };
}

export function projectRoutes({ db }: { db: Database }): Route[] {
  const all = { path: '/v3/projects', target: targetFrom } as const;
  const one = { path: '/v3/projects/:project', target: targetFrom } as const;

  return [
    route({
      ...all,
      method: 'GET',
      policy: 'identity:list_projects',
      query: FILTERS,
      handle: async (request) =>
        listView(request, await db.read((tx) => projects.list(tx, request.query.text('name')))),
    }),
    route({
      method: 'GET',
      path: '/v3/users/:user/projects',
      policy: 'identity:list_user_projects',
      target: targetFrom,
      query: FILTERS,
      async handle(request) {
        const found = await db.read(async (tx) => projectsOf(tx, (await users.get(tx, request.params.user)).id));
        return listView(request, found, `users/${request.params.user}/projects`);
      },
    }),
    route({
      ...all,
      method: 'POST',
      policy: 'identity:create_project',
      body: closed({ project: Type.Object({ ...fields.properties, name }) }),
      status: 201,
      async handle(request) {
        checkCommon(request.body.project);
        const project = await db.write((tx) => projects.insert(tx, changed(NEW_PROJECT, request.body.project)));
        return { project: projectView(request, project) };
      },
    }),
    route({
      ...one,
      method: 'GET',
      policy: 'identity:get_project',
      async handle(request) {
        const project = await db.read((tx) => projects.get(tx, request.params.project));
        return { project: { ...projectView(request, project), ...relativesView(request.query) } };
      },
    }),
    route({
      ...one,
      method: 'PATCH',
      policy: 'identity:update_project',
      body: closed({ project: fields }),
      async handle(request) {
        const given = request.body.project;
        checkCommon(given, request.params.project);
        const project = await db.write(async (tx) => {
          const stored = await projects.get(tx, request.params.project);
          if (given.enabled === false) await revokeProjectTokens(tx, stored.id);
          else await announceTokenChange(tx);
          return projects.update(tx, { ...stored, ...changed(stored, given) });
        });
        return { project: projectView(request, project) };
      },
    }),
    route({
      ...one,
      method: 'DELETE',
      policy: 'identity:delete_project',
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { id } = await projects.get(tx, params.project);
          await revokeProjectTokens(tx, id);
          await removeAssignments(tx, onScope(projectScope(id)));
          await forgetDefaultProject(tx, id);
          await projects.delete(tx, id);
        }),
    }),
  ];
}
