import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { vi } from 'vitest';
import { addWhatIfCommand } from '../../src/cli/what-if/index.ts';
import { scratchDirectory } from './scope.ts';

export function fileWith(name, contents) {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, contents);
  return path;
}

/** Runs `berth what-if` in this process, on a snapshot. `line` is split at spaces. */
export async function whatIfOn(snapshot, line = '') {
  const printed = vi.spyOn(console, 'log').mockImplementation(() => {});
  let stderr = '';
  const program = new Command().exitOverride().configureOutput({ writeErr: (text) => (stderr += text) });
  addWhatIfCommand(program);
  const words = ['--snapshot', fileWith('cloud.json', JSON.stringify(snapshot)), ...line.split(' ').filter(Boolean)];
  try {
    await program.parseAsync(['what-if', ...words], { from: 'user' });
    return { code: process.exitCode, stdout: printed.mock.calls.join('\n'), stderr };
  } catch (error) {
    if (!error.code?.startsWith('commander.')) throw error;
    return { code: 2, stdout: '', stderr };
  } finally {
    process.exitCode = undefined;
    printed.mockRestore();
  }
}

/** The JSON, with the exit status as `code`. */
export async function answerOn(snapshot, line = '') {
  const { code, stdout, stderr } = await whatIfOn(snapshot, `${line} --json`);
  if (code === 2) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}
