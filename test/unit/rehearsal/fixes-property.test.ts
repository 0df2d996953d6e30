// The judge here shares nothing with the search: it edits the snapshot, loads it afresh, and boots one by one.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Rehearsal, flavorOf, imageOf, searchFixes, stageOf } from '../../../src/rehearsal/index.ts';
import { schedulerOptions } from '../../../src/services/compute/index.ts';
import { settingsOf } from '../../support/serve.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';
import { THOROUGH } from '../../support/thorough.ts';

const SETTINGS = { scheduler: settingsOf(schedulerOptions) };
const ZONES = ['east', 'west'];
const POLICIES = ['affinity', 'anti-affinity'];
const SIZES = [
  { name: 's', vcpus: 1, ram_mb: 2, root_gb: 1 },
  { name: 'm', vcpus: 2, ram_mb: 4, root_gb: 2 },
  { name: 'l', vcpus: 3, ram_mb: 7, root_gb: 2 },
];
const SPECS = { 'trait:CUSTOM_A': 'required', 'capabilities:vcpus_total': '>= 6', 'quota:cpu_shares': '2' };
const PROPERTIES = { 'trait:CUSTOM_B': 'required', 'trait:CUSTOM_A': 'required', os_distro: 'debian' };

const between = (min, max) => fc.integer({ min, max });
const oneIn = (odds) => fc.constantFrom(...Array.from({ length: odds }, (_, at) => at === odds - 1));
const sometimes = (...values) => fc.constantFrom(undefined, undefined, undefined, ...values);
const someOf = (record) =>
  fc
    .tuple(...Object.keys(record).map(() => oneIn(4)))
    .map((kept) => Object.fromEntries(Object.entries(record).filter((_, at) => kept[at])));

const hosts = fc.record({
  vcpus: between(4, 8),
  memory_mb: between(8, 16),
  disk_gb: between(6, 12),
  zone: fc.constantFrom(...ZONES),
  traits: fc.subarray(['CUSTOM_A', 'CUSTOM_B']),
  disabled: oneIn(5),
  up: oneIn(7).map((down) => !down),
  guests: fc.array(fc.record({ size: fc.constantFrom(...SIZES), group: sometimes('anti-affinity') }), { maxLength: 4 }),
});

const worlds = fc
  .record({
    machines: fc.array(hosts, { minLength: 2, maxLength: 5 }),
    flavor: fc.record({ vcpus: between(1, 6), ram_mb: between(1, 14), root_gb: between(1, 8) }),
    extra_specs: someOf(SPECS),
    properties: someOf(PROPERTIES),
    zone: sometimes(...ZONES),
    group: sometimes(...POLICIES),
    avoids: oneIn(5),
    count: fc.constantFrom(1, 1, 1, 2, 4),
  })
  .map(({ machines, flavor, extra_specs, avoids, ...request }) => {
    const servers = machines.flatMap(({ guests, ...host }, at) => {
      const left = { vcpus: host.vcpus, ram_mb: host.memory_mb, root_gb: host.disk_gb };
      return guests
        .filter(({ size }) => Object.keys(left).every((field) => (left[field] -= size[field]) >= 0))
        .map(({ size, group }, each) => ({ name: `s${at}.${each}`, host: `h${at}`, flavor: size.name, group }));
    });
    const hints = avoids && servers.length > 0 ? { different_host: [idOf(servers[0].name)] } : {};
    return {
      hosts: machines.map((host, at) => ({ ...host, name: `h${at}` })),
      servers,
      request: { ...request, hints, flavor: { name: 'asked', ...flavor, extra_specs } },
    };
  });

function load({ hosts, servers, request: { flavor, properties, zone, group, hints } }) {
  const snapshot = aSnapshot({
    hosts,
    servers,
    flavors: [...SIZES, flavor],
    images: [{ name: 'plain' }, { name: 'asked', properties }],
    groups: POLICIES.map((policy) => ({ name: policy, policy })),
  });
  const flavors = snapshot.flavors.map(flavorOf);
  const rule = group && { id: idOf(group), policy: group, maxPerHost: 1 };
  const spec = {
    projectId: 'red',
    flavor: flavors.at(-1),
    image: imageOf(snapshot.images[1]),
    zone,
    group: rule,
    hints,
  };
  return { rehearsal: new Rehearsal(stageOf(snapshot), SETTINGS), spec, flavors };
}

const targetsOf = (rehearsal, id) =>
  rehearsal.fitting(rehearsal.read(rehearsal.specToMove(rehearsal.guest(id)))).map(({ name }) => name);

