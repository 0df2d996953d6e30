import type { PlannedMove } from '../../../../../src/drain/plan-format.ts';
import { useQueryParam } from '../../../ui/address.ts';
import { Empty } from '../../../ui/Loaded.tsx';
import { Card } from '../../../ui/Page.tsx';
import { HostLink, ServerLink } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';

function Flavor({ flavor, new_flavor }: PlannedMove) {
  const text = flavor.name + (new_flavor ? ` → ${new_flavor.name}` : '');
  return (
    <span className="clip" title={text}>
      {text}
    </span>
  );
}

const Target = ({ target, steered }: PlannedMove) => (
  <span className="host-name">
    <HostLink name={target} />
    {!steered && <small className="muted">expected</small>}
  </span>
);

export function Moves({ moves }: { readonly moves: readonly PlannedMove[] }) {
  const [search, setSearch] = useQueryParam('search');
  const wanted = search.trim().toLowerCase();
  const rows = moves.filter(({ server, name, source, target }) =>
    [server, name, source, target].some((text) => text.toLowerCase().includes(wanted)),
  );
  const finder = (
    <input
      type="search"
      aria-label="Find a move"
      placeholder="Server or host"
      value={search}
      onChange={({ target }) => setSearch(target.value)}
    />
  );
  return (
    <Card title="Moves" actions={finder} flush>
      {rows.length === 0 ? (
        <Empty title="No move matches" />
      ) : (
        <SlicedTable<PlannedMove>
          label="Moves"
          rows={rows}
          size={15}
          columns={[
            { header: 'Server', cell: ({ server, name }) => <ServerLink id={server} name={name} /> },
            { header: 'Flavor', cell: (move) => <Flavor {...move} />, minor: true },
            { header: 'From', cell: ({ source }) => <HostLink name={source} />, minor: true },
            { header: 'To', cell: (move) => <Target {...move} /> },
          ]}
        />
      )}
    </Card>
  );
}
