import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useCan } from '../../api/session.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { Empty } from '../../ui/Loaded.tsx';
import { Ago } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { ProjectName, useProjectFilter } from '../../ui/projects.tsx';
import { useSettled } from '../../ui/timers.ts';
import { HOST, HostLink, STATUS_WORDS, ServerStatus, TASK, addressesOf, isBareMetal, type Server } from './server.tsx';

const STATUSES = Object.entries(STATUS_WORDS).map(([value, label = value]) => ({ value, label }));

/** The API takes a pattern, and people type plain text. */
const literally = (text: string): string => text.replaceAll(/[\\^$.|?*+()[\]{}]/g, '\\$&');

const clipped = (text?: string) => (
  <span className="clip" title={text}>
    {text}
  </span>
);

function useColumns(withProjects: boolean): (Column<Server> | false)[] {
  return [
    { header: 'Name', cell: ({ id, name }) => <Link href={path`/servers/${id}`}>{clipped(name ?? id)}</Link> },
    { header: 'Status', cell: (server) => <ServerStatus server={server} /> },
    { header: 'Flavor', minor: true, cell: ({ flavor }) => clipped(flavor?.original_name) },
    { header: 'Address', minor: true, cell: (server) => addressesOf(server)[0] },
    useCan('os_compute_api:os-extended-server-attributes') && {
      header: 'Host',
      minor: true,
      cell: ({ [HOST]: host, flavor }) => host && <HostLink name={host} isNode={isBareMetal(flavor)} />,
    },
    withProjects && {
      header: 'Project',
      minor: true,
      cell: ({ tenant_id }) => <ProjectName id={tenant_id} />,
    },
    { header: 'Created', minor: true, cell: ({ created }) => <Ago at={created} /> },
  ];
}

export function ServerList() {
  const [name, setName] = useQueryParam('name');
  const [status, setStatus] = useQueryParam('status');
  const [host, setHost] = useQueryParam('host');
  const project = useProjectFilter();
  const maySeeAll = useCan('os_compute_api:servers:detail:get_all_tenants');
  const mayFilterHosts = useCan('os_compute_api:servers:allow_all_filters');
  const mayCreate = useCan('os_compute_api:servers:create');
  const filters = { name: literally(useSettled(name).trim()), host: useSettled(host).trim(), status };
  const list = usePaged<{ servers: Server[] }, Server>(
    {
      service: 'compute',
      path: '/servers/detail',
      query: { ...filters, all_tenants: maySeeAll || undefined, project_id: project.id },
    },
    {
      rowsOf: ({ servers }) => servers,
      markerOf: ({ id }) => id,
      poll: (body) => (body?.servers.some((server) => server[TASK]) ? 1000 : 10_000),
    },
  );
  const columns = useColumns(project.isAll);
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty title="No server matches">Names are matched with their case, and a host by its whole name.</Empty>
  ) : (
    <Empty title="No servers">{mayCreate && 'Create one, and see where it lands and why.'}</Empty>
  );
  return (
    <Page
      title="Servers"
      actions={
        mayCreate && (
          <Link href="/servers/new" className="button primary">
            Create server
          </Link>
        )
      }
    >
      <Filters>
        <TextField label="Name" type="search" value={name} onChange={setName} />
        <SelectField label="Status" none="Any" options={STATUSES} value={status} onChange={setStatus} />
        {mayFilterHosts && <TextField label="Host" value={host} onChange={setHost} />}
        {project.field}
      </Filters>
      <Card flush>
        <PagedTable label="Servers" list={list} columns={columns} keyOf={({ id }) => id} empty={empty} />
      </Card>
    </Page>
  );
}
