import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { decisionOf, hostOf } from './cloud.ts';

const tally = (names) => Object.fromEntries(names.map((name) => [name, names.filter((it) => it === name).length]));

describe('a cloud of two cells', () => {
  let admin, tenant;

  beforeAll(async () => {
    const hosts = [
      hostGroup({ name: 'rack', count: 3, zone: 'az1' }),
      hostGroup({ name: 'rack-far', cell: 'cell2', vcpus: 32 }),
    ];
    ({ admin } = await startTestCloud({ hosts }));
    tenant = await admin.addUser('member', 'tenant');
  });

  it('tells a missing trait from a disk that is too large, and names no host to a tenant', async () => {
    const bootOf = async (flavor) => tenant.boot({ flavorRef: await admin.addFlavor(flavor) });
    const noTrait = await bootOf({ specs: { 'trait:CUSTOM_GOLD': 'required' } });
    const noDisk = await bootOf({ disk: 1001 });
    expect([noTrait, noDisk].map(({ fault }) => fault.message)).toEqual([
      'No valid host was found. 4 hosts; all 4 lack CUSTOM_GOLD (flavor extra spec trait:CUSTOM_GOLD=required).',
      'No valid host was found. 4 hosts; all 4 have under 1001 GB of disk free.',
    ]);
    expect((await decisionOf(admin, noDisk)).steps).toMatchObject([
      { code: 'short-of-resource', source: 'flavor', removed: 4, examples: ['rack-1', 'rack-2', 'rack-3'] },
    ]);
    for (const server of [noTrait, noDisk, await bootOf({})]) {
      expect(JSON.stringify([server, await decisionOf(tenant, server)])).not.toMatch(/rack|cell/);
    }
  });

  it("hides a decision from other projects, and keeps it after the server's deletion", async () => {
    const server = await admin.boot();
    await admin.destroy(server.id);
    expect((await tenant.berth.get(`/decisions/${server.id}`)).status).toBe(404);
    expect((await decisionOf(admin, server)).chosen).toMatchObject({ name: hostOf(server), simulated: true });
  });

  it.each([
    [{ availability_zone: 'nova' }, 'rack-far'],
    [{ availability_zone: 'az1:rack-2' }, 'rack-2'],
    [{ host: 'rack-3' }, 'rack-3'],
  ])('honours %j', async (fields, host) => {
    expect(hostOf(await admin.boot(fields))).toBe(host);
  });

  it('honours same_host and different_host, and refuses a hint that it would drop', async () => {
    const [far, ...near] = await Promise.all(['rack-far', 'rack-1', 'rack-2'].map((host) => admin.boot({ host })));
    expect(hostOf(await admin.boot({ hints: { same_host: far.id } }))).toBe('rack-far');
    expect(hostOf(await admin.boot({ hints: { different_host: [far, ...near].map(({ id }) => id) } }))).toBe('rack-3');
    expect((await admin.create({ hints: { target_cell: 'cell2' } })).status).toBe(400);
  });

  it.each(['same_host', 'different_host'])("refuses a tenant's %s hint at another project's server", async (hint) => {
    const { id } = await admin.boot();
    const tenant = await admin.addUser('member', hint);
    const { status, body } = await tenant.create({ flavorRef: await admin.addFlavor(), hints: { [hint]: id } });
    expect([status, body.badRequest.message]).toEqual([400, `Server ${id}, which a hint names, could not be found.`]);
  });

  it.each([
    { policy: 'affinity', loads: [6] },
    { policy: 'anti-affinity', loads: [1, 1, 1, 1, 2] },
  ])('holds an $policy group that is booted all at once', async ({ policy, loads }) => {
    const { server_group } = await ok(
      admin.compute.post('/os-server-groups', { server_group: { name: policy, policy } }),
    );
    const servers = await Promise.all(
      Array.from({ length: 6 }, () => admin.boot({ hints: { group: server_group.id } })),
    );
    // Those that found no host are counted together, under null.
    expect(Object.values(tally(servers.map(hostOf))).sort()).toEqual(loads);
  });

  it('says when a host is disabled or down', async () => {
    const [{ id }] = (await ok(admin.compute.get('/os-services?host=rack-far'))).services;
    const faultAfter = async (change) => {
      await ok(admin.compute.put(`/os-services/${id}`, change));
      return (await admin.boot({ host: 'rack-far' })).fault?.message;
    };
    expect(await faultAfter({ status: 'disabled' })).toMatch(/3 are not the requested host; the other one is disabled/);
    for (const availability_zone of ['nova', 'nova:rack-far']) {
      expect((await admin.boot({ availability_zone })).fault.message).toMatch(/the other one is disabled\.$/);
    }
    expect(await faultAfter({ status: 'enabled', forced_down: true })).toMatch(/the other one is down/);
    expect(await faultAfter({ forced_down: false })).toBeUndefined();
  });
});

