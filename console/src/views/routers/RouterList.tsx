import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useCan } from '../../api/session.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Badge, Simulated } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { ProjectName, useProjectFilter } from '../../ui/projects.tsx';
import { useSettled } from '../../ui/timers.ts';
import { HostName, POLL_MS, RouterStatus, externalAddresses, type Router } from './parts.tsx';
import './routers.css';

const STATUSES = ['ACTIVE', 'BUILD', 'PENDING_UPDATE', 'ERROR', 'DISABLED'].map((value) => ({
  value,
  label: sentenceCase(value),
}));

function ActiveGateway({ router: { gateway_hosts: hosts, status } }: { readonly router: Router }) {
  if (!hosts) return <span className="muted">Not used</span>;
  if (hosts.length === 0) return <span className="muted">{status === 'ERROR' ? 'None' : 'None yet'}</span>;
  const inState = (wanted: string) => hosts.filter(({ state }) => state === wanted);
  const [[active], standby, down] = [inState('active'), inState('standby').length, inState('down').length];
  const absence = inState('unknown').length > 0 ? 'Not known' : 'None';
  return (
    <span className="row">
      {active ? <HostName host={active} /> : <span className="muted">{absence}</span>}
      {active && standby > 0 && <small className="muted nowrap minor">{standby} on standby</small>}
      {down > 0 && <Badge tone="bad">{down} down</Badge>}
    </span>
  );
}

/** To Neutron, being disabled is no status. */
const statusQuery = (status: string) =>
  status === 'DISABLED' ? { admin_state_up: false } : { status, admin_state_up: status === 'ACTIVE' || undefined };

const rowsOf = ({ routers }: { routers: Router[] }) => routers;

export function RouterList() {
  const [search, setSearch] = useQueryParam('search');
  const [status, setStatus] = useQueryParam('status');
  const projects = useProjectFilter();
  const seesHosts = useCan('get_router:gateway_hosts');
  const query = {
    search: useSettled(search),
    ...statusQuery(status),
    project_id: projects.id,
    sort_key: 'name',
    sort_dir: 'asc',
  };
  const list = usePaged(
    { service: 'berth', path: '/routers', query },
    { rowsOf, markerOf: ({ id }) => id, poll: POLL_MS },
  );
  return (
    <Page title="Routers" lead="A router's flavor picks the driver that carries it.">
      <Filters>
        <TextField label="Search" type="search" placeholder="Name or ID" value={search} onChange={setSearch} />
        <SelectField label="Status" none="Any" options={STATUSES} value={status} onChange={setStatus} />
        {projects.field}
      </Filters>
      <Card flush>
        <PagedTable
          label="Routers"
          list={list}
          keyOf={({ id }) => id}
          empty={
            search || status ? (
              <Empty title="No router matches">Try another name or status.</Empty>
            ) : (
              <Empty title="No routers yet">
                Make one with <code>openstack router create</code>.
              </Empty>
            )
          }
          columns={[
            {
              header: 'Name',
              cell: ({ id, name }) => (
                <Link href={path`/routers/${id}`} className="clip" title={name}>
                  {name || id}
                </Link>
              ),
            },
            { header: 'Status', cell: (router) => <RouterStatus router={router} /> },
            {
              header: 'Flavor',
              minor: seesHosts,
              cell: ({ flavor_name: name }) => <span className={name ? 'clip' : 'muted'}>{name ?? 'None'}</span>,
            },
            {
              header: 'Driver',
              minor: true,
              cell: ({ provider, simulated }) => (
                <span className="row">
                  <span className="router-driver">{provider}</span>
                  {simulated && <Simulated />}
                </span>
              ),
            },
            seesHosts && { header: 'Active gateway', cell: (router) => <ActiveGateway router={router} /> },
            {
              header: 'External address',
              minor: true,
              cell: (router) => externalAddresses(router)[0] ?? <span className="muted">None</span>,
            },
            projects.isAll && { header: 'Project', minor: true, cell: (row) => <ProjectName id={row.project_id} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
