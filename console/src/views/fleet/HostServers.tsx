import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { count, gibibytes, mebibytes } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Ago, Status } from '../../ui/marks.tsx';
import { POLL_MS } from './capacity.ts';

/** A server in a cell that is out of reach comes with little but its id. */
interface Server {
  readonly id: string;
  readonly status: string;
  readonly created: string;
  readonly name?: string;
  readonly flavor?: Readonly<Record<'vcpus' | 'ram' | 'disk' | 'ephemeral', number> & { original_name: string }>;
}

const COLUMNS: readonly Column<Server>[] = [
  {
    header: 'Name',
    cell: ({ id, name = id }) => (
      <Link href={path`/servers/${id}`} className="clip" title={name}>
        {name}
      </Link>
    ),
  },
  { header: 'Status', cell: ({ status }) => <Status value={status} /> },
  { header: 'Flavor', minor: true, cell: ({ flavor }) => <span className="clip">{flavor?.original_name}</span> },
  { header: 'CPUs', numeric: true, minor: true, cell: ({ flavor }) => flavor && count(flavor.vcpus) },
  { header: 'Memory', numeric: true, minor: true, cell: ({ flavor }) => flavor && mebibytes(flavor.ram) },
  {
    header: 'Disk',
    numeric: true,
    minor: true,
    cell: ({ flavor }) => flavor && gibibytes(flavor.disk + flavor.ephemeral),
  },
  { header: 'Created', numeric: true, minor: true, cell: ({ created }) => <Ago at={created} /> },
];

const rowsOf = (body: { servers: Server[] }) => body.servers;

export function HostServers({ host }: { readonly host: string }) {
  const list = usePaged(
    { service: 'compute', path: '/servers/detail', query: { host, all_tenants: true } },
    { rowsOf, markerOf: ({ id }) => id, poll: POLL_MS },
  );
  const empty = <Empty title="No server runs on this host." />;
  return <PagedTable label="Servers" list={list} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />;
}
