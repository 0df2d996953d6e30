import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { Failure, Loaded } from '../../ui/Loaded.tsx';
import { Status } from '../../ui/marks.tsx';
import { Card, Facts } from '../../ui/Page.tsx';
import { Place } from './Place.tsx';

interface Router {
  readonly status: string;
  readonly status_reason: string | null;
  readonly admin_state_up: boolean;
  readonly simulated: boolean;
  readonly backend_fault?: string | null;
}

interface Agent {
  readonly host: string;
  readonly alive: boolean;
  readonly admin_state_up: boolean;
  readonly ha_state: string | null;
}

const READING = { poll: 10_000 };

function Standing({ id, router }: { readonly id: string; readonly router: Router }) {
  const call = { service: 'network', path: path`/routers/${id}/l3-agents` } as const;
  const { data, error } = useApi<{ agents: Agent[] }>(useCan('get_l3-agents') ? call : undefined, READING);
  const gateways = data?.agents.map(({ host, alive, admin_state_up, ha_state }) => (
    <div key={host}>
      <Place kind="gateway" at={{ name: host }} />{' '}
      <span className="muted">
        {[alive ? ha_state : 'down', !admin_state_up && 'disabled'].filter(Boolean).join(', ')}
      </span>
    </div>
  ));
  return (
    <div className="stack">
      <Facts
        items={{
          Status: <Status value={router.status} />,
          Reason: router.status_reason,
          'Fault of the backend': router.backend_fault,
          'Administrative state': !router.admin_state_up && 'Down',
          Gateways: gateways?.length ? gateways : undefined,
          'Data plane': router.simulated && 'Simulated, so no packet passes',
        }}
      />
      <Failure error={error} />
    </div>
  );
}

/** A router may fail over with no new decision, so how it stands now belongs with its reasons. */
export function RouterNow({ id }: { readonly id: string }) {
  const answer = useApi<{ routers: Router[] }>({ service: 'network', path: '/routers', query: { id } }, READING);
  return (
    <Card title="The router now">
      <Loaded answer={answer}>
        {({ routers: [router] }) => (router ? <Standing id={id} router={router} /> : <p>It has been deleted.</p>)}
      </Loaded>
    </Card>
  );
}
