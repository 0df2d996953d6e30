import { Link, useSearchParams } from 'wouter';
import { useQueryParam } from '../../ui/address.ts';
import { count, counted } from '../../ui/format.ts';
import { Badge } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { LABELS, MEASURES, hostHref, usedOf, type CapacityMap, type Measure, type Tiles } from './capacity.ts';
import { LEVELS, corner, cross, slash, square } from './drawing.ts';
import { TileGrid } from './TileGrid.tsx';
import { Troubles, UsageMeter } from './usage.tsx';

type Cell = CapacityMap['cells'][number];

const SWATCH = { left: 0, top: 0, width: 13, height: 13 };
const MARKS = { cross, slash, corner };

const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);

function Key({ look, mark, children }: { look: string; mark?: keyof typeof MARKS; children: string }) {
  return (
    <li>
      <svg aria-hidden width={SWATCH.width} height={SWATCH.height}>
        <path className={`tile-${look}`} d={square(SWATCH)} />
        {mark && <path className={`tile-${mark}`} d={MARKS[mark](SWATCH)} />}
      </svg>
      {children}
    </li>
  );
}

function levelWords(level: number): string {
  const [start = 0, next] = LEVELS.slice(level);
  if (start === 0) return 'Empty';
  return next === undefined ? `${start}% or more` : `${start}–${next - 1}%`;
}

function Legend({ map, measure }: { readonly map: CapacityMap; readonly measure: Measure }) {
  const { totals, cells, hosts_per_tile: hostsPerTile } = map;
  return (
    <ul className="fleet-legend" aria-label="Legend">
      {LEVELS.map((start, level) => (
        <Key key={start} look={`level-${level}`}>
          {levelWords(level)}
        </Key>
      ))}
      {cells.some(({ hypervisors }) => hypervisors[measure].includes(null)) && <Key look="none">None of its own</Key>}
      {totals.nodes > 0 && <Key look="taken">Node in use</Key>}
      <Key look="disabled" mark="slash">
        Disabled
      </Key>
      <Key look="down" mark="cross">
        Down
      </Key>
      {totals.simulated > 0 && totals.simulated < totals.hosts && (
        <Key look="level-2" mark="corner">
          Simulated
        </Key>
      )}
      {hostsPerTile > 1 && <li>A tile is {count(hostsPerTile)} hosts. Filter to see single ones.</li>}
    </ul>
  );
}

function CellTotals({ cell: { name, state, totals }, href }: { readonly cell: Cell; readonly href: string }) {
  return (
    <div className="fleet-cell-totals">
      <div className="row">
        <h3>
          <Link href={href}>{name}</Link>
        </h3>
        {state === 'down' && <Badge tone="bad">Database out of reach</Badge>}
        <Troubles of={totals} />
      </div>
      <p className="fleet-note">
        {counted(totals.hosts, 'host')} · {counted(totals.servers, 'server')}
      </p>
      <dl>
        {MEASURES.filter((measure) => totals[measure].capacity > 0).map((measure) => (
          <div key={measure} title={usedOf(measure, totals[measure])}>
            <dt>{LABELS[measure]}</dt>
            <dd>
              <UsageMeter label={`${LABELS[measure]} of ${name}`} amount={totals[measure]} />
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function CellMap({ map }: { readonly map: CapacityMap }) {
  const { cells, totals } = map;
  const [params] = useSearchParams();
  const [colour, setColour] = useQueryParam('colour');
  const measure = MEASURES.find((each) => each === colour) ?? 'cpu';
  const among = sum(cells.map(({ hypervisors, nodes }) => hypervisors.name.length + nodes.name.length));

  /** This page, with the table in the map's order. */
  function hrefWith(name: string, value: string, hash = ''): string {
    const kept = [...params].filter(([key]) => ![name, 'marker', 'fullest'].includes(key));
    return `/fleet?${new URLSearchParams([...kept, [name, value]]).toString()}${hash}`;
  }

  /** `offset` is the place of its first host in the table. */
  const grid = (label: string, tiles: Tiles, offset: number) => (
    <TileGrid
      {...{ label, tiles, measure, among }}
      marksSimulated={totals.simulated < totals.hosts}
      hrefOf={(at) =>
        tiles.hosts[at] === 1
          ? hostHref(tiles.name[at] ?? '')
          : hrefWith('marker', String(offset + at * map.hosts_per_tile), '#hosts')
      }
    />
  );

  const choice = (
    <div className="fleet-measures" role="radiogroup" aria-label="Colour by">
      {MEASURES.map((each) => (
        <label key={each}>
          <input type="radio" name="colour" checked={each === measure} onChange={() => setColour(each)} />
          {LABELS[each]}
        </label>
      ))}
    </div>
  );

  return (
    <Card title="Capacity map" actions={choice} flush>
      <Legend map={map} measure={measure} />
      {cells.map((cell, at) => {
        const offset = sum(cells.slice(0, at).map((earlier) => earlier.totals.hosts));
        const { hosts, nodes, nodes_in_use: inUse } = cell.totals;
        return (
          <div key={cell.name} className="fleet-cell">
            <CellTotals cell={cell} href={hrefWith('cell', cell.name)} />
            <div className="fleet-cell-tiles">
              {hosts > nodes && grid(`Hosts of ${cell.name}`, cell.hypervisors, offset)}
              {nodes > 0 && (
                <>
                  <p className="fleet-note">
                    Bare metal: {count(inUse)} of {counted(nodes, 'node')} in use
                  </p>
                  {grid(`Bare-metal nodes of ${cell.name}`, cell.nodes, offset + hosts - nodes)}
                </>
              )}
            </div>
          </div>
        );
      })}
    </Card>
  );
}
