import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { count } from '../../ui/format.ts';
import { Empty, Loaded, Notice } from '../../ui/Loaded.tsx';
import { Ago, Simulated } from '../../ui/marks.tsx';
import { Card, Facts, Page } from '../../ui/Page.tsx';
import { POLL_MS, fleetHref, type CapacityHost } from './capacity.ts';
import { HostServers } from './HostServers.tsx';
import { ProviderTree } from './ProviderTree.tsx';
import { HostState } from './usage.tsx';

/** Each trait is under the first of these that it matches. */
const TRAIT_KINDS = [
  ['Custom', /^CUSTOM_(?!COMPUTE_)/],
  ['Hardware', /^HW_/],
  ['Disk buses', /COMPUTE_STORAGE_BUS_/],
  ['NIC models', /COMPUTE_NET_VIF_MODEL_/],
  ['Video models', /COMPUTE_GRAPHICS_MODEL_/],
  ['Image formats', /COMPUTE_IMAGE_TYPE_/],
  ['Other', /./],
] as const;

const kindOf = (trait: string) => TRAIT_KINDS.find(([, pattern]) => pattern.test(trait))?.[0];

/** Leads to the hosts that have the same. */
const Like = ({ by, value }: { readonly by: string; readonly value: string }) => (
  <Link href={fleetHref(by, value)}>{value}</Link>
);

function Traits({ traits }: { readonly traits: readonly string[] }) {
  if (traits.length === 0) return <Empty title="This host has no traits." />;
  const kinds = TRAIT_KINDS.map(([kind]) => [kind, traits.filter((trait) => kindOf(trait) === kind)] as const);
  return (
    <dl className="fleet-traits">
      {kinds
        .filter(([, some]) => some.length > 0)
        .map(([kind, some]) => (
          <div key={kind}>
            <dt>{kind}</dt>
            <dd>
              {some.map((trait) => (
                <Like key={trait} by="trait" value={trait} />
              ))}
            </dd>
          </div>
        ))}
    </dl>
  );
}

function HostDetail({ host }: { readonly host: CapacityHost }) {
  const { providers, aggregates, disabled_reason: reason, last_seen_at: lastSeen } = host;
  const facts = {
    Cell: <Like by="cell" value={host.cell} />,
    Zone: <Like by="zone" value={host.zone} />,
    Aggregates: aggregates.length > 0 && (
      <span className="row">
        {aggregates.map((name) => (
          <Like key={name} by="aggregate" value={name} />
        ))}
      </span>
    ),
    Kind: host.node ? 'Bare metal' : `Hypervisor (${host.hypervisor_type})${host.gateway ? ' and gateway' : ''}`,
    'Last heard from': lastSeen && <Ago at={lastSeen} />,
  };
  return (
    <>
      {host.down && (
        <Notice tone="bad">
          {host.forced_down ? 'An administrator has marked this host as down.' : 'This host’s agent does not answer.'}{' '}
          It keeps its servers and gets no new ones.
        </Notice>
      )}
      {host.disabled && (
        <Notice tone="warn">This host is disabled, and gets no new servers.{reason && ` Reason: ${reason}`}</Notice>
      )}
      <Card>
        <Facts items={facts} />
      </Card>
      <Card title="Provider tree">
        {providers.length === 0 && <Empty title="Placement has no provider for this host." />}
        <ProviderTree providers={providers} />
        {host.provider_count > providers.length && (
          <p className="fleet-note">
            These are the first {count(providers.length)} of {count(host.provider_count)} providers.
          </p>
        )}
      </Card>
      <Card title={host.servers > 0 ? `Servers (${count(host.servers)})` : 'Servers'} flush>
        <HostServers host={host.name} />
      </Card>
      <Card title="Traits">
        <Traits traits={providers.find(({ uuid }) => uuid === host.uuid)?.traits ?? []} />
      </Card>
    </>
  );
}

export function HostPage({ name }: { readonly name: string }) {
  const answer = useApi<{ host: CapacityHost }>(
    { service: 'berth', path: path`/capacity/hosts/${name}` },
    { poll: POLL_MS },
  );
  const host = answer.data?.host;
  const marks = host && (
    <>
      <HostState host={host} />
      {host.simulated && <Simulated />}
    </>
  );
  const mayDrain = useCan('berth:drain:plan');
  const actions = host && (
    <>
      {host.node && (
        <Link href={path`/nodes/${name}`} className="button">
          Show its wiring
        </Link>
      )}
      {!host.node && host.servers > 0 && mayDrain && (
        <Link href={path`/drain?hosts=${name}`} className="button">
          Plan a drain
        </Link>
      )}
    </>
  );
  return (
    <Page title={host?.node?.name ?? name} parent={{ href: '/fleet', label: 'Fleet' }} marks={marks} actions={actions}>
      <Loaded answer={answer}>{(body) => <HostDetail host={body.host} />}</Loaded>
    </Page>
  );
}
