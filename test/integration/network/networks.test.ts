import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { refusalOf, startTestNetwork } from './service.ts';

let cloud, admin, red, blue;
beforeAll(async () => {
  cloud = await startTestNetwork();
  ({ admin, red, blue } = cloud);
});

const provider = (type, physical, id) => ({
  'provider:network_type': type,
  'provider:physical_network': physical,
  'provider:segmentation_id': id,
});

describe('discovery', () => {
  it('gives the version without a token, and nothing else', async () => {
    const { versions } = await ok(cloud.anonymous.get('/network/'));
    expect(versions[0].links[0].href).toBe(`${cloud.url}/network/v2.0/`);
    expect(await refusalOf(cloud.anonymous.get('/network/v2.0/networks'))).toBe('401 HTTPUnauthorized');
  });

  it('lists only the extensions that work', async () => {
    expect((await ok(red.get('/extensions/provider'))).extension.name).toBe('Provider Network');
    expect(await refusalOf(red.get('/extensions/trunk'))).toBe('404 ExtensionNotFound');
  });

  it('says why a path is missing', async () => {
    const { status, body } = await red.get('/trunks');
    expect([status, body.NeutronError.message]).toEqual([404, expect.stringContaining('not support trunks')]);
  });
});

describe('networks', () => {
  it('are made, changed and deleted with their subnets', async () => {
    const network = await red.create('network', { name: 'réseau', shared: false });
    expect(network).toMatchObject({ project_id: 'red', status: 'ACTIVE', mtu: 1442, revision_number: 1, subnets: [] });
    const subnet = await red.subnet(network, '10.0.0.0/24');
    expect(await red.update('network', network.id, { description: 'd', mtu: '1400' })).toMatchObject({
      name: 'réseau',
      description: 'd',
      mtu: 1400,
      revision_number: 3,
      subnets: [subnet.id],
    });
    const port = await red.port(network);
    expect(await refusalOf(red.delete(`/networks/${network.id}`))).toBe('409 NetworkInUse');
    await ok(red.delete(`/ports/${port.id}`));
    await ok(red.delete(`/networks/${network.id}`));
    expect(await refusalOf(red.get(`/subnets/${subnet.id}`))).toBe('404 SubnetNotFound');
  });

  it('show provider attributes to admins alone', async () => {
    const [first, second] = [await red.create('network'), await red.create('network')];
    expect(first).not.toHaveProperty('provider:network_type');
    const id = (await admin.show('network', first.id))['provider:segmentation_id'];
    expect(await admin.show('network', second.id)).toMatchObject(provider('geneve', null, id + 1));
    expect((await red.get(`/networks?provider:segmentation_id=${id}`)).status).toBe(403);
  });

  it.each([
    [provider('vlan', 'a', '7'), provider('vlan', 'b', 7), '409 VlanIdInUse'],
    [provider('flat', 'a'), provider('flat', 'b'), '409 FlatNetworkInUse'],
    [provider('vxlan', null, 9000), provider('geneve', null, 9000), '409 TunnelIdInUse'],
  ])('keep the segment %j unique', async (segment, other, refusal) => {
    const network = await admin.create('network', segment);
    await admin.create('network', other);
    expect(await refusalOf(admin.post('/networks', { network: segment }))).toBe(refusal);
    await ok(admin.delete(`/networks/${network.id}`));
    await admin.create('network', segment);
  });

  it('find a tunnel id after the highest is taken', async () => {
    await admin.create('network', provider('vxlan', null, 2 ** 24 - 1));
    expect(await admin.create('network', provider('vxlan'))).toMatchObject({
      'provider:segmentation_id': 1,
      mtu: 1450,
    });
  });

  it.each([
    [provider('vlan', 'a'), 'from 1 to 4094'],
    [provider('vlan', 'a', 4095), 'from 1 to 4094'],
    [provider('flat'), 'needs a provider:physical_network'],
    [provider('flat', 'c', 1), 'takes no provider:segmentation_id'],
    [provider(undefined, 'a'), 'provider:network_type is required'],
    [{ mtu: 9000 }, 'from 68 to 1442'],
    [{ availability_zone_hints: ['a'] }, 'span every zone'],
    [{ nmae: 'x' }, 'Did you mean name?'],
    [{ name: 'x'.repeat(256) }, 'network.name'],
  ])('refuse %j', async (network, cause) => {
    const { status, body } = await admin.post('/networks', { network });
    expect([status, body.NeutronError.message]).toEqual([400, expect.stringContaining(cause)]);
  });

  it('keep their segment', async () => {
    const { id } = await admin.create('network', provider('vlan', 'c', 5));
    await admin.update('network', id, provider('vlan', 'c', 5));
    expect(await refusalOf(admin.put(`/networks/${id}`, { network: provider('vlan', 'c', 6) }))).toBe(
      '400 InvalidInput',
    );
  });

  it('honour If-Match', async () => {
    const { id } = await red.create('network', { availability_zone_hints: [] });
    const rename = () => red.put(`/networks/${id}`, { network: { name: 'n' } }, { 'if-match': 'revision_number=1' });
    await ok(rename());
    expect(await refusalOf(rename())).toBe('412 RevisionNumberConstraintFailed');
  });

  it('are made in bulk, all or none', async () => {
    const segment = provider('flat', 'bulk');
    expect((await admin.post('/networks', { networks: [segment, segment] })).status).toBe(409);
    const { networks } = await ok(admin.post('/networks', { networks: [{ ...segment, name: 'a' }, { name: 'b' }] }));
    expect(networks.map((network) => network.name)).toEqual(['a', 'b']);
    expect((await admin.post('/networks', {})).status).toBe(400);
  });
});

