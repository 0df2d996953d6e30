import type { Capacity } from '../../../../../src/rehearsal/index.ts';
import type { Column } from '../../../ui/DataTable.tsx';
import { Empty } from '../../../ui/Loaded.tsx';
import { Card } from '../../../ui/Page.tsx';
import { Change } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';

interface Row {
  readonly before: Capacity;
  readonly after: Capacity;
}

interface RoomProps {
  readonly now: readonly Capacity[];
  readonly after: readonly Capacity[] | undefined;
}

const figure = (header: string, read: (capacity: Capacity) => number): Column<Row> => ({
  header,
  numeric: true,
  cell: ({ before, after }) => (
    <>
      {!(before.exact && after.exact) && <span className="muted">about </span>}
      <Change before={read(before)} after={read(after)} />
    </>
  ),
});

/** Why one loses its last host is said among the changes' effects. */
const Flavor = ({ before: { flavor, reason }, after }: Row) => (
  <>
    <span className="clip" title={flavor.name ?? flavor.id}>
      {flavor.name}
    </span>
    {reason && after.total === 0 && <small className="muted">{reason}</small>}
  </>
);

/** How many more servers fit, beside those that exist. */
export function Room({ now, after }: RoomProps) {
  const rows = now.map((before, at) => ({ before, after: after?.[at] ?? before }));
  const zones = Object.keys(rows[0]?.after.zones ?? {});
  const hints = [rows.length > 1 && 'Each flavor alone', after && 'Now → after the changes'].filter(Boolean);
  return (
    <Card title="How many more fit" actions={<small className="muted">{hints.join(' · ')}</small>} flush>
      {rows.length === 0 ? (
        <Empty title="The cloud has no flavors" />
      ) : (
        <SlicedTable<Row>
          label="Room"
          rows={rows}
          size={25}
          columns={[
            { header: 'Flavor', cell: (row) => <Flavor {...row} /> },
            ...zones.map(
              (zone) => zones.length > 1 && { ...figure(`In ${zone}`, (each) => each.zones[zone] ?? 0), minor: true },
            ),
            figure('Total', ({ total }) => total),
          ]}
        />
      )}
    </Card>
  );
}
