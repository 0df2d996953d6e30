import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { connect } from '../../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { PLAIN_IMAGE, flavorOf } from '../../../src/rehearsal/index.ts';
import { schedulerOptions } from '../../../src/services/compute/index.ts';
import { checkedSnapshot, readSnapshotFile, takeSnapshot } from '../../../src/snapshot/index.ts';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { metalRack } from '../../support/metal-servers.ts';
import { HOST, perform } from '../../support/moves.ts';
import { freePort } from '../../support/ports.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { settingsOf } from '../../support/serve.ts';
import { rehearse } from '../../support/snapshots.ts';

const PRIVATE = 'hunter2';
const OPTIONS = { filter_scheduler: { ram_weight_multiplier: -2.5 } };

let cloud, admin, snapshot, made;

const snapshotOf = async ({ cloudsFile, directory }) =>
  takeSnapshot(await connect(findCloud('berth', { env: { OS_CLIENT_CONFIG_FILE: cloudsFile }, cwd: directory })));

beforeAll(async () => {
  cloud = await startTestCloud({
    hosts: [
      hostGroup({ name: 'elder', count: 3, cell: 'past', zone: 'east', disk_buses: ['ide', 'virtio'] }),
      hostGroup({ name: 'young', count: 2, cell: 'future', zone: 'west', memory_mb: 100_000 }),
    ],
    pools: [{ name: 'filer@a#aggr1', total_gb: 1000, free_gb: 400, capabilities: { tier: 'gold', address: PRIVATE } }],
    config: '[filter_scheduler]\nram_weight_multiplier = -2.5\n',
  });
  admin = cloud.admin;
  const imageRef = await admin.addImage({
    name: 'debian',
    hw_disk_bus: 'ide',
    note: PRIVATE,
    os_command_line: PRIVATE,
  });
  const [flavorRef, doomed] = [await admin.addFlavor({ name: 'small' }), await admin.addFlavor({ name: 'doomed' })];
  const group = { server_group: { name: 'apart', policy: 'anti-affinity' } };
  const groupId = (await ok(admin.compute.post('/os-server-groups', group))).server_group.id;
  const secrets = { metadata: { note: PRIVATE }, user_data: btoa(PRIVATE) };
  const pinned = await admin.boot({ flavorRef, imageRef, availability_zone: 'east', ...secrets });
  const hinted = await admin.boot({ flavorRef: doomed, hints: { different_host: pinned.id } });
  const moving = await admin.boot({ flavorRef, hints: { group: groupId } });
  await perform(admin, moving.id, { migrate: null });
  await ok(admin.compute.delete(`/flavors/${doomed}`));
  await ok(admin.image.delete(`/images/${hinted.image.id}`));
  const patch = [{ op: 'replace', path: '/hw_disk_bus', value: 'virtio' }];
  const asPatch = { 'content-type': 'application/openstack-images-v2.1-json-patch' };
  await ok(admin.image.patch(`/images/${imageRef}`, patch, asPatch));

  const rack = await metalRack(admin, {});
  const free = await rack.add({ node: { name: 'free', driver_info: { note: PRIVATE } } });
  await rack.add({ node: { name: 'mended' } });
  const baremetal = admin.http.at('/baremetal/v1');
  await ok(baremetal.put('/nodes/mended/maintenance', {}, { 'x-openstack-ironic-api-version': '1.80' }));
  await admin.addNetwork({ name: 'web', cidr: '10.77.0.0/24' });
  const extra_specs = { driver_handles_share_servers: 'false', tier: 'gold' };
  await ok(admin.http.post('/share/v2/types', { share_type: { name: 'gold', extra_specs } }));

  made = { imageRef, flavorRef, groupId, pinned, hinted, moving, rack, free };
  snapshot = await snapshotOf(cloud);
});

const entry = (list, id) => snapshot[list].find((each) => each.id === id);