describe('ownership', () => {
  it.each([{ shared: true }, { 'router:external': true }, provider('local'), { project_id: 'blue' }])(
    'keeps %j for admins',
    async (network) => {
      expect(await refusalOf(red.post('/networks', { network }))).toBe('403 PolicyNotAuthorized');
      await admin.create('network', network);
    },
  );

  it("hides one project's resources from another", async () => {
    const network = await red.create('network');
    const made = { network, subnet: await red.subnet(network, '10.0.0.0/24'), port: await red.port(network) };
    for (const [name, { id }] of Object.entries(made)) {
      const path = `/${name}s/${id}`;
      const replies = [blue.get(path), blue.put(path, { [name]: {} }), blue.delete(path), blue.put(`${path}/tags/x`)];
      expect((await Promise.all(replies)).map((reply) => reply.status)).toEqual([404, 404, 404, 404]);
      expect(await blue.list(name, `id=${id}`)).toEqual([]);
      const reader = cloud.as('reader', 'red');
      expect([(await reader.get(path)).status, (await reader.delete(path)).status]).toEqual([200, 403]);
    }
    expect(await refusalOf(blue.post('/ports', { port: { network_id: network.id } }))).toBe('404 NetworkNotFound');
    expect((await cloud.as('reader', 'red').post('/networks', { network: {} })).status).toBe(403);
  });

  it('lets others use a shared network, but not shape it', async () => {
    const network = await admin.create('network', { shared: true, project_id: 'red' });
    const subnet = await red.subnet(network, '10.0.0.0/24');
    const port = await blue.port(network, { fixed_ips: [{ subnet_id: subnet.id }] });
    const onIt = (more) => blue.post('/ports', { port: { network_id: network.id, ...more } });
    const replies = await Promise.all([
      blue.put(`/networks/${network.id}`, { network: { name: 'mine' } }),
      blue.delete(`/subnets/${subnet.id}`),
      blue.post('/subnets', { subnet: { network_id: network.id, cidr: '10.1.0.0/24', ip_version: 4 } }),
      blue.put(`/ports/${port.id}`, { port: { device_owner: 'network:dhcp' } }),
      onIt({ fixed_ips: [{ ip_address: '10.0.0.1' }] }),
      onIt({ mac_address: '02:00:00:00:00:01' }),
      onIt({ device_owner: 'network:router_interface' }),
      onIt({ 'binding:host_id': 'h' }),
    ]);
    expect(replies.map((reply) => reply.status)).toEqual(replies.map(() => 403));
    const unshare = () => admin.put(`/networks/${network.id}`, { network: { shared: false } });
    expect(await refusalOf(unshare())).toBe('409 InvalidSharedSetting');
    await ok(red.delete(`/ports/${port.id}`));
    await ok(unshare());
  });

  it('shows an external network to all, but keeps their ports off it', async () => {
    const network = await admin.create('network', { 'router:external': true });
    expect(await blue.show('network', network.id)).toMatchObject({ 'router:external': true });
    expect((await blue.post('/ports', { port: { network_id: network.id } })).status).toBe(403);
  });

  it("follows the operator's rules", async () => {
    const overrides = { 'create_network:shared': 'role:member', get_network: 'rule:project_reader_api' };
    const other = await startTestNetwork({ overrides });
    await other.red.create('network', { shared: true });
    expect(await other.blue.list('network')).toEqual([]);
  });
});
