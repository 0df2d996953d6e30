import { describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { hostGroup } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import {
  CROSS_CELL,
  TWO_CELLS,
  bigFlavor,
  bootCount,
  boundHosts,
  claimsOf,
  lastAction,
  migrationsOf,
  movingCloud,
  perform,
  temporaryImages,
  whereabouts,
} from '../../support/moves.ts';
import { faultInjector, sagaKit } from '../../support/saga-kit.ts';
import { engine } from '../../support/store.ts';
import { THOROUGH } from '../../support/thorough.ts';

const never = () => new Promise(() => undefined);
const common = { rules: CROSS_CELL, log: testLog({ quiet: true }) };
const OLD = 'ACTIVE on old with 1 vCPUs';

const LAYOUTS = [
  { name: 'across cells', target: 'new', cloud: { ...common, hosts: TWO_CELLS } },
  {
    name: 'on one host',
    target: 'old',
    isVariant: true,
    cloud: {
      ...common,
      hosts: [hostGroup({ name: 'old', traits: ['CUSTOM_NEW'] })],
      config: '[DEFAULT]\nallow_resize_to_same_host = true',
    },
  },
];

async function aServer(admin) {
  const { id } = await admin.boot({ host: 'old', networks: [{ uuid: await admin.addNetwork() }] });
  return { id, resize: { resize: { flavorRef: await bigFlavor(admin) } } };
}

async function aMovedServer(admin) {
  const { id, resize } = await aServer(admin);
  await perform(admin, id, resize);
  return id;
}

/** The kit's audit checks the rest: claims, guests, copies and images. */
const standing = (id, where, status, host) => async (admin) => {
  expect(whereabouts(await admin.settled(id))).toBe(where);
  expect((await admin.settled(id))['OS-EXT-STS:power_state']).toBe(1);
  expect(await migrationsOf(admin, id)).toMatchObject([{ status }]);
  expect([await boundHosts(admin, id), await temporaryImages(admin)]).toEqual([[host], []]);
  expect((await lastAction(admin, id)).events.filter(({ result }) => result === null)).toEqual([]);
  expect(await bootCount(admin, id)).toBeGreaterThan(where === OLD ? 0 : 1);
};

for (const { name, target, cloud, isVariant } of LAYOUTS) {
  const verifying = (id) => standing(id, `VERIFY_RESIZE on ${target} with 2 vCPUs`, 'finished', target);

  sagaKit(`a resize ${name}`, {
    saga: 'server.move',
    cloud,
    isVariant,
    async arrange(admin) {
      const { id, resize } = await aServer(admin);
      return {
        perform: (user) => user.act(id, resize),
        expectDone: verifying(id),
        expectUndone: standing(id, OLD, 'error', 'old'),
      };
    },
  });

  for (const [action, saga, ...outcome] of [
    ['confirmResize', 'server.confirm-move', `ACTIVE on ${target} with 2 vCPUs`, 'confirmed', target],
    ['revertResize', 'server.revert-move', OLD, 'reverted', 'old'],
  ]) {
    sagaKit(`a ${action} ${name}`, {
      saga,
      cloud,
      isVariant,
      async arrange(admin) {
        const id = await aMovedServer(admin);
        return {
          perform: (user) => user.act(id, { [action]: null }),
          expectDone: standing(id, ...outcome),
          expectUndone: verifying(id),
        };
      },
    });
  }
}

sagaKit('a delete in VERIFY_RESIZE', {
  saga: 'server.delete',
  cloud: LAYOUTS[0].cloud,
  async arrange(admin) {
    const id = await aMovedServer(admin);
    return {
      perform: (user) => ok(user.compute.delete(`/servers/${id}`)),
      async expectDone(user) {
        await user.gone(id);
        expect(await migrationsOf(user, id)).toMatchObject([{ status: 'confirmed' }]);
        expect((await ok(user.compute.get('/limits'))).limits.absolute.totalCoresUsed).toBe(0);
      },
    };
  },
});

describe.each(engine === 'sqlite' || THOROUGH ? LAYOUTS : LAYOUTS.slice(0, 1))('a delete $name', ({ cloud }) => {
  it.each([
    ['server.move', undefined],
    ['server.confirm-move', 'confirmResize'],
    ['server.revert-move', 'revertResize'],
  ])('leaves nothing behind, at whichever step of %s it comes', async (saga, verdict) => {
    const faults = faultInjector();
    const { admin, expectClean } = await movingCloud({ ...cloud, sagas: faults.sagas });
    const { steps, pointOfNoReturn } = faults.definitions.get(saga);
    const turningPoint = steps.findIndex(({ name }) => name === pointOfNoReturn);
    for (const [at, { name }] of steps.entries()) {
      const { id, resize } = await aServer(admin);
      if (verdict) await perform(admin, id, resize);
      await expectClean();
      let goOn;
      const deleted = new Promise((resolve) => (goOn = resolve));
      const reached = new Promise((resolve) =>
        faults.inject(saga, name, async (run, context) => {
          resolve(await run({ ...context, finish: context.write }));
          await (at < turningPoint ? never() : deleted);
        }),
      );
      const acting = admin.act(id, verdict ? { [verdict]: null } : resize);
      await reached;
      goOn(await ok(admin.compute.delete(`/servers/${id}`)));
      await Promise.all([acting, admin.gone(id)]);
      await expectClean();
      const [{ uuid }] = await migrationsOf(admin, id);
      expect([await claimsOf(admin, id), await claimsOf(admin, uuid), await temporaryImages(admin)]).toEqual([
        {},
        {},
        [],
      ]);
    }
  });
});