const requestFor = (rehearsal, flavorId, more) =>
  rehearsal.read({
    projectId: admin.projectId,
    userId: '',
    flavor: flavorOf(entry('flavors', flavorId)),
    image: PLAIN_IMAGE,
    hints: {},
    ...more,
  });

const run = (...args) => runProgram(BERTH, ['snapshot', ...args], { env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile } });

it('reads all of Berth, with no gap', () => {
  expect(checkedSnapshot(JSON.parse(JSON.stringify(snapshot)), expect.unreachable).gaps).toEqual([]);
  expect(snapshot.hosts.find(({ name }) => name === 'elder-2')).toMatchObject({
    cell: 'past',
    zone: 'east',
    up: true,
    simulated: true,
    failed_builds: 0,
    capabilities: { disk_buses: ['ide', 'virtio'] },
  });
  expect(snapshot.networks).toMatchObject([{ name: 'web' }]);
  expect(snapshot.share_types).toContainEqual(expect.objectContaining({ name: 'gold', is_public: true }));
  expect(snapshot.pools).toMatchObject([
    { name: 'filer@a#aggr1', capabilities: { tier: 'gold', free_capacity_gb: 400 } },
  ]);
});

it('keeps what each server asked for, though its flavor and image have changed or gone', () => {
  const [pinned, hinted] = [entry('servers', made.pinned.id), entry('servers', made.hinted.id)];
  expect(pinned).toMatchObject({ zone: 'east', host: made.pinned[HOST], flavor: made.flavorRef });
  expect(entry('images', pinned.image)).toMatchObject({
    name: 'debian',
    listed: false,
    properties: { hw_disk_bus: 'ide' },
  });
  expect(entry('images', made.imageRef)).toMatchObject({ listed: true, properties: { hw_disk_bus: 'virtio' } });
  expect(hinted).toMatchObject({ zone: null, hints: { different_host: [pinned.id] }, image: made.hinted.image.id });
  expect(entry('flavors', hinted.flavor)).toMatchObject({ name: 'doomed', listed: false });
  expect(entry('images', hinted.image).listed).toBe(false);
});

it("counts a moving server at both ends, for room and for its group's policy", () => {
  const [moving, source] = [entry('servers', made.moving.id), made.moving[HOST]];
  expect(moving).toMatchObject({ status: 'VERIFY_RESIZE', group: made.groupId, other_host: source });
  const { provider } = snapshot.hosts.find(({ name }) => name === source);
  expect(snapshot.other_claims).toMatchObject([{ allocations: { [provider]: { MEMORY_MB: 512 } } }]);
  expect(snapshot.hosts.filter((host) => host.has_unlisted_servers)).toEqual([]);

  const rehearsal = rehearse(snapshot);
  const group = { id: made.groupId, policy: 'anti-affinity', maxPerHost: 1 };
  const fitting = rehearsal.fitting(requestFor(rehearsal, made.flavorRef, { group })).map(({ name }) => name);
  expect(fitting).toHaveLength(3);
  expect(fitting).not.toContain(source);
});

it('offers free nodes to a bare-metal flavor, and none to a virtual one', () => {
  const rehearsal = rehearse(snapshot);
  const namesFor = (flavor) => rehearsal.fitting(requestFor(rehearsal, flavor)).map(({ name }) => name);
  expect(namesFor(made.rack.flavorRef)).toEqual([made.free.uuid]);
  expect(namesFor(made.flavorRef)).toEqual(['elder-1', 'elder-2', 'elder-3', 'young-1', 'young-2']);
  expect(rehearsal.host(made.free.uuid).node.machine.ports.map(({ vendor }) => vendor)).toEqual([
    'green',
    'purple',
    'purple',
  ]);
});

