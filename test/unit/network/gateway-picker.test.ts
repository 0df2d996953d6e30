import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.ts';
import { builtInDriver } from '../../../src/services/network/model/built-in-driver.ts';

const ZONES = ['east', 'west', 'north', 'south'];

function* cases(strategy) {
  for (let seed = 1; seed <= 300; seed++) {
    const random = seededRandom(seed);
    const below = (bound) => Math.floor(random() * bound);
    const hosts = Array.from({ length: below(9) }, (_, at) => ({
      name: `host-${at}`,
      zones: [ZONES[below(ZONES.length)]],
      routers: below(4),
    }));
    const [present, ha, most] = [hosts.splice(0, below(3)), below(4) > 0, [1, 2, 3, Infinity][below(4)]];
    const driver = builtInDriver({ ha, distributed: false }, strategy, most);
    const pick = () => driver.pickGateways({ present, candidates: hosts, random: seededRandom(seed) }).hosts;
    const picked = pick();
    const passed = hosts.filter((host) => !picked.includes(host));
    yield { seed: `seed ${seed}`, present, hosts, wanted: ha ? most : 1, pick, picked, passed };
  }
}

it.each(['least-routers', 'random', 'zones'])(
  '%s fills up with distinct candidates, the same for a seed',
  (strategy) => {
    for (const { seed, present, hosts, wanted, pick, picked, passed } of cases(strategy)) {
      expect(picked.length, seed).toBe(Math.min(Math.max(wanted - present.length, 0), hosts.length));
      expect(passed.length, seed).toBe(hosts.length - picked.length);
      expect(pick(), seed).toEqual(picked);
    }
  },
);

const lighter = (passed, host) => passed.filter(({ routers }) => routers < host.routers);

it('least-routers passes over no host that has fewer routers', () => {
  for (const { seed, picked, passed } of cases('least-routers')) {
    expect(
      picked.flatMap((host) => lighter(passed, host)),
      seed,
    ).toEqual([]);
  }
});

it('zones covers as many zones as it can, and takes the lightest hosts of each', () => {
  const zonesOf = (...lists) => new Set(lists.flat().map(({ zones }) => zones[0])).size;
  for (const { seed, present, hosts, picked, passed } of cases('zones')) {
    expect(zonesOf(present, picked), seed).toBe(Math.min(zonesOf(present) + picked.length, zonesOf(present, hosts)));
    const missed = picked.flatMap((host) => lighter(passed, host).filter(({ zones }) => zones[0] === host.zones[0]));
    expect(missed, seed).toEqual([]);
  }
});

it('shares the active role among hosts that are tied', () => {
  const candidates = ZONES.map((name) => ({ name, zones: [name], routers: 0 }));
  const driver = builtInDriver({ ha: true, distributed: false }, 'least-routers', Infinity);
  const random = seededRandom(1);
  const actives = Array.from({ length: 400 }, () => driver.pickGateways({ present: [], candidates, random }).hosts[0]);
  for (const host of candidates) expect(actives.filter((each) => each === host).length).toBeGreaterThan(60);
});
