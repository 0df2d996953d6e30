import type { DrainPreview } from '../../drain/plan/preview.ts';
import { Reply, route, type CallerRequest, type HttpServer, type Route, type RuleTable } from '../../http/index.ts';
import type { CatalogEntry } from '../../services/identity/index.ts';
import { Lane } from '../lane.ts';
import { drainRequest, whatIfRequest } from './requests.ts';
import { drainTask, whatIfTask, type Order, type Task } from './tasks.ts';
import type { WhatIfReport } from './what-if.ts';

const WHAT_IF = 'berth:what_if:ask';
const PLAN_DRAIN = 'berth:drain:plan';

export const rehearsalRules: RuleTable = { [WHAT_IF]: 'rule:context_is_admin', [PLAN_DRAIN]: 'rule:context_is_admin' };

/** With the wait for its turn. It is less than the silence after which the server drops a connection. */
const PATIENCE_MS = 240_000;

interface RehearsalDeps extends Pick<Order, 'plugins'> {
  /** There is none until the server listens. */
  readonly port: () => Pick<HttpServer, 'withOwnAddress'>;
  readonly catalog: readonly CatalogEntry[];
}

/** They change nothing, and keep nothing. */
export function rehearsalRoutes({ port, catalog, plugins }: RehearsalDeps): Route[] {
  const paths = Object.fromEntries(catalog.map(({ type, path }) => [type, path]));
  const lane = new Lane('what-ifs and drain plans');

  async function answer<Report>(task: Task, { caller, headers, signal, pause }: CallerRequest): Promise<Reply<Report>> {
    const deadline = performance.now() + PATIENCE_MS;
    const order = { task, paths, plugins, token: String(headers['x-auth-token']) };
    const { rehearseApart } = await import('./apart.ts');
    return lane.run(caller.credentials.project?.id ?? '', async () => {
      await pause();
      const body = await port()
        .withOwnAddress((server) => rehearseApart({ ...order, server }, deadline - performance.now(), signal()))
        .catch(async (error: unknown) => {
          // A client that has left is no fault.
          await pause();
          throw error;
        });
      return new Reply<Report>({ body });
    });
  }

  return [
    route({
      method: 'POST',
      path: '/v1/what-if',
      summary: 'Rehearse a request or a change of hardware',
      policy: WHAT_IF,
      query: [],
      body: whatIfRequest,
      mayLackBody: true,
      handle: (request) => answer<WhatIfReport>(whatIfTask(request.body), request),
    }),
    route({
      method: 'POST',
      path: '/v1/drain-plan',
      summary: 'Plan a drain, and move nothing',
      policy: PLAN_DRAIN,
      query: [],
      body: drainRequest,
      handle: (request) => answer<DrainPreview>(drainTask(request.body), request),
    }),
  ];
}
