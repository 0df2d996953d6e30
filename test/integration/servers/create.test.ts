import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';

const NOTHING = '00000000-0000-4000-8000-000000000000';
const hosts = [
  hostGroup({ name: 'a', cell: 'one', zone: 'east' }),
  hostGroup({ name: 'b', cell: 'two', zone: 'west' }),
];

let cloud, admin, member, flavorRef, imageRef;
beforeAll(async () => {
  cloud = await startTestCloud({ hosts });
  ({ admin } = cloud);
  member = await admin.addUser('member', 'ours');
  [flavorRef, imageRef] = [
    await admin.addFlavor({ name: 'small', specs: { 'my:key': 'value' } }),
    await admin.addImage(),
  ];
});

const everyServer = async () => (await ok(admin.compute.get('/servers?all_tenants=1'))).servers;
const siblingsOf = async (user, { reservation_id }) => {
  const { servers } = await ok(
    user.compute.get(`/servers?reservation_id=${reservation_id}&sort_key=launch_index&sort_dir=asc`),
  );
  return Promise.all(servers.map(({ id }) => user.settled(id)));
};

describe('a new server', () => {
  it('keeps all that it was given', async () => {
    const uuid = await member.addNetwork({ name: 'blue', cidr: '10.1.0.0/24' });
    await ok(member.compute.post('/os-keypairs', { keypair: { name: 'mine' } }));
    const { server_group } = await ok(
      member.compute.post('/os-server-groups', { server_group: { name: 'g', policy: 'affinity' } }),
    );
    const reply = await member.create({
      name: 'Café <b>№1</b>',
      flavorRef,
      imageRef,
      description: 'the first',
      metadata: { role: 'web' },
      tags: ['b', 'a', 'b'],
      key_name: 'mine',
      user_data: 'aGk=',
      accessIPv4: '192.0.2.1',
      availability_zone: 'west',
      adminPass: 'hunter2',
      networks: [{ uuid, fixed_ip: '10.1.0.50' }],
      hints: { group: server_group.id },
    });
    const { id } = reply.body.server;
    expect(reply).toMatchObject({
      status: 202,
      body: { server: { adminPass: 'hunter2', 'OS-DCF:diskConfig': 'MANUAL' } },
    });
    expect(reply.headers.get('location')).toBe(`${cloud.url}/compute/v2.1/servers/${id}`);
    expect(await admin.settled(id)).toMatchObject({
      name: 'Café <b>№1</b>',
      status: 'ACTIVE',
      tenant_id: member.projectId,
      user_id: member.userId,
      description: 'the first',
      metadata: { role: 'web' },
      tags: ['a', 'b'],
      key_name: 'mine',
      accessIPv4: '192.0.2.1',
      image: { id: imageRef },
      flavor: { original_name: 'small', ram: 512, extra_specs: { 'my:key': 'value' } },
      addresses: { blue: [{ addr: '10.1.0.50', version: 4, 'OS-EXT-IPS:type': 'fixed' }] },
      server_groups: [server_group.id],
      host_status: 'UP',
      'OS-EXT-AZ:availability_zone': 'west',
      'OS-EXT-STS:power_state': 1,
      'OS-EXT-SRV-ATTR:host': 'b',
      'OS-EXT-SRV-ATTR:hostname': 'cafe-bno1b',
      'OS-EXT-SRV-ATTR:user_data': 'aGk=',
    });
    expect(await ok(member.compute.get(`/servers/${id}/ips/blue`))).toEqual({
      blue: [{ addr: '10.1.0.50', version: 4 }],
    });
    await member.destroy(id);
  });

  it('shows each field from its own microversion on, and its host only to admins', async () => {
    const { id } = await member.boot({ flavorRef, imageRef });
    const fieldsAt = async (user, version) =>
      Object.keys((await ok(user.computeAt(version).get(`/servers/${id}`))).server);
    const added = async (user, minor) => {
      const before = await fieldsAt(user, `2.${minor - 1}`);
      return (await fieldsAt(user, `2.${minor}`)).filter((field) => !before.includes(field));
    };
    const want = {
      9: 'locked',
      19: 'description',
      26: 'tags',
      63: 'trusted_image_certificates',
      71: 'server_groups',
      73: 'locked_reason',
      90: 'OS-EXT-SRV-ATTR:hostname',
    };
    for (const [minor, field] of Object.entries(want)) expect(await added(member, Number(minor))).toEqual([field]);
    expect(await added(admin, 16)).toEqual(['host_status']);
    expect(await added(admin, 3)).toHaveLength(7);
    expect((await fieldsAt(member, '2.87')).filter((field) => /SRV-ATTR|host_status/.test(field))).toEqual([]);
    expect((await ok(member.computeAt('2.46').get(`/servers/${id}`))).server.flavor).toMatchObject({ id: flavorRef });
  });

  it.each([{ host: 'a' }, { hypervisor_hostname: 'a' }, { availability_zone: 'east:a' }, { availability_zone: '::a' }])(
    'goes where %o says, for an admin only',
    async (fields) => {
      expect((await admin.boot(fields))['OS-EXT-SRV-ATTR:host']).toBe('a');
      expect((await member.create({ flavorRef, imageRef, ...fields })).status).toBe(403);
    },
  );

  it('takes the only network when none is named, and refuses to choose among two', async () => {
    const user = await admin.addUser('member', 'networked');
    const create = () => user.computeAt('2.1').post('/servers', { server: { name: 'n', flavorRef, imageRef } });
    expect((await user.create({ flavorRef, imageRef, networks: 'auto' })).status).toBe(400);
    await user.addNetwork({ name: 'only' });
    expect((await user.settled((await ok(create())).server.id)).addresses).toHaveProperty('only');
    await user.addNetwork();
    expect((await create()).body.conflictingRequest.message).toContain('Multiple possible networks');
  });

  it('hands back a port that it was given, when it is deleted', async () => {
    const { port } = await ok(admin.network.post('/ports', { port: { network_id: await admin.addNetwork() } }));
    const { id } = await admin.boot({ networks: [{ port: port.id }] });
    expect((await admin.create({ networks: [{ port: port.id }] })).status).toBe(409);
    await admin.destroy(id);
    expect((await ok(admin.network.get(`/ports/${port.id}`))).port).toMatchObject({
      device_id: '',
      'binding:host_id': '',
    });
  });

  it('accepts the root disk as newer clients spell it', async () => {
    const root = {
      uuid: imageRef,
      boot_index: 0,
      source_type: 'image',
      destination_type: 'local',
      delete_on_termination: true,
    };
    expect((await admin.boot({ imageRef, block_device_mapping_v2: [root] })).status).toBe('ACTIVE');
  });

  it('that fits nowhere says why, holds nothing, and is gone as soon as it is deleted', async () => {
    const { id, status, fault } = await admin.boot({ flavorRef: await admin.addFlavor({ ram: 100_000 }) });
    expect([status, fault.message]).toEqual(['ERROR', expect.stringMatching(/^No valid host was found\. .*100000 MB/)]);
    expect((await admin.act(id, { reboot: { type: 'HARD' } })).body.conflictingRequest.message).toContain(
      'never reached a host',
    );
    await ok(admin.compute.delete(`/servers/${id}`));
    expect((await admin.compute.get(`/servers/${id}`)).status).toBe(404);
  });
});

