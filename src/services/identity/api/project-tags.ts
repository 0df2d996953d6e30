import { Type } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import { Reply, closed, route, type Route } from '../../../http/index.ts';
import type { Database } from '../../../store/index.ts';
import { missing, projects } from '../db/named-tables.ts';
import { targetFrom } from './rules.ts';
import { selfLink, tagsOf, urlOf } from './views.ts';

const MAX_TAGS = 80;
const TAG = { pattern: '^[^,/]{1,255}$', description: '1 to 255 characters, free of commas and slashes' };

export const tagsField = Type.Array(Type.String(TAG), { maxItems: MAX_TAGS, uniqueItems: true });

function withTag(tags: string[], tag: string): string[] {
  if (!new RegExp(TAG.pattern, 'u').test(tag)) throw badRequest(`A tag must be ${TAG.description}.`);
  if (tags.includes(tag)) return tags;
  if (tags.length >= MAX_TAGS) throw badRequest(`A project has at most ${MAX_TAGS} tags.`);
  return [...tags, tag];
}

function requireTag(tags: string[], tag: string): string[] {
  if (!tags.includes(tag)) throw missing('project tag', tag);
  return tags;
}

export function projectTagRoutes({ db }: { db: Database }): Route[] {
  const all = { path: '/v3/projects/:project/tags', target: targetFrom } as const;
  const one = { path: '/v3/projects/:project/tags/:tag', target: targetFrom } as const;

  const read = async (id: string) => tagsOf(await db.read((tx) => projects.get(tx, id)));
  const edit = (id: string, change: (tags: string[]) => readonly string[]) =>
    db.write(async (tx) => {
      const stored = await projects.get(tx, id);
      await projects.update(tx, { ...stored, tags: JSON.stringify(change(tagsOf(stored))) });
    });

  return [
    route({
      ...all,
      method: 'GET',
      policy: 'identity:list_project_tags',
      async handle(request) {
        const { project } = request.params;
        return { tags: await read(project), ...selfLink(request, `projects/${project}/tags`) };
      },
    }),
    route({
      ...all,
      method: 'PUT',
      policy: 'identity:update_project_tags',
      body: closed({ tags: tagsField }),
      async handle(request) {
        const { params, body } = request;
        await edit(params.project, () => body.tags);
        return { tags: body.tags, ...selfLink(request, `projects/${params.project}/tags`) };
      },
    }),
    route({
      ...all,
      method: 'DELETE',
      policy: 'identity:delete_project_tags',
      handle: ({ params }) => edit(params.project, () => []),
    }),
    route({
      ...one,
      method: 'GET',
      policy: 'identity:get_project_tag',
      status: 204,
      async handle({ params }) {
        requireTag(await read(params.project), params.tag);
      },
    }),
    route({
      ...one,
      method: 'PUT',
      policy: 'identity:create_project_tag',
      async handle(request) {
        const { project, tag } = request.params;
        await edit(project, (tags) => withTag(tags, tag));
        const location = urlOf(request, `projects/${project}/tags/${encodeURIComponent(tag)}`);
        return new Reply({ status: 201, headers: { location } });
      },
    }),
    route({
      ...one,
      method: 'DELETE',
      policy: 'identity:delete_project_tag',
      handle: ({ params: { project, tag } }) =>
        edit(project, (tags) => requireTag(tags, tag).filter((each) => each !== tag)),
    }),
  ];
}
