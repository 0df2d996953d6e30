import { Option, type Command } from 'commander';
import { concurrency } from '../host-arguments.ts';
import { copyReport } from './copy-report.ts';
import { endpointOf, tokenVariable, type SideOptions } from './endpoint.ts';
import { progressOn } from './progress.ts';

const SIDES = { from: 'source', to: 'target' } as const;

type SideName = keyof typeof SIDES;

type Options = Partial<Record<`${SideName}${'Cloud' | 'Url' | 'TokenFile'}`, string>> &
  Partial<Record<'dryRun' | 'verifyOnly' | 'prune' | 'force' | 'skipUnknownTraits' | 'json' | 'quiet', boolean>> & {
    concurrency: number;
  };

/** There is no default, not even OS_CLOUD: a side that is guessed could be the wrong one. */
function sideOf(command: Command, options: Options, side: SideName): SideOptions {
  const [cloud, url, tokenFile] = [options[`${side}Cloud`], options[`${side}Url`], options[`${side}TokenFile`]];
  if (cloud) return { cloud, url };
  if (!url) command.error(`error: name the ${SIDES[side]} with --${side}-cloud or --${side}-url`);
  if (tokenFile === undefined && !process.env[tokenVariable(side)]) {
    command.error(`error: --${side}-url needs --${side}-cloud, --${side}-token-file or ${tokenVariable(side)}`);
  }
  return { url, tokenFile };
}

async function copy(options: Options, command: Command): Promise<void> {
  const sides = { from: sideOf(command, options, 'from'), to: sideOf(command, options, 'to') };
  // Loaded on demand, so that other commands do not pay for them.
  const { connectToPlacement } = await import('../../placement-client/index.ts');
  const { copyPlacement } = await import('../../placement-copy/index.ts');
  const source = await connectToPlacement(await endpointOf('from', sides.from));
  const target = await connectToPlacement(await endpointOf('to', sides.to));

  const progress = options.quiet ? undefined : progressOn(process.stderr);
  const result = await copyPlacement(source, target, {
    ...options,
    mode: options.verifyOnly ? 'verify' : options.dryRun ? 'dry-run' : 'copy',
    onProgress: (task, done, total) => progress?.update(task, done, total),
  }).finally(() => progress?.end());
  console.log(options.json ? JSON.stringify(result, null, 2) : copyReport(result));
  const succeeded = result.outcome === 'equal' || (result.outcome === 'planned' && result.problems.length === 0);
  if (!succeeded) process.exitCode = 1;
}

export function addPlacementCommand(program: Command): void {
  const command = program
    .command('placement')
    .description("work on any Placement, Berth's or OpenStack's")
    .command('copy')
    .description('make one Placement hold what another does, and verify it; exit 1 if they then differ');
  for (const [side, noun] of Object.entries(SIDES)) {
    const tokenFile = `a file with the token for --${side}-url (default: ${tokenVariable(side)})`;
    command
      .option(`--${side}-cloud <name>`, `the ${noun}'s cloud in clouds.yaml`)
      .option(`--${side}-url <url>`, `the ${noun}'s endpoint (default: the one in its cloud's catalog)`)
      .addOption(new Option(`--${side}-token-file <file>`, tokenFile).conflicts(`${side}Cloud`));
  }
  command
    .option('--dry-run', 'show what would change, and write nothing')
    .addOption(new Option('--verify-only', 'compare the two, and write nothing').conflicts('dryRun'))
    .option('--prune', 'remove from the target what the source does not have')
    .option('--force', "with --prune, even if that is most of the target's providers or consumers")
    .option('--skip-unknown-traits', 'leave out standard traits that the target does not know')
    .option('--concurrency <count>', 'requests under way at once, on each side', concurrency, 8)
    .option('--quiet', 'show no progress')
    .option('--json', 'print JSON')
    .action(copy);
}
