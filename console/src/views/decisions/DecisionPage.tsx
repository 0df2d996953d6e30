import { Link } from 'wouter';
import type { DecisionView } from '../../../../src/decisions/index.ts';
import { ApiError, path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useQueryParam } from '../../ui/address.ts';
import { Empty, Loaded, Loading, Notice } from '../../ui/Loaded.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { History } from './History.tsx';
import { LiveFixes } from './LiveFixes.tsx';
import { NodeNow, useNode } from './NodeNow.tsx';
import { Reasons } from './Reasons.tsx';
import { RouterNow } from './RouterNow.tsx';
import { endOf, nameOf, typeOf } from './words.ts';

const PARENT = { href: '/decisions', label: 'Decisions' };

/** The id may be a node's, which has no decisions of its own: those about it are its server's. */
function NoRecord({ id }: { readonly id: string }) {
  const { data: node, isLoading } = useNode(id);
  if (isLoading) return <Loading />;
  if (!node?.uuid) {
    return (
      <Page title="Decision" parent={PARENT}>
        <Card>
          <Empty title="No decision is on record">It may not be made yet, or may have expired.</Empty>
        </Card>
      </Page>
    );
  }
  const decisions = (
    <Link href={`/decisions?type=node&search=${node.uuid}`} className="button">
      Decisions that chose it
    </Link>
  );
  return (
    <Page title={node.name ?? node.uuid} parent={PARENT} lead="Bare-metal node" actions={decisions}>
      <NodeNow id={id} />
    </Page>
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
    if (answer.error instanceof ApiError && answer.error.status === 404) return <NoRecord id={id} />;
    return (
      <Page title="Decision" parent={PARENT}>
        <Loaded answer={answer}>{() => null}</Loaded>
      </Page>
    );
  }

  const { resource_type: type } = newest;
  const asked = decisions.find((each) => String(each.id) === wanted);
  const shown = asked ?? newest;
  const isSuperseded = shown !== decisions.find(({ candidate_kind }) => candidate_kind === shown.candidate_kind);
  const node = shown.candidate_kind === 'node' ? endOf(shown)?.name : undefined;
  const open = (
    <Link href={path`/${`${type}s`}/${id}`} className="button">
      Open the {type}
    </Link>
  );
  const beside = (
    <>
      {shown === newest && wantsFixes(shown) && <LiveFixes key={shown.id} id={id} />}
      {type === 'router' && <RouterNow id={id} />}
      {node !== undefined && <NodeNow id={node} />}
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
