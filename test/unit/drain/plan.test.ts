import { describe, expect, it } from 'vitest';
import { planOf } from '../../support/plans.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';

const old = (name = 'old', more = {}) => ({ name, cell: 'old', vcpus: 64, ...more });
const sized = (...counts) => counts.map((vcpus) => ({ name: `c${vcpus}`, vcpus }));
const on = (host, ...servers) => servers.map((each, at) => ({ name: `${host}-${at}`, host, ...each }));
const plan = (cloud, options, settings) => planOf(aSnapshot(cloud), options, settings);
const targets = ({ moves }) => Object.fromEntries(moves.map(({ name, target }) => [name, target]));
const codes = ({ stranded }) =>
  Object.fromEntries(stranded.flatMap(({ code, servers }) => servers.map(({ name }) => [name, code])));
const count = (items, wanted) => items.filter((item) => item === wanted).length;

describe('packing', () => {
  it('spreads servers by the size of each host when there is room to spare', () => {
    const hosts = [old(), { name: 'a' }, { name: 'b', vcpus: 32, memory_mb: 65_536, disk_gb: 2000 }];
    const chosen = Object.values(targets(plan({ hosts, servers: on('old', ...Array(12).fill({})) })));
    expect([count(chosen, 'a'), count(chosen, 'b')]).toEqual([4, 8]);
  });

  it('repairs the dead end that largest-first runs into', () => {
    const servers = on('old', ...[3, 3, 2, 2, 2].map((vcpus) => ({ flavor: `c${vcpus}` })));
    const made = plan({
      hosts: [old(), { name: 'a', vcpus: 6 }, { name: 'b', vcpus: 6 }],
      flavors: sized(2, 3),
      servers,
    });
    expect(made.stranded).toEqual([]);
    expect(targets(made)['old-0']).toBe(targets(made)['old-1']);
  });

  it('strands one large server rather than several small ones', () => {
    const servers = on('old', { flavor: 'c4' }, {}, {}, {}, {});
    const made = plan({ hosts: [old(), { name: 'a', vcpus: 4 }], flavors: sized(1, 4), servers });
    expect(codes(made)).toEqual({ 'old-0': 'no-host' });
  });

  it('keeps a server in its cell where it can, and else only if allowed', () => {
    const cloud = { hosts: [old(), old('near', { vcpus: 1 }), { name: 'far' }], servers: on('old', {}, {}) };
    const scope = { hosts: ['old'] };
    expect(Object.values(targets(plan(cloud, { scope }))).sort()).toEqual(['far', 'near']);
    expect(plan(cloud, { scope }).notes).toEqual([expect.stringContaining('1 move would change cell')]);
    expect(plan(cloud, { scope, staysInCell: true }).stranded[0].reason).toContain('(--stay-in-cell)');
  });

  it('avoids a host whose driver would refuse the image late', () => {
    const hosts = [old(), { name: 'a', traits: ['COMPUTE_STORAGE_BUS_VIRTIO'] }, { name: 'b', vcpus: 1 }];
    const images = [{ name: 'ide', properties: { hw_disk_bus: 'ide' } }];
    const made = plan({ hosts, images, servers: on('old', {}, {}) });
    expect(made.moves.map(({ target }) => target)).toEqual(['b']);
    expect(made.stranded[0].reason).toContain('hw_disk_bus');
  });

  it('moves a server with the one that it must join, and after it', () => {
    const servers = on('old', { hints: { same_host: [idOf('old-1')] }, flavor: 'c3' }, {});
    const made = plan({
      hosts: [old(), { name: 'a', vcpus: 3 }, { name: 'b', vcpus: 4 }],
      flavors: sized(1, 3),
      servers,
    });
    expect(made.moves).toMatchObject([
      { name: 'old-1', target: 'b', after: [] },
      { name: 'old-0', target: 'b', after: [idOf('old-1')] },
    ]);
  });
});

describe('affinity groups', () => {
  const groups = [{ name: 'g', policy: 'affinity' }];
  const member = { group: 'g' };

  it.each([
    { cloud: 'Berth', host: { capabilities: {} }, members: 1, moves: 1 },
    { cloud: 'Nova', host: {}, members: 1, moves: 0 },
    { cloud: 'Berth', host: { capabilities: {} }, members: 2, moves: 0 },
  ])('on $cloud, moves $moves of $members', ({ host, members, moves }) => {
    const made = plan({
      hosts: [old('old', host), { name: 'a' }],
      groups,
      servers: on('old', ...Array(members).fill(member)),
    });
    expect(made.moves).toHaveLength(moves);
    expect(Object.values(codes(made))).toEqual(Array(members - moves).fill('affinity'));
  });

  it('brings a split group together, one member at a time', () => {
    const servers = [...on('old', member, member), ...on('b', member)];
    const { moves } = plan({ hosts: [old(), { name: 'a' }, { name: 'b' }], groups, servers });
    expect(moves).toMatchObject([
      { target: 'b', after: [] },
      { target: 'b', after: [moves[0].server] },
    ]);
  });
});

