// How a router stands now, and the two choices that led there.
import { reportLines, type Decision } from '../scheduling/index.ts';
import type { CloudClient } from './cloud-client/index.ts';
import { unlessHidden } from './explain-names.ts';

interface Router {
  readonly status: string;
  readonly status_reason: string | null;
  readonly admin_state_up: boolean;
  readonly simulated: boolean;
  /** For admins. */
  readonly backend_fault?: string | null;
}

interface Agent {
  readonly host: string;
  readonly alive: boolean;
  readonly admin_state_up: boolean;
  readonly ha_state: string | null;
}

function describeAgent({ host, alive, admin_state_up: enabled, ha_state }: Agent): string {
  const facts = [alive ? ha_state : 'down', !enabled && 'disabled'].filter(Boolean);
  return host + (facts.length > 0 ? ` (${facts.join(', ')})` : '');
}

async function presentState(cloud: CloudClient, id: string): Promise<string[]> {
  const get = <T>(below: string) => unlessHidden(cloud.request<T>('network', 'GET', `/v2.0/routers/${id}${below}`));
  const [shown, hosting] = await Promise.all([get<{ router: Router }>(''), get<{ agents: Agent[] }>('/l3-agents')]);
  if (!shown) return ['It has been deleted.'];
  const { status, status_reason: reason, admin_state_up: isUp, simulated, backend_fault: fault } = shown.router;
  return [
    `Its status is ${status}.${reason === null ? '' : ` ${reason}`}`,
    ...(fault ? [`The backend's fault: ${fault}`] : []),
    ...(isUp ? [] : ['It is administratively down.']),
    ...(simulated ? ['Its data plane is simulated, so no packet passes.'] : []),
    ...(hosting?.agents.length ? [`It is now on ${hosting.agents.map(describeAgent).join(', ')}.`] : []),
  ];
}

const titled = (title: string, decision: Decision): string[] => [
  '',
  title,
  ...reportLines(decision).map((line) => line && `  ${line}`),
];

/** `decisions` are newest first. A change of driver takes a router off its gateways, so their choice lapses with it. */
export async function routerLines(cloud: CloudClient, id: string, decisions: readonly Decision[]): Promise<string[]> {
  const driver = decisions.find(({ candidate_kind }) => candidate_kind === 'driver');
  const gateways = decisions[0] === driver ? undefined : decisions[0];
  return [
    ...(await presentState(cloud, id)),
    ...(driver ? titled('Why this driver:', driver) : []),
    ...(gateways ? titled('Why these gateways:', gateways) : []),
    ...decisions.filter((each) => each !== driver && each !== gateways).flatMap((each) => titled('Earlier:', each)),
  ];
}
