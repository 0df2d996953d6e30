import { expect, it, vi } from 'vitest';
import { systemClock as clock } from '../../../src/base/clock.ts';
import { startLane } from '../../../src/services/network/backends/lane.ts';
import { findMark, mark } from '../../../src/services/network/db/marks.ts';
import { networkSchema } from '../../../src/services/network/db/tables.ts';
import { migrate } from '../../../src/store/index.ts';
import { testLog } from '../../support/log.ts';
import { afterwards } from '../../support/scope.ts';
import { testStore } from '../../support/store.ts';

const KEY = { lane: 'box', kind: 'router', id: 'r' };
const soon = (check) => vi.waitFor(check, 20_000);

it("puts right a call that a paused leader makes after its successor's", async () => {
  const { api: db } = await testStore();
  await migrate(db, networkSchema);
  const world = { leader: 'paused', wanted: 'old', held: undefined };
  async function replica(name, beforeCall) {
    const leases = { lease: async () => world.leader === name, release: async () => undefined };
    async function converge() {
      const { wanted } = world;
      await beforeCall?.();
      world.held = wanted;
      return new Map();
    }
    const lane = await startLane(
      { db, clock, log: testLog(), leases },
      { lane: KEY.lane, batch: 1, width: 1, converge },
    );
    afterwards(() => lane.stop());
  }
  function change(wanted) {
    world.wanted = wanted;
    return db.write((tx) => mark(tx, KEY.kind, KEY.id, KEY.lane));
  }

  let wake;
  await replica('paused', () => new Promise((resolve) => (wake = resolve)));
  await replica('successor');
  await change('old');
  await soon(() => expect(wake).toBeDefined());
  world.leader = 'successor';
  await change('new');
  await soon(async () => expect([world.held, await db.read((tx) => findMark(tx, KEY))]).toEqual(['new', undefined]));

  await Promise.resolve(wake());
  expect(world.held).toBe('old');
  await soon(() => expect(world.held).toBe('new'));
});
