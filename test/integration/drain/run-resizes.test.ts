import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { hostGroup } from '../../support/cloud.ts';
import { drainRig } from '../../support/drain-runs.ts';

describe('a resize that the scheduler lands off the plan', () => {
  let rig, flavors;
  beforeAll(async () => {
    // The scheduler prefers `wide`, which has the most memory, for as long as a server fits there.
    const targets = [
      hostGroup({ name: 'wide', cell: 'new', vcpus: 4, memory_mb: 262_144 }),
      hostGroup({ name: 'narrow', cell: 'new', vcpus: 2, memory_mb: 4096, disk_gb: 10 }),
    ];
    const config = '[filter_scheduler]\nram_weight_multiplier = 100\n';
    rig = await drainRig({ hosts: [hostGroup({ name: 'old', cell: 'old' }), ...targets], config });
    flavors = {};
    for (const [name, vcpus] of Object.entries({ a: 1, b: 1, two: 2, four: 4 }))
      flavors[name] = await rig.admin.addFlavor({ name, vcpus });
  });
  afterEach(() => rig.reset());

  /** Each entry is a server's flavor, and the host that the plan has for it. */
  async function planFor(entries, map) {
    const ids = [];
    for (const [flavor] of entries) ids.push(...(await rig.boot(['old'], { flavorRef: flavors[flavor] })));
    const plan = await rig.plan({ flavorMap: Object.entries(map).map(([from, to]) => ({ from, to })) });
    const { resource_providers } = (await rig.admin.placement.get('/resource_providers')).body;
    const providerOf = (host) => resource_providers.find(({ name }) => name === host).uuid;
    plan.targets = ['wide', 'narrow'].map((name) => ({
      name,
      service: name,
      provider: providerOf(name),
      cell: 'new',
      zone: 'nova',
    }));
    plan.moves = entries.map(([, target], at) => {
      const move = plan.moves.find(({ server }) => server === ids[at]);
      return { ...move, target, claims: { [providerOf(target)]: Object.values(move.claims)[0] } };
    });
    return { plan, ids };
  }
  const tight = () =>
    planFor(
      [
        ['a', 'narrow'],
        ['b', 'wide'],
      ],
      { a: 'two', b: 'four' },
    );
  const places = (ids) => Promise.all(ids.map(rig.where));

  it('stays there if the rest of the plan holds', async () => {
    const { plan, ids } = await planFor([['a', 'narrow']], { a: 'two' });
    expect((await rig.run(plan)).moves).toMatchObject([{ outcome: 'moved', planned_target: 'narrow', host: 'wide' }]);
    expect(await rig.history(ids[0])).toEqual(['resize confirmed']);
  });

  it('exchanges places with its like, at no further move', async () => {
    const { plan, ids } = await planFor(
      [
        ['a', 'narrow'],
        ['a', 'wide'],
        ['a', 'wide'],
      ],
      { a: 'two' },
    );
    expect(await rig.run(plan)).toMatchObject({ empty: true, counts: { moved: 3 } });
    expect(await places(ids)).toEqual(['ACTIVE on wide', 'ACTIVE on wide', 'ACTIVE on narrow']);
    for (const id of ids) expect(await rig.history(id)).toEqual(['resize confirmed']);
  });

  it("moves on to its planned host if it has taken another's room", async () => {
    const { plan, ids } = await tight();
    expect(await rig.run(plan)).toMatchObject({ empty: true, counts: { moved: 2 } });
    expect(await places(ids)).toEqual(['ACTIVE on narrow', 'ACTIVE on wide']);
    expect(await rig.history(ids[0])).toEqual(['resize confirmed', 'migration confirmed']);
  });

  it.each([
    ['resize', 1],
    ['confirmResize', 1],
    ['migrate', 1],
    ['confirmResize', 2],
  ])('is put right by the next run, if the first ends at its %s number %d', async (action, nth) => {
    const { plan, ids } = await tight();
    let seen = 0;
    async function intercept({ body }, send) {
      if (seen === nth) throw new Error('killed');
      if (body && action in body) seen++;
      return send();
    }
    await expect(rig.run(plan, { intercept })).rejects.toThrow('killed');
    expect(await rig.run(plan)).toMatchObject({ empty: true, counts: { failed: 0 } });
    expect(await places(ids)).toEqual(['ACTIVE on narrow', 'ACTIVE on wide']);
    expect(await rig.history(ids[0])).toEqual(['resize confirmed', 'migration confirmed']);
  });
});

it('stops at the first move, with advice, in a cloud that forbids moves between cells', async () => {
  const rig = await drainRig({ rules: {} });
  const [from, to] = [await rig.admin.addFlavor(), await rig.admin.addFlavor()];
  await rig.boot(['old-1', 'old-1'], { flavorRef: from });
  for (const flavorMap of [[], [{ from, to }]]) {
    const { stopped, counts } = await rig.run(await rig.plan({ flavorMap }), { parallel: 1 });
    expect(stopped).toEqual({ code: 'cross-cell-forbidden', message: expect.stringContaining('resize:cross_cell') });
    expect(counts).toMatchObject({ failed: 1, 'not-started': 1 });
  }
});
