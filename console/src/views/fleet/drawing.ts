// Tiles of one look share one SVG path, so ten thousand of them are a dozen elements, coloured by the style sheet.
import type { Measure, Tiles } from './capacity.ts';

/** Each starts at this percentage. The last two are where a meter changes colour too. */
export const LEVELS = [0, 1, 25, 50, 80, 95];

export interface Grid {
  readonly columns: number;
  /** From one tile to the next. */
  readonly stepX: number;
  readonly stepY: number;
  readonly gap: number;
  /** Whether there is room for a name. */
  readonly isLabelled: boolean;
}

export interface Box {
  readonly left: number;
  readonly top: number;
  readonly width: number;
  readonly height: number;
}

/** `count` is that of the whole map, so that the tiles of all cells have one size. */
export function gridFor(count: number, width: number): Grid {
  const isLabelled = count <= 120;
  const step = isLabelled ? 92 : count <= 1000 ? 20 : count <= 4000 ? 12 : 8;
  const gap = isLabelled ? 4 : step > 8 ? 2 : 1;
  const columns = Math.max(1, Math.floor((width + gap) / step));
  const stepX = isLabelled ? Math.floor((width + gap) / columns) : step;
  return { columns, stepX, stepY: isLabelled ? 50 : step, gap, isLabelled };
}

export const boxOf = ({ columns, stepX, stepY, gap }: Grid, at: number): Box => ({
  left: (at % columns) * stepX,
  top: Math.floor(at / columns) * stepY,
  width: stepX - gap,
  height: stepY - gap,
});

export const levelOf = (percent: number): number => LEVELS.findLastIndex((start) => percent >= start);

/** A class of the style sheet. A tile that hosts share keeps its colour until all of them are down or disabled. */
export function lookOf(tiles: Tiles, measure: Measure, at: number): string {
  const percent = tiles[measure][at] ?? null;
  if (tiles.down[at] === tiles.hosts[at]) return 'down';
  if (tiles.disabled[at] === tiles.hosts[at]) return 'disabled';
  // A node that is wholly taken is nothing to warn of.
  if (tiles.node_name && percent === 100) return 'taken';
  return percent === null ? 'none' : `level-${levelOf(percent)}`;
}

export function square({ left, top, width, height }: Box): string {
  if (width < 16) return `M${left} ${top}h${width}v${height}h${-width}z`;
  const [across, down] = [width - 6, height - 6];
  return `M${left + 3} ${top}h${across}q3 0 3 3v${down}q0 3-3 3h${-across}q-3 0-3-3v${-down}q0-3 3-3z`;
}

/** A mark fills a small tile, and keeps to the lower right of a labelled one. */
function markBox({ left, top, width, height }: Box): [x: number, y: number, size: number] {
  if (width > height) return [left + width - 17, top + height - 17, 8];
  const inset = Math.floor(width / 4);
  return [left + inset, top + inset, width - 2 * inset];
}

export function slash(box: Box): string {
  const [x, y, size] = markBox(box);
  return `M${x + size} ${y}l${-size} ${size}`;
}

export function cross(box: Box): string {
  const [x, y, size] = markBox(box);
  return `${slash(box)}M${x} ${y}l${size} ${size}`;
}

export function corner({ left, top, width }: Box): string {
  const size = Math.min(10, Math.ceil(width / 2));
  return `M${left + width} ${top}v${size}l${-size} ${-size}z`;
}

/** Each class with its path, in the order of painting. */
export function pathsOf(tiles: Tiles, measure: Measure, grid: Grid, marksSimulated: boolean): [string, string][] {
  const fills = new Map<string, string>();
  const marks = { corner: '', slash: '', cross: '' };
  for (const at of tiles.name.keys()) {
    const [box, look] = [boxOf(grid, at), lookOf(tiles, measure, at)];
    fills.set(look, (fills.get(look) ?? '') + square(box));
    if (marksSimulated && tiles.simulated[at]) marks.corner += corner(box);
    if (tiles.down[at]) marks.cross += cross(box);
    else if (tiles.disabled[at]) marks.slash += slash(box);
  }
  return [...fills, ...Object.entries(marks)].filter(([, path]) => path !== '');
}
