import type { ServerOperation } from '../../../../src/services/compute/index.ts';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useApi } from '../../api/queries.ts';
import { Pager } from '../../ui/DataTable.tsx';
import { duration, sentenceCase } from '../../ui/format.ts';
import { Empty, Loaded } from '../../ui/Loaded.tsx';
import { Ago, Status } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { useNow } from '../../ui/timers.ts';
import { Timeline, lengthOf } from '../operations/Timeline.tsx';
import { standingOf, titleOf } from '../operations/words.ts';

interface Body {
  readonly operations: readonly ServerOperation[];
}

const SIZE = 10;

const callFor = (id: string) => ({ service: 'berth', path: path`/servers/${id}/operations` }) as const;
const poll = (body?: Body) => (body?.operations.some((each) => !each.finished_at && each.attempts === 0) ? 500 : 3000);

/** Newest first. It is the same call as the history's first page, so the two share one request. */
export const useLatestOperations = (id: string) =>
  useApi<Body>({ ...callFor(id), query: { limit: SIZE + 1, marker: '' } }, { poll });

/** Several actions share one kind of operation. */
export const nameOf = ({ name, action }: ServerOperation): string =>
  action && ['server.move', 'server.change-guest'].includes(name) ? sentenceCase(action) : titleOf(name);

function Entry({ operation, isNewest }: { readonly operation: ServerOperation; readonly isNewest: boolean }) {
  const now = useNow(operation.finished_at ? 3_600_000 : 500);
  return (
    <details className="operation" open={isNewest || !operation.finished_at}>
      <summary>
        <strong>{nameOf(operation)}</strong>
        <Status {...standingOf(operation)} />
        <span className="muted operation-when">
          <Ago at={operation.created_at} /> · {duration(lengthOf({ operation, now }))}
        </span>
      </summary>
      <Timeline operation={operation} now={now} reason={operation.reason} />
    </details>
  );
}

export function History({ id }: { readonly id: string }) {
  const list = usePaged<Body, ServerOperation>(callFor(id), {
    rowsOf: ({ operations }) => operations,
    markerOf: (last) => last.id,
    size: SIZE,
  });
  return (
    <Card title="Operations" flush>
      <Loaded answer={list} empty={<Empty title="No recent operations">Each is kept for a week after it ends.</Empty>}>
        {(operations) => operations.map((each, at) => <Entry key={each.id} operation={each} isNewest={at === 0} />)}
      </Loaded>
      <Pager label="Operations" pages={list.pages} />
    </Card>
  );
}
