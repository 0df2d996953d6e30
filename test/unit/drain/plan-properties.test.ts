// The checker here reads only the snapshot and the plan, and shares no code with the planner or the scheduler.
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.ts';
import { planOf } from '../../support/plans.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';

const CLOUDS = 80;
const POOL = idOf('pool');
const FLAVORS = [
  { name: 'small' },
  { name: 'wide', vcpus: 4, ram_mb: 2048, root_gb: 20 },
  { name: 'deep', vcpus: 2, ram_mb: 6144, root_gb: 30 },
  { name: 'fast', vcpus: 2, extra_specs: { 'trait:CUSTOM_FAST': 'required' } },
  { name: 'gpu', extra_specs: { 'resources:VGPU': '2' } },
];
const GROUPS = [
  { name: 'apart', policy: 'anti-affinity' },
  { name: 'pairs', policy: 'anti-affinity', max_per_host: 2 },
  { name: 'together', policy: 'affinity' },
  { name: 'spread', policy: 'soft-anti-affinity' },
];

const inventory = (total) => ({ total, reserved: 0, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio: 1 });
const amounts = (allocations) =>
  Object.entries(allocations).flatMap(([uuid, held]) =>
    Object.entries(held).map(([name, amount]) => ({ uuid, name, amount })),
  );

function aCloud(random) {
  const below = (count) => Math.floor(random() * count);
  const pick = (items) => items[below(items.length)];
  const hosts = Array.from({ length: 5 + below(4) }, (_, at) => ({
    name: `h${at}`,
    cell: at < 2 ? 'old' : 'new',
    zone: pick(['east', 'west']),
    vcpus: 6 + below(12),
    memory_mb: 1024 * (8 + below(16)),
    traits: pick([[], ['CUSTOM_FAST']]),
    disabled: random() < 0.1,
    up: random() > 0.05,
  }));
  const count = 10 + below(20);
  const servers = Array.from({ length: count }, (_, at) => ({
    name: `s${at}`,
    host: pick(random() < 0.7 ? hosts.slice(0, 2) : hosts).name,
    flavor: pick(FLAVORS).name,
    status: pick(['PAUSED', 'SHUTOFF', ...Array(10).fill('ACTIVE')]),
    group: random() < 0.5 ? pick(GROUPS).name : undefined,
    zone: pick([null, null, null, 'east', 'west']),
    hints: random() < 0.2 ? { [pick(['same_host', 'different_host'])]: [idOf(`s${below(count)}`)] } : {},
  }));
  const snapshot = aSnapshot({ hosts, flavors: FLAVORS, groups: GROUPS, servers });

  const roots = [...snapshot.providers];
  const provider = (name, parent, inventories, traits = []) => ({
    uuid: idOf(name),
    name,
    parent,
    inventories,
    traits,
    aggregates: [],
  });
  for (const { name, uuid } of roots.filter(() => random() < 0.6)) {
    for (const card of [1, 2]) snapshot.providers.push(provider(`${name}-gpu${card}`, uuid, { VGPU: inventory(3) }));
  }
  if (random() < 0.5) {
    // Every disk is in one pool, which has room for only a few moves at once.
    let used = 0;
    for (const { allocations } of snapshot.servers) {
      const [held] = Object.values(allocations);
      allocations[POOL] = { DISK_GB: held.DISK_GB };
      used += held.DISK_GB;
      delete held.DISK_GB;
    }
    const pool = provider('pool', null, { DISK_GB: inventory(used + 10 + below(60)) }, ['MISC_SHARES_VIA_AGGREGATE']);
    snapshot.providers.push(pool);
    for (const root of roots) delete root.inventories.DISK_GB;
    for (const each of [pool, ...roots]) each.aggregates.push(idOf('storage'));
  }
  return { snapshot, flavorMap: pick([[], [{ from: 'small', to: 'wide' }]]) };
}