describe('several servers at once', () => {
  it('are numbered, and as many as the quota allows', async () => {
    const user = await admin.addUser('member', 'limited');
    await ok(admin.compute.put(`/os-quota-sets/${user.projectId}`, { quota_set: { instances: 3 } }));
    const reply = await ok(
      user.create({ name: 'web', flavorRef, imageRef, min_count: 2, max_count: '5', return_reservation_id: true }),
    );
    const servers = await siblingsOf(user, reply);
    expect(servers.map(({ name, status }) => `${name} ${status}`)).toEqual([
      'web-1 ACTIVE',
      'web-2 ACTIVE',
      'web-3 ACTIVE',
    ]);
    expect((await user.create({ flavorRef, imageRef })).body.forbidden.message).toContain(
      'Quota exceeded for instances',
    );
  });

  it('all fail when one does not fit', async () => {
    const half = await admin.addFlavor({ ram: 40_000 });
    const servers = await siblingsOf(
      admin,
      await ok(admin.create({ flavorRef: half, min_count: 3, return_reservation_id: true })),
    );
    expect(servers.map(({ status }) => status)).toEqual(['ERROR', 'ERROR', 'ERROR']);
    await cloud.expectClean();
  });

  it('never pass the quota, however they race', async () => {
    const user = await admin.addUser('member', 'racing');
    await ok(admin.compute.put(`/os-quota-sets/${user.projectId}`, { quota_set: { cores: 5 } }));
    const replies = await Promise.all(Array.from({ length: 20 }, () => user.create({ flavorRef, imageRef })));
    expect(replies.map(({ status }) => status).sort()).toEqual([...Array(5).fill(202), ...Array(15).fill(403)]);
    await cloud.expectClean();
  });
});

