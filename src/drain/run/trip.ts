import type { Clock } from '../../base/clock.ts';
import { isRefusal, type Refusal } from '../../base/errors.ts';
import { isTransient } from '../../placement-client/index.ts';
import type { Cloud, Migration, Server } from './cloud.ts';
import type { Ending } from './report.ts';
import { isOpen, isOurs, type Signature, type Task } from './standing.ts';

const POWER: Readonly<Record<string, number>> = { ACTIVE: 1, SHUTOFF: 4 };

export interface Pace {
  /** A server is looked at less often the longer it takes, between these two. */
  readonly minPollMs: number;
  readonly maxPollMs: number;
  /** How long a request may take to show in the cloud, and a claim that has ended to go. */
  readonly graceMs: number;
  readonly retryPausesMs: readonly number[];
}

export interface Road {
  readonly cloud: Cloud;
  readonly clock: Clock;
  readonly pace: Pace;
  readonly signature: Signature;
  readonly timeoutMs: number;
  /** The operator's own check of a server on its new host. Gives what is wrong with it. */
  readonly check?: ((task: Task, server: Server) => Promise<string | undefined>) | undefined;
}

export interface Departure {
  /** Absent for a move that is already under way. */
  readonly request?: object;
  /** ACTIVE or SHUTOFF. */
  readonly status: string;
  /** The server's newest migration before this one. */
  readonly former?: Migration | undefined;
  /** Called with the host that the cloud has claimed, and again if it turns to another. */
  readonly claimed?: (host: string) => Promise<void>;
}

export interface Arrival extends Ending {
  /** Set if the cloud took no host for the move. */
  readonly declined?: Refusal | 'no-host';
}

export function pauseAfter({ clock, pace }: Road, since: number): Promise<void> {
  return clock.sleep(Math.min(pace.maxPollMs, Math.max(pace.minPollMs, (clock.now() - since) / 4)));
}

/**
 * Takes one migration to its end. Each turn decides from what the cloud shows and from nothing else, so a reply that was
 * lost, a run that was killed and a second run all come to the same: a request is sent only while it has left no trace.
 */
export async function travel(
  road: Road,
  task: Task,
  { request, status, former, claimed }: Departure,
): Promise<Arrival> {
  const { cloud, clock, pace, signature, timeoutMs } = road;
  const id = task.move.server;
  const start = clock.now();
  let sent: { readonly body: object; readonly at: number; readonly error: Refusal | undefined } | undefined;
  let destination: string | undefined;
  let verdict: { readonly body: object; readonly fault: string | undefined } | undefined;

  /** Gives the cloud's refusal, once a look at the server has shown that the request had no effect. */
  async function ask(body: object): Promise<Refusal | undefined> {
    if (sent?.body === body) {
      if (!sent.error) return undefined;
      if (!isTransient(sent.error)) return sent.error;
      if (clock.now() - sent.at < pace.graceMs) return undefined;
    }
    const error = await cloud.act(id, body).then(
      () => undefined,
      (failure: unknown) => {
        if (isRefusal(failure)) return failure;
        throw failure;
      },
    );
    sent = { body, at: clock.now(), error };
    return undefined;
  }

  async function judge(server: Server): Promise<NonNullable<typeof verdict>> {
    const unlike = status === 'ACTIVE' ? 'it is not running' : 'it is not shut off';
    const fault =
      server.power === POWER[status] ? await road.check?.(task, server) : `${unlike} on ${server.host ?? ''}`;
    return { body: fault === undefined ? { confirmResize: null } : { revertResize: null }, fault };
  }

  async function failure(server: Server, record?: Migration): Promise<Arrival> {
    const cause = await cloud.lastFault(id).catch(() => undefined);
    const reason = `${cause ?? 'the cloud gave the move up'} (it is ${server.status} on ${server.host ?? 'no host'})`;
    return { outcome: 'failed', reason, ...(!record?.dest_compute && { declined: 'no-host' }) };
  }

  async function endOf(server: Server, record: Migration): Promise<Arrival | undefined> {
    if (record.status === 'reverted')
      return { outcome: 'reverted', reason: verdict?.fault ?? 'an earlier run or somebody else reverted it' };
    if (record.status !== 'confirmed' || server.status === 'ERROR') return failure(server, record);
    // The server was read before its record, and may be the older of the two.
    return server.host === record.dest_compute ? { outcome: 'moved', host: server.host } : undefined;
  }

  async function turn(): Promise<Arrival | undefined> {
    const server = await cloud.server(id);
    if (!server) return { outcome: 'passed-over', reason: 'it has been deleted' };
    const isBusy = server.task !== undefined || server.status === 'UNKNOWN';
    if (isBusy && destination !== undefined) return undefined;

    const record = await cloud.newestMigration(id);
    if (!record || record.uuid === former?.uuid) {
      if (isBusy || server.status === 'VERIFY_RESIZE' || !request) return undefined;
      if (sent && !sent.error && clock.now() - sent.at >= pace.graceMs) return failure(server);
      const declined = await ask(request);
      return declined && { outcome: 'failed', reason: declined.message, declined };
    }
    if (!isOurs(task, server, record, signature))
      return { outcome: 'passed-over', reason: 'somebody else is moving it' };
    if (record.dest_compute && record.dest_compute !== destination && isOpen(record)) {
      destination = record.dest_compute;
      await claimed?.(destination);
    }

    if (isBusy) return undefined;
    if (server.status === 'ERROR') return failure(server, record);
    if (server.status !== 'VERIFY_RESIZE') return isOpen(record) ? undefined : endOf(server, record);
    if (record.status !== 'finished') return undefined;
    if (!verdict) {
      verdict = await judge(server);
      // A check takes time, in which this move may have ended and another begun.
      if (road.check) return turn();
    }
    const refusal = await ask(verdict.body);
    const action = verdict.fault === undefined ? 'confirmed' : 'reverted';
    return refusal && { outcome: 'failed', reason: `it could not be ${action}: ${refusal.message}` };
  }

  if (request) await ask(request);
  for (;;) {
    await pauseAfter(road, sent?.at ?? start);
    const arrival = await turn();
    if (arrival) return arrival;
    // A verdict has a time of its own, so that a slow check cannot use it up.
    if (clock.now() - (verdict && sent && !sent.error ? sent.at : start) >= timeoutMs) {
      const cause = sent?.error ? ` (${sent.error.message})` : '';
      return { outcome: 'failed', reason: `it did not end within ${timeoutMs / 1000} s${cause}, and is left as it is` };
    }
  }
}
