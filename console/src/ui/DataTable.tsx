import { tableFeatures, useTable, type RowData } from '@tanstack/react-table';
import { useMemo, type ReactNode } from 'react';
import type { Pages } from '../api/paging.ts';
import { Loaded, type Answer } from './Loaded.tsx';

export interface Column<Row> {
  readonly header: string;
  readonly cell: (row: Row) => ReactNode;
  readonly numeric?: boolean;
  /** Left out of a narrow window. */
  readonly minor?: boolean;
}

interface TableProps<Row> {
  /** For screen readers. */
  readonly label: string;
  /** `false` leaves a column out. */
  readonly columns: readonly (Column<Row> | false)[];
  readonly keyOf: (row: Row, at: number) => string;
}

// Sorting, filtering and paging are the server's work.
const features = tableFeatures({});

const classOf = (column?: Pick<Column<never>, 'numeric' | 'minor'>): string =>
  [column?.numeric && 'numeric', column?.minor && 'minor'].filter(Boolean).join(' ');

export function DataTable<Row extends RowData>(props: TableProps<Row> & { readonly rows: readonly Row[] }) {
  const { label, columns, keyOf, rows } = props;
  const shown = useMemo(() => columns.filter((column) => column !== false), [columns]);
  const definitions = useMemo(() => shown.map(({ header }) => ({ id: header, header })), [shown]);
  const table = useTable({ features, columns: definitions, data: rows, getRowId: keyOf });
  return (
    <div className="table-frame" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label}>
        <thead>
          {table.getHeaderGroups().map((group) => (
            <tr key={group.id}>
              {group.headers.map((header, at) => (
                <th key={header.id} scope="col" className={classOf(shown[at])}>
                  <table.FlexRender header={header} />
                </th>
              ))}
            </tr>
          ))}
        </thead>
        <tbody>
          {table.getRowModel().rows.map((row) => (
            <tr key={row.id}>
              {row.getAllCells().map((cell, at) => (
                <td key={cell.id} className={classOf(shown[at])}>
                  {shown[at]?.cell(row.original)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({ label, pages: { back, next } }: { readonly label: string; readonly pages: Pages }) {
  if (!back && !next) return null;
  return (
    <nav className="pager" aria-label={`Pages of ${label.toLowerCase()}`}>
      <button type="button" aria-disabled={!back} onClick={back?.go}>
        {back?.label ?? 'Previous'}
      </button>
      <button type="button" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </nav>
  );
}

interface PagedTableProps<Row> extends TableProps<Row> {
  readonly list: Answer<readonly Row[]> & { readonly pages: Pages };
  readonly empty: ReactNode;
}

/** What `usePaged` gives, in all of its states. */
export const PagedTable = <Row extends RowData>({ list, empty, ...table }: PagedTableProps<Row>) => (
  <>
    <Loaded answer={list} empty={empty}>
      {(rows) => <DataTable {...table} rows={rows} />}
    </Loaded>
    <Pager label={table.label} pages={list.pages} />
  </>
);
