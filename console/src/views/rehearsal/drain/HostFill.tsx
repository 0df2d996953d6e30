import { useMemo } from 'react';
import type { HostPreview, Shift } from '../../../../../src/drain/plan/preview.ts';
import { counted, percent } from '../../../ui/format.ts';
import { Card } from '../../../ui/Page.tsx';
import { Change, HostLink } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';

const CLASSES = { VCPU: 'CPU', MEMORY_MB: 'Memory', DISK_GB: 'Disk' };

type Row = Pick<HostPreview, 'servers' | 'resources'> & Partial<Pick<HostPreview, 'name' | 'simulated'>>;

function shareOf({ resources }: Row, key: string): Shift | undefined {
  const { capacity = 0, before = 0, after = 0 } = resources[key] ?? {};
  return capacity > 0 ? { before: before / capacity, after: after / capacity } : undefined;
}

const fullest = (row: Row, when: keyof Shift): number =>
  Math.max(...Object.keys(CLASSES).map((key) => shareOf(row, key)?.[when] ?? 0));

function totalOf(hosts: readonly HostPreview[]): Row {
  const sum = (read: (host: HostPreview) => number | undefined) =>
    hosts.reduce((all, host) => all + (read(host) ?? 0), 0);
  const ofClass = (key: string) => ({
    capacity: sum(({ resources }) => resources[key]?.capacity),
    before: sum(({ resources }) => resources[key]?.before),
    after: sum(({ resources }) => resources[key]?.after),
  });
  return {
    servers: { before: sum(({ servers }) => servers.before), after: sum(({ servers }) => servers.after) },
    resources: Object.fromEntries(Object.keys(CLASSES).map((key) => [key, ofClass(key)])),
  };
}

const small = (share: number): string => (share > 0 && share < 0.005 ? '<1%' : percent(share));

function Fill({ share }: { readonly share: Shift | undefined }) {
  if (!share) return <span className="muted">None</span>;
  const { before, after } = share;
  const part = (kind: string, size: number) =>
    size > 0 && <span className={`fill-${kind}`} style={{ width: `${size * 100}%` }} />;
  return (
    <span className="fill">
      <span>
        <Change before={before} after={after} write={small} />
      </span>
      <span className="fill-bar" aria-hidden>
        {part('stays', Math.min(before, after))}
        {part(after > before ? 'arrives' : 'leaves', Math.abs(after - before))}
      </span>
    </span>
  );
}

interface FillProps {
  readonly title: string;
  readonly label: 'Sources' | 'Targets';
  readonly hosts: readonly HostPreview[];
}

/** Each host before and after the plan, the fullest first, below their sum. */
export function HostFill({ title, label, hosts }: FillProps) {
  const [rows, total] = useMemo(() => {
    const order = (a: Row, b: Row) =>
      fullest(b, 'after') - fullest(a, 'after') || fullest(b, 'before') - fullest(a, 'before');
    return [hosts.toSorted(order), hosts.length > 1 ? totalOf(hosts) : undefined];
  }, [hosts]);
  const moving = label === 'Sources' ? 'leaves' : 'arrives';
  const legend = (
    <small className="row muted fill-legend" aria-hidden>
      <span className="fill-stays" /> Stays <span className={`fill-${moving}`} />{' '}
      {moving === 'leaves' ? 'Leaves' : 'Arrives'}
    </small>
  );
  const nameOf = ({ name, simulated }: Row) =>
    name === undefined ? (
      <strong>All {counted(hosts.length, 'host')}</strong>
    ) : (
      <HostLink name={name} simulated={simulated} />
    );
  return (
    <Card title={title} actions={legend} flush>
      <div className="host-fill">
        <SlicedTable<Row>
          label={label}
          first={total}
          rows={rows}
          size={6}
          columns={[
            { header: 'Host', cell: nameOf },
            { header: 'Servers', cell: ({ servers }) => <Change {...servers} /> },
            ...Object.entries(CLASSES).map(([key, header]) => ({
              header,
              cell: (row: Row) => <Fill share={shareOf(row, key)} />,
              minor: key !== 'MEMORY_MB',
            })),
          ]}
        />
      </div>
    </Card>
  );
}
