import { Link, Route, Switch } from 'wouter';
import type { OperationView } from '../../../../src/app/routes/operator.ts';
import type { TimelineView } from '../../../../src/saga/index.ts';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useApi } from '../../api/queries.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { counted, duration } from '../../ui/format.ts';
import { Empty, Loaded } from '../../ui/Loaded.tsx';
import { Ago, Status } from '../../ui/marks.tsx';
import { Card, Facts, Page } from '../../ui/Page.tsx';
import { RetryButton } from './RetryButton.tsx';
import { Timeline, lengthOf } from './Timeline.tsx';
import { resourceOf, standingOf, stepOf, titleOf } from './words.ts';

function Resource({ operation }: { readonly operation: OperationView | TimelineView }) {
  const { noun, href } = resourceOf(operation);
  const label = (
    <span className="nowrap" title={operation.resource_id}>
      {noun} {operation.resource_id.replace(/(?<=[\da-f]{8})-[\da-f-]{27}$/, '')}
    </span>
  );
  return href ? <Link href={href}>{label}</Link> : label;
}

const COLUMNS: readonly Column<OperationView>[] = [
  { header: 'Operation', cell: ({ id, name }) => <Link href={path`/operations/${id}`}>{titleOf(name)}</Link> },
  { header: 'Resource', minor: true, cell: (operation) => <Resource operation={operation} /> },
  { header: 'Status', cell: (operation) => <Status {...standingOf(operation)} /> },
  {
    header: 'Step',
    minor: true,
    cell: ({ name, status, step, attempts, last_error }) => (
      <>
        {['undoing', 'stuck'].includes(status) && 'Undo: '}
        {stepOf(name, step)}
        {attempts > 0 && (
          <small className="muted last-error">
            Failed {counted(attempts, 'time')}: {last_error}
          </small>
        )}
      </>
    ),
  },
  { header: 'Age', numeric: true, minor: true, cell: ({ age_seconds }) => duration(Math.max(age_seconds, 1) * 1000) },
];

const RETRY: Column<OperationView> = {
  header: 'Action',
  numeric: true,
  cell: (row) => <RetryButton operation={row} />,
};

function OperationList() {
  const list = usePaged<{ operations: OperationView[] }, OperationView>(
    { service: 'berth', path: '/operations', query: { sort_key: 'urgency' } },
    { rowsOf: ({ operations }) => operations, markerOf: (_, next) => next, markerName: 'offset', poll: 2000 },
  );
  const columns = [...COLUMNS, (list.data ?? []).some(({ attempts }) => attempts > 0) && RETRY];
  const empty = list.pages.back ? (
    <Empty title="The operations on this page have finished" />
  ) : (
    <Empty title="Nothing is under way">A server’s page keeps its finished operations for a week.</Empty>
  );
  return (
    <Page title="Operations" lead="Work of every kind that has not finished. Whatever is stuck or failing comes first.">
      <Card flush>
        <PagedTable label="Operations" list={list} columns={columns} keyOf={({ id }) => String(id)} empty={empty} />
      </Card>
    </Page>
  );
}

function OperationPage({ id }: { readonly id: string }) {
  const answer = useApi<{ operation: TimelineView }>(
    { service: 'berth', path: path`/operations/${id}` },
    { poll: (body) => (body?.operation.finished_at ? false : 1000) },
  );
  const known = answer.data?.operation;
  return (
    <Page
      title={known ? titleOf(known.name) : 'Operation'}
      parent={{ href: '/operations', label: 'Operations' }}
      marks={known && <Status {...standingOf(known)} />}
    >
      <Loaded answer={answer}>
        {({ operation }) => (
          <>
            <Card>
              <Facts
                items={{
                  Resource: <Resource operation={operation} />,
                  Started: <Ago at={operation.created_at} />,
                  [operation.finished_at ? 'Took' : 'Under way for']: duration(
                    lengthOf({ operation, now: answer.dataUpdatedAt }),
                  ),
                  Kind: <code>{operation.name}</code>,
                  Id: operation.id,
                }}
              />
            </Card>
            <Card title="Timeline">
              <Timeline operation={operation} now={answer.dataUpdatedAt} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

export default function Operations() {
  return (
    <Switch>
      <Route path="/operations/:id">{({ id }) => <OperationPage id={id} />}</Route>
      <Route component={OperationList} />
    </Switch>
  );
}
