import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useApi } from '../../api/queries.ts';
import type { Named } from '../../api/session.ts';
import { PagedTable } from '../../ui/DataTable.tsx';
import { Empty } from '../../ui/Loaded.tsx';
import { Status } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { POLL_MS } from './parts.tsx';

interface Port {
  readonly id: string;
  readonly network_id: string;
  readonly status: string;
  readonly fixed_ips: readonly { readonly ip_address: string }[];
}

interface FloatingIp {
  readonly id: string;
  readonly floating_ip_address: string;
  readonly fixed_ip_address: string;
  readonly status: string;
  readonly port_id: string;
  readonly port_details: { readonly name: string; readonly device_id: string; readonly device_owner: string } | null;
}

/** An interface's owner tells the kind of its router. */
const INTERFACE_OWNERS = ['router_interface', 'router_interface_distributed', 'ha_router_replicated_interface'].map(
  (owner) => `network:${owner}`,
);

const idOf = ({ id }: { readonly id: string }) => id;
const portsOf = ({ ports }: { ports: Port[] }) => ports;
const floatingIpsOf = ({ floatingips }: { floatingips: FloatingIp[] }) => floatingips;

/** One request for a whole page. A network without a name goes by its id. */
export function useNetworkNames(ids: readonly string[]): (id: string) => string {
  const query = { id: [...new Set(ids)], fields: ['id', 'name'] };
  const { data, isLoading } = useApi<{ networks: Named[] }>(
    ids.length > 0 ? { service: 'network', path: '/networks', query } : undefined,
  );
  return (id) => (isLoading ? '…' : (data?.networks.find((each) => each.id === id && each.name !== '')?.name ?? id));
}

export function Interfaces({ routerId }: { readonly routerId: string }) {
  const list = usePaged(
    { service: 'network', path: '/ports', query: { device_id: routerId, device_owner: INTERFACE_OWNERS } },
    { rowsOf: portsOf, markerOf: idOf, size: 10, param: 'interface-marker', poll: POLL_MS },
  );
  const networkName = useNetworkNames(list.data?.map(({ network_id }) => network_id) ?? []);
  return (
    <Card title="Interfaces" flush>
      <PagedTable
        label="Interfaces"
        list={list}
        keyOf={idOf}
        empty={<Empty title="No interfaces">No subnet is joined to this router.</Empty>}
        columns={[
          { header: 'Network', cell: ({ network_id: id }) => <span className="clip">{networkName(id)}</span> },
          { header: 'Address', cell: ({ fixed_ips }) => fixed_ips.map(({ ip_address }) => ip_address).join(', ') },
          { header: 'Status', cell: ({ status }) => <Status value={status} /> },
        ]}
      />
    </Card>
  );
}

function holderOf({ port_id: id, port_details: port }: FloatingIp) {
  if (!port?.device_id || !port.device_owner.startsWith('compute:')) {
    return <span className="clip">Port {port?.name.length ? port.name : id.slice(0, 8)}</span>;
  }
  return <Link href={path`/servers/${port.device_id}`}>Server {port.device_id.slice(0, 8)}</Link>;
}

export function FloatingIps({ routerId }: { readonly routerId: string }) {
  const list = usePaged(
    { service: 'network', path: '/floatingips', query: { router_id: routerId } },
    { rowsOf: floatingIpsOf, markerOf: idOf, size: 10, param: 'floating-marker', poll: POLL_MS },
  );
  return (
    <Card title="Floating IPs" flush>
      <PagedTable
        label="Floating IPs"
        list={list}
        keyOf={idOf}
        empty={<Empty title="No floating IPs">None leads through this router.</Empty>}
        columns={[
          { header: 'Address', cell: (row) => row.floating_ip_address },
          { header: 'Leads to', cell: (row) => row.fixed_ip_address },
          { header: 'Used by', minor: true, cell: holderOf },
          { header: 'Status', cell: ({ status }) => <Status value={status} /> },
        ]}
      />
    </Card>
  );
}
