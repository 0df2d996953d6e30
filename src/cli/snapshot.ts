import type { Command } from 'commander';
import type { Snapshot } from '../snapshot/index.ts';
import { concurrency } from './host-arguments.ts';
import { oneLine, reportingCommand, show, table, type Common } from './output.ts';
import { addCellOptions, snapshotFor, type SourceOptions } from './rehearsal/source.ts';

interface Options extends Common, SourceOptions {
  readonly output: string;
  readonly anonymise?: boolean;
}

const countsOf = (snapshot: Snapshot): Record<string, number> => ({
  hosts: snapshot.hosts.length,
  cells: new Set(snapshot.hosts.flatMap(({ cell }) => cell ?? [])).size,
  providers: snapshot.providers.length,
  aggregates: snapshot.aggregates.length,
  servers: snapshot.servers.length,
  other_claims: snapshot.other_claims.length,
  groups: snapshot.groups.length,
  flavors: snapshot.flavors.length,
  images: snapshot.images.length,
  nodes: snapshot.nodes?.length ?? 0,
  networks: snapshot.networks?.length ?? 0,
  share_types: snapshot.share_types?.length ?? 0,
  pools: snapshot.pools?.length ?? 0,
});

async function take(options: Options): Promise<void> {
  const { anonymise, checkWritable, writeSnapshotFile } = await import('../snapshot/index.ts');
  checkWritable(options.output);
  const taken = await snapshotFor(options);
  const snapshot = options.anonymise ? anonymise(taken) : taken;
  writeSnapshotFile(options.output, snapshot);

  // The operator is shown the real names and causes, which only the file must not hold.
  const [{ taken_at, anonymised }, { gaps }] = [snapshot, taken];
  const counts = countsOf(snapshot);
  show(options, { file: options.output, taken_at, anonymised, counts, gaps }, () =>
    [
      `Wrote ${options.output}${anonymised ? ', anonymised' : ''}.`,
      table({ KIND: ([kind]) => kind.replace('_', ' '), COUNT: ([, count]) => count }, Object.entries(counts)),
      ...(gaps.length > 0 ? [['Gaps:', ...gaps.map((gap) => `- ${oneLine(gap)}`)].join('\n')] : []),
    ].join('\n\n'),
  );
}

export function addSnapshotCommand(program: Command): void {
  const command = reportingCommand(program, 'snapshot', "copy any OpenStack's inventory to a file, changing nothing");
  addCellOptions(command.requiredOption('--output <file>', 'the file to write; packed if its name ends in .gz'))
    .option('--anonymise', 'replace names and ids, so that the file can be shared')
    .option('--concurrency <count>', 'requests under way at once', concurrency, 8)
    .option('--quiet', 'show no progress')
    .action(take);
}
