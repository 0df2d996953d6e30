import { Type } from 'typebox';
import { conflict } from '../../../../base/errors.ts';
import { HostFailure } from '../../../../fleet/index.ts';
import { closed, nullable, route, type Route } from '../../../../http/index.ts';
import { requireVirtual } from '../../model/bare-metal.ts';
import { faultOfHost } from '../../sagas/faults.ts';
import type { Needs } from './dependencies.ts';
import { ACTION_PATH } from './operations.ts';

const length = Type.Union([
  Type.Integer({ minimum: -1 }),
  Type.String({ pattern: '^(-1|[0-9]{1,9})$', description: 'an integer' }),
]);

/** A guest must not be able to drive the reader's terminal. */
const printable = (output: string): string => output.replace(/[^\P{Cc}\n\t]/gu, '');

/** As in Nova, what follows the last newline is a line, even if it is empty. */
function lastLines(output: string, count: number): string {
  if (count < 0) return output;
  return count === 0 ? '' : output.split('\n').slice(-count).join('\n');
}

export const consoleLogRoute = ({ clock, lookup, fleet }: Needs<'clock' | 'lookup' | 'fleet'>): Route =>
  route({
    method: 'POST',
    path: ACTION_PATH,
    action: 'os-getConsoleOutput',
    policy: 'os_compute_api:os-console-output',
    ...lookup.guard,
    body: closed({ 'os-getConsoleOutput': closed({ length: Type.Optional(nullable(length)) }) }),
    async handle({ caller, body, resource: { server } }) {
      requireVirtual(server, 'read the console log of');
      if (server.host === null || server.vm_state === 'building') throw conflict(`Instance ${server.id} is not ready`);
      const output = await fleet
        .consoleLog(server.host, server.id, new AbortController().signal)
        .catch((failure: unknown) => {
          if (!(failure instanceof HostFailure)) throw failure;
          const { message, details } = faultOfHost(failure, clock.now());
          throw conflict(`The console log of ${server.id} cannot be read. ${caller.isAdmin ? details : message}`);
        });
      return { output: lastLines(printable(output), Number(body['os-getConsoleOutput'].length ?? -1)) };
    },
  });
