import { describe, expect, it } from 'vitest';
import { PLAIN_IMAGE, flavorOf } from '../../../src/rehearsal/index.ts';
import { idOf, rehearse } from '../../support/snapshots.ts';
import { CLAIM, FLAVOR, refuse, standIn } from './stand-in.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e'];

/** Five hosts, each with a server and a group of its own name. */
function filled(options) {
  const cloud = standIn(options);
  for (const name of NAMES) {
    cloud.addHost(name, { zone: 'east' });
    const { id } = cloud.addServer(`on-${name}`, name);
    cloud.groups.push({ id: name, policy: 'anti-affinity', rules: {}, project_id: 'red', members: [id] });
  }
  return cloud;
}

/** Acts once, at the first request that matches. */
function once(cloud, pattern, act) {
  cloud.intercept = (line) => {
    if (!pattern.test(line)) return;
    cloud.intercept = () => undefined;
    act();
  };
}

const failing = (pattern, status) => (line) => (pattern.test(line) ? refuse(status) : undefined);
const gapWith = (text) => expect.stringContaining(text);
const names = (list) => list.map(({ name }) => name);
const places = ({ servers }) => Object.fromEntries(servers.map(({ name, host }) => [name, host]));
const unlisted = ({ hosts }) => names(hosts.filter((host) => host.has_unlisted_servers));

describe('lists', () => {
  it('are read to their ends with GET alone, a few requests at a time', async () => {
    const cloud = filled();
    const snapshot = await cloud.take({ concurrency: 3 });
    expect(snapshot.servers).toMatchObject(NAMES.map((name) => ({ host: name, group: name, flavor: '1' })));
    expect(cloud.requests.filter((line) => !line.startsWith('GET '))).toEqual([]);
    expect(cloud.mostAtOnce).toBe(3);
  });

  it('go on after a page that the service cut short', async () => {
    const cloud = filled();
    cloud.hypervisors[1].isDropped = true;
    const { hosts, gaps } = await cloud.take();
    expect(names(hosts)).toEqual(['a', 'c', 'd', 'e']);
    expect(gaps).toContainEqual(gapWith('Compute providers with no hypervisor: 1 ("b")'));
  });

  it('begin again when their marker is deleted', async () => {
    const cloud = filled();
    cloud.flavors.push(...['2', '3', '4'].map((id) => ({ ...cloud.flavors[0], id, name: id })));
    once(cloud, /flavors.*marker=2/, () => cloud.flavors.splice(1, 1));
    expect(names((await cloud.take()).flavors)).toEqual(['small', '3', '4']);
  });

  it('skip no group when deletions shift the offsets', async () => {
    const cloud = filled();
    once(cloud, /groups.*offset=1/, () => cloud.groups.splice(0, 2));
    expect((await cloud.take()).groups.map(({ id }) => id)).toEqual(['c', 'd', 'e']);
  });

  it('are given up if their pages go round in a circle', async () => {
    const cloud = filled();
    cloud.intercept = (line) => (line.includes('/images') ? { images: cloud.images, next: '/more' } : undefined);
    expect((await cloud.take()).gaps).toContainEqual(expect.stringMatching(/^Images are missing.*in a circle/));
  });
});

