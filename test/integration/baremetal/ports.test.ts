import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, it } from 'vitest';
import { baremetalOf, enrol, faultOf, newMac, outcomeOf } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';

let admin, api, node;
beforeAll(async () => {
  ({ admin } = await startTestCloud({ hosts: [] }));
  api = baremetalOf(admin);
  ({ node } = await enrol(admin, { node: { name: 'shared' } }));
});

const changes = (fields) => Object.entries(fields).map(([name, value]) => ({ op: 'add', path: `/${name}`, value }));
const postPort = (fields, as = api) => as.post('/ports', { node_uuid: node.uuid, address: newMac(), ...fields });
const postGroup = (fields, as = api) => as.post('/portgroups', { node_uuid: node.uuid, ...fields });
const patchPort = ({ uuid }, fields) => api.patch(`/ports/${uuid}`, changes(fields));
const patchGroup = ({ uuid }, fields) => api.patch(`/portgroups/${uuid}`, changes(fields));

describe('a port', () => {
  it('is stored in one spelling, with class as another name for category', async () => {
    const port = await ok(
      postPort({
        node_uuid: undefined,
        node_ident: 'shared',
        name: 'eth0',
        address: '52-54-00-AA-00-01',
        pxe_enabled: 'False',
        vendor: 'purple',
        class: 'fast',
        local_link_connection: { switch_id: '0A-00-00-00-00-01', port_id: 7 },
      }),
    );
    expect(port).toMatchObject({
      node_uuid: node.uuid,
      address: '52:54:00:aa:00:01',
      pxe_enabled: false,
      category: 'fast',
      available_for_dynamic_portgroup: false,
      local_link_connection: { switch_id: '0a:00:00:00:00:01', port_id: '7' },
    });
    expect(await ok(api.get('/ports/eth0'))).toEqual(port);
    expect(await ok(patchPort(port, { class: 'slow' }))).toMatchObject({ category: 'slow' });
    for (const query of ['class=slow', 'category=slow', 'vendor=purple&node=shared', 'address=52:54:00:AA:00:01']) {
      expect((await ok(api.get(`/ports/detail?${query}`))).ports).toMatchObject([{ name: 'eth0' }]);
    }
    for (const name of ['uuid', 'name', 'address']) {
      expect(await outcomeOf(postPort({ [name]: port[name] }))).toMatch(`409 A port with ${name}`);
    }
    expect(await outcomeOf(api.get(`/ports/${port.address}`))).toMatch(/^400 Expected a UUID or a name/);
    await ok(api.delete('/ports/eth0'));
    expect((await api.get('/ports/eth0')).status).toBe(404);
  });

  it('may be bonded by default if the option says so', async () => {
    const config = '[DEFAULT]\ndefault_available_for_dynamic_portgroup = true\ndefault_portgroup_mode = 802.3ad';
    const other = await startTestCloud({ hosts: [], config });
    expect(await enrol(other.admin, { ports: [{}], groups: [{}] })).toMatchObject({
      ports: [{ available_for_dynamic_portgroup: true }],
      groups: [{ mode: '802.3ad' }],
    });
  });

  it.each([
    [{ vendor: 'x'.repeat(33) }, /vendor.*32/],
    [{ class: 'x'.repeat(81) }, /class.*80/],
    [{ physical_network: 'x'.repeat(65) }, /physical_network.*64/],
    [{ description: 'x'.repeat(256) }, /description.*255/],
    [{ class: 'a', category: 'b' }, /they differ/],
    [{ address: '52:54:00' }, /not a valid unicast MAC/],
    [{ node_uuid: randomUUID() }, /could not be found/],
    [{ node_uuid: undefined }, /either node_uuid or node_ident/],
    [{ portgroup_uuid: randomUUID() }, /has no port group/],
    [{ local_link_connection: { port_id: 'a' } }, /both switch_id and port_id/],
    [{ is_smartnic: true }, /does not support smart NICs/],
    [{ internal_info: {} }, /unexpected/],
  ])('is refused with cause %#', async (fields, cause) => {
    const reply = await postPort(fields);
    expect([reply.status, faultOf(reply)]).toEqual([400, expect.stringMatching(cause)]);
  });

  it('moves to another node, but not out of its group in doing so', async () => {
    const { ports } = await enrol(admin, { groups: [{}], ports: [{ group: 0 }] });
    expect(await outcomeOf(patchPort(ports[0], { node_uuid: node.uuid }))).toMatch(/^400 .*on the same node/);
    await ok(patchPort(ports[0], { node_uuid: node.uuid, portgroup_uuid: null }));
    expect((await ok(api.get('/nodes/shared/ports'))).ports.map(({ uuid }) => uuid)).toContain(ports[0].uuid);
  });

  it('is rewired on a node in use only in maintenance', async () => {
    const fields = { driver: 'fake-hardware', instance_uuid: randomUUID() };
    const { uuid } = await ok(baremetalOf(admin, '1.10').post('/nodes', fields));
    const port = await ok(postPort({ node_uuid: uuid }));
    const edits = [
      { address: newMac() },
      { pxe_enabled: false },
      { physical_network: 'a' },
      { local_link_connection: { switch_id: newMac(), port_id: 'a' } },
      { portgroup_uuid: (await ok(postGroup({ node_uuid: uuid }))).uuid },
    ];
    for (const edit of edits) expect(await outcomeOf(patchPort(port, edit))).toMatch(/^409 .*in maintenance/);
    await ok(patchPort(port, { vendor: 'green', pxe_enabled: true }));
    await ok(api.put(`/nodes/${uuid}/maintenance`));
    for (const edit of edits) expect(await ok(patchPort(port, edit))).toMatchObject(edit);
  });

  it('goes with its node', async () => {
    const made = await enrol(admin, { ports: [{}] });
    await ok(api.delete(`/nodes/${made.node.uuid}`));
    expect((await api.get(`/ports/${made.ports[0].uuid}`)).status).toBe(404);
  });
});

