import { withDeadline } from '../../../base/deadline.ts';
import { fullMessageOf, messageOf } from '../../../base/errors.ts';
import type { MarkRow } from '../db/mark-tables.ts';
import { providerLane, type Fault } from '../db/marks.ts';
import { desiredRouters } from '../db/router-state.ts';
import type { Provider } from '../model/router-driver.ts';
import { refusalStatusOf } from '../routing/drivers.ts';
import type { RoutingWorld } from '../routing/world.ts';
import type { Backend } from './backend.ts';

/** So that a few routers on which the backend hangs do not hold up the others. */
const ROUTERS_AT_ONCE = 16;

/** A driver's own backend. It hears of the routers of this provider alone, each by one call at a time. */
export function providerBackend({ db, clock, settings }: RoutingWorld, { name, driver }: Provider): Backend {
  const lane = providerLane(name);
  const deadline = { clock, deadlineMs: settings.router_driver_timeout * 1000 };
  return {
    lane,
    batch: 1,
    width: ROUTERS_AT_ONCE,
    async converge(marks, stopping) {
      const desired = await db.read((tx) =>
        desiredRouters(
          tx,
          lane,
          marks.map(({ id }) => id),
        ),
      );
      const faults = new Map<MarkRow, Fault>();
      for (const taken of marks) {
        const router = desired.get(taken.id);
        if (router === undefined) continue;
        const call = async (signal: AbortSignal) =>
          router ? driver.apply?.(router, signal) : driver.remove?.(taken.id, signal);
        await withDeadline(deadline, call, stopping).catch((error: unknown) => {
          const refused = refusalStatusOf(error) !== undefined;
          faults.set(taken, { refused, message: (refused ? messageOf(error) : fullMessageOf(error)) || 'It failed.' });
        });
      }
      return faults;
    },
  };
}