describe('a service that fails', () => {
  it.each([429, 500, 503])('with %i for a moment is asked again', async (status) => {
    const [steady, shaky] = [filled(), filled()];
    let count = 0;
    shaky.intercept = () => (++count % 5 === 1 ? refuse(status) : undefined);
    const [wanted, got] = [await steady.take(), await shaky.take({ concurrency: 1 })];
    expect(got).toEqual({ ...wanted, taken_at: got.taken_at });
  });

  it('is not asked again when it forbids, and is recorded with its cause', async () => {
    const cloud = filled();
    cloud.intercept = failing(/GET image/, 403);
    const { gaps, images } = await cloud.take();
    expect(gaps).toContain('Images are missing. Cause: Refused with 403.');
    expect(gaps).toContain('Share types and pools are missing. Cause: The catalog has no sharev2 service.');
    expect(images).toMatchObject([{ id: idOf('image'), listed: false }]);
    expect(cloud.requests.filter((line) => line.includes('GET image'))).toHaveLength(1);
  });

  it('halfway through the servers leaves none, and no host that looks empty', async () => {
    const cloud = filled();
    cloud.intercept = failing(/servers.detail.*marker/, 500);
    const snapshot = await cloud.take();
    expect(snapshot.servers).toEqual([]);
    expect(snapshot.other_claims).toHaveLength(5);
    expect(unlisted(snapshot)).toEqual(NAMES);
  });

  it("leaves Placement's compute roots as the hosts", async () => {
    const cloud = filled({ catalog: ['placement'] });
    cloud.addHost('storage', { totals: { DISK_GB: 1000 } });
    const snapshot = await cloud.take();
    expect(snapshot.hosts).toMatchObject(NAMES.map((name) => ({ name, up: true, has_unlisted_servers: true })));
    expect(snapshot.gaps).toContainEqual(gapWith('Compute is missing'));
  });

  it('is an error when it leaves nothing of the hardware', async () => {
    const cloud = filled();
    cloud.intercept = failing(/resource_providers/, 403);
    await expect(cloud.take()).rejects.toThrow(/None of the cloud's hardware could be read.*Refused with 403/);
  });
});

describe('a cell that is down', () => {
  it('has its hosts kept, marked and in their zone, though Nova lists no hypervisor then', async () => {
    const cloud = filled();
    cloud.addHost('f', { name: 'f.example.org' });
    cloud.services[0] = { host: 'a', status: 'UNKNOWN' };
    cloud.servers.shift();
    cloud.aggregates.push({
      id: 1,
      uuid: idOf('west'),
      name: 'w',
      metadata: { availability_zone: 'west' },
      hosts: ['a'],
    });
    cloud.intercept = failing(/os-hypervisors/, 500);
    const snapshot = await cloud.take();
    expect(names(snapshot.hosts)).toEqual([...NAMES, 'f']);
    expect(snapshot.hosts[0]).toMatchObject({ up: false, zone: 'west' });
    expect(unlisted(snapshot)).toEqual(['a']);
    expect(snapshot.gaps).toContainEqual(gapWith('Hosts in a cell that is down: 1 ("a")'));
  });

  it.each([
    { name: 'is back', reply: undefined, host: 'a', doubtful: [] },
    { name: 'is still down', reply: { server: { id: idOf('on-a'), status: 'UNKNOWN' } }, doubtful: ['a'] },
  ])('during the list is found out by its claims, when it $name', async ({ reply, host, doubtful }) => {
    const cloud = filled();
    cloud.servers[0].isDropped = true;
    cloud.intercept = (line) => (line.includes(`/servers/${idOf('on-a')}`) ? reply : undefined);
    const snapshot = await cloud.take();
    expect(places(snapshot)['on-a']).toBe(host);
    expect(unlisted(snapshot)).toEqual(doubtful);
  });
});

it('follows servers that come, go, move and grow while the cloud is read', async () => {
  const cloud = filled();
  once(cloud, /GET placement/, () => {
    const [gone, moved, grown] = cloud.servers;
    cloud.claims.delete(gone.id);
    cloud.servers.shift();
    cloud.put(moved, 'e');
    cloud.claims.set(idOf('migration'), { [idOf('b')]: { resources: CLAIM } });
    cloud.put(Object.assign(grown, { flavor: { ...FLAVOR, ram: 1024 } }), 'c', { ...CLAIM, MEMORY_MB: 1024 });
    cloud.addServer('new', 'a');
  });
  const snapshot = await cloud.take();
  expect(places(snapshot)).toEqual({ 'on-b': 'e', 'on-c': 'c', 'on-d': 'd', 'on-e': 'e', new: 'a' });
  expect(snapshot.flavors).toMatchObject([{ listed: true }, { name: 'small', ram_mb: 1024, listed: false }]);
  expect(snapshot.other_claims).toEqual([{ consumer: idOf('migration'), allocations: { [idOf('b')]: CLAIM } }]);
  expect(unlisted(snapshot)).toEqual([]);
});

it("notes how far a host's real free disk falls short of what its claims leave", async () => {
  const cloud = standIn();
  for (const [name, disk_available_least] of Object.entries({ less: 60, overfull: -5, more: 95, untold: null }))
    cloud.addHost(name, { free_disk_gb: 90, disk_available_least });
  const { hosts } = await cloud.take();
  expect(Object.fromEntries(hosts.map((host) => [host.name, host.disk_shortfall_gb]))).toEqual({
    less: 30,
    overfull: 95,
  });
});

describe('microversions', () => {
  it('before 2.96 pin each server to its zone, and say so', async () => {
    const cloud = filled();
    const { servers, gaps } = await cloud.take();
    expect(servers[0].zone).toBe('east');
    expect(gaps).toEqual(
      expect.arrayContaining([gapWith('before compute 2.96: 5'), gapWith('before compute 2.100: 5')]),
    );
    // From 2.88, Nova would call every host.
    expect(cloud.requests).toContain('GET compute /os-hypervisors/detail?limit=1000 at 2.87');
  });

  it('from 2.100 give the pin, the hints and the stored image', async () => {
    const cloud = standIn({ version: '2.104' });
    cloud.addHost('a', { zone: 'east' });
    const image = { id: idOf('image'), properties: { hw_disk_bus: 'ide', owner_note: 'private', disk_format: 'vhd' } };
    const scheduler_hints = { same_host: [idOf('other')], note: ['private'] };
    cloud.addServer('free', 'a', { pinned_availability_zone: null, scheduler_hints, image });
    const { servers, images, gaps } = await cloud.take();
    expect(servers[0].zone).toBeNull();
    expect(servers[0].hints).toEqual({ same_host: [idOf('other')] });
    const { properties, disk_format } = images.find(({ id }) => id === servers[0].image);
    expect([properties, disk_format]).toEqual([{ hw_disk_bus: 'ide' }, 'vhd']);
    expect(gaps).not.toContainEqual(gapWith('before compute'));
    expect(cloud.requests).toContain('GET compute /servers/detail?all_tenants=True&limit=1000 at 2.100');
  });

  it("of Pike ask for each flavor's extra specs, and read a group's list of policies", async () => {
    const cloud = filled({ version: '2.53' });
    cloud.groups = [{ id: 'old', policies: ['affinity'], members: [], project_id: 'red' }];
    const { flavors, groups } = await cloud.take();
    expect(flavors[0].extra_specs).toEqual({ 'trait:CUSTOM_OLD': 'required' });
    expect(groups).toEqual([{ id: 'old', policy: 'affinity', max_per_host: 1, project: 'red' }]);
  });

  it('before that leave Placement alone to go by', async () => {
    expect((await filled({ version: '2.42' }).take()).gaps).toContainEqual(gapWith('2.42, and 2.53 (Pike) is needed'));
  });
});

it('knows a server that boots from a volume, with or without an image', async () => {
  const cloud = standIn();
  cloud.addHost('a');
  const onVolume = { claim: { VCPU: 1, MEMORY_MB: 512 }, 'os-extended-volumes:volumes_attached': [{ id: 'v' }] };
  cloud.addServer('plain', 'a', { ...onVolume, image: '' });
  cloud.addServer('with-image', 'a', onVolume);
  cloud.addServer('with-data-volume', 'a', { ...onVolume, claim: CLAIM });
  expect((await cloud.take()).servers.map(({ image }) => image)).toEqual([null, null, idOf('image')]);
});

it('names a host by its service, and nodes by themselves, which take only bare-metal flavors', async () => {
  const cloud = standIn();
  cloud.addHost('kvm', { name: 'kvm.example.org' });
  const totals = { CUSTOM_GOLD: 1, VCPU: 64, MEMORY_MB: 65_536, DISK_GB: 1000 };
  for (const name of ['n1', 'n2']) cloud.addHost('ironic', { name, type: 'ironic', totals });
  const extra_specs = {
    'resources:CUSTOM_GOLD': '1',
    'resources:VCPU': '0',
    'resources:MEMORY_MB': '0',
    'resources:DISK_GB': '0',
  };
  cloud.flavors.push({ ...cloud.flavors[0], id: '2', name: 'metal', extra_specs });
  cloud.addServer('virtual', 'kvm.example.org');
  cloud.addServer('real', 'n2', {
    flavor: { ...FLAVOR, original_name: 'metal', extra_specs },
    claim: { CUSTOM_GOLD: 1 },
  });
  cloud.aggregates.push({
    id: 1,
    uuid: idOf('rack'),
    name: 'rack',
    metadata: { ipmi_password: 'x' },
    hosts: ['ironic', 'gone'],
  });

  const snapshot = await cloud.take();
  expect(places(snapshot)).toEqual({ virtual: 'kvm', real: 'n2' });
  expect(snapshot.aggregates).toEqual([{ id: 1, uuid: idOf('rack'), name: 'rack', metadata: {}, hosts: ['n1', 'n2'] }]);
  const rehearsal = rehearse(snapshot);
  const hostsFor = (flavor) =>
    names(
      rehearsal.fitting(rehearsal.read({ projectId: 'red', flavor: flavorOf(flavor), image: PLAIN_IMAGE, hints: {} })),
    );
  expect(snapshot.flavors.map(hostsFor)).toEqual([['kvm'], ['n1']]);
});

it('drops secrets from extra specs and aggregates, but no demand that only sounds like one', async () => {
  const cloud = filled();
  const secrets = { luks_passphrase: 'x', 'bmc:auth-key': 'x', ssh_key: 'x', vault_token: '1234' };
  const demands = { 'trait:CUSTOM_TOP_SECRET': 'required', 'resources1:CUSTOM_HSM_TOKEN': '1', top_secret: 'True' };
  cloud.flavors.push({ ...cloud.flavors[0], id: '2', name: 'guarded', extra_specs: { ...secrets, ...demands } });
  cloud.aggregates.push({ id: 1, uuid: idOf('x'), name: 'x', metadata: { ...secrets, ...demands }, hosts: [] });
  const { flavors, aggregates } = await cloud.take();
  expect([flavors.find(({ id }) => id === '2').extra_specs, aggregates[0].metadata]).toEqual([demands, demands]);
});

it('keeps of an image only what the scheduler may read, also from a Glance that has no visibility "all"', async () => {
  const cloud = filled();
  cloud.aggregates.push({ id: 1, uuid: idOf('x'), name: 'x', metadata: { licence: 'paid', owner: 'me' }, hosts: [] });
  const kept = { hw_disk_bus: 'ide', licence: 'paid', os_distro: 'debian', 'trait:CUSTOM_X': 'required' };
  Object.assign(cloud.images[0], kept, {
    owner: 'red',
    direct_url: 'rbd://x',
    hw_ephemeral_encryption_secret_uuid: 'x',
  });
  cloud.intercept = failing(/visibility=all/, 400);
  expect((await cloud.take()).images.map(({ properties }) => properties)).toEqual([kept]);
});
