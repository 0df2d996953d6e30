import type { Command } from 'commander';
import { expected, wholeNumber } from '../host-arguments.ts';
import { reportingCommand } from '../output.ts';
import type { RunFlags } from './run-flags.ts';

const MAX_PARALLEL = 1000;
const MAX_TIMEOUT_SECONDS = 7 * 86_400;

const upTo = (most: number) => (text: string) => {
  const value = wholeNumber(text);
  return value >= 1 && value <= most ? value : expected(`a whole number from 1 to ${most}`);
};

export function addRunCommand(drain: Command): void {
  reportingCommand(drain, 'run', 'carry a plan out, or carry on with it; exit 1 unless its hosts end empty')
    .argument('<file>', 'a plan that `berth drain plan` wrote')
    .option('-y, --yes', 'do not ask first')
    .option('--parallel <n>', 'moves at a time', upTo(MAX_PARALLEL), 8)
    .option('--per-host <n>', 'moves at a time from or to one host', upTo(MAX_PARALLEL), 2)
    .option('--max-failures <n>', 'start no more moves after this many have failed', upTo(1_000_000), 3)
    .option('--timeout <seconds>', 'how long to wait for one move', upTo(MAX_TIMEOUT_SECONDS), 3600)
    .option('--check <command>', 'a shell command that must succeed for each moved server, or its move is reverted')
    .option('--allow-stale', 'make the moves that still hold, although the cloud has changed since the plan')
    .action(async (file: string, flags: RunFlags, command: Command) => {
      const { runDrain } = await import('./run-action.ts');
      await runDrain(file, flags, command);
    });
}
