import type { OpenRequest } from '../../../http/index.ts';

/** The most items in one page. Upstream's default for `osapi_max_limit`. */
export const MAX_PAGE = 1000;

export const links = (baseUrl: string, collection: string, id: string) => [
  { rel: 'self', href: `${baseUrl}/v2/${collection}/${id}` },
  { rel: 'bookmark', href: `${baseUrl}/${collection}/${id}` },
];

/** Manila pages by offset, and takes a limit of 0 for none. */
export const pageOf = ({ query }: Pick<OpenRequest, 'query'>) => ({
  limit: Math.min(query.integer('limit') || MAX_PAGE, MAX_PAGE),
  offset: query.integer('offset') ?? 0,
});
