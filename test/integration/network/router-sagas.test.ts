import { expect, vi } from 'vitest';
import { sagaKit } from '../../support/saga-kit.ts';
import { gatewayTo, planFor, routingClient, scriptedDriver } from './routing.ts';

const [old, next] = [scriptedDriver('old'), scriptedDriver('next')];
const cloud = planFor([old, next]);
const soon = (check) => vi.waitFor(check, { timeout: 10_000, interval: 10 });

sagaKit('a new router', {
  saga: 'router-addition',
  cloud,
  async arrange(user) {
    const admin = routingClient(user);
    const [flavor_id, outside] = [await admin.flavor('old'), await admin.outside()];
    const expectRouters = (count) => async (later) => {
      const now = routingClient(later);
      expect(await now.list('router', `flavor_id=${flavor_id}`)).toHaveLength(count);
      expect(await now.list('port', `network_id=${outside.network.id}`)).toHaveLength(count);
      await soon(() =>
        expect([...old.held.values()].filter((each) => each.flavor_id === flavor_id)).toHaveLength(count),
      );
    };
    return {
      perform: () => admin.postRouter({ flavor_id, ...gatewayTo(outside) }),
      expectDone: expectRouters(1),
      expectUndone: expectRouters(0),
    };
  },
});

sagaKit("a router's move", {
  saga: 'router-move',
  cloud,
  async arrange(user) {
    const admin = routingClient(user);
    const fields = { flavor_id: await admin.flavor('old'), admin_state_up: false, ...gatewayTo(await admin.outside()) };
    const { id, external_gateway_info } = await admin.create('router', fields);
    const flavor_id = await admin.flavor('next');
    const expectOn = (provider) => async (later) => {
      expect(await routingClient(later).show('router', id)).toMatchObject({ provider, external_gateway_info });
      await soon(() =>
        expect([old.held.has(id), next.held.has(id)]).toEqual([provider === 'old', provider === 'next']),
      );
    };
    return {
      perform: () => admin.putRouter({ id }, { flavor_id }),
      expectDone: expectOn('next'),
      expectUndone: expectOn('old'),
    };
  },
});
