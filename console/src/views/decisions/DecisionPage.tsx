import { Link, Redirect } from 'wouter';
import type { DecisionView } from '../../../../src/decisions/index.ts';
import { ApiError, path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { useQueryParam } from '../../ui/address.ts';
import { Empty, Loaded, Loading, Notice } from '../../ui/Loaded.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { History } from './History.tsx';
import { LiveFixes } from './LiveFixes.tsx';
import { Reasons } from './Reasons.tsx';
import { RouterNow } from './RouterNow.tsx';
import { nameOf, typeOf } from './words.ts';

const PARENT = { href: '/decisions', label: 'Decisions' };

/** A node has no decisions of its own. Those about it are its server's, and its own page says how it stands. */
function NoRecord({ id }: { readonly id: string }) {
  const call = { service: 'baremetal', path: path`/nodes/${id}`, query: { fields: 'uuid' } } as const;
  const node = useApi<{ uuid?: string }>(useCan('baremetal:node:get') ? call : undefined);
  if (node.isLoading) return <Loading />;
  if (node.data?.uuid) return <Redirect href={path`/nodes/${node.data.uuid}`} replace />;
  return (
    <Card>
      <Empty title="No decision is on record">It may not be made yet, or may have expired.</Empty>
    </Card>
  );
}

const wantsFixes = ({ resource_type, operation, chosen }: DecisionView): boolean =>
  resource_type === 'server' && operation !== 'rebuild' && !chosen;

export function DecisionPage({ id }: { readonly id: string }) {
  const [wanted] = useQueryParam('decision');
  const call = { service: 'berth', path: path`/decisions/${id}` } as const;
  const answer = useApi<{ decisions: DecisionView[] }>(call, { poll: 10_000 });
  const decisions = answer.data?.decisions ?? [];
  const [newest] = decisions;
  if (!newest) {
    const isUnknown = answer.error instanceof ApiError && answer.error.status === 404;
    return (
      <Page title="Decision" parent={PARENT}>
        {isUnknown ? <NoRecord id={id} /> : <Loaded answer={answer}>{() => null}</Loaded>}
      </Page>
    );
  }

  const { resource_type: type } = newest;
  const asked = decisions.find((each) => String(each.id) === wanted);
  const shown = asked ?? newest;
  const isSuperseded = shown !== decisions.find(({ candidate_kind }) => candidate_kind === shown.candidate_kind);
  const open = (
    <Link href={path`/${`${type}s`}/${id}`} className="button">
      Open the {type}
    </Link>
  );
  const beside = (
    <>
      {shown === newest && wantsFixes(shown) && <LiveFixes key={shown.id} id={id} />}
      {type === 'router' && <RouterNow id={id} />}
      <History decisions={decisions} shown={shown} />
    </>
  );
  return (
    <Page
      title={nameOf(newest)}
      parent={PARENT}
      lead={
        <>
          {typeOf(newest)} <code>{id}</code>
        </>
      }
      actions={open}
    >
      {wanted !== '' && !asked && <Notice>The decision in this address is too old to show. This is the newest.</Notice>}
      {isSuperseded && <Notice>This is an earlier decision. A later one has followed it.</Notice>}
      <Loaded answer={answer}>{() => <Reasons decision={shown}>{beside}</Reasons>}</Loaded>
    </Page>
  );
}
