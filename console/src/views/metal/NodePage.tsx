import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { DataTable, type Column } from '../../ui/DataTable.tsx';
import { Empty, Loaded, Notice } from '../../ui/Loaded.tsx';
import { Simulated } from '../../ui/marks.tsx';
import { Card, Facts, Page } from '../../ui/Page.tsx';
import { NodeState, ServerLink, powerOf } from './marks.tsx';
import type { FullNode, Nic } from './records.ts';
import { groupOf, lanesOf, nameOf, networksOn, useWiring, type Wiring } from './wiring.ts';
import { WiringDiagram, joined } from './WiringDiagram.tsx';

const POLL_MS = 5000;
const PARENT = { href: '/nodes', label: 'Bare metal' };

const clipped = (text: string | null) => (
  <span className="clip" title={text ?? undefined}>
    {text}
  </span>
);

const columnsOf = (wiring: Wiring): Column<Nic>[] => [
  { header: 'NIC', cell: (nic) => clipped(joined(nic.name, nic.address)) },
  {
    header: 'Carries',
    cell(nic) {
      const networks = [groupOf(wiring, nic), nic].flatMap((part) => networksOn(wiring, part));
      return networks.length > 0 ? (
        clipped(networks.map(({ name }) => name).join(', '))
      ) : (
        <span className="muted">Nothing</span>
      );
    },
  },
  {
    header: 'Bond',
    cell(nic) {
      const group = groupOf(wiring, nic);
      return group && clipped(joined(group.mode, group.dynamic_portgroup ? 'made by a rule' : nameOf(group)));
    },
  },
  { header: 'Physical network', minor: true, cell: (nic) => clipped(nic.physical_network) },
  {
    header: 'Switch port',
    minor: true,
    cell: ({ local_link_connection: link }) => clipped(joined(link.switch_info ?? link.switch_id, link.port_id)),
  },
];

function rulesAddress({ uuid, name, traits }: FullNode, wiring: Wiring | undefined): string {
  const query = new URLSearchParams({ node: name ?? uuid });
  for (const trait of traits) query.append('trait', trait);
  for (const port of wiring?.ports ?? []) query.append('network', port.network_id);
  return `/port-rules?${query.toString()}`;
}

function NodeDetails({ node }: { readonly node: FullNode }) {
  const wiring = useWiring(node.uuid, POLL_MS);
  const tryRules = useCan('berth:port_rules:plan') && (
    <Link href={rulesAddress(node, wiring.data)} className="button">
      Try rules on this node
    </Link>
  );
  const { instance_uuid: server, traits } = node;
  return (
    <>
      {node.last_error && <Notice tone="bad">{node.last_error}</Notice>}
      {node.maintenance_reason && <Notice tone="warn">In maintenance: {node.maintenance_reason}</Notice>}
      <Card>
        <Facts
          items={{
            Server: server && <ServerLink node={node} />,
            Power: powerOf(node),
            'Resource class': node.resource_class,
            Traits: traits.length > 0 && <code>{traits.join(', ')}</code>,
            Driver: node.driver,
            'Network interface': node.network_interface,
            ID: <code>{node.uuid}</code>,
          }}
        />
      </Card>
      <Card title="Wiring" actions={tryRules} flush>
        <Loaded answer={wiring}>
          {(now) =>
            now.nics.length === 0 ? (
              <Empty title="This node has no NICs">
                Add one with <code>openstack baremetal port create</code>.
              </Empty>
            ) : (
              <>
                <div className="card-body">
                  <WiringDiagram lanes={lanesOf(now)} />
                </div>
                <DataTable label="NICs" rows={now.nics} columns={columnsOf(now)} keyOf={({ uuid }) => uuid} />
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

export function NodePage({ id }: { readonly id: string }) {
  const answer = useApi<FullNode>({ service: 'baremetal', path: path`/nodes/${id}` }, { poll: POLL_MS });
  const { data: node } = answer;
  const marks = node && (
    <>
      <NodeState node={node} />
      {node.simulated && <Simulated />}
    </>
  );
  const decisions = node?.instance_uuid && (
    <Link href={path`/decisions/${node.instance_uuid}`} className="button">
      Why its server is here
    </Link>
  );
  return (
    <Page title={node?.name ?? id} parent={PARENT} marks={marks} lead={node?.description} actions={decisions}>
      <Loaded answer={answer}>{(loaded) => <NodeDetails node={loaded} />}</Loaded>
    </Page>
  );
}
