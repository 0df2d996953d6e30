import { Command } from 'commander';
import { vi } from 'vitest';
import { addExplainCommand } from '../../src/cli/explain.ts';

/** Runs `berth explain` in this process, as a user of a test cloud, and gives what it prints. */
export async function explainAs(url, { userId, projectId }, ...words) {
  for (const name of Object.keys(process.env)) if (name.startsWith('OS_')) vi.stubEnv(name, undefined);
  const login = { AUTH_URL: `${url}/identity`, USER_ID: userId, PASSWORD: 'secret', PROJECT_ID: projectId };
  for (const [name, value] of Object.entries(login)) vi.stubEnv(`OS_${name}`, value);
  const printed = vi.spyOn(console, 'log').mockImplementation(() => {});
  const program = new Command().exitOverride();
  addExplainCommand(program);
  try {
    await program.parseAsync(['explain', ...words], { from: 'user' });
    return printed.mock.calls.join('\n');
  } finally {
    printed.mockRestore();
    vi.unstubAllEnvs();
  }
}
