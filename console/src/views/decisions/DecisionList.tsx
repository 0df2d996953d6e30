import { Link } from 'wouter';
import type { DecisionList as Listing, ListedDecision } from '../../../../src/decisions/index.ts';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useCan } from '../../api/session.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable, type Column } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Ago, Status } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { useSettled } from '../../ui/timers.ts';
import { OUTCOME_TONES, nameOf, typeOf } from './words.ts';

const TYPES = [
  { value: 'server', label: 'Servers' },
  { value: 'node', label: 'Servers on nodes' },
  { value: 'share', label: 'Shares' },
  { value: 'router', label: 'Routers' },
];

const OUTCOMES = Object.keys(OUTCOME_TONES).map((value) => ({ value, label: sentenceCase(value) }));

const summaryOf = ({ summary, node_names = {} }: ListedDecision): string =>
  Object.entries(node_names).reduce((text, [uuid, name]) => text.replaceAll(uuid, () => name), summary);

const COLUMNS: readonly Column<ListedDecision>[] = [
  {
    header: 'Resource',
    cell: (row) => (
      <>
        <Link href={`${path`/decisions/${row.resource_id}`}?decision=${row.id}`} className="clip" title={nameOf(row)}>
          {nameOf(row)}
        </Link>
        <small className="muted nowrap">
          {row.resource_type === 'router' ? `Router's ${row.candidate_kind}` : typeOf(row)} · {row.operation}
        </small>
      </>
    ),
  },
  { header: 'Outcome', cell: ({ outcome }) => <Status value={outcome} tone={OUTCOME_TONES[outcome]} /> },
  { header: 'Why', minor: true, cell: (row) => <span className="decision-summary">{summaryOf(row)}</span> },
  { header: 'When', minor: true, cell: ({ decided_at }) => <Ago at={decided_at} /> },
];

const PAGING = {
  rowsOf: (body: Listing) => body.decisions,
  markerOf: (last: ListedDecision) => last.id,
  poll: 10_000,
};

export function DecisionList() {
  const [search, setSearch] = useQueryParam('search');
  const [type, setType] = useQueryParam('type');
  const [outcome, setOutcome] = useQueryParam('outcome');
  const query = { search: useSettled(search), type, outcome };
  const list = usePaged({ service: 'berth', path: '/decisions', query }, PAGING);
  const placeholder = useCan('berth:decisions:show:hosts') ? 'Name, id, host, node or pool' : 'Name or id';
  const empty = Object.values(query).some(Boolean) ? (
    <Empty title="No decision matches">Try another name, or fewer filters.</Empty>
  ) : (
    <Empty title="No decisions yet">One is recorded whenever a server, share or router is placed.</Empty>
  );
  return (
    <Page title="Decisions" lead="Why each server, share and router landed where it did, or nowhere.">
      <Filters>
        <TextField
          label="Search"
          type="search"
          maxLength={255}
          placeholder={placeholder}
          value={search}
          onChange={setSearch}
        />
        <SelectField label="Type" none="Any" options={TYPES} value={type} onChange={setType} />
        <SelectField label="Outcome" none="Any" options={OUTCOMES} value={outcome} onChange={setOutcome} />
      </Filters>
      <Card flush>
        <PagedTable label="Decisions" list={list} columns={COLUMNS} keyOf={({ id }) => String(id)} empty={empty} />
      </Card>
    </Page>
  );
}
