import { Counter, Histogram, Registry } from 'prom-client';
import { Reply, openRoute, plainErrorBody, type Api, type Exchange } from '../../http/index.ts';
import type { Trouble } from '../../store/index.ts';

type Health = 'starting' | 'ready' | 'stopping';

export interface Probes {
  readonly api: Api;
  readonly metrics: Registry;
  readonly observe: (exchange: Exchange) => void;
  mark(health: Health): void;
}

function countRequests(registry: Registry): Probes['observe'] {
  const durations = new Histogram({
    name: 'berth_http_request_duration_seconds',
    help: 'Time to answer a request, by API and status. Long polls are left out.',
    labelNames: ['api', 'status'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [registry],
  });
  const requests = new Counter({
    name: 'berth_http_requests_total',
    help: 'Requests answered, by route and status.',
    labelNames: ['api', 'route', 'status'],
    registers: [registry],
  });
  return ({ api: prefix, route, status, seconds }) => {
    const api = prefix.slice(1);
    requests.inc({ api, route: route ? `${route.method} ${route.path}` : 'none', status });
    if (route?.routine !== 'long-poll') durations.observe({ api, status }, seconds);
  };
}

/** `/healthz` and `/metrics`, for load balancers and monitoring. Neither says anything of a host or a project. */
export function makeProbes(trouble: () => Promise<Trouble | undefined>, metrics = new Registry()): Probes {
  let health: Health = 'starting';
  const routes = [
    openRoute({
      method: 'GET',
      path: '/healthz',
      open: 'load balancers hold no token',
      routine: 'call',
      async handle() {
        const status = (health === 'ready' ? await trouble() : undefined) ?? health;
        return new Reply({ status: status === 'ready' ? 200 : 503, body: { status } });
      },
    }),
    openRoute({
      method: 'GET',
      path: '/metrics',
      open: 'Prometheus holds no token',
      routine: 'call',
      handle: async () =>
        new Reply({ headers: { 'content-type': metrics.contentType }, body: Buffer.from(await metrics.metrics()) }),
    }),
  ];
  return {
    api: { prefix: '', routes, errorBody: plainErrorBody },
    metrics,
    observe: countRequests(metrics),
    mark(latest) {
      health = latest;
    },
  };
}
