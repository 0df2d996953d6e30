// The one port, as an operator sees it: its TLS, its public address, its log and its way of closing.
import { Gauge } from 'prom-client';
import { isoSeconds, systemClock, type Clock } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { option, type OptionTable, type Settings } from '../../base/options.ts';
import { periodically } from '../../base/periodic.ts';
import { readAuthorities } from '../../client/authorities.ts';
import { corsOptions, forwardingOptions, serveHttp, type HttpServer, type HttpSettings } from '../../http/index.ts';
import { certifiedUrl, readCertificate, tlsOptions, type Certificate } from './certificate.ts';
import { mergeOptions, type Configuration } from '../config/index.ts';
import type { Parts } from '../parts.ts';
import type { Probes } from './probes.ts';
import { requestLog, requestLogOptions } from './request-log.ts';

const REREAD_MS = 5_000;

const shutdownOptions = {
  DEFAULT: {
    shutdown_delay: option.number(
      0,
      'Seconds to go on serving after SIGTERM, with /healthz at 503, so that a load balancer notices.',
      { min: 0, max: 3_600 },
    ),
    graceful_shutdown_timeout: option.integer(
      60,
      'Seconds that requests under way then get to finish. 0 is no limit.',
      { min: 0, max: 604_800 },
    ),
  },
} satisfies OptionTable;

export const portOptions = mergeOptions(tlsOptions, forwardingOptions, corsOptions, requestLogOptions, shutdownOptions);

function shutdownTimes({ DEFAULT }: Settings<typeof shutdownOptions>): { delayMs: number; timeoutMs: number } {
  return { delayMs: DEFAULT.shutdown_delay * 1000, timeoutMs: DEFAULT.graceful_shutdown_timeout * 1000 || Infinity };
}

interface PortPlan {
  readonly listen: Pick<HttpSettings, 'host' | 'port'>;
  readonly configuration: Pick<Configuration<typeof portOptions>, 'settings' | 'fail'>;
  readonly log: Log;
  readonly clock?: Clock;
}

type Served = Pick<HttpSettings, 'apis' | 'policy' | 'authenticate' | 'challenge'> & { readonly probes: Probes };

export interface Port extends Pick<HttpServer, 'url' | 'withOwnAddress'> {
  /** What clients should use. It differs from `url` behind a proxy, or when the certificate names another host. */
  readonly publicUrl: string;
  /** The file of the authority that clients must trust, if it is a private one. */
  readonly cacert: string | undefined;
  /** Closes the port as gently as the configuration allows. */
  readonly drain: () => Promise<void>;
}

interface Renewal {
  readonly first: Certificate;
  readonly read: () => Certificate;
  readonly server: HttpServer;
  readonly probes: Probes;
}

/** Shows a new certificate once its files are whole. A bad one is reported once, and the old one stays. */
function keepRenewed({ log, clock = systemClock }: PortPlan, { first, read, server, probes }: Renewal) {
  const expiry = new Gauge({
    name: 'berth_tls_certificate_expiry_timestamp_seconds',
    help: 'When the certificate that the port shows runs out.',
    registers: [probes.metrics],
  });
  function note({ expiresAt }: Certificate): void {
    expiry.set(expiresAt / 1000);
    if (expiresAt < clock.now()) log.warn({ expired_at: isoSeconds(expiresAt) }, 'the certificate has expired');
  }
  let shown = first;
  let fault: string | undefined;
  note(first);
  return periodically({ clock, log }, 'renewing the certificate', REREAD_MS, () => {
    try {
      const latest = read();
      fault = undefined;
      if (latest.context.cert !== shown.context.cert) {
        server.renew(latest.context);
        log.info({ expires_at: isoSeconds(latest.expiresAt) }, 'a new certificate is in use');
        note((shown = latest));
      }
    } catch (error) {
      if (fault !== messageOf(error)) log.warn({ cause: messageOf(error) }, 'the old certificate stays in use');
      fault = messageOf(error);
    }
    return Promise.resolve();
  });
}

/** Checks the options and files at once, so that a fault in them is heard of before a long start. */
export function preparePort(plan: PortPlan, { onStop }: Parts): (served: Served) => Promise<Port> {
  const { configuration, log } = plan;
  const { settings } = configuration;
  const { ssl } = settings;
  const { cert_file: certFile } = ssl;
  for (const name of ['key_file', 'ciphers'] as const) {
    if (certFile === undefined && ssl[name] !== undefined)
      configuration.fail('ssl', name, 'this needs cert_file beside it');
  }
  if (ssl.cacert !== undefined) readAuthorities(ssl.cacert);
  const read = certFile === undefined ? undefined : () => readCertificate(certFile, ssl);
  const first = read?.();
  const logRequest = requestLog(log, settings);

  return async ({ probes, ...served }) => {
    const server = await serveHttp({
      ...plan.listen,
      ...served,
      log,
      cors: settings.cors,
      forwarding: settings,
      tls: first?.context,
      observe(exchange) {
        probes.observe(exchange);
        logRequest(exchange);
      },
    });
    onStop(() => server.close());
    if (read && first) {
      const renewing = keepRenewed(plan, { first, read, server, probes });
      onStop(() => renewing.stop());
    }
    return {
      url: server.url,
      withOwnAddress: server.withOwnAddress,
      publicUrl: settings.DEFAULT.public_endpoint ?? (first ? certifiedUrl(server.url, first) : server.url),
      cacert: ssl.cacert ?? (first?.hasRoot ? certFile : undefined),
      async drain() {
        probes.mark('stopping');
        const cut = await server.drain(shutdownTimes(settings));
        if (cut > 0) log.warn({ requests: cut }, 'requests were cut short at graceful_shutdown_timeout');
      },
    };
  };
}
