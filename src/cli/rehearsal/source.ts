// Where a rehearsal's cloud comes from: a snapshot file, or the live cloud.
import { Option, type Command } from 'commander';
import type { CellSource, Snapshot } from '../../snapshot/index.ts';
import { addCloudOptions, connectToCloud } from '../cloud-client/index.ts';
import { progressOn } from '../placement/progress.ts';

export interface SourceOptions {
  readonly snapshot?: string;
  readonly osCloud?: string;
  readonly cellMap?: string;
  readonly cellKey?: string;
  readonly concurrency?: number;
  readonly quiet?: boolean;
}

export const addCellOptions = (command: Command): Command =>
  command
    .option('--cell-map <file>', "each host's cell, as nova-manage cell_v2 list_hosts prints it")
    .addOption(new Option('--cell-key <key>', "the aggregate metadata that names a host's cell").conflicts('cellMap'));

/** Adds `--os-cloud` too, unless the command has it. */
export function addSourceOptions(command: Command): Command {
  if (!command.options.some(({ long }) => long === '--os-cloud')) addCloudOptions(command);
  return addCellOptions(
    command.option('--snapshot <file>', 'a file from berth snapshot (default: read the live cloud)'),
  );
}

/** Shows progress on a terminal, but no gaps: the caller repeats them with its answer. */
export async function snapshotFor(options: SourceOptions): Promise<Snapshot> {
  const { readCellMap, readSnapshotFile, takeSnapshot, withCells } = await import('../../snapshot/index.ts');
  const { cellMap, cellKey, concurrency } = options;
  let cells: CellSource | undefined;
  if (cellMap !== undefined) cells = { map: readCellMap(cellMap) };
  else if (cellKey !== undefined) cells = { key: cellKey };

  if (options.snapshot !== undefined) {
    const snapshot = readSnapshotFile(options.snapshot);
    return cells ? withCells(snapshot, cells) : snapshot;
  }
  const progress = process.stderr.isTTY && !options.quiet ? progressOn(process.stderr) : undefined;
  return takeSnapshot(await connectToCloud(options), {
    cells,
    concurrency,
    onProgress: (task, done, total) => progress?.update(task, done, total),
  }).finally(() => progress?.end());
}
