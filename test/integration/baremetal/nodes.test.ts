import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, it } from 'vitest';
import { baremetalOf, enrol, faultOf, outcomeOf } from '../../support/baremetal.ts';
import { httpClient, ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';

let cloud, admin, api;
beforeAll(async () => {
  cloud = await startTestCloud({ hosts: [] });
  admin = cloud.admin;
  api = baremetalOf(admin);
});

const add = (path, value) => ({ op: 'add', path, value });
const newNode = async (node) => (await enrol(admin, { node })).node;

describe('versions', () => {
  it('are discovered without a token', async () => {
    const anyone = httpClient(`${cloud.url}/baremetal`);
    const version = { id: 'v1', min_version: '1.1', version: '1.111', links: [{ href: `${anyone.baseUrl}/v1/` }] };
    expect(await ok(anyone.get('/'))).toMatchObject({ default_version: version, versions: [version] });
    expect(await ok(anyone.get('/v1'))).toMatchObject({ version });
  });

  it.each([
    [{}, 200, '1.1'],
    [{ 'x-openstack-ironic-api-version': '1.78' }, 200, '1.78'],
    [{ 'openstack-api-version': 'baremetal 1.100' }, 200, '1.100'],
    [{ 'x-openstack-ironic-api-version': 'latest' }, 200, '1.111'],
    [{ 'x-openstack-ironic-api-version': '1.112' }, 406, null],
    [{ 'x-openstack-ironic-api-version': 'new' }, 406, null],
  ])('%o gets %i, with the range', async (sent, wanted, version) => {
    const { status, headers } = await admin.http.get('/baremetal/v1/nodes', sent);
    const told = ['', 'minimum-', 'maximum-'].map((part) => headers.get(`x-openstack-ironic-api-${part}version`));
    expect([status, ...told]).toEqual([wanted, version, '1.1', '1.111']);
  });

  it('may be left out of a path, and then of its link to the next page', async () => {
    await Promise.all([newNode(), newNode()]);
    const { next } = await ok(admin.http.get('/baremetal/nodes/detail?limit=1'));
    expect(next).toContain(`${cloud.url}/baremetal/nodes/detail?limit=1&marker=`);
    expect(await outcomeOf(admin.http.get('/baremetal/shards'))).toMatch(/^404 .*does not support shards/);
  });

  it('hide newer fields, and refuse to hear of them', async () => {
    const { uuid } = await newNode({ lessee: 'p' });
    const old = baremetalOf(admin, '1.64');
    expect(await ok(old.get(`/nodes/${uuid}`))).not.toHaveProperty('lessee');
    for (const pending of [
      old.post('/nodes', { driver: 'fake-hardware', lessee: 'p' }),
      old.patch(`/nodes/${uuid}`, [{ op: 'remove', path: '/lessee' }]),
      old.get(`/nodes/${uuid}?fields=lessee`),
      old.get('/nodes?lessee=p'),
      old.get('/nodes?sort_key=lessee'),
    ]) {
      expect(await outcomeOf(pending)).toMatch(/^406 .*lessee.* needs microversion 1.65/);
    }
  });

  it('decide the first state of a node', async () => {
    const stateAt = async (version) =>
      (await ok(baremetalOf(admin, version).post('/nodes', { driver: 'fake-hardware' }))).provision_state;
    expect(await Promise.all(['1.1', '1.10', '1.11'].map(stateAt))).toEqual([null, 'available', 'enroll']);
  });
});

describe('a node', () => {
  it('keeps what an enrolment script sends, and is marked as simulated', async () => {
    const fields = {
      uuid: randomUUID(),
      name: 'rack1.node~1',
      driver: 'fake-hardware',
      description: '一号机',
      properties: { cpus: 8 },
      resource_class: 'gold',
      network_interface: 'neutron',
      boot_interface: 'ipxe',
      raid_interface: 'no-raid',
      conductor_group: 'east',
      automated_clean: false,
    };
    const { status, headers } = await api.post('/nodes', { ...fields, chassis_uuid: null, retired: 'False' });
    expect([status, headers.get('location')]).toEqual([201, `${api.baseUrl}/nodes/${fields.uuid}`]);
    expect(await ok(api.get('/nodes/rack1.node~1'))).toMatchObject({ ...fields, simulated: true, updated_at: null });
    expect(await ok(api.get('/nodes/rack1.node~1/states'))).toMatchObject({ provision_state: 'enroll' });
    for (const name of ['uuid', 'name']) {
      const again = api.post('/nodes', { driver: 'fake-hardware', [name]: fields[name] });
      expect(await outcomeOf(again)).toBe(`409 A node with ${name} ${fields[name]} already exists.`);
    }
    await ok(api.delete(`/nodes/${fields.uuid.toUpperCase()}`));
    expect(await outcomeOf(api.get('/nodes/rack1.node~1'))).toBe('404 Node rack1.node~1 could not be found.');
  });

  it.each([
    [{ driver: 'redfish' }, /no driver redfish/],
    [{ driver: undefined }, /'driver' is a required/],
    [{ deploy_interface: 'direct' }, /writes no image/],
    [{ power_interface: 'ipmitool' }, /no power_interface ipmitool/],
    [{ name: 'a b' }, /letters, digits/],
    [{ name: randomUUID() }, /not be a UUID/],
    [{ name: 'detail' }, /in a path/],
    [{ resource_class: 'x'.repeat(81) }, /resource_class.*80/],
    [{ extra: { a: 'x'.repeat(70_000) } }, /at most 65536 bytes/],
    [{ extra: [] }, /extra/],
    [{ maintenance: 'perhaps' }, /true or false/],
    [{ shard: 'a' }, /does not support shards/],
    [{ protected: true }, /before it is deployed/],
    [{ driver_info: { ipmi_password: '******' } }, /holds the mask/],
    [{ resource_clas: 'a' }, /Did you mean resource_class/],
  ])('is refused with cause %#', async (fields, cause) => {
    const reply = await api.post('/nodes', { driver: 'fake-hardware', ...fields });
    expect([reply.status, faultOf(reply)]).toEqual([400, expect.stringMatching(cause)]);
  });

  it('is patched at any depth, and a removed field goes back to its default', async () => {
    const { uuid } = await newNode({ network_interface: 'noop', boot_interface: 'pxe', extra: { a: [1, 3], b: 1 } });
    const patched = await ok(
      api.patch(`/nodes/${uuid}`, [
        add('/extra/a/1', 2),
        add('/extra/a/-', 4),
        add('/extra/x~1y', { z: 1 }),
        { op: 'replace', path: '/extra/x~1y/z', value: null },
        ...['/extra/b', '/network_interface', '/boot_interface'].map((path) => ({ op: 'remove', path })),
      ]),
    );
    expect(patched.extra).toEqual({ a: [1, 2, 3, 4], 'x/y': { z: null } });
    expect(patched).toMatchObject({ network_interface: 'flat', boot_interface: 'fake' });
    expect(await ok(api.get(`/nodes/${uuid}`))).toEqual(patched);
  });

  it.each([
    [add('/provision_state', 'active'), /^400 .*internal attribute/],
    [add('/traits', []), /^400 .*traits are set at/],
    [add('/nam', 'a'), /^400 .*but there is name/],
    [add('/extra/__proto__', {}), /^400 .*not allowed/],
    [add('/extra/constructor/name', 1), /^400 .*not an object/],
    [add('/extra/list/length', 0), /^400 .*no such place/],
    [add('/extra/list/2', 0), /^400 .*no such place/],
    [{ op: 'remove', path: '/extra/none' }, /^400 .*no such key/],
    [{ op: 'remove', path: '/driver' }, /^400 .*mandatory/],
    [{ op: 'add', path: '/name' }, /^400 .*needs a value/],
    [{ op: 'move', path: '/name' }, /^400 .*add, replace, remove/],
    [add('/protected_reason', 'a'), /^400 .*only be set when protected/],
    [add('/protected', 'True'), /^409 .*only in active or rescue/],
  ])('is left whole by the bad patch %j', async (operation, wanted) => {
    const node = await newNode({ extra: { list: [0] } });
    expect(await outcomeOf(api.patch(`/nodes/${node.uuid}`, [add('/extra/a', 1), operation]))).toMatch(wanted);
    expect(await ok(api.get(`/nodes/${node.uuid}`))).toEqual(node);
  });

  it('has one instance, which keeps it from deletion outside maintenance', async () => {
    const instance_uuid = randomUUID();
    const [{ uuid }, other] = [await newNode({ instance_uuid }), await newNode()];
    expect(await outcomeOf(api.patch(`/nodes/${other.uuid}`, [add('/instance_uuid', instance_uuid)]))).toMatch(/^409/);
    expect(await outcomeOf(api.patch(`/nodes/${uuid}`, [add('/instance_uuid', randomUUID())]))).toMatch(/^409/);
    expect(await outcomeOf(api.delete(`/nodes/${uuid}`))).toMatch(/^409 .*associated with instance/);
    await ok(api.put(`/nodes/${uuid}/maintenance`));
    expect((await api.delete(`/nodes/${uuid}`)).status).toBe(204);
  });

  it('never shows a secret', async () => {
    const node = await newNode({
      driver_info: {
        ipmi_username: 'root',
        ipmi_password: 'hunter2',
        ipmi_hex_kg_key: 'hunter2',
        consoles: [{ Password: 'hunter2', url: 'https://me:hunter2@bmc/a' }],
      },
      instance_info: { rescue_password: 'hunter2', configdrive: { user_data: 'hunter2' }, root_gb: 1 },
    });
    expect(node.driver_info).toMatchObject({ ipmi_username: 'root', ipmi_password: '******' });
    const replies = await Promise.all([
      api.get('/nodes/detail'),
      api.patch(`/nodes/${node.uuid}`, [add('/driver_info', node.driver_info)]),
      api.patch(`/nodes/${node.uuid}`, [add('/driver_info/ipmi_password/a', 'hunter2')]),
      api.patch(`/nodes/${node.uuid}`, [add('/driver_info', 'hunter2')]),
      api.patch(`/nodes/${node.uuid}`, [add('/driver_info/other_password', '******')]),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 400, 400, 400]);
    expect(JSON.stringify(replies.map(({ body }) => body))).not.toContain('hunter2');
  });

  it('has traits', async () => {
    const path = `/nodes/${(await newNode({ traits: ['CUSTOM_B', 'HW_CPU_X86_AVX', 'CUSTOM_B'] })).uuid}/traits`;
    await ok(api.put(`${path}/CUSTOM_A`));
    await ok(api.delete(`${path}/CUSTOM_B`));
    expect(await outcomeOf(api.delete(`${path}/CUSTOM_B`))).toMatch(/^404/);
    expect(await outcomeOf(api.put(`${path}/custom_c`))).toMatch(/^400 Invalid trait/);
    const many = Array.from({ length: 51 }, (_, at) => `CUSTOM_${at}`);
    expect(await outcomeOf(api.put(path, { traits: many }))).toMatch(/^400 .*at most 50/);
    expect(await ok(api.get(path))).toEqual({ traits: ['CUSTOM_A', 'HW_CPU_X86_AVX'] });
    await ok(api.delete(path));
    expect(await ok(api.get(path))).toEqual({ traits: [] });
  });

  it('remembers its maintenance', async () => {
    const path = `/nodes/${(await newNode()).uuid}`;
    const state = async () => Object.values(await ok(api.get(`${path}?fields=maintenance,maintenance_reason`)));
    expect((await api.put(`${path}/maintenance`, { reason: 'new disk' })).status).toBe(202);
    expect((await state()).slice(0, 2)).toEqual([true, 'new disk']);
    expect((await api.delete(`${path}/maintenance`)).status).toBe(202);
    expect((await state()).slice(0, 2)).toEqual([false, null]);
    const { history } = await ok(api.get(`${path}/history`));
    expect(history.map(({ event }) => event)).toEqual(['Maintenance began: new disk', 'Maintenance ended.']);
    const [entry] = (await ok(api.get(`${path}/history/detail`))).history;
    expect(entry).toMatchObject({ user: admin.userId, event_type: 'maintenance' });
    expect(await ok(api.get(`${path}/history/${entry.uuid}`))).toEqual(entry);
  });
});

describe('a list of nodes', () => {
  const instance = randomUUID();
  beforeAll(async () => {
    const fields = { b: { description: '50% off' }, c: { maintenance: true }, a: { instance_uuid: instance } };
    for (const [name, more] of Object.entries(fields)) await newNode({ name, conductor_group: 'Listed', ...more });
    await newNode({ conductor_group: 'listed', resource_class: 'tin' });
  });

  it.each([
    ['', ['b', 'c', 'a', null]],
    ['sort_key=name', [null, 'a', 'b', 'c']],
    ['sort_key=name&sort_dir=desc', ['c', 'b', 'a', null]],
    ['sort_key=maintenance', ['b', 'a', null, 'c']],
    ['maintenance=True', ['c']],
    ['associated=true', ['a']],
    [`instance_uuid=${instance}`, ['a']],
    ['resource_class=tin&driver=fake-hardware&provision_state=enroll', [null]],
    ['description_contains=%25', ['b']],
    ['retired=true', []],
  ])('is paged with "%s"', async (query, wanted) => {
    const names = [];
    for (let next = `/nodes?conductor_group=listed&limit=1&fields=name&${query}`; next;) {
      const page = await ok(api.get(next.replace(api.baseUrl, '')));
      names.push(...page.nodes.map(({ name }) => name));
      next = page.next;
    }
    expect(names).toEqual(wanted);
  });

  it.each([
    'limit=0',
    'sort_key=driver_info',
    'fields=colour',
    'colour=red',
    'detail=true&fields=name',
    'shard=a',
    'fault=typo',
  ])('refuses %s', async (query) => expect((await api.get(`/nodes?${query}`)).status).toBe(400));
});

it('gives an owner and a lessee their own rights, and others none', async () => {
  const [owner, lessee, stranger] = await Promise.all(['o', 'l', 's'].map((name) => admin.addUser('member', name)));
  const { node, ports } = await enrol(admin, {
    node: { owner: owner.projectId, lessee: lessee.projectId, driver_info: { ipmi_address: 'bmc' } },
    ports: [{}],
  });
  const path = `/nodes/${node.uuid}`;
  const rightsOf = async (user) => {
    const as = baremetalOf(user);
    const patch = async (field, value) => (await as.patch(path, [add(field, value)])).status;
    return {
      listed: [(await ok(as.get('/nodes'))).nodes.length, (await ok(as.get('/ports'))).ports.length],
      sees: (await as.get(path)).body.driver_info,
      patches: [
        await patch('/extra/a', 1),
        await patch('/driver_info/ipmi_address', 'bmc'),
        await patch('/owner', 'x'),
      ],
      others: [(await as.delete(`/ports/${ports[0].uuid}`)).status, (await as.get(`${path}/history`)).status],
    };
  };
  expect(await Promise.all([owner, lessee, stranger].map(rightsOf))).toEqual([
    { listed: [1, 1], sees: { ipmi_address: 'bmc' }, patches: [200, 200, 403], others: [403, 200] },
    {
      listed: [1, 1],
      sees: { content: expect.stringContaining('Redacted') },
      patches: [200, 403, 403],
      others: [403, 403],
    },
    { listed: [0, 0], sees: undefined, patches: [404, 404, 404], others: [404, 404] },
  ]);
});

it.each([
  ['/maintenance', true],
  ['/maintenance_reason', 'mine'],
  ['/protected', false],
  ['/resource_class', 'gold'],
  ['/automated_clean', true],
])("lets a node's owner patch %s, but not its lessee", async (path, value) => {
  const [owner, lessee] = await Promise.all(['o', 'l'].map((name) => admin.addUser('member', name + path.slice(1))));
  const { node } = await enrol(admin, { node: { owner: owner.projectId, lessee: lessee.projectId } });
  const statusFor = async (user) => (await baremetalOf(user).patch(`/nodes/${node.uuid}`, [add(path, value)])).status;
  expect([await statusFor(lessee), await statusFor(owner)]).toEqual([403, 200]);
});

it('lists the drivers, and says which is simulated', async () => {
  expect((await ok(api.get('/drivers'))).drivers).toContainEqual(
    expect.objectContaining({ name: 'fake-hardware', simulated: true }),
  );
  expect(await ok(api.get('/drivers/fake-hardware'))).toMatchObject({ default_network_interface: 'flat' });
  expect(await ok(api.get('/drivers/fake-hardware/properties'))).toHaveProperty('fake_delay_ms');
  expect(await outcomeOf(api.get('/shards'))).toMatch(/^404 .*does not support shards/);
});
