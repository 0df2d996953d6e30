import { Type } from 'typebox';
import { conflict } from '../../../../base/errors.ts';
import { closed, route, type Route } from '../../../../http/index.ts';
import { requireState } from '../../model/guest-change.ts';
import { atRest, powerOf, type Server } from '../../model/server.ts';
import type { Needs } from './dependencies.ts';
import { serverAction } from './operations.ts';

const ACTION = 'os-resetState';

const body = closed({ [ACTION]: closed({ state: Type.Enum(['active', 'error']) }) });

const failed = (server: Server, at: number): Partial<Server> => ({
  vm_state: 'error',
  fault: server.fault ?? { message: 'An administrator set the state to ERROR.', details: '', at },
});

/** `diskId` is what the server's host holds. A failed rebuild has left other disks, which the next stop would wipe. */
function mended(server: Server, diskId: string | undefined): Partial<Server> {
  if (diskId === server.disk_id) return { ...atRest(powerOf(server)), fault: null };
  const cause = server.host === null ? 'it never reached a host' : 'its host does not have the disks that it should';
  throw conflict(`Cannot make instance ${server.id} active: ${cause}.`);
}

/** Unlike Nova's, it never cuts an operation short: a saga always ends, and the record must follow it. */
export const resetStateRoute = ({ db, clock, lookup, runner }: Needs<'db' | 'clock' | 'lookup' | 'runner'>): Route =>
  route({
    ...serverAction(lookup, ACTION, 'os-admin-actions:reset_state'),
    body,
    async handle({ caller, params: { id }, body: { [ACTION]: wanted } }) {
      const guests = await db.read((tx) => runner.guests(tx, id));
      await lookup.edit(caller, id, (server) => {
        requireState(server, ACTION, ['active', 'stopped', 'error']);
        const at = clock.now();
        const diskId = guests.find(({ host }) => host === server.host)?.spec.diskId;
        return { ...(wanted.state === 'error' ? failed(server, at) : mended(server, diskId)), updated_at: at };
      });
    },
  });
