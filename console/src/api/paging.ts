import { useMemo, useState } from 'react';
import { useQueryParam } from '../ui/address.ts';
import type { Answer } from '../ui/Loaded.tsx';
import type { Call } from './http.ts';
import { useApi, type Reading } from './queries.ts';

export interface Paging<Body, Row> extends Pick<Reading<Body>, 'poll'> {
  readonly rowsOf: (body: Body) => readonly Row[];
  /** The marker of the page that follows this row. `next` is for APIs that page by offset. */
  readonly markerOf: (last: Row, next: number) => string | number;
  readonly size?: number;
  /** The API's name for the marker. */
  readonly markerName?: string;
  /** For a second list on one page. It must end in `marker`. */
  readonly param?: string;
}

export interface Pages {
  readonly back?: { readonly label: string; readonly go: () => void };
  readonly next?: () => void;
}

export interface Paged<Body, Row> extends Answer<readonly Row[]> {
  readonly body: Body | undefined;
  readonly pages: Pages;
}

/** One page of a list, with its marker in the address. It asks for a row more, to learn if another page follows. */
export function usePaged<Body, Row>(call: Call | undefined, paging: Paging<Body, Row>): Paged<Body, Row> {
  const { rowsOf, markerOf, poll, size = 25, markerName = 'marker', param = 'marker' } = paging;
  const [marker, setMarker] = useQueryParam(param, { push: true });
  const [earlier, setEarlier] = useState<ReadonlyMap<string, string>>(new Map());
  const query = { ...call?.query, limit: size + 1, [markerName]: marker };
  const answer = useApi<Body>(call && { ...call, query }, { poll, keepPrevious: true });
  const { data: body, error, refetch, isPlaceholderData } = answer;
  const [data, hasMore] = useMemo(() => {
    const rows = body === undefined ? undefined : rowsOf(body);
    return [rows?.slice(0, size), (rows?.length ?? 0) > size];
  }, [body, rowsOf, size]);

  const last = data?.at(-1);
  const before = earlier.get(marker);
  function next(): void {
    if (last === undefined || isPlaceholderData) return;
    const following = String(markerOf(last, Number(marker) + size));
    setEarlier(new Map(earlier).set(following, marker));
    setMarker(following);
  }
  const back = { label: before === undefined ? 'First page' : 'Previous', go: () => setMarker(before ?? '') };
  return { data, body, error, refetch, pages: { ...(marker !== '' && { back }), ...(hasMore && { next }) } };
}
