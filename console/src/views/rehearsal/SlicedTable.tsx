import type { RowData } from '@tanstack/react-table';
import { useQueryParam } from '../../ui/address.ts';
import { DataTable, Pager, type Column } from '../../ui/DataTable.tsx';
import { count } from '../../ui/format.ts';

interface SlicedProps<Row> {
  /** It also names the table's page in the address. */
  readonly label: string;
  readonly columns: readonly (Column<Row> | false)[];
  readonly rows: readonly Row[];
  /** A row that heads every page, such as a sum. */
  readonly first?: Row;
  readonly size?: number;
}

/** A list from an answer, a page at a time. The answer comes whole, since no replica keeps it for a later request. */
export function SlicedTable<Row extends RowData>({ label, columns, rows, first, size = 10 }: SlicedProps<Row>) {
  const [marker, setMarker] = useQueryParam(`${label.toLowerCase().replaceAll(' ', '-')}-marker`);
  const start = /^\d+$/.test(marker) && Number(marker) < rows.length ? Number(marker) : 0;
  const end = Math.min(start + size, rows.length);
  const goTo = (at: number) => () => setMarker(at > 0 ? String(at) : '');
  const pages = {
    ...(start > 0 && { back: { label: 'Previous', go: goTo(start - size) } }),
    ...(end < rows.length && { next: goTo(end) }),
  };
  return (
    <div className="sliced">
      <DataTable
        label={label}
        columns={columns}
        rows={[...(first ? [first] : []), ...rows.slice(start, end)]}
        keyOf={(_, at) => String(start + at)}
      />
      <Pager label={label} pages={pages} />
      {end - start < rows.length && (
        <small className="muted">
          {count(start + 1)}–{count(end)} of {count(rows.length)}
        </small>
      )}
    </div>
  );
}
