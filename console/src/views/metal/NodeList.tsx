import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Simulated } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { useSettled } from '../../ui/timers.ts';
import { NodeState, ServerLink, powerOf } from './marks.tsx';
import { NODE_FIELDS, type Node } from './records.ts';

const STATES = [
  ...['enroll', 'manageable', 'cleaning', 'available', 'deploying', 'active', 'rescue'],
  ...['clean failed', 'deploy failed', 'rescue failed', 'unrescue failed', 'service failed', 'error'],
].map((value) => ({ value, label: sentenceCase(value) }));

const MAINTENANCE = [
  { value: 'true', label: 'In maintenance' },
  { value: 'false', label: 'Not in maintenance' },
];

const COLUMNS: readonly Column<Node>[] = [
  {
    header: 'Node',
    cell: ({ uuid, name, simulated }) => (
      <div className="row">
        <Link href={path`/nodes/${uuid}`} className="clip" title={name ?? uuid}>
          {name ?? uuid}
        </Link>
        {simulated && <Simulated />}
      </div>
    ),
  },
  {
    header: 'State',
    cell: (node) => (
      <div className="row">
        <NodeState node={node} />
      </div>
    ),
  },
  { header: 'Power', cell: powerOf },
  { header: 'Resource class', minor: true, cell: (node) => <span className="clip">{node.resource_class}</span> },
  { header: 'Traits', minor: true, cell: ({ traits }) => <code className="clip">{traits.join(', ')}</code> },
  { header: 'Server', minor: true, cell: (node) => <ServerLink node={node} /> },
];

const rowsOf = ({ nodes }: { nodes: Node[] }) => nodes;

export function NodeList() {
  const [state, setState] = useQueryParam('state');
  const [maintenance, setMaintenance] = useQueryParam('maintenance');
  const [resourceClass, setResourceClass] = useQueryParam('class');
  const filters = { provision_state: state, maintenance, resource_class: useSettled(resourceClass.trim()) };
  const list = usePaged(
    { service: 'baremetal', path: '/nodes', query: { ...filters, fields: NODE_FIELDS, sort_key: 'name' } },
    { rowsOf, markerOf: ({ uuid }) => uuid, poll: 10_000 },
  );
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty title="No node matches these filters" />
  ) : (
    <Empty title="There are no nodes yet">
      Enrol one with <code>openstack baremetal node create</code>.
    </Empty>
  );
  return (
    <Page title="Bare metal" lead="Machines that a server takes whole. Open one to see how it is wired.">
      <Filters>
        <SelectField label="State" none="Any" options={STATES} value={state} onChange={setState} />
        <SelectField
          label="Maintenance"
          none="Any"
          options={MAINTENANCE}
          value={maintenance}
          onChange={setMaintenance}
        />
        <TextField label="Resource class" placeholder="Exact name" value={resourceClass} onChange={setResourceClass} />
      </Filters>
      <Card flush>
        <PagedTable label="Nodes" list={list} columns={COLUMNS} keyOf={({ uuid }) => uuid} empty={empty} />
      </Card>
    </Page>
  );
}
