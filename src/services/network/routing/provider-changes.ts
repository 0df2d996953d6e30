import type { WriteTx } from '../../../store/index.ts';
import { setRouterHosts } from '../db/agents.ts';
import { DATA_PLANE, mark, openLane, setTrouble } from '../db/marks.ts';
import { setRouter, touchRouter } from '../db/routers.ts';
import { tables } from '../db/tables.ts';
import type { Provider } from '../model/router-driver.ts';
import { providerColumns } from './drivers.ts';

/**
 * Brings the stored links in step with the configuration, in which a provider may have another driver than at the last
 * start, or be gone. The marks of one that is gone wait for its return.
 */
export async function adoptProviders(tx: WriteTx, providers: readonly Provider[]): Promise<void> {
  const wanted = providers.map(providerColumns);
  for (const columns of wanted) {
    const { provider, lane, uses_gateways } = columns;
    if (lane !== DATA_PLANE) {
      await openLane(tx, lane);
      await setTrouble(tx, lane, null);
    }
    const stale = await tables(tx)
      .selectFrom('network_routers')
      .select(['id', 'lane'])
      .where('provider', '=', provider)
      .where((eb) => eb.or([eb('lane', '!=', lane), eb('uses_gateways', '!=', uses_gateways)]))
      .execute();
    for (const router of stale) {
      await setRouter(tx, router.id, columns);
      if (uses_gateways === 0) await setRouterHosts(tx, router.id, []);
      await touchRouter(tx, router.id);
      await mark(tx, 'router', router.id, router.lane);
    }
  }
  for (const { lane } of await tables(tx).selectFrom('network_lanes').select('lane').execute()) {
    const isServed = lane === DATA_PLANE || wanted.some((each) => each.lane === lane);
    if (!isServed) await setTrouble(tx, lane, 'Its driver is no longer in the configuration.');
  }
}
