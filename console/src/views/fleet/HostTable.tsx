import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import type { QueryValues } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { SelectField } from '../../ui/fields.tsx';
import { count } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Badge, Simulated } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { LABELS, MEASURES, POLL_MS, hostHref, usedOf, type HostCapacity, type Measure } from './capacity.ts';
import { HostState, UsageMeter } from './usage.tsx';

const ORDERS = MEASURES.map((value) => ({ value, label: `${LABELS[value]}, fullest first` }));

const rowsOf = (body: { hosts: HostCapacity[]; count: number }) => body.hosts;

const usage = (measure: Measure, shown: string): Column<HostCapacity> => ({
  header: LABELS[measure],
  minor: measure !== shown,
  cell: (host) =>
    !host.node && (
      <span title={usedOf(measure, host[measure])}>
        <UsageMeter label={LABELS[measure]} amount={host[measure]} />
      </span>
    ),
});

const nameOf = ({ name, node, simulated }: HostCapacity, marksSimulated: boolean) => (
  <span className="fleet-host-name">
    <Link href={hostHref(name)} className="clip" title={node?.name ?? name}>
      {node?.name ?? name}
    </Link>
    {node && <Badge>Bare metal</Badge>}
    {marksSimulated && simulated && <Simulated />}
  </span>
);

const columnsFor = (narrowMeasure: string, marksSimulated: boolean): Column<HostCapacity>[] => [
  { header: 'Host', cell: (host) => nameOf(host, marksSimulated) },
  {
    header: 'State',
    cell: (host) => (
      <span className="row" title={host.disabled_reason ?? undefined}>
        <HostState host={host} />
      </span>
    ),
  },
  { header: 'Cell', minor: true, cell: ({ cell }) => <span className="clip">{cell}</span> },
  { header: 'Zone', minor: true, cell: ({ zone }) => <span className="clip">{zone}</span> },
  ...MEASURES.map((measure) => usage(measure, narrowMeasure)),
  { header: 'Servers', numeric: true, minor: true, cell: ({ servers }) => count(servers) },
];

interface HostTableProps {
  readonly query: QueryValues;
  /** Not when all are, which the page's title then says. */
  readonly marksSimulated: boolean;
}

export function HostTable({ query, marksSimulated }: HostTableProps) {
  const [fullest, setFullest] = useQueryParam('fullest');
  const [offset] = useQueryParam('marker');
  const list = usePaged(
    { service: 'berth', path: '/capacity/hosts', query: { ...query, fullest } },
    { rowsOf, markerName: 'offset', markerOf: (_, next) => next, poll: POLL_MS },
  );
  const frame = useRef<HTMLDivElement>(null);
  const shown = list.data?.length ?? 0;
  // A shared tile links here, and a browser follows no fragment that a script sets.
  useEffect(() => {
    if (location.hash === '#hosts' && shown > 0) frame.current?.focus();
  }, [offset, shown]);

  const actions = (
    <>
      {list.body && shown > 0 && (
        <span className="fleet-note">
          {count(Number(offset) + 1)}–{count(Number(offset) + shown)} of {count(list.body.count)}
        </span>
      )}
      <SelectField label="Order" none="Cell and name" options={ORDERS} value={fullest} onChange={setFullest} />
    </>
  );
  return (
    <div ref={frame} id="hosts" className="fleet-hosts" tabIndex={-1}>
      <Card title="Hosts" actions={actions} flush>
        <PagedTable
          label="Hosts"
          list={list}
          columns={columnsFor(fullest || 'cpu', marksSimulated)}
          keyOf={({ name }) => name}
          empty={<Empty title="There are no more hosts." />}
        />
      </Card>
    </div>
  );
}
