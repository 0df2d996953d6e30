import { useEffect, useState } from 'react';
import { Link } from 'wouter';
import type { Decision } from '../../../../src/scheduling/index.ts';
import type { ServerOperation } from '../../../../src/services/compute/index.ts';
import { ApiError, path } from '../../api/http.ts';
import { queryClient, useApi } from '../../api/queries.ts';
import { Loaded, Notice } from '../../ui/Loaded.tsx';
import { Badge, Simulated, Status } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { Actions, Verdict } from './actions.tsx';
import { History, nameOf, useLatestOperations } from './History.tsx';
import { ServerStatus, TASK, type Server } from './server.tsx';
import { ServerFacts } from './ServerFacts.tsx';

const PARENT = { href: '/servers', label: 'Servers' };

const isMissing = (error: Error | null): boolean => error instanceof ApiError && error.status === 404;

const hasDecided = ({ steps }: ServerOperation): boolean =>
  steps.some(({ name, state }) => ['place', 'claim'].includes(name) && ['done', 'failed'].includes(state));

/** Whether the server is where its newest decision put it. */
function stands(operations: readonly ServerOperation[]): boolean {
  const last = operations.find((each) => hasDecided(each) || each.name === 'server.revert-move');
  return last?.status === 'done' && hasDecided(last);
}

interface SetbackProps {
  readonly server: Server;
  readonly newest: ServerOperation | undefined;
}

/** Why the server is in error, or why the last thing that was asked of it did not happen. */
function Setback({ server: { id, fault }, newest }: SetbackProps) {
  const failed = newest?.reason ? newest : undefined;
  if (!failed && !fault) return null;
  return (
    <Notice tone="bad">
      <span className="trouble">
        <strong>
          {failed ? `${nameOf(failed)} failed.` : 'The server is in error.'}
          {failed?.status === 'stuck' && ' Undoing it is stuck.'}
          {!fault && failed?.status === 'undone' && ' Its steps were undone.'}
        </strong>
        {failed?.error ?? fault?.details ?? fault?.message ?? failed?.reason}
      </span>
      {(!failed || hasDecided(failed)) && <Link href={path`/decisions/${id}`}>See the decision</Link>}
    </Notice>
  );
}

export function ServerPage({ id }: { readonly id: string }) {
  const latest = useLatestOperations(id);
  const operations = latest.data?.operations ?? [];
  const [newest] = operations;
  // What it was when this user deleted it. From then on only its timeline is asked for.
  const [deleted, setDeleted] = useState<Server>();
  const isGone = newest?.name === 'server.delete' && newest.status === 'done';
  const isThere = !latest.isPending && !isMissing(latest.error) && !deleted && !isGone;
  const answer = useApi<{ server: Server }>(isThere ? { service: 'compute', path: path`/servers/${id}` } : undefined, {
    poll: (body) => (body?.server[TASK] ? 1000 : 10_000),
  });
  const decisions = useApi<{ decisions: (Decision & { summary: string })[] }>(
    isThere && operations.some(hasDecided) ? { service: 'berth', path: path`/decisions/${id}` } : undefined,
  ).data?.decisions;

  // An operation that begins or ends has changed the rest of the page.
  useEffect(() => {
    void queryClient.invalidateQueries();
  }, [newest?.id, newest?.status]);

  if (deleted ?? isGone)
    return (
      <Page
        title={deleted?.name ?? 'Deleted server'}
        parent={PARENT}
        marks={<Status value={isGone ? 'deleted' : 'deleting'} />}
        lead={<code>{id}</code>}
      >
        <History id={id} />
      </Page>
    );

  const server = isMissing(answer.error) ? undefined : answer.data?.server;
  const isBusy = Boolean(server?.[TASK]) || operations.some(({ finished_at }) => !finished_at);
  const [decision] = decisions ?? [];
  return (
    <Page
      title={server?.name ?? 'Server'}
      parent={PARENT}
      lead={<code>{id}</code>}
      marks={
        server && (
          <>
            <span role="status">
              <ServerStatus server={server} />
            </span>
            {server.locked && <Badge>Locked</Badge>}
            {decisions?.find(({ chosen }) => chosen)?.chosen?.simulated && <Simulated />}
          </>
        )
      }
      actions={
        server &&
        server[TASK] !== 'deleting' && <Actions server={server} isBusy={isBusy} onDeleted={() => setDeleted(server)} />
      }
    >
      {server && <Setback server={server} newest={newest} />}
      {server?.status === 'UNKNOWN' && <Notice tone="warn">Its cell is out of reach, so its state is unknown.</Notice>}
      {server?.status === 'VERIFY_RESIZE' && !isBusy && <Verdict server={server} />}
      <Card title="Details" actions={server && <Link href={path`/decisions/${id}`}>See its decisions</Link>}>
        <Loaded answer={isMissing(latest.error) ? { ...latest, data: undefined } : answer}>
          {(body) => <ServerFacts server={body.server} />}
        </Loaded>
      </Card>
      {decision?.chosen && stands(operations) && (
        <Card title="Why it is here">
          <p>{decision.summary}</p>
        </Card>
      )}
      {latest.data && <History id={id} />}
    </Page>
  );
}