describe('a bad request changes nothing', () => {
  it.each([
    { fields: { flavorRef: 'nope' }, cause: 'Flavor nope could not be found' },
    { fields: { imageRef: NOTHING }, cause: 'could not be found' },
    { fields: { imageRef: '' }, cause: 'Missing imageRef' },
    { fields: { name: ' padded' }, cause: 'no space at either end' },
    { fields: { name: 7 }, cause: 'server.name' },
    { fields: { metadata: { key: 1 } }, cause: 'server.metadata.key' },
    { fields: { key_name: 'nope' }, cause: 'no key pair named nope' },
    { fields: { user_data: '*' }, cause: 'base64' },
    { fields: { accessIPv6: '192.0.2.1' }, cause: 'accessIPv6' },
    { fields: { accessIPv6: 'fe80::1%eth0' }, cause: 'accessIPv6' },
    { fields: { user_data: 'aGVsb' }, cause: 'base64' },
    { fields: { name: 'n'.repeat(254), min_count: 2 }, cause: 'no room for the number' },
    { fields: { availability_zone: 'north' }, cause: 'no zone north' },
    { fields: { host: 'nope' }, cause: 'Compute host nope' },
    { fields: { host: 'a', hypervisor_hostname: 'b' }, cause: 'gives two' },
    { fields: { min_count: 3, max_count: 2 }, cause: 'min_count must be <= max_count' },
    { fields: { max_count: 501 }, cause: 'at most 500' },
    { fields: { networks: undefined }, cause: "'networks' is a required property" },
    { fields: { networks: [{ uuid: NOTHING }] }, cause: NOTHING },
    { fields: { networks: [{ port: NOTHING }], max_count: 2 }, cause: 'cannot share one port' },
    { fields: { hints: { group: NOTHING } }, cause: 'Instance group' },
    { fields: { hostname: 'early' }, cause: 'needs microversion 2.90' },
    { fields: { config_drive: 'maybe' }, cause: 'config_drive' },
    { image: { img_config_drive: 'always' }, cause: 'img_config_drive cannot be' },
    { fields: { security_groups: [{ name: 'web' }] }, cause: 'Unable to find security_group' },
    { fields: { block_device_mapping_v2: [{ source_type: 'volume' }] }, cause: 'no block storage' },
    { image: { min_ram: 1024 }, cause: "Flavor's memory is too small" },
    { image: { min_disk: 2 }, cause: "Flavor's disk is too small" },
    { image: { hw_disk_bus: 'bogus' }, cause: 'Invalid image metadata' },
  ])('and says "$cause"', async ({ fields, image, cause }) => {
    const usage = async () => [await everyServer(), await ok(admin.compute.get('/limits'))];
    const before = await usage();
    const { body } = await admin.create({ ...(image && { imageRef: await admin.addImage(image) }), ...fields });
    expect(body).toEqual({ badRequest: { code: 400, message: expect.stringContaining(cause) } });
    expect(await usage()).toEqual(before);
  });

  it('when its port is not on the network that it names', async () => {
    const [uuid, other] = [await admin.addNetwork(), await admin.addNetwork()];
    const { port } = await ok(admin.network.post('/ports', { port: { network_id: uuid } }));
    const { body } = await admin.create({ networks: [{ uuid: other, port: port.id }] });
    expect(body.badRequest?.message).toBe(`Port ${port.id} is not on network ${other}.`);
    await admin.destroy((await admin.boot({ networks: [{ uuid, port: port.id }] })).id);
  });

  it('when the subnet has too few addresses for all of it', async () => {
    const uuid = await admin.addNetwork({ cidr: '10.9.0.0/29' });
    const before = await everyServer();
    expect((await admin.create({ networks: [{ uuid }], min_count: 8 })).status).toBe(409);
    expect([await everyServer(), (await ok(admin.network.get(`/ports?network_id=${uuid}`))).ports]).toEqual([
      before,
      [],
    ]);
  });

  it("when it names another project's things", async () => {
    const theirs = [
      { imageRef: await admin.addImage({ visibility: 'private' }) },
      { flavorRef: await admin.addFlavor({ 'os-flavor-access:is_public': false }) },
      { networks: [{ uuid: await admin.addNetwork() }] },
    ];
    for (const fields of theirs) expect((await member.create({ flavorRef, imageRef, ...fields })).status).toBe(400);
    expect((await member.create({ flavorRef: await admin.addFlavor({ disk: 0 }), imageRef })).status).toBe(403);
  });
});
