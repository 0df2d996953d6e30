export { anonymise } from './anonymise.ts';
export { readCellMap } from './cell-map.ts';
export { withCells, type CellSource } from './cells.ts';
export * from './file.ts';
export * from './format.ts';
export { takeSnapshot } from './read/take.ts';
