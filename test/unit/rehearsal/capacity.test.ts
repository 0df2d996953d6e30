// The capacity table is arithmetic. Here it is held against the scheduler, which places the servers one by one.
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.ts';
import { PLAIN_IMAGE, flavorOf, whatIf } from '../../../src/rehearsal/index.ts';
import { landingOf } from '../../../src/rehearsal/what-if/landing.ts';
import { schedulerOptions } from '../../../src/services/compute/index.ts';
import { settingsOf } from '../../support/serve.ts';
import { aSnapshot, idOf, rehearse } from '../../support/snapshots.ts';

const settings = { scheduler: settingsOf(schedulerOptions) };
const gpu = (suffix) => ({ [`resources${suffix}:VGPU`]: '1' });

const FLAVORS = [
  { name: 'plain' },
  { name: 'wide', vcpus: 3, ram_mb: 2048, root_gb: 25 },
  { name: 'gpu', extra_specs: { 'resources:VGPU': '2' } },
  { name: 'two-cards', extra_specs: { ...gpu('_a'), ...gpu('_b'), group_policy: 'isolate' } },
  { name: 'any-cards', extra_specs: { ...gpu('_a'), ...gpu('_b'), group_policy: 'none' } },
  { name: 'uncrowded', extra_specs: { 'capabilities:num_instances': '<= 2' } },
];

function randomCloud(seed) {
  const random = seededRandom(seed);
  const upTo = (most) => Math.floor(random() * (most + 1));
  const inventory = (total) => ({
    total,
    reserved: 0,
    min_unit: 1,
    max_unit: total,
    step_size: 1,
    allocation_ratio: 1,
  });
  const hosts = Array.from({ length: 1 + upTo(4) }, (_, at) => ({
    name: `host-${at}`,
    zone: `az${upTo(1)}`,
    vcpus: 2 + upTo(10),
    memory_mb: 4096 + upTo(12_000),
    disk_gb: 10 + upTo(100),
  }));
  const snapshot = aSnapshot({ hosts, flavors: FLAVORS, servers: [{ name: 'first', host: 'host-0' }] });
  const pools = Array.from({ length: upTo(2) }, (_, at) => ({
    uuid: idOf(`pool-${at}`),
    name: `pool-${at}`,
    parent: null,
    inventories: { DISK_GB: inventory(20 + upTo(200)) },
    traits: ['MISC_SHARES_VIA_AGGREGATE'],
    aggregates: [idOf(`shared-${at}`)],
  }));
  const cards = snapshot.providers.flatMap((root, at) => {
    Object.assign(root.inventories.VCPU, {
      allocation_ratio: 1 + upTo(3) / 2,
      reserved: upTo(1),
      max_unit: 2 + upTo(3),
    });
    root.aggregates = pools.filter(() => random() < 0.6).flatMap(({ aggregates }) => aggregates);
    if (at > 0 && root.aggregates.length > 0 && random() < 0.7) delete root.inventories.DISK_GB;
    return Array.from({ length: upTo(3) }, (_, card) => ({
      uuid: idOf(`${root.name}-${card}`),
      name: `${root.name}-${card}`,
      parent: root.uuid,
      inventories: { VGPU: inventory(1 + upTo(4)) },
      traits: [],
      aggregates: [],
    }));
  });
  snapshot.providers.push(...pools, ...cards);
  return snapshot;
}

it('counts what the scheduler goes on to place, with nested and sharing providers and limits on units', () => {
  const seen = { exact: 0, estimated: 0, overlappingZones: 0 };
  for (let seed = 1; seed <= 50; seed++) {
    const snapshot = randomCloud(seed);
    for (const { flavor, total, zones, exact } of whatIf(snapshot, settings, {}).now.capacity) {
      seen[exact ? 'exact' : 'estimated']++;
      if (!exact) continue;
      if (Object.values(zones).reduce((sum, count) => sum + count) > total) seen.overlappingZones++;
      for (const [zone, count] of [[undefined, total], ...Object.entries(zones)]) {
        const spec = { projectId: '', userId: '', hints: {}, image: PLAIN_IMAGE, zone };
        const asked = { ...spec, flavor: flavorOf(snapshot.flavors.find(({ id }) => id === flavor.id)) };
        expect(landingOf(rehearse(snapshot), asked, 1000).placed, `seed ${seed}, ${flavor.name} in ${zone}`).toBe(
          count,
        );
      }
    }
  }
  expect(seen.exact).toBeGreaterThan(3 * seen.estimated);
  expect(Math.min(seen.estimated, seen.overlappingZones)).toBeGreaterThan(0);
});
