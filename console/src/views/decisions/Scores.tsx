import { scaleBand, scaleLinear, scaleOrdinal } from '@visx/scale';
import { BarStackHorizontal } from '@visx/shape';
import type { Explanation, Ranked, WeigherReport } from '../../../../src/scheduling/index.ts';
import { DataTable, type Column } from '../../ui/DataTable.tsx';
import { Notice } from '../../ui/Loaded.tsx';
import { Badge, Simulated } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { Place } from './Place.tsx';

type Weighed = Extract<WeigherReport, { points: unknown }>;

const SERIES = Array.from({ length: 8 }, (_, at) => `var(--series-${at + 1})`);
/** The bars are drawn in a box of this width and height, which is stretched. */
const BOX = 100;
/** How many times all the others' points one weigher may give before theirs can no longer be seen. */
const DWARFING = 20;

const fine = new Intl.NumberFormat('en', { minimumFractionDigits: 3, signDisplay: 'negative' });
const rough = new Intl.NumberFormat('en', { maximumFractionDigits: 2, signDisplay: 'negative' });
const pointsText = (value: number): string => (Math.abs(value) < 1000 ? fine : rough).format(value).replace('-', '−');

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const reachOf = ({ points }: Weighed): number => Math.max(...points.map(Math.abs));

/** A million points for everyone, as for staying in a cell, would hide what set the candidates apart. */
function isBackdrop(weigher: Weighed, all: readonly Weighed[]): boolean {
  const others = sum(all.filter((each) => each !== weigher).map(reachOf));
  return new Set(weigher.points).size === 1 && others > 0 && reachOf(weigher) > DWARFING * others;
}

function chartOf(drawn: readonly Weighed[], ranking: readonly Ranked[]) {
  const ends = (side: (...values: number[]) => number) =>
    side(0, ...ranking.map((_, at) => sum(drawn.map(({ points }) => side(0, points[at] ?? 0)))));
  return {
    drawn,
    xScale: scaleLinear<number>({ domain: [ends(Math.min), ends(Math.max)], range: [0, BOX] }),
    color: scaleOrdinal<number, string>({ domain: [...drawn.keys()], range: SERIES }),
  };
}

/** Points lost stack to the left of the line at zero. */
function Bar({
  chart: { drawn, xScale, color },
  at,
}: {
  readonly chart: ReturnType<typeof chartOf>;
  readonly at: number;
}) {
  const pointsOf = (key: number) => drawn[key]?.points[at] ?? 0;
  return (
    <svg className="score-bar" viewBox={`0 0 ${BOX} ${BOX}`} preserveAspectRatio="none" aria-hidden>
      <BarStackHorizontal<number, number>
        data={[at]}
        keys={[...drawn.keys()]}
        value={(_, key) => pointsOf(key)}
        offset="diverging"
        y={() => at}
        yScale={scaleBand({ domain: [at], range: [0, BOX] })}
        xScale={xScale}
        color={color}
      >
        {(stacks) =>
          stacks
            .flatMap(({ bars }) => bars)
            .map(({ key, x, width, color: fill }) => (
              <rect key={key} x={x} width={width} height={BOX} fill={fill}>
                <title>{`${drawn[key]?.name ?? ''}: ${pointsText(pointsOf(key))}`}</title>
              </rect>
            ))
        }
      </BarStackHorizontal>
      <line x1={xScale(0)} x2={xScale(0)} y1={-BOX / 5} y2={BOX + BOX / 5} />
    </svg>
  );
}

/** Each weigher's points for the best few. The table is the bars' legend, and holds their figures. */
export function Scores({ explanation }: { readonly explanation: Explanation }) {
  const { ranking = [], weighers = [], chosen, candidate_kind: kind, node_names } = explanation;
  if (weighers.length === 0) return null;
  const ran = weighers.filter((weigher) => 'points' in weigher);
  const telling = ran.filter((weigher) => reachOf(weigher) > 0);
  const silent = ran.filter((weigher) => !telling.includes(weigher));
  const backdrop = telling.filter((weigher) => isBackdrop(weigher, telling));
  const chart = chartOf(
    telling.filter((weigher) => !backdrop.includes(weigher)),
    ranking,
  );
  const namesOf = (some: readonly Weighed[]) => some.map(({ name }) => name).join(', ');

  const legend: Column<Weighed> = {
    header: 'Weigher',
    cell: (weigher) => (
      <span className="nowrap">
        <span
          className="score-swatch"
          style={backdrop.includes(weigher) ? undefined : { background: chart.color(chart.drawn.indexOf(weigher)) }}
        />
        {weigher.name}
      </span>
    ),
  };
  const figures = ranking.map(({ name }, at): Column<Weighed> => ({
    header: node_names?.[name] ?? name,
    numeric: true,
    cell: ({ points, raw }) => (
      <>
        <small className="muted minor">{rough.format(raw[at] ?? 0)} → </small>
        {pointsText(points[at] ?? 0)}
      </>
    ),
  }));

  return (
    <Card title={`Best ${kind}s, in points`} flush>
      <ol className="scores" aria-label={`Best ${kind}s`}>
        {ranking.map(({ name, simulated, total }, at) => (
          <li key={name}>
            <span className="row">
              <Place kind={kind} at={{ name }} />
              {name === chosen?.name && <Badge tone="good">Chosen</Badge>}
              {simulated && <Simulated />}
            </span>
            {telling.length > 0 ? <Bar chart={chart} at={at} /> : <span />}
            <strong>{pointsText(total)}</strong>
          </li>
        ))}
      </ol>
      {telling.length > 0 && (
        <DataTable
          label="Points by weigher"
          columns={[legend, ...figures]}
          rows={telling}
          keyOf={(_, at) => String(at)}
        />
      )}
      <div className="score-notes">
        {weighers.map(
          (weigher, at) =>
            'skipped' in weigher && (
              <Notice key={at} tone="warn">
                <span>
                  The weigher <strong>{weigher.name}</strong> was left out: {weigher.skipped}
                </span>
              </Notice>
            ),
        )}
        <small className="muted">
          {telling.length > 0 && (
            <span className="minor">Each cell has what the weigher measured, then its points. </span>
          )}
          {backdrop.length > 0 && `The bars leave out ${namesOf(backdrop)}, which is the same for all. `}
          {silent.length > 0 && `No points from ${namesOf(silent)}.`}
        </small>
      </div>
    </Card>
  );
}
