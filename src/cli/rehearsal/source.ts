// Where a rehearsal's cloud comes from: a snapshot file, or the live cloud.
import { Option, type Command } from 'commander';
import { OperatorError } from '../../base/errors.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { addCloudOptions } from '../cloud-client/index.ts';

export interface SourceOptions {
  readonly snapshot?: string;
  readonly osCloud?: string;
  readonly cellMap?: string;
  readonly cellKey?: string;
}

/** Adds `--os-cloud` too, unless the command has it. */
export function addSourceOptions(command: Command): Command {
  if (!command.options.some(({ long }) => long === '--os-cloud')) addCloudOptions(command);
  return command
    .option('--snapshot <file>', 'a file from berth snapshot (default: read the live cloud)')
    .option('--cell-map <file>', "each host's cell, as nova-manage cell_v2 list_hosts prints it")
    .addOption(new Option('--cell-key <key>', "the aggregate metadata that names a host's cell").conflicts('cellMap'));
}

/** Prints no gaps: the caller repeats them with its answer. */
export async function snapshotFor(options: SourceOptions): Promise<Snapshot> {
  const { readSnapshotFile } = await import('../../snapshot/index.ts');
  if (options.snapshot === undefined) throw new OperatorError('Name a snapshot with --snapshot.');
  return readSnapshotFile(options.snapshot);
}
