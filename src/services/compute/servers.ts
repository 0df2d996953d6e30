import type { Log } from '../../base/log.ts';
import { periodically } from '../../base/periodic.ts';
import type { Route } from '../../http/index.ts';
import type { Notifier } from '../../notifications/index.ts';
import type { Outbox, Publish, Sagas } from '../../saga/index.ts';
import type { Baremetal } from '../baremetal/index.ts';
import { consoleLogRoute } from './api/servers/console-log.ts';
import { createRoute } from './api/servers/create.ts';
import type { Needs } from './api/servers/dependencies.ts';
import { guestActionRoutes } from './api/servers/guest-actions.ts';
import { historyRoutes } from './api/servers/history.ts';
import { listRoutes } from './api/servers/list.ts';
import { lockRoutes } from './api/servers/lock.ts';
import { ServerLookup } from './api/servers/lookup.ts';
import { metadataRoutes } from './api/servers/metadata.ts';
import { migrationRoutes } from './api/servers/migrations.ts';
import { moveRoutes } from './api/servers/moves.ts';
import { networkDataRoute } from './api/servers/network-data.ts';
import { resetStateRoute } from './api/servers/reset-state.ts';
import { securityGroupRoutes } from './api/servers/security-groups.ts';
import { serverRoutes } from './api/servers/server.ts';
import { tagRoutes } from './api/servers/tags.ts';
import { timelinesRoute } from './api/servers/timelines.ts';
import { buryServer } from './db/server-copies.ts';
import { Herald } from './notifications/herald.ts';
import { bootProgramme, changeProgramme, deleteProgramme } from './notifications/lifecycle.ts';
import { confirmProgramme, moveProgramme, revertProgramme } from './notifications/moves.ts';
import { bootSaga } from './sagas/boot.ts';
import { changeGuestSaga } from './sagas/change-guest.ts';
import { deleteSaga } from './sagas/delete.ts';
import { confirmOverdue, confirmSaga, moveSaga, revertSaga, type StaleCopy } from './sagas/moves/index.ts';
import { followGuestPower } from './sagas/power-drift.ts';

const LONGEST_CONFIRM_PAUSE_MS = 10_000;

type ServerDependencies = Needs<
  | 'db'
  | 'cells'
  | 'clock'
  | 'settings'
  | 'hosts'
  | 'quotas'
  | 'scheduler'
  | 'images'
  | 'networks'
  | 'fleet'
  | 'placement'
  | 'runner'
> & {
  readonly baremetal: Pick<Baremetal, 'provisioner'>;
  readonly sagas: Sagas;
  readonly outbox: Outbox;
  readonly notifier: Notifier | undefined;
  readonly log: Log;
};

export interface Servers {
  readonly routes: Route[];
  /** To be served under `/berth`. */
  readonly berthRoutes: Route[];
  readonly powerChanged: Publish<string>;
  stop(): Promise<void>;
}

/** Registers the sagas of servers, and makes the routes that start them. */
export function startServers(deps: ServerDependencies): Servers {
  const { db, cells, sagas, outbox, settings } = deps;
  const herald = new Herald(deps);
  const world = {
    ...deps,
    herald,
    hostTimeoutMs: settings.DEFAULT.long_rpc_timeout * 1000,
    shutdownSeconds: settings.DEFAULT.shutdown_timeout,
    buryLater: outbox.topic<StaleCopy>('stale-copies', ({ cell, serverId, fence }) =>
      cells.write(cell, (tx) => buryServer(tx, serverId, fence)),
    ),
  };
  const parts = {
    ...deps,
    lookup: new ServerLookup(db, cells),
    boot: sagas.register(herald.follow(bootSaga(world), bootProgramme)),
    changeGuest: sagas.register(herald.follow(changeGuestSaga(world), changeProgramme)),
    deletion: sagas.register(herald.follow(deleteSaga(world), deleteProgramme)),
    moves: {
      start: sagas.register(herald.follow(moveSaga(world), moveProgramme)),
      confirm: sagas.register(herald.follow(confirmSaga(world), confirmProgramme)),
      revert: sagas.register(herald.follow(revertSaga(world), revertProgramme)),
    },
  };
  const windowMs = settings.DEFAULT.resize_confirm_window * 1000;
  const confirming =
    windowMs > 0
      ? periodically(deps, 'confirming overdue moves', Math.min(windowMs / 2, LONGEST_CONFIRM_PAUSE_MS), () =>
          confirmOverdue(world, parts.moves.confirm, windowMs),
        )
      : undefined;
  const areas = [
    createRoute,
    listRoutes,
    serverRoutes,
    metadataRoutes,
    tagRoutes,
    guestActionRoutes,
    moveRoutes,
    migrationRoutes,
    lockRoutes,
    resetStateRoute,
    securityGroupRoutes,
    consoleLogRoute,
    historyRoutes,
  ];
  return {
    routes: areas.flatMap((routesOf) => routesOf(parts)),
    berthRoutes: [networkDataRoute(parts, deps.baremetal.provisioner), timelinesRoute(parts)],
    powerChanged: outbox.topic('guest-power', (serverId) => followGuestPower(world, serverId)),
    stop: async () => confirming?.stop(),
  };
}
