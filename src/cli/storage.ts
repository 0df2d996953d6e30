import { Option, type Command } from 'commander';
import type { Manifest } from '../app/storage/archive.ts';
import { plural } from '../base/text.ts';
import { configOption, dataOption } from './data-arguments.ts';
import { show, type Common } from './output.ts';

interface Local extends Common {
  readonly data: string;
  readonly config: readonly string[];
}

/** A command that works on a cloud's data directly, and finds it as `berth serve` does. */
const localCommand = (parent: Command, name: string, description: string): Command =>
  parent
    .command(name)
    .description(description)
    .addOption(dataOption())
    .addOption(configOption())
    .option('--json', 'print JSON');

const placeOf = async (options: Local) => (await import('../app/storage/place.ts')).placeOf(options, process.env);

function summaryOf({ cloud_id, taken_at, berth_version, has_images, files }: Manifest): string {
  const mebibytes = files.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20;
  const contents = `${plural(files.length, 'file')}, ${mebibytes.toFixed(1)} MiB${has_images ? '' : ', without image data'}`;
  return `cloud ${cloud_id} as it was at ${taken_at}, from Berth ${berth_version} (${contents})`;
}

const afterRestore = (realHosts: number): string =>
  'Start it with `berth serve`, and run `berth audit`.' +
  (realHosts === 0
    ? ''
    : ` On its ${plural(realHosts, 'real host')}, what has changed since the backup is held as it is, and the audit lists it.`);

function addBackup(program: Command): void {
  localCommand(program, 'backup', 'copy an embedded cloud, running or not, to one file')
    .requiredOption('--output <file>', 'the file to make')
    .option('--no-images', 'leave out the data of images')
    .action(async (options: Local & { output: string; images: boolean }) => {
      const { backUp } = await import('../app/storage/backup.ts');
      const backup = await backUp(await placeOf(options), { output: options.output, withImages: options.images });
      show(options, { backup }, () => `Wrote ${options.output}: ${summaryOf(backup)}.`);
    });
}

function addRestore(program: Command): void {
  program
    .command('restore')
    .description('unpack a backup into a new data directory')
    .argument('<file>', 'what `berth backup` wrote')
    .addOption(dataOption())
    .addOption(new Option('--check', 'only check that the backup is whole').conflicts('data'))
    .option('--json', 'print JSON')
    .action(async (file: string, options: Common & { data: string; check?: boolean }) => {
      const { checkBackup, restore } = await import('../app/storage/restore.ts');
      if (options.check) {
        const backup = await checkBackup(file);
        show(options, { backup }, () => `${file} is whole: ${summaryOf(backup)}.`);
        return;
      }
      const { manifest: backup, realHosts } = await restore(file, options.data);
      show(
        options,
        { backup, real_hosts: realHosts },
        () => `Restored ${summaryOf(backup)} to ${options.data}.\n${afterRestore(realHosts)}`,
      );
    });
}

function addDatabase(program: Command): void {
  const database = program.command('database').description("work on a stopped cloud's database");

  localCommand(database, 'move', 'move an embedded cloud into the PostgreSQL that the configuration names').action(
    async (options: Local) => {
      const { RETIRED, moveToPostgres } = await import('../app/storage/move.ts');
      const moved = await moveToPostgres(await placeOf(options));
      const lines = moved.map(
        ({ file, rows }) => `${file}: ${rows === null ? 'there already' : plural(rows, 'row')}, and checked\n`,
      );
      const outcome = `The cloud is in PostgreSQL. Serve it with the same --data and --config. Its old databases are in ${RETIRED} there, for you to delete.`;
      show(options, { moved }, () => lines.join('') + outcome);
    },
  );

  localCommand(
    database,
    'restored',
    'tell a cloud that its database was put back to an earlier time by other means',
  ).action(async (options: Local) => {
    const { noteRestore } = await import('../app/storage/restore.ts');
    const realHosts = await noteRestore(await placeOf(options));
    show(options, { real_hosts: realHosts }, () => `Noted. ${afterRestore(realHosts)}`);
  });
}

export function addStorageCommands(program: Command): void {
  for (const add of [addBackup, addRestore, addDatabase]) add(program);
}