/** Gives false for a change that cannot be made. */
function make(world, change) {
  const { request } = world;
  const host = (name) => world.hosts.find((each) => each.name === name);
  const actions = {
    'drop-image-property': () => delete request.properties[change.key],
    'drop-extra-spec': () => delete request.flavor.extra_specs[change.key],
    shrink: () => (request.flavor[change.field] = change.to),
    'use-flavor': () => (request.flavor = { ...SIZES.find(({ name }) => name === change.id), name: 'asked' }),
    'use-zone': () => (request.zone = change.zone),
    'leave-group': () => delete request.group,
    'drop-hint': () => delete request.hints[change.hint],
    'lower-count': () => (request.count = change.to),
    'enable-host': () => Object.assign(host(change.host), { disabled: false }),
    'bring-back-host': () => Object.assign(host(change.host), { up: true }),
    'move-server'() {
      const targets = targetsOf(load(world).rehearsal, change.server);
      world.servers.find(({ name }) => idOf(name) === change.server).host = change.to;
      return host(change.from).up && targets.includes(change.to);
    },
  };
  return Boolean(actions[change.kind]());
}

function fitsAfter(given, changes) {
  const world = structuredClone(given);
  if (!changes.every((change) => make(world, change))) return false;
  const { rehearsal, spec } = load(world);
  for (let left = world.request.count; left > 0; left--) {
    const { found } = rehearsal.decide(rehearsal.read(spec), left, { remaining: left });
    if (!found) return false;
    rehearsal.add({ id: `new ${left}`, host: found.host.name, spec, allocations: found.allocations });
  }
  return true;
}

function everySingleChange({ hosts, servers, request }, rehearsal) {
  const isNoLarger = ({ vcpus, ram_mb }) => vcpus <= request.flavor.vcpus && ram_mb <= request.flavor.ram_mb;
  const movesOf = ({ name, host: from }) =>
    targetsOf(rehearsal, idOf(name))
      .slice(0, 1)
      .map((to) => ({ kind: 'move-server', server: idOf(name), from, to }));
  return [
    ...Object.keys(request.properties).map((key) => ({ kind: 'drop-image-property', key })),
    ...Object.keys(request.flavor.extra_specs).map((key) => ({ kind: 'drop-extra-spec', key })),
    ...Object.keys(request.hints).map((hint) => ({ kind: 'drop-hint', hint })),
    // If any smaller amount fits, so does the least.
    ...['vcpus', 'ram_mb', 'root_gb'].map((field) => ({ kind: 'shrink', field, to: 1 })),
    ...SIZES.filter(isNoLarger).map(({ name }) => ({ kind: 'use-flavor', id: name })),
    ...ZONES.map((zone) => ({ kind: 'use-zone', zone })),
    { kind: 'leave-group' },
    { kind: 'lower-count', to: 1 },
    ...hosts.filter(({ disabled }) => disabled).map(({ name: host }) => ({ kind: 'enable-host', host })),
    ...hosts.filter(({ up }) => !up).map(({ name: host }) => ({ kind: 'bring-back-host', host })),
    // Where a server goes matters only with several to place, and the search leaves that to the scheduler.
    ...(request.count === 1 ? servers.flatMap(movesOf) : []),
  ];
}

it('every fix works, has no needless part and gives up no more than it must, and no single change is missed', () => {
  const seen = new Set();
  const check = (world) => {
    const { rehearsal, spec, flavors } = load(world);
    const options = { count: world.request.count, flavors, limit: 99 };
    const result = searchFixes(rehearsal, spec, options);
    const { fits, fixes, cutShort } = result;
    expect({ fits, cutShort }).toEqual({ fits: fitsAfter(world, []), cutShort: false });
    if (fits) return;
    // The same again, which it would not be if the search had left anything changed.
    expect(searchFixes(rehearsal, spec, options)).toEqual(result);

    for (const { changes, summary } of fixes) {
      expect(fitsAfter(world, changes), summary).toBe(true);
      seen.add(changes.length);
      for (const [at, change] of changes.entries()) {
        seen.add(change.kind);
        expect(fitsAfter(world, changes.toSpliced(at, 1)), `${summary} without part ${at}`).toBe(false);
        if (typeof change.to === 'number')
          expect(fitsAfter(world, changes.with(at, { ...change, to: change.to + 1 })), summary).toBe(false);
      }
    }
    const singles = fixes.filter(({ changes }) => changes.length === 1).map(({ changes }) => changes[0].kind);
    const missed = everySingleChange(world, rehearsal).filter(
      (each) => !singles.includes(each.kind) && fitsAfter(world, [each]),
    );
    expect(missed).toEqual([]);
  };
  fc.assert(fc.property(worlds, check), { seed: 8, numRuns: THOROUGH ? 2000 : 100 });

  const kinds = ['drop-image-property', 'drop-extra-spec', 'shrink', 'use-flavor', 'use-zone', 'leave-group'];
  const more = ['drop-hint', 'lower-count', 'enable-host', 'bring-back-host', 'move-server'];
  expect([...seen]).toEqual(expect.arrayContaining([...kinds, ...more, 1, 2, 3]));
});
