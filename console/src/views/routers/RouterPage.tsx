import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { DataTable } from '../../ui/DataTable.tsx';
import { Empty, Loaded, Notice } from '../../ui/Loaded.tsx';
import { Ago, Badge, Simulated, Status } from '../../ui/marks.tsx';
import { Card, Facts, Page } from '../../ui/Page.tsx';
import { ProjectName } from '../../ui/projects.tsx';
import { FloatingIps, Interfaces, useNetworkNames } from './Attachments.tsx';
import { HostName, POLL_MS, RouterStatus, externalAddresses, type GatewayHost, type Router } from './parts.tsx';

interface Props {
  readonly router: Router;
}

function Health({ router }: Props) {
  const { status, status_reason: reason, backend_fault: fault, admin_state_up: isUp } = router;
  const down = router.gateway_hosts?.filter(({ state }) => state === 'down').map(({ host }) => host) ?? [];
  return (
    <>
      {reason && (
        <Notice tone={status === 'ERROR' ? 'bad' : 'warn'}>
          <span>
            {reason} {fault && !reason.includes(fault) && <code>{fault}</code>}
          </span>
        </Notice>
      )}
      {!isUp && <Notice tone="warn">It is disabled, so it passes no traffic.</Notice>}
      {status !== 'ERROR' && down.length > 0 && (
        <Notice tone="warn">Some of its gateway hosts are down: {down.join(', ')}.</Notice>
      )}
    </>
  );
}

const yesOrNo = (flag: boolean | undefined) => flag !== undefined && (flag ? 'Yes' : 'No');

function Summary({ router }: Props) {
  const { external_gateway_info: gateway } = router;
  const networkName = useNetworkNames(gateway ? [gateway.network_id] : []);
  return (
    <Card>
      <Facts
        items={{
          Flavor: router.flavor_name ?? 'None',
          Driver: router.provider,
          'Highly available': yesOrNo(router.ha),
          Distributed: yesOrNo(router.distributed),
          Zones: router.availability_zones.join(', '),
          'External network': gateway ? networkName(gateway.network_id) : 'None',
          'External address': externalAddresses(router).join(', '),
          'Source NAT': gateway && (gateway.enable_snat ? 'On' : 'Off'),
          Project: <ProjectName id={router.project_id} lookUp />,
          Created: <Ago at={router.created_at} />,
          ID: <code>{router.id}</code>,
        }}
      />
    </Card>
  );
}

function GatewayHosts({ router: { gateway_hosts: hosts, status } }: Props) {
  if (hosts === undefined) return null;
  const need =
    status === 'ERROR' ? 'No host can take it.' : 'It gets one with its first interface or external network.';
  return (
    <Card title="Gateway hosts" flush>
      {hosts?.length ? (
        <DataTable<GatewayHost>
          label="Gateway hosts"
          rows={hosts}
          keyOf={({ host }) => host}
          columns={[
            {
              header: 'Host, by preference',
              cell: (host) => (
                <span className="row">
                  <HostName host={host} />
                  {host.simulated && <Simulated />}
                  {!host.enabled && <Badge tone="warn">Takes no more routers</Badge>}
                </span>
              ),
            },
            { header: 'Role', cell: ({ state }) => <Status value={state} /> },
            { header: 'Zone', cell: ({ zones }) => zones.join(', ') },
          ]}
        />
      ) : (
        <Empty title="No gateway host">{hosts ? need : 'Its driver uses none.'}</Empty>
      )}
    </Card>
  );
}

const Routes = ({ router: { routes } }: Props) =>
  routes.length > 0 && (
    <Card title="Extra routes" flush>
      <DataTable
        label="Extra routes"
        rows={routes}
        keyOf={({ destination, nexthop }) => `${destination} ${nexthop}`}
        columns={[
          { header: 'Destination', cell: ({ destination }) => destination },
          { header: 'Next hop', cell: ({ nexthop }) => nexthop },
        ]}
      />
    </Card>
  );

export function RouterPage({ id }: { readonly id: string }) {
  const answer = useApi<{ router: Router }>({ service: 'berth', path: path`/routers/${id}` }, { poll: POLL_MS });
  const found = answer.data?.router;
  return (
    <Page
      title={found ? found.name || found.id : 'Router'}
      parent={{ href: '/routers', label: 'Routers' }}
      lead={found?.description}
      marks={
        found && (
          <>
            <RouterStatus router={found} />
            {found.simulated && <Simulated />}
          </>
        )
      }
      actions={
        found && (
          <Link href={path`/decisions/${id}`} className="button">
            Why is it here?
          </Link>
        )
      }
    >
      <Loaded answer={answer}>
        {({ router }) => (
          <>
            <Health router={router} />
            <Summary router={router} />
            <div className="columns">
              <GatewayHosts router={router} />
              <Interfaces routerId={id} />
            </div>
            <FloatingIps routerId={id} />
            <Routes router={router} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
