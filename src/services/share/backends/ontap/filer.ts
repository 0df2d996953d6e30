import type { Clock } from '../../../../base/clock.ts';
import { withDeadline } from '../../../../base/deadline.ts';
import { RestError, restClient, type RestCall } from '../../netapp/rest.ts';
import type { BackendSettings } from './options.ts';
import { optionalText, text } from './records.ts';

const FIRST_POLL_MS = 25;
const SLOWEST_POLL_MS = 2000;
/** With some twenty fields to a record, a page stays far below the limit on a reply. */
const PAGE_RECORDS = 1000;

export const isNotFound = (error: unknown): boolean => error instanceof RestError && error.code === '4';
export const isForbidden = (error: unknown): boolean =>
  error instanceof RestError && error.status !== 401 && (error.code === '6' || error.status === 403);

type Query = NonNullable<RestCall['query']>;

/** ONTAP's REST API, with a time limit on each request and each job. */
export interface Filer {
  get(path: string, query: Query, signal: AbortSignal): Promise<unknown>;
  list(path: string, query: Query, signal: AbortSignal): Promise<unknown[]>;
  /** Waits for the job, if it starts one, and rejects with a failed job's own message. */
  change(call: RestCall, signal: AbortSignal, jobSeconds?: number): Promise<void>;
  /** Waits until the jobs that are under way now, and whose description matches, have ended either way. */
  outwait(description: RegExp, signal: AbortSignal, jobSeconds?: number): Promise<void>;
  /** Tries `work` again while ONTAP refuses it as a bad request or a conflict, for as long as a job may take. */
  insist(work: () => Promise<void>, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

export function connectFiler(section: string, options: BackendSettings, clock: Clock): Filer {
  const seconds = options.netapp_rest_operation_timeout;
  const rest = restClient({
    product: 'ONTAP',
    transport: options.netapp_transport_type,
    hostname: options.netapp_server_hostname,
    port: options.netapp_server_port,
    username: options.netapp_login,
    password: options.netapp_password,
    verify: options.netapp_ssl_cert_verify,
    caFile: options.netapp_ssl_cert_path,
    caOption: `[${section}] netapp_ssl_cert_path`,
  });

  async function inTime<T>(
    send: (call: RestCall, signal: AbortSignal) => Promise<T>,
    call: RestCall,
    signal: AbortSignal,
  ): Promise<T> {
    try {
      return await withDeadline({ clock, deadlineMs: seconds * 1000 }, (limited) => send(call, limited), signal);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof RestError) throw error;
      throw new Error(`ONTAP did not answer ${call.method ?? 'GET'} ${call.path} within ${seconds} s.`, {
        cause: error,
      });
    }
  }
  const send = (call: RestCall, signal: AbortSignal) => inTime(rest.call.bind(rest), call, signal);
  const get: Filer['get'] = async (path, query, signal) => (await send({ path, query }, signal)).body;
  const list: Filer['list'] = (path, query, signal) =>
    inTime(rest.list.bind(rest), { path, query: { ...query, max_records: PAGE_RECORDS } }, signal);

  /** Gives a function that waits a little longer at each call, or gives false once `limit` seconds have passed. */
  function patience(limit: number, signal: AbortSignal): () => Promise<boolean> {
    const deadline = clock.now() + limit * 1000;
    let pause = FIRST_POLL_MS;
    return async () => {
      const left = deadline - clock.now();
      if (left <= 0) return false;
      await clock.sleep(Math.min(pause, left), signal).catch(() => signal.throwIfAborted());
      pause = Math.min(pause * 2, SLOWEST_POLL_MS);
      return true;
    };
  }

  /** Gives the job's last record. */
  async function endOf(uuid: string, signal: AbortSignal, limit = seconds): Promise<unknown> {
    const wait = patience(limit, signal);
    for (;;) {
      const job = await get(`/api/cluster/jobs/${encodeURIComponent(uuid)}`, {}, signal);
      const state = text(job, 'state');
      if (state === 'success' || state === 'failure') return job;
      if (!(await wait())) throw new Error(rest.quote(`ONTAP's job ${uuid} is still ${state} after ${limit} s.`));
    }
  }

  return {
    get,
    list,

    async change(call, signal, jobSeconds) {
      const { status, body } = await send(call, signal);
      if (status !== 202) return;
      const job = await endOf(text(body, 'job.uuid'), signal, jobSeconds);
      if (text(job, 'state') === 'success') return;
      const message = optionalText(job, 'error.message') ?? optionalText(job, 'message') ?? 'It gave no reason.';
      throw new Error(`ONTAP's job failed: ${rest.quote(message)}`);
    },

    async outwait(description, signal, jobSeconds) {
      const jobs = await list('/api/cluster/jobs', { state: 'queued|running|paused', fields: 'description' }, signal);
      for (const job of jobs) {
        if (!description.test(optionalText(job, 'description') ?? '')) continue;
        await endOf(text(job, 'uuid'), signal, jobSeconds).catch((error: unknown) => {
          if (!isNotFound(error)) throw error;
        });
      }
    },

    async insist(work, signal) {
      const wait = patience(seconds, signal);
      for (;;) {
        try {
          await work();
          return;
        } catch (error) {
          const isRefused = error instanceof RestError && (error.status === 400 || error.status === 409);
          if (!isRefused || !(await wait())) throw error;
        }
      }
    },

    close: () => rest.close(),
  };
}