describe('servers that cannot move', () => {
  it('gives each its reason and a remedy', () => {
    const metal = {
      'resources:VCPU': '0',
      'resources:MEMORY_MB': '0',
      'resources:DISK_GB': '0',
      'resources:CUSTOM_X': '1',
    };
    const made = plan(
      {
        hosts: [old(), old('dead', { up: false }), { name: 'a' }],
        flavors: [
          { name: 'small' },
          { name: 'metal', extra_specs: metal },
          { name: 'deep', root_gb: 50 },
          { name: 'roomy', ram_mb: 4096 },
        ],
        images: [{ name: 'plain' }, { name: 'hungry', min_ram_mb: 2048 }],
        servers: [
          ...on('old', { status: 'PAUSED' }, { status: 'VERIFY_RESIZE' }, { flavor: 'metal' }, { flavor: 'deep' }),
          { name: 'hungry', host: 'old', flavor: 'roomy', image: 'hungry' },
          { name: 'off', host: 'old', status: 'SHUTOFF' },
          ...on('dead', {}),
        ],
      },
      { flavorMap: ['deep', 'roomy'].map((from) => ({ from, to: 'small' })) },
    );
    const said = made.stranded.map(({ servers, code, advice }) => [servers[0].name, `${code}: ${advice}`]);
    expect(Object.fromEntries(said)).toEqual({
      'old-0': 'status: Unpause it.',
      'old-1': 'moving: Confirm or revert that move.',
      'old-2': expect.stringMatching(/^bare-metal/),
      'old-3': expect.stringMatching(/^new-flavor.*50 GB of root disk/),
      hungry: expect.stringMatching(/^new-flavor.*2048 MB of memory/),
      'dead-0': 'source-down: Bring dead back.',
    });
    expect(made.moves).toMatchObject([{ name: 'off', status: 'SHUTOFF', steered: true }]);
  });

  it('lists like cases once, with a fix that leaves the sources alone', () => {
    const made = plan({
      hosts: [old(), old('empty'), { name: 'spare', disabled: true }],
      servers: on('old', {}, {}, {}),
    });
    expect(made.stranded).toHaveLength(1);
    expect(made.stranded[0].servers).toHaveLength(3);
    expect(made.stranded[0].fixes.map(({ changes }) => changes)).toEqual([[{ kind: 'enable-host', host: 'spare' }]]);
  });
});

describe('new flavors', () => {
  const flavors = [{ name: 'small' }, { name: 'next', vcpus: 2 }];
  const flavorMap = [{ from: 'small', to: 'next' }];

  it('sends resizes where the scheduler would, and marks them as not steered', () => {
    const cloud = {
      hosts: [old(), { name: 'a' }, { name: 'b', memory_mb: 65_536 }],
      flavors,
      servers: on('old', {}, {}),
    };
    const { moves } = plan(cloud, { flavorMap }, { filter_scheduler: { ram_weight_multiplier: -10 } });
    const expected = {
      target: 'a',
      steered: false,
      new_flavor: { name: 'next' },
      claims: { [idOf('a')]: { VCPU: 2 } },
    };
    expect(moves).toMatchObject([expected, expected]);
  });

  it('keeps its own targets, and says so, where the scheduler would strand a server', () => {
    const made = plan(
      {
        hosts: [old(), { name: 'a', vcpus: 6 }, { name: 'b', vcpus: 6 }],
        flavors: [...sized(2, 3), { name: 'x' }, { name: 'y' }],
        servers: on('old', ...[...'xxyyy'].map((flavor) => ({ flavor }))),
      },
      {
        flavorMap: [
          { from: 'x', to: 'c3' },
          { from: 'y', to: 'c2' },
        ],
      },
    );
    expect(made.stranded).toEqual([]);
    expect(made.notes.join()).toContain('Left to itself it would strand');
  });

  it.each([
    [[{ from: 'smal', to: 'next' }], 'no flavor smal. Did you mean small?'],
    [[...flavorMap, { from: 'small', to: 'small' }], 'mapped to both next and small'],
  ])('refuses the map %j', (flavorMap, message) => {
    expect(() => plan({ hosts: [old()], flavors }, { flavorMap })).toThrow(message);
  });
});

it.each([
  [{ cell: 'olde' }, 'no host in cell olde. Did you mean old?'],
  [{ aggregate: 'racks' }, 'no aggregate racks. Did you mean rack?'],
  [{ aggregate: 'rack' }, 'no host in aggregate rack'],
  [{ hosts: ['old', 'elsewhere'] }, 'no host elsewhere'],
])('refuses the scope %j', (scope, message) => {
  expect(() => plan({ hosts: [old()], aggregates: [{ name: 'rack' }] }, { scope })).toThrow(message);
});

it('warns that a run would disable the other hosts of a compute service', () => {
  const hosts = [old('n1', { service: 'ironic' }), old('n2', { service: 'ironic' }), { name: 'a' }];
  expect(plan({ hosts }, { scope: { hosts: ['n1'] } }).notes).toEqual([
    'A run disables whole compute services, and so 1 other host too, such as n2.',
  ]);
  expect(plan({ hosts }, { scope: { hosts: ['ironic'] } }).notes).toEqual([]);
});