/** Plays a plan, and gives what it broke. `choose` picks the next event among the possible starts and confirms. */
function breaches(snapshot, plan, choose) {
  const found = [];
  const byKey = (items, key) => new Map(items.map((item) => [item[key], item]));
  const [providers, hosts] = [byKey(snapshot.providers, 'uuid'), byKey(snapshot.hosts, 'name')];
  const [servers, flavors, groups] = ['servers', 'flavors', 'groups'].map((list) => byKey(snapshot[list], 'id'));
  const places = new Map(snapshot.servers.map(({ id, host }) => [id, [host]]));
  const used = {};
  const add = (allocations, sign) => {
    for (const { uuid, name, amount } of amounts(allocations))
      used[uuid + name] = (used[uuid + name] ?? 0) + sign * amount;
  };
  for (const { allocations } of snapshot.servers) add(allocations, 1);

  function start(move) {
    const [server, host] = [servers.get(move.server), hosts.get(move.target)];
    const flavor = flavors.get(move.new_flavor?.id ?? server.flavor);
    const check = (rule, holds) => holds || found.push(`${server.name} to ${host.name}: ${rule}`);
    const others = snapshot.servers.filter((other) => other !== server);
    const there = others.filter(({ id }) => places.get(id).includes(host.name));
    const claims = amounts(move.claims);
    add(move.claims, 1);
    for (const { uuid, name } of claims) {
      check(`room for ${name}`, used[uuid + name] <= providers.get(uuid).inventories[name].total);
      check('provider', [uuid, providers.get(uuid).parent].includes(host.provider) || uuid === POOL);
    }
    const needs = {
      VCPU: flavor.vcpus,
      MEMORY_MB: flavor.ram_mb,
      DISK_GB: flavor.root_gb,
      VGPU: flavor.id === 'gpu' ? 2 : undefined,
    };
    for (const [name, amount] of Object.entries(needs))
      check(`claim of ${name}`, claims.find((each) => each.name === name)?.amount === amount);
    check('status', server.status !== 'PAUSED' && hosts.get(server.host).up);
    check('host', host.cell === 'new' && host.up && !host.disabled);
    check('zone', server.zone === null || server.zone === host.zone);
    check('trait', flavor.id !== 'fast' || providers.get(host.provider).traits.includes('CUSTOM_FAST'));
    const { policy, max_per_host } = groups.get(server.group) ?? {};
    const isMember = ({ group }) => group === server.group;
    if (policy === 'anti-affinity') check(policy, there.filter(isMember).length < max_per_host);
    if (policy === 'affinity') {
      check(policy, there.some(isMember));
      check(
        'one member at a time',
        others.filter(isMember).every(({ id }) => places.get(id).length === 1),
      );
    }
    const { same_host, different_host = [] } = server.hints;
    check('same_host', !same_host || there.some(({ id }) => same_host.includes(id) && places.get(id).length === 1));
    check(
      'different_host',
      !there.some(({ id, hints }) => different_host.includes(id) || hints.different_host?.includes(server.id)),
    );
    places.get(server.id).push(host.name);
  }

  const [waiting, running, confirmed] = [new Set(plan.moves), new Set(), new Set()];
  while (confirmed.size < plan.moves.length) {
    const move = choose(
      [...waiting].filter(({ after }) => after.every((id) => confirmed.has(id))),
      [...running],
    );
    if (waiting.delete(move)) {
      start(move);
      running.add(move);
      continue;
    }
    add(servers.get(move.server).allocations, -1);
    places.set(move.server, [move.target]);
    running.delete(move);
    confirmed.add(move.server);
  }
  return found;
}

const ORDERS = {
  'its own order': () => (ready, running) => running[0] ?? ready[0],
  'all at once, from the end': () => (ready, running) => ready.at(-1) ?? running.at(-1),
  'any order': (random) => (ready, running) =>
    [...ready, ...running][Math.floor(random() * (ready.length + running.length))],
};

const CASES = Array.from({ length: CLOUDS }, (_, seed) => {
  const { snapshot, flavorMap } = aCloud(seededRandom(seed));
  return { seed, snapshot, flavorMap, plan: planOf(snapshot, { flavorMap }) };
});

it.each(Object.keys(ORDERS))('no prefix of a plan overcommits a provider or breaks a rule, in %s', (order) => {
  for (const { seed, snapshot, plan } of CASES) {
    expect(breaches(snapshot, plan, ORDERS[order](seededRandom(seed))), `seed ${seed}`).toEqual([]);
  }
});

it('needs its dependencies: without them the checker finds breaches', () => {
  const found = CASES.flatMap(({ snapshot, plan }) => {
    const moves = plan.moves.map((move) => ({ ...move, after: [] }));
    return breaches(snapshot, { moves }, ORDERS['all at once, from the end']());
  });
  const rules = new Set(found.map((breach) => breach.split(': ')[1]));
  expect([...rules]).toEqual(expect.arrayContaining(['room for DISK_GB', 'same_host', 'one member at a time']));
});

it('moves or lists every server of the sources, once, and has a remedy for each that it lists', () => {
  for (const { seed, snapshot, plan } of CASES) {
    const named = [...plan.moves, ...plan.stranded.flatMap(({ servers }) => servers)].map(({ name }) => name);
    const expected = snapshot.servers.filter(({ host }) => ['h0', 'h1'].includes(host)).map(({ name }) => name);
    expect(named.sort(), `seed ${seed}`).toEqual(expected.sort());
    expect(plan.stranded.filter(({ fixes, advice }) => fixes.length === 0 && !advice)).toEqual([]);
  }
});

it('gives the same moves again, in whatever order the servers are listed', () => {
  for (const { snapshot, flavorMap, plan } of CASES.slice(0, 10)) {
    expect(planOf({ ...snapshot, servers: snapshot.servers.toReversed() }, { flavorMap }).moves).toEqual(plan.moves);
  }
});
