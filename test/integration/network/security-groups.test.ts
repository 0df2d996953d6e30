import { afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { DATA_PLANE, closeLane, dueMarks, openLane } from '../../../src/services/network/db/marks.ts';
import { tables } from '../../../src/services/network/db/tables.ts';
import { ok } from '../../support/client.ts';
import { refusalOf, startTestNetwork } from './service.ts';

let cloud, admin, red, blue, network, web;
beforeAll(async () => {
  cloud = await startTestNetwork({ settings: { max_allowed_address_pair: 2 } });
  ({ admin, red, blue } = cloud);
  network = await red.create('network');
  await red.subnet(network, '10.0.0.0/24');
});
beforeEach(async () => {
  web = await group({ name: 'web' });
});
afterEach(async () => {
  expect(await cloud.networks.audit()).toEqual([]);
});

const postGroup = (fields, as = red) => as.post('/security-groups', { security_group: fields });
const group = async (fields = {}, as = red) => (await ok(postGroup(fields, as))).security_group;
const putGroup = ({ id }, fields) => red.put(`/security-groups/${id}`, { security_group: fields });
const showGroup = async ({ id }) => (await ok(red.get(`/security-groups/${id}`))).security_group;
const groups = async (as, query = '') => (await ok(as.get(`/security-groups?${query}`))).security_groups;
const defaultOf = async (as) => (await groups(as, 'name=default'))[0];
const opening = (fields) => ({ security_group_id: web.id, direction: 'ingress', ...fields });
const postRule = (fields, as = red) => as.post('/security-group-rules', { security_group_rule: opening(fields) });
const rule = async (fields, as) => (await ok(postRule(fields, as))).security_group_rule;
const postRules = (all) => red.post('/security-group-rules', { security_group_rules: all.map(opening) });
const tcp = (min, max = min) => ({ protocol: 'tcp', port_range_min: min, port_range_max: max });
const postPort = (fields, as = red) => as.post('/ports', { port: { network_id: network.id, ...fields } });
const putPort = ({ id }, port, as = red) => as.put(`/ports/${id}`, { port });
const pairs = (...addresses) => ({ allowed_address_pairs: addresses.map((ip_address) => ({ ip_address })) });
const summary = ({ security_group_rules: rules }) =>
  rules.map((one) => [one.direction, one.ethertype, one.remote_group_id ?? 'anyone'].join(' ')).sort();
const UNFILTERED = { port_security_enabled: false, security_groups: [], allowed_address_pairs: [] };

describe('the default group', () => {
  it('is made once, by the first list, and lets its members in', async () => {
    const green = cloud.as('reader', 'green');
    const [[first, ...others], again] = await Promise.all([groups(green), groups(green)]);
    expect([others, again]).toEqual([[], [first]]);
    expect(first).toMatchObject({ name: 'default', project_id: 'green', stateful: true, shared: false });
    expect(summary(first)).toEqual([
      'egress IPv4 anyone',
      'egress IPv6 anyone',
      `ingress IPv4 ${first.id}`,
      `ingress IPv6 ${first.id}`,
    ]);
  });

  it('keeps its name to itself', async () => {
    const own = await defaultOf(red);
    expect(await refusalOf(putGroup(own, { name: 'other' }))).toBe('409 SecurityGroupCannotUpdateDefault');
    expect(await refusalOf(postGroup({ name: 'Default' }))).toBe('409 SecurityGroupDefaultAlreadyExists');
    expect(await refusalOf(putGroup(web, { name: 'default' }))).toBe('409 SecurityGroupDefaultAlreadyExists');
    await ok(putGroup(own, { name: 'default', description: 'ours' }));
  });

  it('is deleted only by an admin, and then comes back', async () => {
    const grey = cloud.as('member', 'grey');
    const [{ id }] = await groups(admin, 'project_id=grey');
    expect(await refusalOf(grey.delete(`/security-groups/${id}`))).toBe('409 SecurityGroupCannotRemoveDefault');
    await ok(admin.delete(`/security-groups/${id}`));
    expect((await defaultOf(grey)).id).not.toBe(id);
  });
});

describe('a group', () => {
  it('starts by letting everything out, and is hidden from other projects', async () => {
    expect(summary(web)).toEqual(['egress IPv4 anyone', 'egress IPv6 anyone']);
    const path = `/security-group-rules/${web.security_group_rules[0].id}`;
    expect(await refusalOf(blue.get(`/security-groups/${web.id}`))).toBe('404 SecurityGroupNotFound');
    expect(await refusalOf(blue.delete(path))).toBe('404 SecurityGroupRuleNotFound');
    expect(await refusalOf(postRule({}, blue))).toBe('404 SecurityGroupNotFound');
    expect(await refusalOf(postRule({ remote_group_id: (await defaultOf(blue)).id }))).toBe(
      '404 SecurityGroupNotFound',
    );
    expect(await refusalOf(postRule({}, cloud.as('reader', 'red')))).toBe('403 PolicyNotAuthorized');
  });

  it('cannot be deleted or made stateless while a port has it', async () => {
    const port = await red.port(network, { security_groups: [web.id] });
    expect(await refusalOf(red.delete(`/security-groups/${web.id}`))).toBe('409 SecurityGroupInUse');
    expect(await refusalOf(putGroup(web, { stateful: false }))).toBe('409 SecurityGroupInUse');
    await ok(red.delete(`/ports/${port.id}`));
    expect((await ok(putGroup(web, { stateful: false }))).security_group.stateful).toBe(false);
    await ok(red.delete(`/security-groups/${web.id}`));
  });

  it('takes the rules that name it along, and the data plane hears of every change', async () => {
    async function markedBy(change) {
      await cloud.db.write((tx) => openLane(tx, DATA_PLANE));
      await ok(change());
      const marks = await cloud.db.read((tx) => dueMarks(tx, DATA_PLANE, Date.now(), 10));
      await cloud.db.write((tx) => closeLane(tx, DATA_PLANE));
      return marks.map(({ id }) => id).sort();
    }
    const [peer, port] = [await group(), await red.port(network)];
    expect(await markedBy(() => postRule({ remote_group_id: peer.id }))).toEqual([web.id]);
    expect(await markedBy(() => putGroup(peer, { stateful: false }))).toEqual([peer.id]);
    expect(await markedBy(() => red.delete(`/security-groups/${peer.id}`))).toEqual([web.id, peer.id].sort());
    expect(await showGroup(web)).toMatchObject({ revision_number: 3, security_group_rules: web.security_group_rules });
    const path = `/security-group-rules/${web.security_group_rules[0].id}`;
    expect(await markedBy(() => red.delete(path))).toEqual([web.id]);
    expect(await markedBy(() => putPort(port, { security_groups: [web.id] }))).toContain(port.id);
  });
});

describe('a rule', () => {
  it('reads the same alone, in a list and in its group, and belongs to that group’s project', async () => {
    const made = await rule({ ...tcp('22'), protocol: 'TCP', remote_ip_prefix: '10.1.2.3/8' }, admin);
    expect(made).toMatchObject({
      ...tcp(22),
      project_id: 'red',
      ethertype: 'IPv4',
      remote_ip_prefix: '10.1.2.3/8',
      normalized_cidr: '10.0.0.0/8',
      remote_address_group_id: null,
    });
    expect(made).not.toHaveProperty('name');
    const found = await ok(red.get(`/security-group-rules?security_group_id=${web.id}&protocol=tcp&ethertype=ipv4`));
    expect(found.security_group_rules).toEqual([made]);
    expect((await showGroup(web)).security_group_rules).toContainEqual(made);
    expect((await red.put(`/security-group-rules/${made.id}`, { security_group_rule: {} })).status).toBe(405);
  });

  it.each([
    [{ direction: 'sideways' }, '400 HTTPBadRequest'],
    [{ name: 'ssh' }, '400 HTTPBadRequest'],
    [{ remote_address_group_id: 'a' }, '400 HTTPBadRequest'],
    [tcp(-16, 80), '400 SecurityGroupInvalidPortValue'],
    [{ remote_group_id: 'nope' }, '404 SecurityGroupNotFound'],
    [{ direction: 'egress', protocol: 'any', remote_ip_prefix: '0.0.0.0/0' }, '409 SecurityGroupRuleExists'],
  ])('of %j is refused', async (fields, refusal) => {
    expect(await refusalOf(postRule(fields))).toBe(refusal);
    expect(await showGroup(web)).toEqual(web);
  });

  it.each([
    [tcp(22), { ...tcp(22), protocol: 6 }],
    [{ protocol: 'tcp' }, tcp(1, 65535)],
    [{ remote_ip_prefix: '10.0.0.0/8' }, { remote_ip_prefix: '10.1.1.1/8' }],
  ])('of %j is the same as %j', async (first, second) => {
    const { id } = await rule(first);
    expect((await postRule(second)).body.NeutronError).toMatchObject({
      type: 'SecurityGroupRuleExists',
      message: expect.stringContaining(id),
    });
  });

  it('comes in bulk, all or none, up to the limit of a group', async () => {
    const elsewhere = { security_group_id: (await group()).id };
    expect(await refusalOf(postRules([tcp(1), tcp(1)]))).toBe('409 DuplicateSecurityGroupRuleInPost');
    expect(await refusalOf(postRules([tcp(1), elsewhere]))).toBe('400 SecurityGroupNotSingleGroupRules');
    expect(await refusalOf(postRules([tcp(1), { direction: 'egress' }]))).toBe('409 SecurityGroupRuleExists');
    expect(await showGroup(web)).toEqual(web);
    // Filling the group through the API would take seconds.
    await cloud.db.write(async (tx) => {
      const rules = tables(tx).selectFrom('network_security_rules').selectAll();
      const model = await rules.where('security_group_id', '=', web.id).executeTakeFirst();
      const copies = Array.from({ length: 996 }, (_, at) => ({ ...model, ...tcp(at + 1), id: `filler-${at}` }));
      await tables(tx).insertInto('network_security_rules').values(copies).execute();
    });
    expect((await ok(postRules([tcp(1), tcp(2)]))).security_group_rules).toMatchObject([tcp(1), tcp(2)]);
    expect(await refusalOf(postRule(tcp(2000)))).toBe('409 OverQuota');
    await ok(red.delete(`/security-groups/${web.id}`));
  });
});

describe('a port', () => {
  it('gets the default group unless it names its own, and is found by them', async () => {
    const { id } = await defaultOf(red);
    expect(await red.port(network)).toMatchObject({ port_security_enabled: true, security_groups: [id] });
    expect(await red.port(network, { security_groups: [] })).toMatchObject({ security_groups: [] });
    const port = await red.port(network, { security_groups: [web.id, id, web.id] });
    expect(port.security_groups).toEqual([web.id, id].sort());
    expect(await red.list('port', `security_groups=${web.id}`)).toEqual([port]);
    expect((await red.update('port', port.id, { name: 'a' })).security_groups).toEqual(port.security_groups);
    expect((await red.update('port', port.id, { security_groups: null })).security_groups).toEqual([]);
  });

  it('follows its network when it is made', async () => {
    const open = await red.create('network', { port_security_enabled: false });
    const port = await red.port(open);
    await red.update('network', open.id, { port_security_enabled: true });
    expect(await red.show('port', port.id)).toMatchObject(UNFILTERED);
    expect((await red.port(open)).port_security_enabled).toBe(true);
  });

  it('loses port security only together with its groups and pairs', async () => {
    const port = await red.port(network, pairs('10.0.9.0/24', '2001:DB8::01'));
    expect(port.allowed_address_pairs).toEqual([
      { ip_address: '10.0.9.0/24', mac_address: port.mac_address },
      { ip_address: '2001:db8::1', mac_address: port.mac_address },
    ]);
    const off = { port_security_enabled: false };
    expect(await refusalOf(putPort(port, off))).toBe('409 AddressPairAndPortSecurityRequired');
    expect(await refusalOf(putPort(port, { ...off, ...pairs() }))).toBe('409 PortSecurityPortHasSecurityGroup');
    expect(await red.update('port', port.id, UNFILTERED)).toMatchObject(UNFILTERED);
  });

  it.each([
    [
      () => ({ port_security_enabled: false, security_groups: [web.id] }),
      '400 PortSecurityAndIPRequiredForSecurityGroups',
    ],
    [() => ({ port_security_enabled: false, ...pairs('10.0.0.9') }), '409 AddressPairAndPortSecurityRequired'],
    [() => pairs('10.0.0.9', '10.0.0.9'), '400 DuplicateAddressPairInRequest'],
    [() => pairs('10.0.0.7', '10.0.0.8', '10.0.0.9'), '400 AllowedAddressPairExhausted'],
    [() => pairs('10.0.0.9 || 1'), '400 InvalidInput'],
    [() => pairs(undefined), '400 AllowedAddressPairsMissingIP'],
    [() => ({ security_groups: Array(33).fill(web.id) }), '400 HTTPBadRequest'],
    [async () => ({ security_groups: [(await defaultOf(blue)).id] }), '404 SecurityGroupNotFound'],
    [async () => ({ security_groups: [web.id, (await group({ stateful: false })).id] }), '409 SecurityGroupConflict'],
    [() => ({ device_owner: 'network:dhcp', security_groups: [web.id] }), '400 InvalidInput'],
    [() => ({ 'binding:vnic_type': 'baremetal', security_groups: [web.id] }), '400 InvalidInput'],
  ])('is refused new or changed security (%#)', async (fields, refusal) => {
    const port = await red.port(network);
    expect(await refusalOf(putPort(port, await fields()))).toBe(refusal);
    expect(await refusalOf(postPort({ name: 'refused', ...(await fields()) }))).toBe(refusal);
    expect([await red.show('port', port.id), await red.list('port', 'name=refused')]).toEqual([port, []]);
  });

  it('of the network itself, or for bare metal, is not filtered', async () => {
    expect(await red.port(network, { device_owner: 'network:dhcp' })).toMatchObject(UNFILTERED);
    expect(await red.port(network, { 'binding:vnic_type': 'baremetal' })).toMatchObject(UNFILTERED);
    const port = await red.port(network, pairs('10.0.0.9'));
    expect(await red.update('port', port.id, { device_owner: 'network:dhcp' })).toMatchObject(UNFILTERED);
  });

  it.each([{ port_security_enabled: false }, pairs('10.0.0.1'), { device_owner: 'network:dhcp' }])(
    'on a network of another project cannot escape its filter by %j',
    async (fields) => {
      const shared = await admin.create('network', { shared: true });
      const port = await blue.port(shared, { security_groups: [] });
      expect(await refusalOf(postPort({ network_id: shared.id, ...fields }, blue))).toBe('403 PolicyNotAuthorized');
      expect(await refusalOf(putPort(port, fields, blue))).toBe('403 PolicyNotAuthorized');
      await ok(putPort(port, fields, admin));
    },
  );

  it('keeps a group that an admin gave it', async () => {
    const [imposed, port] = [await group({}, admin), await red.port(network)];
    await ok(putPort(port, { security_groups: [imposed.id] }, admin));
    const both = [imposed.id, web.id].sort();
    expect((await red.update('port', port.id, { security_groups: both })).security_groups).toEqual(both);
  });
});
