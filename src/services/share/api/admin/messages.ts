import { isoMicros } from '../../../../base/clock.ts';
import { notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { route, type CallerRequest, type Route } from '../../../../http/index.ts';
import { MESSAGE_FILTERS, deleteMessage, findMessage, listMessages } from '../../db/message-queries.ts';
import type { MessageSearch } from '../../db/message-queries.ts';
import type { MessageRow } from '../../db/tables.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { links, pageOf } from '../links.ts';
import { features } from '../versions.ts';

/** Every message has these, so sorting by one leaves the order by time. */
const CONSTANT = { resource_type: 'SHARE', message_level: 'ERROR' };
const SORT_COLUMNS = [...MESSAGE_FILTERS, 'id', 'created_at', 'expires_at'] as const;

const PARAMETERS = [...MESSAGE_FILTERS, ...Object.keys(CONSTANT), 'limit', 'offset', 'sort_key', 'sort_dir'];

const view = (message: MessageRow, baseUrl: string) => ({
  ...message,
  ...CONSTANT,
  created_at: isoMicros(message.created_at),
  expires_at: isoMicros(message.expires_at),
  links: links(baseUrl, 'messages', message.id),
});

/** As in Manila, an admin lists the messages of every project. */
function searchOf({ query, caller }: CallerRequest): MessageSearch {
  const equal = Object.fromEntries(MESSAGE_FILTERS.map((name) => [name, query.text(name)]));
  const sortKey = query.choice('sort_key', [...SORT_COLUMNS, ...Object.keys(CONSTANT)]);
  return {
    equal: caller.isAdmin ? equal : { ...equal, project_id: caller.projectId },
    since: query.time('created_since'),
    before: query.time('created_before'),
    order: {
      column: SORT_COLUMNS.find((column) => column === sortKey) ?? 'created_at',
      direction: query.choice('sort_dir', ['asc', 'desc']) ?? 'desc',
      required: true,
    },
    ...pageOf({ query }),
  };
}

export function messageRoutes({ db, clock }: ShareApiDeps): Route[] {
  const oneMessage = {
    path: '/v2/messages/:id',
    since: features.messages,
    async load({ caller, params: { id } }: CallerRequest<':id'>) {
      const message = await db.read((tx) => findMessage(tx, clock.now(), id));
      if (message && (caller.isAdmin || message.project_id === caller.credentials.project?.id)) return message;
      throw notFound(`Message ${clip(id)} could not be found.`);
    },
    target: ({ project_id }: MessageRow) => ({ project_id }),
  } as const;

  return [
    route({
      method: 'GET',
      path: '/v2/messages',
      since: features.messages,
      policy: 'message:get_all',
      // The client sends all_tenants with a look-up, and an admin's list has every project anyway.
      query: (version) => [
        ...PARAMETERS,
        'all_tenants',
        ...(version.has(features.messageTimes) ? ['created_since', 'created_before'] : []),
      ],
      async handle(request) {
        const { query, baseUrl } = request;
        const search = searchOf(request);
        const fixed = Object.entries({ ...CONSTANT, project_id: search.equal.project_id });
        if (fixed.some(([name, value]) => query.has(name) && query.text(name) !== value)) return { messages: [] };
        const { limit, offset } = search;
        const found = await db.read((tx) => listMessages(tx, clock.now(), { ...search, limit: limit + 1 }));
        const next = { rel: 'next', href: `${baseUrl}/v2/messages?${query.with({ offset: String(offset + limit) })}` };
        return {
          messages: found.slice(0, limit).map((message) => view(message, baseUrl)),
          ...(found.length > limit && { messages_links: [next] }),
        };
      },
    }),
    route({
      method: 'GET',
      policy: 'message:get',
      ...oneMessage,
      handle: ({ resource, baseUrl }) => ({ message: view(resource, baseUrl) }),
    }),
    route({
      method: 'DELETE',
      policy: 'message:delete',
      ...oneMessage,
      handle: ({ resource }) => db.write((tx) => deleteMessage(tx, resource.id)),
    }),
  ];
}
