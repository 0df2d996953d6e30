import { useId, useLayoutEffect, useMemo, useRef, useState, type KeyboardEvent, type MouseEvent } from 'react';
import { Link, useLocation } from 'wouter';
import { count, counted } from '../../ui/format.ts';
import { LABELS, MEASURES, type Measure, type Tiles } from './capacity.ts';
import { boxOf, gridFor, lookOf, pathsOf } from './drawing.ts';

const TIP_WIDTH = 232;

interface TileGridProps {
  readonly label: string;
  readonly tiles: Tiles;
  readonly measure: Measure;
  /** How many tiles the whole map has. */
  readonly among: number;
  readonly marksSimulated: boolean;
  readonly hrefOf: (at: number) => string;
}

function titleOf(tiles: Tiles, at: number): string {
  const [name, others] = [tiles.node_name?.[at] ?? tiles.name[at] ?? '', (tiles.hosts[at] ?? 1) - 1];
  return others > 0 ? `${name} and ${count(others)} more` : name;
}

function usageOf(tiles: Tiles, measure: Measure, at: number): string {
  const percent = tiles[measure][at] ?? null;
  if (tiles.node_name && tiles.hosts[at] === 1) return percent === 0 ? 'Free' : 'In use';
  return percent === null ? 'None' : `${percent}%`;
}

function notesOf(tiles: Tiles, at: number): string {
  const marks = (['down', 'disabled', 'simulated'] as const).flatMap((mark) => {
    const marked = tiles[mark][at] ?? 0;
    return marked === 0 ? [] : marked === tiles.hosts[at] ? mark : `${count(marked)} ${mark}`;
  });
  return [counted(tiles.servers[at] ?? 0, 'server'), ...marks].join(', ');
}

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

/** One real link, which follows the pointer and the arrow keys, stands for all of the tiles. */
export function TileGrid({ label, tiles, measure, among, marksSimulated, hrefOf }: TileGridProps) {
  const [frame, width] = useWidth();
  const [, navigate] = useLocation();
  const hint = useId();
  const [chosen, choose] = useState(0);
  const [isShown, setShown] = useState(false);
  const link = useRef<HTMLAnchorElement>(null);
  const grid = useMemo(() => gridFor(among, width), [among, width]);
  const paths = useMemo(
    () => (width > 0 ? pathsOf(tiles, measure, grid, marksSimulated) : []),
    [tiles, measure, grid, marksSimulated, width],
  );
  const last = tiles.name.length - 1;
  const cursor = Math.min(chosen, last);
  const box = boxOf(grid, cursor);
  const height = width > 0 ? boxOf(grid, last).top + box.height : 0;

  function tileAt({ clientX, clientY, currentTarget }: MouseEvent): number | undefined {
    const { left, top } = currentTarget.getBoundingClientRect();
    const column = Math.floor((clientX - left) / grid.stepX);
    const at = Math.floor((clientY - top) / grid.stepY) * grid.columns + column;
    return column < grid.columns && at >= 0 && at <= last ? at : undefined;
  }

  function point(event: MouseEvent): void {
    const at = tileAt(event);
    setShown(at !== undefined);
    if (at !== undefined) choose(at);
  }

  /** A tap can come before the link has moved under it. */
  function tap(event: MouseEvent): void {
    const at = tileAt(event);
    if (at !== undefined && event.target !== link.current) navigate(hrefOf(at));
  }

  function step(event: KeyboardEvent): void {
    if (event.key === 'Escape') setShown(false);
    const { columns } = grid;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -cursor, End: last };
    const by = (steps as Record<string, number | undefined>)[event.key];
    if (by === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (cursor + by >= 0) choose(Math.min(cursor + by, last));
    setShown(true);
    requestAnimationFrame(() => link.current?.scrollIntoView({ block: 'nearest' }));
  }

  return (
    <div
      ref={frame}
      className="tiles"
      style={{ height }}
      // So that a screen reader passes the arrow keys on.
      role="application"
      aria-label={label}
      aria-describedby={hint}
      onPointerMove={point}
      onPointerLeave={() => setShown(false)}
      onClick={tap}
      onKeyDown={step}
    >
      <span id={hint} hidden>
        The arrow keys move among hosts. The table below lists the same ones.
      </span>
      <svg aria-hidden width="100%" height={height}>
        {paths.map(([look, path]) => (
          <path key={look} className={`tile-${look}`} d={path} />
        ))}
      </svg>
      {width > 0 &&
        grid.isLabelled &&
        tiles.name.map((name, at) => {
          const look = lookOf(tiles, measure, at);
          return (
            <div key={name} aria-hidden className={`tile-label tile-${look}`} style={boxOf(grid, at)}>
              <strong>{titleOf(tiles, at).replace(/\.[a-z].*/i, '')}</strong>
              {{ down: 'Down', disabled: 'Disabled' }[look] ?? usageOf(tiles, measure, at)}
            </div>
          );
        })}
      <Link
        ref={link}
        href={hrefOf(cursor)}
        className="tile-cursor"
        style={box}
        aria-label={titleOf(tiles, cursor)}
        onFocus={() => setShown(true)}
        onBlur={() => setShown(false)}
      />
      <div role="status">
        {isShown && (
          <div
            className="tile-tip"
            style={{ left: Math.max(0, Math.min(box.left, width - TIP_WIDTH)), top: box.top - 8, width: TIP_WIDTH }}
          >
            <strong>{titleOf(tiles, cursor)}</strong>
            <dl>
              {(tiles.node_name ? [measure] : MEASURES).map((each) => (
                <div key={each}>
                  <dt>{tiles.node_name ? 'Bare metal' : LABELS[each]}</dt>
                  <dd>{usageOf(tiles, each, cursor)}</dd>
                </div>
              ))}
            </dl>
            <span className="muted">{notesOf(tiles, cursor)}</span>
          </div>
        )}
      </div>
    </div>
  );
}
