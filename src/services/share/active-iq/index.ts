import type { Registry } from 'prom-client';
import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import type { AsyncWeigher } from '../../../scheduling/index.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';
import { restClient, type RestClient } from '../netapp/rest.ts';
import { adviser } from './adviser.ts';
import { Breaker } from './breaker.ts';
import { activeIqClient } from './client.ts';
import { loginOf, type ActiveIqSettings } from './options.ts';
import type { ActiveIqStatus } from './routes.ts';
import { Scoreboard } from './scoreboard.ts';
import { withUnscoredLast } from './scores.ts';
import { Skip, skipOf } from './skip.ts';

export { activeIqOptions } from './options.ts';
export { activeIqRoutes, activeIqRules } from './routes.ts';

export interface ActiveIqDeps {
  readonly settings: { readonly netapp_active_iq: ActiveIqSettings };
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Registry;
  readonly hasActiveIqStandIn?: boolean | undefined;
}

export interface ActiveIq extends ActiveIqStatus {
  /** It takes the abort of its signal for the deadline. */
  readonly weigher: AsyncWeigher<ShareRequest, Pool>;
  readonly deadlineMs: number;
  stop(): Promise<void>;
}

function connect(settings: ActiveIqSettings, log: Log): RestClient {
  const { aiq_transport_type: transport, aiq_ssl_verify: verify } = settings;
  const login = loginOf(settings);
  const isLocal = /^(localhost|::1|127(\.\d+){3})$/.test(login.hostname);
  if ((transport === 'http' || !verify) && !isLocal) {
    log.warn({ hostname: login.hostname }, "Active IQ's password goes to a server whose identity is not checked");
  }
  return restClient({
    ...login,
    product: 'Active IQ',
    transport,
    port: settings.aiq_port,
    verify,
    caFile: settings.aiq_ssl_cert_path,
    caOption: 'aiq_ssl_cert_path',
  });
}

/** Rejects with the signal's reason as soon as it aborts, even while `work` waits for something that goes on. */
function until<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(skipOf(signal.reason)));
    work(signal).then(resolve, reject);
  });
}

/** Throws an `OperatorError` for options that are missing. It calls nobody until a share needs advice. */
export function startActiveIq({
  settings: { netapp_active_iq: settings },
  clock,
  log,
  metrics,
  hasActiveIqStandIn: isStandIn = false,
}: ActiveIqDeps): ActiveIq {
  const deadlineMs = Math.ceil(settings.aiq_timeout * 1000);
  const multiplier = settings.aiq_weight_multiplier;
  const rest = connect(settings, log);
  const scoreboard = new Scoreboard(clock, log, metrics);
  const late = new Skip('timeout', `Active IQ gave no answer within ${deadlineMs} ms.`);
  const breaker = new Breaker({
    clock,
    threshold: settings.aiq_breaker_failures,
    pauseMs: settings.aiq_breaker_pause * 1000,
    onOpen: ({ message }) =>
      log.warn({ cause: message, seconds: settings.aiq_breaker_pause }, 'Leaving Active IQ alone'),
    onClose: () => log.info({}, 'Active IQ answers again'),
  });

  async function inTime<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const over = new AbortController();
    clock.sleep(deadlineMs, over.signal).then(
      () => over.abort(late),
      () => undefined,
    );
    return until(over.signal, work).finally(() => over.abort());
  }

  const advise = adviser({
    client: activeIqClient(rest, settings),
    clock,
    keepMs: settings.aiq_cache_time * 1000,
    inTime,
  });

  async function scoresOf(request: ShareRequest, pools: readonly Pool[], deadline: AbortSignal) {
    const foreign = pools.find(({ capabilities }) => capabilities['vendor_name'] !== 'NetApp');
    if (foreign) throw new Skip('not_netapp', `${foreign.name} is not a NetApp pool.`);
    return breaker.run((opened) => {
      const over = new AbortController();
      deadline.addEventListener('abort', () => over.abort(late));
      opened.addEventListener('abort', () => over.abort(opened.reason));
      return until(over.signal, (signal) => advise(request, pools, signal));
    });
  }

  const weigher: AsyncWeigher<ShareRequest, Pool> = {
    name: 'active-iq',
    multiplier,
    async consult(request, pools, deadline) {
      try {
        const scores = await scoresOf(request, pools, deadline);
        scoreboard.advised(request.id, pools, scores);
        return withUnscoredLast(scores);
      } catch (error) {
        scoreboard.skipped(request.id, skipOf(error));
        throw error;
      }
    },
  };
  return { weigher, deadlineMs, breaker, scoreboard, multiplier, isStandIn, stop: () => rest.close() };
}