it('fills a fleet to the brim under concurrent requests, and no further', async () => {
  const { admin, expectClean } = await startTestCloud({ hosts: [hostGroup({ name: 'h', count: 3, vcpus: 8 })] });
  const servers = await Promise.all(Array.from({ length: 30 }, () => admin.boot()));
  expect(tally(servers.map((server) => hostOf(server) ?? server.fault.message))).toEqual({
    'h-1': 8,
    'h-2': 8,
    'h-3': 8,
    'No valid host was found. 3 hosts; all 3 have no vCPU free.': 6,
  });
  await expectClean();
});

it('follows lines from nova.conf, aggregates made through the API, and a plug-in beside the file', async () => {
  const directory = scratchDirectory();
  writeFileSync(
    join(directory, 'avoid.mjs'),
    `export default { hints: ['avoid'], filters: [{ name: 'avoid', prepare: ({ hints }) =>
      hints.avoid && (({ name }) => hints.avoid.includes(name) ? 'are to be avoided' : undefined) }] };`,
  );
  const config = `[scheduler]
limit_tenants_to_placement_aggregate = True
enable_isolated_aggregate_filtering = True
[filter_scheduler]
enabled_filters = AvailabilityZoneFilter,ComputeFilter,AggregateInstanceExtraSpecsFilter,NUMATopologyFilter
weight_classes = nova.scheduler.weights.all_weighers
plugins = avoid.mjs
`;
  const { admin } = await startTestCloud({ hosts: [hostGroup({ name: 'h', count: 4 })], config, directory });
  const tenant = await admin.addUser('member', 'tenant');
  async function gather(host, metadata) {
    const { aggregate } = await ok(admin.compute.post('/os-aggregates', { aggregate: { name: `of-${host}` } }));
    for (const body of [{ set_metadata: { metadata } }, { add_host: { host } }]) {
      await ok(admin.compute.post(`/os-aggregates/${aggregate.id}/action`, body));
    }
  }
  await gather('h-1', { filter_tenant_id: tenant.projectId });
  await gather('h-2', { 'trait:CUSTOM_LICENSED': 'required', ram_weight_multiplier: '100' });
  await gather('h-3', { ssd: 'true', ram_weight_multiplier: '-10' });
  await gather('h-4', { ram_weight_multiplier: '10' });

  const flavorRef = await admin.addFlavor();
  const fast = await admin.addFlavor({ specs: { 'aggregate_instance_extra_specs:ssd': 'true' } });
  expect((await decisionOf(admin, await tenant.boot({ flavorRef }))).chosen.name).toBe('h-1');
  expect(hostOf(await admin.boot({ flavorRef }))).toBe('h-4');
  expect(hostOf(await admin.boot({ flavorRef: fast }))).toBe('h-3');
  expect((await admin.boot({ flavorRef: fast, hints: { avoid: 'h-3' } })).fault.message).toBe(
    'No valid host was found. 4 hosts; 1 is kept for flavors and images that require certain traits; ' +
      '2 are in no aggregate with the ssd asked for (flavor extra spec aggregate_instance_extra_specs:ssd=true); ' +
      'the other one is to be avoided (filter avoid).',
  );
});
