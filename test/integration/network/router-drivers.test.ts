import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { addRouterFlavor, silence, startAppliance } from '../../support/appliance.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { examplesIn } from '../../support/docs.ts';
import { testLog } from '../../support/log.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { refusalOf } from './service.ts';

const METAINFO = '{"zone": "dmz"}';

let cloud, log, appliance, admin, tenant, flavor, outside;
let subnets = 0;

beforeAll(async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'vrf.mjs'), examplesIn('router-drivers.md', 'js')[0]);
  [log, appliance] = [testLog({ quiet: true }), await startAppliance()];
  const module = examplesIn('router-drivers.md', 'ini').at(-1);
  cloud = await startTestCloud({
    directory,
    log,
    config: module + appliance.config({ ha: 'mandatory', retries: 0, timeout: 1 }),
  });
  [admin, tenant] = [cloud.admin.network, (await cloud.admin.addUser('member', 'red')).network];
  flavor = await addRouterFlavor(admin, { driver: 'box', metainfo: METAINFO });
  outside = await cloud.admin.addNetwork({ cidr: '203.0.113.0/24', 'router:external': true });
});

beforeEach(() => appliance.intercept());

const make = async (noun, fields = {}, as = tenant) => (await ok(as.post(`/${noun}s`, { [noun]: fields })))[noun];
const postRouter = (fields) => tenant.post('/routers', { router: { flavor_id: flavor, ...fields } });
const addRouter = async (fields) => (await ok(postRouter(fields))).router;
const gateway = () => ({ external_gateway_info: { network_id: outside } });
const attach = (router, subnet) => tenant.put(`/routers/${router.id}/add_router_interface`, { subnet_id: subnet.id });
const statusOf = async ({ id }) => (await ok(tenant.get(`/routers/${id}`))).router.status;

async function addSubnet(cidr = `10.${++subnets}.0.0/24`) {
  return make('subnet', { network_id: (await make('network')).id, cidr, ip_version: cidr.includes(':') ? 6 : 4 });
}

async function everything() {
  const lists = ['routers?fields=id', 'ports?fields=id&fields=fixed_ips', 'floatingips?fields=id'];
  return Promise.all(lists.map((list) => ok(admin.get(`/${list}`))));
}

describe('a webhook', () => {
  it("is given a router's whole state, and hears of no other router", async () => {
    const other = await make('router');
    const [router, subnet] = [await addRouter({ name: 'edge', ...gateway() }), await addSubnet('10.0.0.0/24')];
    await ok(attach(router, subnet));
    const port = await make('port', { network_id: subnet.network_id });
    const floating = await make('floatingip', { floating_network_id: outside, port_id: port.id });
    const routes = [{ destination: '10.200.0.0/16', nexthop: '10.0.0.9' }];
    await ok(tenant.put(`/routers/${router.id}`, { router: { routes } }));

    expect(appliance.routers.get(router.id)).toMatchObject({
      name: 'edge',
      ha: true,
      distributed: false,
      flavor_id: flavor,
      metainfo: METAINFO,
      gateway: { enable_snat: true, network: { id: outside }, addresses: [{ gateway_ip: '203.0.113.1' }] },
      interfaces: [{ addresses: [{ address: '10.0.0.1', cidr: '10.0.0.0/24' }] }],
      floating_ips: [{ address: floating.floating_ip_address, fixed_address: port.fixed_ips[0].ip_address }],
      routes,
      hosts: [],
    });
    const revisions = appliance.requests.map((request) => request.router.revision);
    expect(revisions).toEqual([...new Set(revisions)].sort((a, b) => a - b));
    expect(appliance.requests.map(({ id }) => id)).not.toContain(other.id);
    expect(await statusOf(router)).toBe('ACTIVE');
  });

  it('takes no more than max_routers, and no flag that it lacks', async () => {
    const flavor_id = await addRouterFlavor(admin, { driver: 'webhook.box', metainfo: '{"max_routers": 1}' });
    expect(await refusalOf(admin.post('/routers', { router: { flavor_id, distributed: true } }))).toBe(
      '400 InvalidInput',
    );
    await addRouter({ flavor_id });
    expect(await refusalOf(postRouter({ flavor_id }))).toBe('409 ServiceProfileFull');
  });

  const onPut = (answer) => () =>
    appliance.intercept((request) => (request.method === 'PUT' ? answer(request) : undefined));
  const FAILURE = '503 RouterBackendFailure';

  it.each([
    [
      'refuses',
      onPut(() => ({ status: 422, body: { message: 'No licence left.' } })),
      '409 RouterDriverVeto',
      'No licence left.',
    ],
    ['fails', onPut(({ headers }) => ({ status: 500, body: headers.authorization })), FAILURE, 'undone'],
    ['is slow', onPut((request) => appliance.routers.set(request.id, request.router) && silence()), FAILURE, 'undone'],
    ['is down', () => appliance.stop(), FAILURE, 'undone'],
  ])('that %s leaves no half-made router, port or address', async (mishap, begin, refusal, words) => {
    const [bare, linked, near, far] = [
      await addRouter(),
      await addRouter(gateway()),
      await addSubnet(),
      await addSubnet(),
    ];
    const [plain, port] = [await addRouter(), await make('port', { network_id: near.network_id })];
    await ok(attach(linked, near));
    const shapes = () => [...appliance.routers.values()].map((router) => ({ ...router, revision: 0 }));
    const [before, held] = [await everything(), shapes()];

    begin();
    const replies = await Promise.all([
      postRouter(gateway()),
      attach(plain, far),
      tenant.put(`/routers/${bare.id}`, { router: gateway() }),
      tenant.post('/floatingips', { floatingip: { floating_network_id: outside, port_id: port.id } }),
    ]);
    appliance.intercept();
    if (mishap === 'is down') await appliance.start();

    for (const reply of replies) {
      expect(await refusalOf(reply)).toBe(refusal);
      expect(reply.body.NeutronError.message).toContain(words);
      expect(reply.body.NeutronError.message).not.toContain('127.0.0.1');
    }
    expect(await everything()).toEqual(before);
    await expect.poll(shapes, { timeout: 20_000 }).toEqual(held);
    for (const router of [bare, linked, plain]) {
      await eventually('the router to recover', async () => (await statusOf(router)) === 'ACTIVE');
    }
    await cloud.expectClean();
    expect(JSON.stringify(log.lines)).not.toContain(appliance.token);
  });

  it('that is down misses a change, which shows in the status until it has caught up', async () => {
    const router = await addRouter();
    appliance.stop();
    await ok(tenant.put(`/routers/${router.id}`, { router: { name: 'renamed' } }));
    expect(await statusOf(router)).toBe('ERROR');
    expect(log.lines).toContainEqual(
      expect.objectContaining({ id: router.id, fault: expect.stringContaining('Cannot reach') }),
    );
    await appliance.start();
    await eventually('the router to recover', async () => (await statusOf(router)) === 'ACTIVE');
    expect(appliance.routers.get(router.id).name).toBe('renamed');
  });

  it('keeps the flavor that a router is leaving in use, until the move is over', async () => {
    const former = await addRouterFlavor(admin, { driver: 'single_node' });
    const router = await addRouter({ flavor_id: former, admin_state_up: false });
    let refusal;
    appliance.intercept(async ({ id }) => {
      if (id === router.id) refusal ??= await refusalOf(admin.delete(`/flavors/${former}`));
    });
    await ok(tenant.put(`/routers/${router.id}`, { router: { flavor_id: flavor } }));
    expect(refusal).toBe('409 FlavorInUse');
    await ok(admin.delete(`/flavors/${former}`));
  });
});

