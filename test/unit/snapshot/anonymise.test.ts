import fc from 'fast-check';
import { expect, it } from 'vitest';
import { anonymise, checkedSnapshot } from '../../../src/snapshot/index.ts';
import { aSnapshot, idOf, rehearse } from '../../support/snapshots.ts';

// Everything private has "acme" in it.
const HOSTS = ['acme-9', 'acme-10', 'Acme-x', 'r1.acme', 'r2.acme', 'zacme'];
const [ZONES, PROJECTS] = [
  ['acme-east', 'acme-west'],
  ['acme-red', 'acme-blue'],
];
const SERVERS = ['acme-a', 'acme-b', 'acme-c', 'acme-d'];
const TIERS = ['acme-gold', 'acme-tin', 'acme-gold, acme-tin', '7', '20000000000000', 'true'];
const DEMANDS = ['acme-gold', 's!= acme-tin', '<or> acme-tin <or> 7', '<in> acme-g', 's< acme-h', '>= 5', 'true'];

const OPTIONS = {
  scheduler: { limit_tenants_to_placement_aggregate: true, image_metadata_prefilter: true },
  filter_scheduler: {
    image_props_weight_multiplier: 2,
    enabled_filters: [
      'ComputeFilter',
      'ComputeCapabilitiesFilter',
      'AggregateInstanceExtraSpecsFilter',
      'AggregateMultiTenancyIsolation',
      'AggregateImagePropertiesIsolation',
    ],
  },
};

const oneOf = (list) => fc.constantFrom(...list);
const atMostOne = (choices) =>
  fc.oneof(fc.constant({}), ...Object.entries(choices).map(([key, list]) => fc.record({ [key]: oneOf(list) })));
const each = (names, fields) => fc.tuple(...names.map((name) => fc.record({ name: fc.constant(name), ...fields })));

const snapshots = fc
  .record({
    hosts: each(HOSTS, { zone: oneOf(ZONES), cell: oneOf(['acme-old', 'acme-new']), memory_mb: oneOf([8192, 9000]) }),
    aggregates: each(['acme-one', 'acme-two', 'acme-three'], {
      hosts: fc.subarray(HOSTS, { minLength: 3 }),
      metadata: fc.oneof(
        fc.record({ tier: oneOf(TIERS) }),
        atMostOne({
          filter_tenant_id: [...PROJECTS, PROJECTS.join(', ')],
          availability_zone: ZONES,
          ram_weight_multiplier: ['-3.5'],
          os_distro: ['debian'],
        }),
      ),
    }),
    flavors: each(['acme-small', 'acme-large'], {
      extra_specs: atMostOne({
        tier: DEMANDS,
        'aggregate_instance_extra_specs:tier': DEMANDS,
        'aggregate_instance_extra_specs:availability_zone': ZONES,
        'capabilities:host': ['acme-9', 's!= zacme', '<in> .acme', 's>= acme-9'],
        'capabilities:free_ram_mb': ['<in> 9', '>= 8500'],
      }),
    }),
    images: each(['acme-os'], { properties: atMostOne({ tier: TIERS, os_distro: ['debian', 'rocky'] }) }),
    groups: each(['acme-group'], { policy: oneOf(['anti-affinity', 'soft-affinity']), project: oneOf(PROJECTS) }),
    servers: each(SERVERS, {
      host: oneOf(HOSTS),
      flavor: oneOf(['acme-small', 'acme-large']),
      project: oneOf(PROJECTS),
      zone: oneOf([null, null, ...ZONES]),
      group: oneOf([undefined, 'acme-group']),
      hints: atMostOne({ different_host: [[idOf('acme-a').toUpperCase()], [idOf('acme-gone')]] }),
    }),
  })
  .map((given) => ({
    ...aSnapshot(given),
    gaps: ['Hosts: 2 ("acme-9", "acme gone"). So is r1.acme. Cause: Cannot reach https://acme.example'],
  }));

/** For each server: which hosts could take it, and which would. Hosts go by their places in the list. */
function answersOf(snapshot, seed) {
  const rehearsal = rehearse(snapshot, OPTIONS);
  const at = (host) => snapshot.hosts.findIndex(({ name }) => name === host?.name);
  return snapshot.servers.map(({ id }) => {
    const request = rehearsal.read(rehearsal.specToMove(rehearsal.guest(id)));
    return { fitting: rehearsal.fitting(request).map(at), chosen: at(rehearsal.decide(request, seed).found?.host) };
  });
}

it('leaves no name or id, and changes no answer of the scheduler', () => {
  const chosen = new Set();
  fc.assert(
    fc.property(snapshots, fc.nat(), (snapshot, seed) => {
      const hidden = checkedSnapshot(anonymise(snapshot), expect.unreachable);
      expect(JSON.stringify(hidden)).not.toMatch(/acme|-5[\da-f]{3}-/i);
      const answers = answersOf(snapshot, seed);
      expect(answersOf(hidden, seed)).toEqual(answers);
      for (const answer of answers) chosen.add(answer.chosen);
    }),
    { seed: 8, numRuns: 100 },
  );
  // Every host won at some time, and sometimes none did.
  expect(chosen.size).toBe(HOSTS.length + 1);
});

it('calls a host the same in a gap as elsewhere, and drops the cause', () => {
  const snapshot = {
    ...aSnapshot({ hosts: [{ name: 'b' }, { name: 'a' }] }),
    gaps: ['Down: 1 ("b"). Cause: at 10.0.0.1'],
  };
  expect(anonymise(snapshot)).toMatchObject({
    hosts: [{ name: 'host-2' }, { name: 'host-1' }],
    gaps: ['Down: 1 ("host-2").'],
  });
});
