import { Link, useSearchParams } from 'wouter';
import { useApi } from '../../api/queries.ts';
import { useQueryParam } from '../../ui/address.ts';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { count, counted } from '../../ui/format.ts';
import { Empty, Loaded } from '../../ui/Loaded.tsx';
import { Badge, Simulated } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { useSettled } from '../../ui/timers.ts';
import { POLL_MS, type CapacityFilters, type CapacityMap, type CapacityTotals } from './capacity.ts';
import { CellMap } from './CellMap.tsx';
import { HostTable } from './HostTable.tsx';
import { Figure, Troubles, UsageFigures } from './usage.tsx';

const CHOICES = { cell: 'Cell', zone: 'Zone', aggregate: 'Aggregate', trait: 'Trait', state: 'State' };
const CHOICE_NAMES = Object.keys(CHOICES) as (keyof typeof CHOICES)[];
const STATES = ['Ready', 'Disabled', 'Down'].map((label) => ({ value: label.toLowerCase(), label }));

function Choice({ name, offered }: { readonly name: keyof typeof CHOICES; readonly offered?: CapacityFilters }) {
  const [value, setValue] = useQueryParam(name);
  const options = name === 'state' ? STATES : (offered?.[name] ?? []);
  return <SelectField label={CHOICES[name]} none="Any" options={options} value={value} onChange={setValue} />;
}

function FleetFilters() {
  const [name, setName] = useQueryParam('name');
  const offered = useApi<{ filters: CapacityFilters }>({ service: 'berth', path: '/capacity/filters' }).data?.filters;
  return (
    <Filters>
      <TextField label="Host name" type="search" maxLength={255} value={name} onChange={setName} />
      {CHOICE_NAMES.map((choice) => (
        <Choice key={choice} name={choice} offered={offered} />
      ))}
    </Filters>
  );
}

const Summary = ({ totals, isFiltered }: { readonly totals: CapacityTotals; readonly isFiltered: boolean }) => (
  <dl className="fleet-figures">
    <div className="card">
      <dt>{isFiltered ? 'Matching hosts' : 'Hosts'}</dt>
      <Figure value={count(totals.hosts)}>{counted(totals.servers, 'server')}</Figure>
      <dd className="row">
        {totals.down + totals.disabled === 0 ? <Badge tone="good">All ready</Badge> : <Troubles of={totals} />}
      </dd>
    </div>
    <UsageFigures of={totals} />
  </dl>
);

const NoHosts = ({ isFiltered }: { readonly isFiltered: boolean }) => (
  <Card>
    {isFiltered ? (
      <Empty title="No host matches these filters.">
        <Link href="/fleet">Show all hosts</Link>
      </Empty>
    ) : (
      <Empty title="This cloud has no hosts yet.">
        Join a machine with <code>berth agent</code>, or simulate some with <code>berth serve --fleet FILE</code>.
      </Empty>
    )}
  </Card>
);

export function FleetPage() {
  const [params] = useSearchParams();
  const name = useSettled(params.get('name') ?? '');
  const query = { name, ...Object.fromEntries(CHOICE_NAMES.map((choice) => [choice, params.get(choice) ?? ''])) };
  const isFiltered = Object.values(query).some(Boolean);
  const answer = useApi<{ capacity: CapacityMap }>(
    { service: 'berth', path: '/capacity', query },
    { poll: POLL_MS, keepPrevious: true },
  );
  const totals = answer.data?.capacity.totals;
  return (
    <Page title="Fleet" marks={totals && totals.hosts > 0 && totals.simulated === totals.hosts && <Simulated />}>
      <div className="fleet-filters">
        <FleetFilters />
      </div>
      <Loaded answer={answer}>
        {({ capacity }) =>
          capacity.totals.hosts === 0 ? (
            <NoHosts isFiltered={isFiltered} />
          ) : (
            <>
              <Summary totals={capacity.totals} isFiltered={isFiltered} />
              <CellMap map={capacity} />
              <HostTable query={query} marksSimulated={capacity.totals.simulated < capacity.totals.hosts} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