it.each([
  ['ports', 'pxe_enabled', true, 19],
  ['ports', 'physical_network', 'a', 34],
  ['ports', 'name', 'new', 88],
  ['ports', 'description', 'a', 97],
  ['ports', 'vendor', 'a', 100],
  ['ports', 'category', 'a', 101],
  ['ports', 'available_for_dynamic_portgroup', true, 111],
  ['portgroups', 'mode', '802.3ad', 26],
  ['portgroups', 'physical_network', 'a', 102],
  ['portgroups', 'category', 'a', 103],
  ['portgroups', 'dynamic_portgroup', false, 111],
])('%s have %s from its own version on', async (plural, name, value, minor) => {
  const [before, at] = [minor - 1, minor].map((number) => baremetalOf(admin, `1.${number}`));
  const post = plural === 'ports' ? postPort : postGroup;
  expect(await outcomeOf(post({ [name]: value }, before))).toMatch(new RegExp(`^406 .*${name}.* 1.${minor} or later`));
  const made = await ok(post({ [name]: value }, at));
  expect(made[name]).toBe(value);
  expect(await ok(before.get(`/${plural}/${made.uuid}`))).not.toHaveProperty(name);
});

describe('a port group', () => {
  const physicalNetworkOf = async ({ uuid }) => (await ok(api.get(`/portgroups/${uuid}`))).physical_network;

  it('has the physical network of its members, who share one', async () => {
    const { groups, ports } = await enrol(admin, {
      groups: [{}],
      ports: [{ physical_network: 'a', group: 0 }, { physical_network: 'a' }, {}],
    });
    const [group] = groups;
    expect(await physicalNetworkOf(group)).toBe('a');
    expect(await outcomeOf(patchPort(ports[2], { portgroup_uuid: group.uuid }))).toMatch(/^409 .*none.*must have "a"/);
    await ok(patchPort(ports[1], { portgroup_uuid: group.uuid }));
    expect((await ok(api.get(`/portgroups/${group.uuid}/ports`))).ports).toHaveLength(2);
    expect(await outcomeOf(patchPort(ports[1], { physical_network: 'b' }))).toMatch(/^409/);
    expect(await outcomeOf(patchGroup(group, { physical_network: 'b' }))).toMatch(/^400 .*follows its members/);
    expect(await outcomeOf(api.delete(`/portgroups/${group.uuid}`))).toMatch(/^400 .*contains ports/);

    await ok(api.delete(`/ports/${ports[0].uuid}`));
    await ok(patchPort(ports[1], { physical_network: 'b' }));
    expect(await physicalNetworkOf(group)).toBe('b');
    await ok(patchPort(ports[1], { portgroup_uuid: null }));
    expect(await physicalNetworkOf(group)).toBe(null);
    expect((await api.delete(`/portgroups/${group.uuid}`)).status).toBe(204);
  });

  it('binds its members to the physical network that it was made with', async () => {
    const group = await ok(postGroup({ physical_network: 'a' }));
    expect(await outcomeOf(postPort({ portgroup_uuid: group.uuid }))).toMatch(/^409 .*must have "a"/);
    const port = await ok(postPort({ portgroup_uuid: group.uuid, physical_network: 'a' }));
    expect(await outcomeOf(patchPort(port, { physical_network: 'b' }))).toMatch(/^409 .*must have "a"/);
    await ok(api.delete(`/ports/${port.uuid}`));
    expect(await physicalNetworkOf(group)).toBe('a');
  });

  it('without standalone ports has no member that boots by PXE', async () => {
    const { groups, ports } = await enrol(admin, { groups: [{}], ports: [{ group: 0 }] });
    const close = () => patchGroup(groups[0], { standalone_ports_supported: false });
    expect(await outcomeOf(close())).toMatch(/^409 .*pxe_enabled/);
    await ok(patchPort(ports[0], { pxe_enabled: false }));
    await ok(close());
    expect(await outcomeOf(patchPort(ports[0], { pxe_enabled: true }))).toMatch(/^409 .*pxe_enabled/);
  });

  it('is found by name, node and class, and refuses what no bond can be', async () => {
    const group = await ok(postGroup({ name: 'bond0', class: 'fat', mode: 4, properties: { miimon: 100 } }));
    expect(await ok(api.get('/portgroups/bond0'))).toMatchObject({ mode: '4', dynamic_portgroup: false });
    for (const path of ['/portgroups/?node=shared&class=fat', '/nodes/shared/portgroups/detail?category=fat']) {
      expect((await ok(api.get(path))).portgroups).toMatchObject([{ uuid: group.uuid }]);
    }
    expect(await outcomeOf(postGroup({ name: 'bond0' }))).toMatch(/^409/);
    expect(await outcomeOf(postGroup({ mode: 'fastest' }))).toMatch(/^400 .*802.3ad/);
    expect(await outcomeOf(postGroup({ dynamic_portgroup: true }))).toMatch(/^400 .*by hand/);
    expect(await outcomeOf(patchGroup(group, { dynamic_portgroup: true }))).toMatch(/^400 .*internal attribute/);
    expect((await baremetalOf(admin, '1.22').get('/portgroups')).status).toBe(404);
  });
});
