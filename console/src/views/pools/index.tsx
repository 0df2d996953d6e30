import { Link } from 'wouter';
import type { PoolOverview, PoolPage } from '../../../../src/services/share/index.ts';
import { usePaged } from '../../api/paging.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { count, counted, sentenceCase } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Simulated, Status } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { useSettled } from '../../ui/timers.ts';
import { Advice, Score } from './advice.tsx';
import { Promised, Room, Space } from './capacity.tsx';
import './pools.css';

const STATES = ['up', 'down', 'disabled'].map((value) => ({ value, label: sentenceCase(value) }));
const FULLEST = { value: 'fullest', label: 'Fullest first' };
const BEST = { value: 'score', label: 'Best score first' };

const rowsOf = ({ pools }: PoolPage) => pools;

function census({ states: { up, down, disabled } }: PoolPage): string {
  const troubles = Object.entries({ down, disabled }).filter(([, amount]) => amount > 0);
  const details = troubles.map(([state, amount]) => `${count(amount)} ${state}`).join(' and ');
  return `${counted(up + down + disabled, 'pool')} for file shares${details && `, ${details}`}.`;
}

const Name = ({ pool: { name, zone, state, simulated } }: { readonly pool: PoolOverview }) => (
  <div className="pool-cell">
    <strong className="pool-name">
      {name.slice(0, name.indexOf('#'))}
      <wbr />
      {name.slice(name.indexOf('#'))}
    </strong>
    <small className="row muted">
      {zone}
      {simulated && <Simulated />}
      {state !== 'up' && <Status value={state} />}
    </small>
  </div>
);

const Shares = ({ pool: { name, shares } }: { readonly pool: PoolOverview }) =>
  shares === 0 ? (
    <span className="muted">0</span>
  ) : (
    <Link href={`/shares?pool=${encodeURIComponent(name)}`} aria-label={`${counted(shares, 'share')} on ${name}`}>
      {count(shares)}
    </Link>
  );

export default function Pools() {
  const [search, setSearch] = useQueryParam('search');
  const [state, setState] = useQueryParam('state');
  const [sort, setSort] = useQueryParam('sort');
  const list = usePaged(
    { service: 'berth', path: '/pools', query: { search: useSettled(search), state, sort } },
    { rowsOf, markerOf: (_, next) => next, markerName: 'offset', poll: 10_000 },
  );
  const { body } = list;
  const advice = body?.active_iq;
  const isFiltered = search !== '' || state !== '';
  return (
    <Page title="Pools" lead={body ? census(body) : 'Storage for file shares.'}>
      {advice !== undefined && <Advice advice={advice} />}
      <Filters>
        <TextField label="Search" type="search" placeholder="Part of a name" value={search} onChange={setSearch} />
        <SelectField label="State" none="Any" options={STATES} value={state} onChange={setState} />
        <SelectField
          label="Order"
          none="By name"
          options={advice ? [FULLEST, BEST] : [FULLEST]}
          value={sort}
          onChange={setSort}
        />
        <span className="check muted" role="status">
          {body && isFiltered && counted(body.count, 'match', 'matches')}
        </span>
      </Filters>
      <Card flush>
        <PagedTable
          label="Pools"
          list={list}
          keyOf={({ name }) => name}
          empty={
            isFiltered ? (
              <Empty title="No pool matches">Try another name or state.</Empty>
            ) : (
              <Empty title="No pools yet">They appear once a storage backend reports them.</Empty>
            )
          }
          columns={[
            { header: 'Pool', cell: (pool) => <Name pool={pool} /> },
            {
              header: 'Space taken',
              cell: (pool) => (
                <>
                  <Space pool={pool} />
                  {pool.thin && (
                    <div className="pool-folded">
                      <Promised pool={pool} />
                    </div>
                  )}
                </>
              ),
            },
            { header: 'Promised to shares', minor: true, cell: (pool) => <Promised pool={pool} /> },
            { header: 'Largest new share', minor: true, numeric: true, cell: (pool) => <Room pool={pool} /> },
            { header: 'Shares', minor: true, numeric: true, cell: (pool) => <Shares pool={pool} /> },
            !!advice && { header: 'Score', numeric: true, cell: (pool) => <Score pool={pool} advice={advice} /> },
          ]}
        />
      </Card>
      {list.data?.some(({ thin }) => thin) && (
        <small className="muted">
          A thick share takes its whole size at once. A thin one takes space only as it is written to, so a thin pool
          may promise more than it has, and can fill up before its shares do.
        </small>
      )}
    </Page>
  );
}
