import { statSync } from 'node:fs';
import { Option, type Command } from 'commander';
import type { Scope } from '../../drain/plan/index.ts';
import { show } from '../output.ts';
import { addSettingsOptions, settingsFor, type SettingsOptions } from '../rehearsal/settings.ts';
import { addSourceOptions, snapshotFor, type SourceOptions } from '../rehearsal/source.ts';

interface Options extends SourceOptions, SettingsOptions {
  readonly cell?: string;
  readonly aggregate?: string;
  readonly host?: readonly string[];
  readonly flavorMap?: readonly string[];
  readonly flavorMapFile?: string;
  readonly stayInCell?: boolean;
  readonly output: string;
  readonly json?: boolean;
}

const repeated = (value: string, earlier: string[] | undefined): string[] => [...(earlier ?? []), value];

/** The last of two would win unseen, and half of what was named would not be emptied. */
const once = (command: Command, flag: string) => (value: string, earlier: string | undefined) =>
  earlier === undefined ? value : command.error(`error: ${flag} may be given only once`);

function scopeOf({ cell, aggregate, host }: Options, command: Command): Scope {
  if (cell !== undefined) return { cell };
  if (aggregate !== undefined) return { aggregate };
  return host ? { hosts: host } : command.error('error: name what to empty with --cell, --aggregate or --host');
}

function isSameFile(one: string, other: string): boolean {
  const [a, b] = [one, other].map((path) => statSync(path, { throwIfNoEntry: false }));
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
}

async function plan(options: Options, command: Command): Promise<void> {
  const { output, flavorMapFile } = options;
  const scope = scopeOf(options, command);
  const { checkWritable } = await import('../../base/versioned-file.ts');
  const { parseFlavorPair, planDrain, readFlavorPairs } = await import('../../drain/plan/index.ts');
  const { writePlanFile } = await import('../../drain/plan-file.ts');
  const { planReport, planSummary } = await import('./plan-report.ts');
  const flavorMap = [
    ...(options.flavorMap ?? []).map(
      (text) =>
        parseFlavorPair(text) ?? command.error('error: --flavor-map takes OLD=NEW. For a file, use --flavor-map-file'),
    ),
    ...(flavorMapFile === undefined ? [] : readFlavorPairs(flavorMapFile)),
  ];
  checkWritable(output);
  const snapshot = await snapshotFor(options);
  const { settings, notes } = await settingsFor(options, snapshot);
  const inputs = [options.snapshot, flavorMapFile, options.cellMap, ...(options.config ?? [])];
  if (inputs.some((path) => path !== undefined && isSameFile(path, output))) {
    command.error('error: --output names a file that the plan is made from');
  }

  const made = planDrain(snapshot, settings, { scope, flavorMap, staysInCell: options.stayInCell, notes });
  writePlanFile(output, made);
  show(options, planSummary(made, output), () => planReport(made, output));
  const emptied = new Set(made.sources.map(({ name }) => name));
  const isPartial = snapshot.hosts.some(({ name, has_unlisted_servers }) => has_unlisted_servers && emptied.has(name));
  if (made.stranded.length > 0 || isPartial) process.exitCode = 1;
}

export function addPlanCommand(drain: Command): void {
  const command = drain
    .command('plan')
    .description('plan the moves that empty some hosts, and change nothing; exit 1 if any server cannot move');
  command
    .addOption(
      new Option('--cell <name>', 'empty this cell')
        .argParser(once(command, '--cell'))
        .conflicts(['aggregate', 'host']),
    )
    .addOption(
      new Option('--aggregate <name>', "empty this aggregate's hosts")
        .argParser(once(command, '--aggregate'))
        .conflicts('host'),
    )
    .option('--host <name>', 'empty this host; may be repeated', repeated)
    .requiredOption('--output <file>', 'where to write the plan')
    .option('--flavor-map <old=new>', 'resize servers of one flavor to another; may be repeated', repeated)
    .option('--flavor-map-file <file>', 'a file with one OLD=NEW to a line', once(command, '--flavor-map-file'))
    .addOption(new Option('--stay-in-cell', 'plan no move to another cell').conflicts('cell'));
  addSettingsOptions(addSourceOptions(command)).option('--json', 'print JSON').action(plan);
}
