import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { Failure, Loaded, Notice } from '../../ui/Loaded.tsx';
import { Ago, Status } from '../../ui/marks.tsx';
import { Card, Facts } from '../../ui/Page.tsx';

interface Node {
  readonly uuid: string;
  readonly name: string | null;
  readonly provision_state: string;
  readonly maintenance: boolean;
  readonly instance_uuid: string | null;
  readonly instance_info: { readonly traits?: unknown };
}

interface NodeEvent {
  readonly uuid: string;
  readonly created_at: string;
  readonly severity: string;
  readonly event: string;
}

type Verdicts = Record<string, { readonly result: boolean | null; readonly reason?: string }>;

const FIELDS = 'uuid,name,provision_state,maintenance,instance_uuid,instance_info';
const MOST_ERRORS = 5;

/** Asks only if the user may. */
const useBaremetal = <Body,>(rule: string, below: string, query = {}) =>
  useApi<Body>(useCan(rule) ? { service: 'baremetal', path: below, query } : undefined);

export const useNode = (id: string) => useBaremetal<Node>('baremetal:node:get', path`/nodes/${id}`, { fields: FIELDS });

function Standing({ node }: { readonly node: Node }) {
  const own = path`/nodes/${node.uuid}`;
  const verdicts = useBaremetal<Verdicts>('baremetal:node:validate', `${own}/validate`);
  const events = useBaremetal<{ history: NodeEvent[] }>('baremetal:node:history:get', `${own}/history`);
  const failing = Object.values(verdicts.data ?? {}).filter(({ result }) => result === false);
  const errors = (events.data?.history ?? []).filter(({ severity }) => severity === 'ERROR').slice(-MOST_ERRORS);
  const traits = [node.instance_info.traits ?? []].flat().filter((trait) => typeof trait === 'string');
  return (
    <div className="stack">
      <Facts
        items={{
          State: <Status value={node.provision_state} />,
          Maintenance: node.maintenance && 'Yes',
          "The instance's traits": traits.join(', '),
          Networks: <Link href={own}>See its wiring</Link>,
        }}
      />
      {[...new Set(failing.map(({ reason }) => reason))].map((reason) => (
        <Notice key={reason} tone="warn">
          Validation fails: {reason}
        </Notice>
      ))}
      {errors.length > 0 && <h3>Latest errors</h3>}
      {errors.map(({ uuid, created_at, event }) => (
        <p key={uuid}>
          {event}{' '}
          <small className="muted">
            <Ago at={created_at} />
          </small>
        </p>
      ))}
      <Failure error={verdicts.error ?? events.error} />
    </div>
  );
}

/** How a node stands, why it would fail to deploy, and what went wrong on it lately. */
export function NodeNow({ id }: { readonly id: string }) {
  const answer = useNode(id);
  if (!answer.isEnabled) return null;
  return (
    <Card title="The node now">
      <Loaded answer={answer}>{(node) => <Standing node={node} />}</Loaded>
    </Card>
  );
}
