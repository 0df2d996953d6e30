// The tests share one cloud, and the last one drains it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startKeystone } from '../../support/keystone.ts';
import { BERTH, runProgram, serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { startNova } from '../../support/stock-nova.ts';
import { HOSTS, SCHEDULING, furnish, serversOf, tryInNova } from './stock-fleet.ts';

const HOST = 'OS-EXT-SRV-ATTR:host';

let nova, made, cwd, env;

const berth = (...words) => runProgram(BERTH, words, { cwd, env });
const textOf = (name) => readFileSync(join(cwd, name), 'utf8');
const byName = (items, valueOf) => Object.fromEntries(items.map((item) => [item.name, valueOf(item)]));
const whatIf = async (...words) =>
  JSON.parse(
    (await berth('what-if', '--snapshot', 'cloud.json', '--config', nova.configFile, '--json', ...words)).stdout,
  );

beforeAll(async () => {
  const keystone = await startKeystone();
  nova = await startNova(keystone, { hosts: HOSTS, scheduling: SCHEDULING });
  made = await furnish(nova);
  cwd = scratchDirectory();
  env = { OS_AUTH_URL: keystone.url, OS_USERNAME: 'admin', OS_PASSWORD: 'secret', OS_PROJECT_NAME: 'admin' };
  writeFileSync(join(cwd, 'cells.txt'), await nova.manage('cell_v2', 'list_hosts'));
  const { code, stderr } = await berth('snapshot', '--output', 'cloud.json', '--cell-map', 'cells.txt');
  expect(code, stderr).toBe(0);
  await nova.settled();
}, 600_000);

it('takes a snapshot that says what Nova, Placement and Glance say, without their secrets', async () => {
  const snapshot = JSON.parse(textOf('cloud.json'));
  expect(textOf('cloud.json')).not.toMatch(/hush|aHVzaC/);
  expect(byName(snapshot.hosts, ({ cell }) => cell)).toEqual(byName(HOSTS, ({ cell }) => cell));
  const { services } = await ok(nova.compute.get('/os-services?binary=nova-compute'));
  expect(byName(snapshot.hosts, ({ zone, disabled }) => [zone, disabled])).toEqual(
    Object.fromEntries(services.map(({ host, zone, status }) => [host, [zone, status === 'disabled']])),
  );
  expect(snapshot.providers).toHaveLength(HOSTS.length);
  for (const provider of snapshot.providers) {
    const told = async (part) => (await ok(nova.placement.get(`/resource_providers/${provider.uuid}/${part}`)))[part];
    expect(provider.inventories).toEqual(await told('inventories'));
    for (const part of ['traits', 'aggregates']) expect(new Set(provider[part])).toEqual(new Set(await told(part)));
  }

  const flavorName = (id) => snapshot.flavors.find((flavor) => flavor.id === id).name;
  expect(
    byName(snapshot.servers, ({ host, status, flavor, image }) => [host, status, flavorName(flavor), image]),
  ).toEqual(
    byName(await serversOf(nova.compute), (each) => [
      each[HOST],
      each.status,
      each.flavor.original_name,
      each.image.id,
    ]),
  );
  for (const { id, allocations } of snapshot.servers) {
    const told = Object.entries((await ok(nova.placement.get(`/allocations/${id}`))).allocations);
    expect(allocations).toEqual(Object.fromEntries(told.map(([uuid, { resources }]) => [uuid, resources])));
  }
  const members = snapshot.servers.filter(({ group }) => group === made.group);
  expect(members.map(({ name }) => name).sort()).toEqual(['web-1', 'web-2']);
  expect(byName(snapshot.flavors, ({ listed }) => listed)).toMatchObject({ private: true, retired: false });
  expect(byName(snapshot.images, ({ properties }) => properties)).toMatchObject({
    modern: { 'trait:CUSTOM_GEN2': 'required' },
    arm: { hw_architecture: 'aarch64' },
  });
});

it.each([
  { flavor: 'large', count: 3, fits: true },
  { flavor: 'wide', count: 4, fits: true },
  // new-1 fills on the way, and the others' points are close enough for the disk weigher to matter.
  { flavor: 'wide', count: 17, fits: true },
  { flavor: 'ssd', count: 3, fits: true },
  { flavor: 'small', image: 'modern', count: 3, fits: true },
  { flavor: 'gen1', image: 'modern', count: 1, fits: false },
  { flavor: 'small', image: 'qcow', count: 1, fits: false },
  { flavor: 'small', inGroup: true, count: 3, fits: true },
  { flavor: 'small', inGroup: true, count: 4, fits: false },
  { flavor: 'large', zone: 'west', count: 3, fits: true },
  { flavor: 'large', zone: 'west', count: 4, fits: false },
  { flavor: 'large', count: 13, fits: true },
  { flavor: 'large', count: 14, fits: false },
])("agrees with Nova's scheduler on %j", async ({ flavor, image = 'plain', count, zone, inGroup, fits }) => {
  const hints = inGroup && { group: made.group };
  const where = [...(zone ? ['--zone', zone] : []), ...(hints ? ['--group', hints.group] : [])];
  const answer = await whatIf('--flavor', flavor, '--image', image, '--count', String(count), ...where);
  const server = { flavorRef: flavor, imageRef: made.images[image], availability_zone: zone };
  expect(answer.fits).toBe(fits);
  const hosts = fits ? byName(answer.now.placement.hosts, (host) => host.count) : undefined;
  expect(await tryInNova(nova, server, count, hints)).toEqual(hosts);
});

it('brings the snapshot up as a twin with the same room', async () => {
  writeFileSync(join(cwd, 'scheduling.conf'), SCHEDULING);
  const twin = await serveBerth(['--snapshot', join(cwd, 'cloud.json'), '--config', join(cwd, 'scheduling.conf')]);
  const room = ({ now }) => new Set(now.capacity.map(({ flavor, zones }) => [flavor.name, zones]));
  expect(room(JSON.parse((await twin.berth('what-if', '--json')).stdout))).toEqual(room(await whatIf()));
  expect((await twin.berth('audit')).code).toBe(0);
});

it('drains a cell: first what can keep its flavor, and then the rest with the fixes that the plan gave', async () => {
  async function drain(file, ...words) {
    const source = ['--cell', 'cell1', '--cell-map', 'cells.txt', '--config', nova.configFile];
    const plan = await berth('drain', 'plan', ...source, '--output', file, ...words);
    const run = await berth('drain', 'run', file, '--yes');
    const servers = await serversOf(nova.compute);
    const left = servers.filter((server) => server[HOST]?.startsWith('old')).map(({ name }) => name);
    return { plan, run, servers, left: left.sort(), moves: JSON.parse(textOf(file)).moves };
  }

  const first = await drain('first.json');
  expect(first.left, first.run.stdout + first.run.stderr).toEqual(['legacy-1', 'legacy-2']);
  for (const { server, target } of first.moves)
    expect(first.servers.find(({ id }) => id === server)).toMatchObject({ [HOST]: target, status: 'ACTIVE' });
  expect(first.plan.stdout).toMatch(/enable host new-3/i);

  const [service] = (await ok(nova.compute.get('/os-services?host=new-3'))).services;
  await ok(nova.compute.put(`/os-services/${service.id}`, { status: 'enabled' }));
  const second = await drain('second.json', '--flavor-map', 'gen1=gen2');
  expect([second.run.code, second.left], second.run.stdout + second.run.stderr).toEqual([0, []]);
  expect(byName(second.servers, ({ status, flavor }) => [status, flavor.original_name])).toMatchObject({
    'legacy-1': ['ACTIVE', 'gen2'],
    'legacy-2': ['ACTIVE', 'gen2'],
  });
  for (const { uuid } of (await ok(nova.placement.get('/resource_providers?required=CUSTOM_GEN1'))).resource_providers)
    expect((await ok(nova.placement.get(`/resource_providers/${uuid}/allocations`))).allocations).toEqual({});
});
