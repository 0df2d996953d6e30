// How a bare-metal node stands: where its VIFs are, why they have no plan if they have none, and what failed lately.
import { OperatorError } from '../base/errors.ts';
import { CloudError, type CloudClient } from './cloud-client/index.ts';
import { unlessHidden } from './explain-names.ts';
import type { Answer } from './explain-query.ts';

const VERSION = '1.111';
const FIELDS = 'uuid,name,provision_state,maintenance,instance_uuid,instance_info';
const MOST_ERRORS = 5;

interface Node {
  readonly uuid: string;
  readonly name: string | null;
  readonly provision_state: string;
  readonly maintenance: boolean;
  readonly instance_uuid: string | null;
  readonly instance_info: { readonly traits?: unknown };
}

interface Part {
  readonly uuid: string;
  readonly internal_info: { readonly tenant_vif_port_id?: string };
}

type Port = Part & { readonly address: string; readonly portgroup_uuid: string | null };
type Group = Part & { readonly mode: string; readonly dynamic_portgroup: boolean };

interface Event {
  readonly created_at: string;
  readonly severity: string;
  readonly event: string;
}

function vifsOn(ports: readonly Port[], groups: readonly Group[]) {
  const carriers = [
    ...ports.map((port) => ({ part: port, on: 'port', members: [port] })),
    ...groups.map((group) => ({
      part: group,
      on: `${group.dynamic_portgroup ? 'dynamic' : 'static'} ${group.mode} bond of`,
      members: ports.filter(({ portgroup_uuid }) => portgroup_uuid === group.uuid),
    })),
  ];
  return carriers.flatMap(({ part, on, members }) => {
    const id = part.internal_info.tenant_vif_port_id;
    return id === undefined ? [] : { id, on, addresses: members.map(({ address }) => address) };
  });
}

/** By UUID or by name. Gives nothing if there is no such node. */
export async function explainNode(cloud: CloudClient, ident: string): Promise<Answer | undefined> {
  const get = <T>(path: string) => unlessHidden(cloud.request<T>('baremetal', 'GET', path, { version: VERSION }));
  // The cloud may have no bare-metal service, and the name may be none that a node could have.
  const found = await get<Partial<Node>>(`/v1/nodes/${encodeURIComponent(ident)}?fields=${FIELDS}`).catch(
    (error: unknown) => {
      if (error instanceof CloudError ? error.status < 500 : error instanceof OperatorError) return undefined;
      throw error;
    },
  );
  if (found?.uuid === undefined) return undefined;
  const { uuid, name, provision_state, maintenance, instance_uuid, instance_info } = found as Node;
  const [ports, groups, verdicts, history] = await Promise.all([
    get<{ ports: Port[] }>(`/v1/nodes/${uuid}/ports/detail`),
    get<{ portgroups: Group[] }>(`/v1/nodes/${uuid}/portgroups/detail`),
    get<Record<string, { result: boolean | null; reason?: string }>>(`/v1/nodes/${uuid}/validate`),
    get<{ history: Event[] }>(`/v1/nodes/${uuid}/history`),
  ]);
  const traits = [instance_info.traits ?? []].flat().filter((trait) => typeof trait === 'string');
  const vifs = vifsOn(ports?.ports ?? [], groups?.portgroups ?? []);
  const failing = Object.values(verdicts ?? {}).filter(({ result }) => result === false);
  const obstacles = [...new Set(failing.map(({ reason = '' }) => reason))];
  const errors = (history?.history ?? [])
    .filter(({ severity }) => severity === 'ERROR')
    .slice(-MOST_ERRORS)
    .map(({ created_at, event }) => ({ created_at, event }));

  const section = (title: string, rows: readonly string[]) =>
    rows.length === 0 ? [] : ['', title, ...rows.map((row) => `  ${row}`)];
  return {
    body: { node: { uuid, name, provision_state, maintenance, instance_uuid, traits, vifs, obstacles, errors } },
    lines: [
      name === null ? `node ${uuid}` : `node ${name} (${uuid})`,
      `It is in state "${provision_state}"${maintenance ? ', and in maintenance' : ''}.`,
      ...(traits.length === 0 ? [] : [`The instance's traits are ${traits.join(', ')}.`]),
      ...(instance_uuid === null ? [] : [`For why its server is here, run: berth explain ${instance_uuid}`]),
      ...section(
        'VIFs',
        vifs.map(({ id, on, addresses }) => `${id} is on the ${on} ${addresses.join(', ')}`),
      ),
      ...section('Validation fails', obstacles),
      ...section(
        'Latest errors',
        errors.map(({ created_at, event }) => `${created_at}  ${event}`),
      ),
    ],
  };
}
