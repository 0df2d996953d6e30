import { isRefusal } from '../../../../base/errors.ts';
import { route, type CallerRequest, type Route, type Target } from '../../../../http/index.ts';
import { CANCELLED, timelineView, type Failure, type Sagas, type Timeline } from '../../../../saga/index.ts';
import type { Action } from '../../db/server-history.ts';
import type { Needs } from './dependencies.ts';
import { ownerOf } from './lookup.ts';

const USUAL_PAGE = 20;
const MAX_PAGE = 100;

/** The scheduler words its refusals for the server's owner. Any other error may name a host or a cell. */
function reasonOf({ kind, message }: Failure): string {
  if (kind === 'NoValidHost' || kind === CANCELLED) return message;
  return `A step ${kind === 'TimedOut' ? 'took too long' : 'failed'}. An admin can read why.`;
}

/** A delete's input is its action. An audit's repair has none. */
function actionOf({ saga }: Timeline): Partial<Action> {
  const input = Object(JSON.parse(saga.input)) as Partial<Action> & { action?: Action };
  return input.action ?? input;
}

function operationView(timeline: Timeline, withErrors: boolean) {
  const { name = null, requestId = null } = actionOf(timeline);
  return {
    ...timelineView(timeline, withErrors),
    action: name,
    request_id: requestId,
    reason: timeline.failure ? reasonOf(timeline.failure) : null,
  };
}

export type ServerOperation = ReturnType<typeof operationView>;

/** Below `/berth`. It answers while the server's cell is down, and after the server is deleted. */
export function timelinesRoute({ db, lookup, sagas }: Needs<'db' | 'lookup'> & { readonly sagas: Sagas }): Route {
  async function load({ caller, params: { id } }: CallerRequest<':id'>): Promise<Target> {
    try {
      return ownerOf((await lookup.mapped(caller, id)).mapping);
    } catch (error) {
      const deleted = isRefusal(error, 404) && (await lookup.anywhere(caller, id));
      if (!deleted) throw error;
      return ownerOf(deleted.server);
    }
  }

  return route({
    method: 'GET',
    path: '/v1/servers/:id/operations',
    summary: "A server's operations and their steps, newest first",
    policy: 'berth:servers:operations',
    query: ['limit', 'marker'],
    load,
    target: (owner) => owner,
    async handle({ caller, params, query, resource: owner }) {
      const limit = Math.min(query.integer('limit', 1) ?? USUAL_PAGE, MAX_PAGE);
      const page = { limit, before: query.integer('marker') };
      const withErrors = caller.can('berth:servers:operations:errors', owner);
      const timelines = await db.read((tx) => sagas.timelinesOf(tx, params.id, page));
      return { operations: timelines.map((timeline) => operationView(timeline, withErrors)) };
    },
  });
}
