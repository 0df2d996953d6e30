import { randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { WouldLoseData } from '../../src/services/share/backends/backend.ts';

const signal = new AbortController().signal;
const CLIENTS = [
  { address: '192.0.2.7', level: 'ro' },
  { address: '192.0.2.0/24', level: 'rw' },
];

/**
 * What every `ShareBackend` must do. Call it inside a `describe`. `rigOf` runs for each test, and may give the same
 * rig every time. A rig looks at the storage itself, behind the backend's back:
 *
 * - `backend`, with a first pool that has 3 GiB free;
 * - `inspect(share)` gives the `{ sizeGb, clients }` that really hold, or nothing if there is no volume;
 * - `fill(share, gb)` makes the share hold that much, which may be a fraction;
 * - `lose(share)` removes the volume.
 */
export function shareBackendContract(rigOf) {
  const promise = (name, body) =>
    it(name, async () => {
      const rig = await rigOf();
      const { backend } = rig;
      const [pool] = await backend.pools(signal);
      const place = { backend: backend.name.split('@')[1], pool: pool.name };
      const share = { id: randomUUID(), ...place, sizeGb: 1, thin: false, clients: [] };
      let fence = 0;
      const next = () => ({ fence: ++fence, signal });
      const isListed = async () => (await backend.volumes(signal)).some(({ id }) => id === share.id);
      try {
        await body({ rig, backend, pool, share, next, isListed });
      } finally {
        await backend.remove(share, next());
      }
    });

  promise('reports pools that a scheduler can use', async ({ backend, pool }) => {
    expect(backend.name).toMatch(/^[^@#]+@[^@#]+$/);
    expect(pool.name).toMatch(/^[^@#]+$/);
    expect(pool.freeGb).toBeGreaterThanOrEqual(3);
    expect(pool.totalGb).toBeGreaterThanOrEqual(pool.freeGb);
    expect(pool.capabilities).toMatchObject({
      storage_protocol: expect.stringContaining('NFS'),
      driver_handles_share_servers: false,
    });
  });

  promise('makes a share that admits nobody, once however often it is asked', async ({ rig, backend, share, next }) => {
    const order = next();
    const state = await backend.create(share, order, {});
    expect(state.exportLocations[0]).toMatch(/^\S+:\/\S+$/);
    expect(await backend.create(share, order, {})).toEqual(state);
    expect(await backend.create(share, next(), {})).toEqual(state);
    expect(await rig.inspect(share)).toMatchObject({ sizeGb: 1, clients: [] });
    const listed = (await backend.volumes(signal)).filter(({ id }) => id === share.id);
    expect(listed).toEqual([{ id: share.id, pool: share.pool }]);
  });

  promise('grows and shrinks a share, and leaves its clients alone', async ({ rig, backend, share, next }) => {
    await backend.create(share, next(), {});
    await backend.setClients({ ...share, clients: CLIENTS }, next());
    for (const sizeGb of [2, 2, 1]) {
      await backend.resize({ ...share, clients: CLIENTS, sizeGb }, next());
      expect(await rig.inspect(share)).toMatchObject({ sizeGb, clients: CLIENTS });
    }
  });

  promise('refuses to shrink below the used space, and works on afterwards', async ({ rig, backend, share, next }) => {
    await backend.create({ ...share, sizeGb: 2 }, next(), {});
    await rig.fill(share, 1.2);
    await expect(backend.resize(share, next())).rejects.toBeInstanceOf(WouldLoseData);
    expect(await rig.inspect(share)).toMatchObject({ sizeGb: 2 });
    await backend.resize({ ...share, sizeGb: 3 }, next());
    expect(await rig.inspect(share)).toMatchObject({ sizeGb: 3 });
  });

  promise('replaces the whole list of clients, in its order', async ({ rig, backend, share, next }) => {
    await backend.create(share, next(), {});
    for (const clients of [CLIENTS, CLIENTS, [{ ...CLIENTS[1], level: 'ro' }], []]) {
      await backend.setClients({ ...share, clients }, next());
      expect(await rig.inspect(share)).toMatchObject({ sizeGb: 1, clients });
    }
  });

  promise('never puts an empty volume in the place of a lost one', async ({ rig, backend, share, next, isListed }) => {
    await backend.create(share, next(), {});
    await rig.lose(share);
    for (const change of [
      () => backend.resize({ ...share, sizeGb: 2 }, next()),
      () => backend.setClients({ ...share, clients: CLIENTS }, next()),
    ]) {
      await expect(change()).rejects.toSatisfy((error) => !(error instanceof WouldLoseData));
    }
    expect(await isListed()).toBe(false);
    expect(await rig.inspect(share)).toBeUndefined();
  });

  promise('removes a share, and one that is not there', async ({ rig, backend, share, next, isListed }) => {
    const volume = { id: share.id, pool: share.pool };
    await backend.remove(volume, next());
    await backend.create(share, next(), {});
    await backend.setClients({ ...share, clients: CLIENTS }, next());
    expect(await isListed()).toBe(true);
    await backend.remove(volume, next());
    await backend.remove(volume, next());
    expect(await isListed()).toBe(false);
    expect(await rig.inspect(share)).toBeUndefined();
  });
}
