import { spawn } from 'node:child_process';
import { clip } from '../../base/text.ts';
import type { Server, Task } from '../../drain/run/index.ts';
import { oneLine } from '../output.ts';

const KEPT_OUTPUT = 2000;

/** Runs the operator's command for a moved server. Names reach it as variables, and so are never read as shell. */
export const checkWith =
  (command: string, timeoutMs: number) =>
  ({ source, move }: Task, { id, name, host = '' }: Server): Promise<string | undefined> =>
    new Promise((resolve, reject) => {
      const facts = { BERTH_SERVER_ID: id, BERTH_SERVER_NAME: name, BERTH_SOURCE: source.service, BERTH_TARGET: host };
      // In a group of its own, so that Ctrl-C does not fail the check and revert a sound move.
      const child = spawn(command, {
        shell: true,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
        env: { ...process.env, ...facts, BERTH_SERVER_STATUS: move.status },
      });
      let output = '';
      for (const stream of [child.stdout, child.stderr])
        stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-KEPT_OUTPUT)));

      function kill(): void {
        try {
          if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
        } catch {
          // It has ended by itself.
        }
      }
      const timer = setTimeout(() => {
        resolve(`its check did not end within ${timeoutMs / 1000} s`);
        kill();
      }, timeoutMs);
      process.once('exit', kill).setMaxListeners(0);
      child.once('error', reject);
      // What it left running in the background would hold its output open.
      child.once('exit', kill);
      child.once('close', (code, signal) => {
        clearTimeout(timer);
        process.off('exit', kill);
        const said = clip(oneLine(output.trim().split('\n').at(-1) ?? ''), 200);
        resolve(code === 0 ? undefined : `its check ended with ${code ?? signal ?? ''}${said && `: ${said}`}`);
      });
    });