it("gives the scheduler's options as text that parses to the same values", () => {
  const parsed = Object.entries(schedulerOptions).map(([section, options]) => {
    const texts = snapshot.scheduler_options[section];
    return [
      section,
      Object.fromEntries(Object.entries(options).map(([name, { parse }]) => [name, parse(texts[name], '/')])),
    ];
  });
  expect(Object.fromEntries(parsed)).toEqual(settingsOf(schedulerOptions, OPTIONS));
});

it("pages the scheduler's facts, for admins alone", async () => {
  const { hosts } = await ok(admin.berth.get('/scheduler/hosts?limit=2&marker=elder-2x'));
  expect(hosts).toHaveLength(2);
  expect(hosts[0].name).toBe('elder-3');
  const ids = snapshot.servers.map(({ id }) => id).sort();
  expect((await ok(admin.berth.get(`/scheduler/servers?limit=1&marker=${ids[0]}`))).servers).toMatchObject([
    { id: ids[1] },
  ]);
  const member = await admin.addUser('member', 'red');
  for (const path of ['', '/hosts', '/servers']) expect((await member.berth.get(`/scheduler${path}`)).status).toBe(403);
});

it('holds no secret, user data or address', () => {
  const text = JSON.stringify(snapshot);
  for (const each of [PRIVATE, btoa(PRIVATE), '10.77.', made.free.ports[0].address]) expect(text).not.toContain(each);
});

it('writes a private file with the command, and reports a cell map that does not match', async () => {
  const [file, map] = ['cloud.json', 'cells.txt'].map((name) => join(scratchDirectory(), name));
  writeFileSync(map, 'elder-1 past\nphantom past\n');
  const { code, stdout, stderr } = await run('--output', file, '--cell-map', map, '--anonymise');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^servers +3$/m);
  expect(stdout).toContain('Hosts that the cell map names and the cloud lacks: 1 ("phantom")');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readSnapshotFile(file)).toMatchObject({ anonymised: true, gaps: [expect.any(String), expect.any(String)] });
  const text = readFileSync(file, 'utf8');
  const names = ['elder', 'young', 'phantom', 'past', 'east', 'debian', 'doomed', 'mended', 'filer', 'gold'];
  for (const each of [...names, admin.projectId, made.pinned.id, made.free.uuid]) expect(text).not.toContain(each);
});

it("reads a port's minimum bandwidth, and does not take a cell that is down for an empty one", async () => {
  const nics = [{ name: 'eth0', physnet: 'data', egress_kbps: 1000, ingress_kbps: 1000 }];
  const hosts = [hostGroup({ name: 'near', nics }), hostGroup({ name: 'far', cell: 'remote' })];
  const whole = await startTestCloud({ hosts, log: testLog({ quiet: true }) });
  const { admin } = whole;
  const { policy } = await ok(admin.network.post('/qos/policies', { policy: {} }));
  const rule = { minimum_bandwidth_rule: { direction: 'egress', min_kbps: 300 } };
  await ok(admin.network.post(`/qos/policies/${policy.id}/minimum_bandwidth_rules`, rule));
  const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'data', qos_policy_id: policy.id };
  await admin.boot({ networks: [{ uuid: await admin.addNetwork(flat) }] });
  const lost = await admin.boot({ host: 'far' });

  const config = `[cell:remote]\nconnection = postgresql://berth@127.0.0.1:${await freePort()}/far\n`;
  const taken = await snapshotOf(await whole.restart({ config }));
  const traits = expect.arrayContaining(['CUSTOM_PHYSNET_DATA']);
  expect(taken.servers).toMatchObject([
    { host: 'near', ports: [{ resources: { NET_BW_EGR_KILOBIT_PER_SEC: 300 }, traits }] },
  ]);
  expect(taken.other_claims).toMatchObject([{ consumer: lost.id }]);
  expect(taken.hosts.filter((host) => host.has_unlisted_servers)).toMatchObject([
    { name: 'far', up: false, cell: 'remote' },
  ]);
  expect(taken.gaps[0]).toContain('Hosts in a cell that is down: 1 ("far")');
});