describe('the module of the docs', () => {
  const fileOf = ({ id }) => readFileSync(join(cloud.directory, 'vrfs', `${id}.conf`), 'utf8');

  it('checks metainfo', async () => {
    const { body } = await admin.post('/service_profiles', { service_profile: { driver: 'vrf', metainfo: '9-1' } });
    expect(body.NeutronError.message).toContain('provider vrf refuses the metainfo: expected a range of VRF numbers');
  });

  it('keeps its records with each router, vetoes, applies and removes', async () => {
    const flavor_id = await addRouterFlavor(admin, { driver: 'vrf.mjs', metainfo: '100-101' });
    const [first, second] = [await addRouter({ flavor_id }), await addRouter({ flavor_id })];
    await ok(attach(second, await addSubnet('10.100.0.0/24')));
    expect([fileOf(first), fileOf(second)]).toEqual(['vrf 100\n', 'vrf 101\naddress 10.100.0.1\n']);

    const [six, before] = [await addSubnet('fd00::/64'), await everything()];
    const vetoes = [await postRouter({ flavor_id, ...gateway() }), await attach(first, six)];
    expect(vetoes.map(({ status, body }) => `${status} ${body.NeutronError.message}`)).toEqual([
      '409 Provider vrf refused the change: No VRF is free.',
      '400 Provider vrf refused the change: These routers have no IPv6.',
    ]);
    expect(await everything()).toEqual(before);

    await ok(tenant.delete(`/routers/${first.id}`));
    expect(readdirSync(join(cloud.directory, 'vrfs'))).toEqual([`${second.id}.conf`]);
    expect(fileOf(await addRouter({ flavor_id }))).toBe('vrf 100\n');
  });
});

// It ends the shared cloud, so it comes last.
it('removes a deleted router from an appliance that was down, even after a restart', async () => {
  const [kept, deleted] = [await addRouter(), await addRouter()];
  appliance.stop();
  await ok(tenant.delete(`/routers/${deleted.id}`));
  const restarted = await cloud.restart();
  expect(appliance.routers.has(deleted.id)).toBe(true);
  await appliance.start();
  await eventually('the removal', () => !appliance.routers.has(deleted.id));
  expect(appliance.routers.has(kept.id)).toBe(true);
  await restarted.expectClean();
});
