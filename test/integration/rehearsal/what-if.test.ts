// What-if on a snapshot of a random cloud, held against what that cloud's own scheduler then does.
import { expect, it } from 'vitest';
import { loadSettings } from '../../../src/app/rehearsal/settings.ts';
import { seededRandom } from '../../../src/base/random.ts';
import { connect } from '../../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { whatIf } from '../../../src/rehearsal/index.ts';
import { takeSnapshot } from '../../../src/snapshot/index.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { engine } from '../../support/store.ts';
import { THOROUGH } from '../../support/thorough.ts';

const CLOUDS = THOROUGH ? 40 : engine === 'sqlite' ? 4 : 2;
const SEEDS = Array.from({ length: CLOUDS }, (_, at) => at + 1);
const QUESTIONS = 6;
const POLICIES = ['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity'];

function dice(seed) {
  const random = seededRandom(seed);
  return { chance: (share) => random() < share, pick: (items) => items[Math.floor(random() * items.length)] };
}

function clientOf({ url, admin, directory }) {
  const env = {
    OS_AUTH_URL: `${url}/identity`,
    OS_USER_ID: admin.userId,
    OS_PASSWORD: 'secret',
    OS_PROJECT_ID: admin.projectId,
  };
  return connect(findCloud(undefined, { env, cwd: directory }));
}

async function randomCloud(seed, { chance, pick }) {
  const hosts = Array.from({ length: pick([4, 5, 6]) }, (_, at) => ({
    name: `host-${at}`,
    cell: pick(['cell1', 'cell2']),
    zone: `az${at % 2}`,
    vcpus: pick([2, 3, 4]),
    memory_mb: pick([2048, 3072, 4096]),
    disk_gb: pick([10, 20]),
    allocation_ratio: { VCPU: pick([1, 1.5]) },
    traits: chance(0.6) ? ['CUSTOM_FAST'] : [],
    vif_models: chance(0.6) ? ['e1000', 'virtio'] : ['virtio'],
    providers: chance(0.6) ? [{ name: 'card', resources: { VGPU: pick([1, 2]) } }] : [],
  }));
  const config = `
    [quota]
    server_group_members = -1
    [scheduler]
    image_metadata_prefilter = ${seed % 2 === 0}
    [filter_scheduler]
    enabled_filters = ComputeFilter,ImagePropertiesFilter,AggregateInstanceExtraSpecsFilter
    ram_weight_multiplier = ${pick([-2, 1, 3])}`.replace(/^ +/gm, '');
  const cloud = await startTestCloud({ hosts, config });
  const { admin } = cloud;

  const { aggregate } = await ok(admin.compute.post('/os-aggregates', { aggregate: { name: 'gold' } }));
  const act = (body) => ok(admin.compute.post(`/os-aggregates/${aggregate.id}/action`, body));
  await act({ set_metadata: { metadata: { tier: 'gold', cpu_weight_multiplier: '5' } } });
  for (const { name } of hosts.filter(() => chance(0.5))) await act({ add_host: { host: name } });
  const { services } = await ok(admin.compute.get(`/os-services?host=${pick(hosts).name}`));
  await ok(admin.compute.put(`/os-services/${services[0].id}`, { status: 'disabled' }));

  const flavors = await Promise.all([
    admin.addFlavor(),
    admin.addFlavor({ vcpus: pick([2, 3]), ram: 1024, disk: 6 }),
    admin.addFlavor({ ram: 1536, specs: { 'trait:CUSTOM_FAST': pick(['required', 'forbidden']) } }),
    admin.addFlavor({ specs: { 'aggregate_instance_extra_specs:tier': 'gold' } }),
    admin.addFlavor({ specs: { 'resources:VGPU': '1' } }),
  ]);
  const images = await Promise.all([admin.addImage(), admin.addImage({ hw_vif_model: 'e1000' })]);
  const addGroup = async (policy) =>
    (await ok(admin.compute.post('/os-server-groups', { server_group: { name: policy, policy } }))).server_group.id;
  const groups = await Promise.all(POLICIES.map(addGroup));
  return { cloud, client: await clientOf(cloud), flavors, images, groups };
}

/** Sends one request, and gives the decision on its first server once all is quiet again. */
async function create({ cloud }, { flavor, image, zone, group }, count) {
  const request = { flavorRef: flavor, imageRef: image, availability_zone: zone, hints: group && { group } };
  const { server } = await ok(cloud.admin.create({ ...request, min_count: count, max_count: count }));
  await eventually('the builds to end', async () => (await cloud.admin.operations()).length === 0);
  return (await ok(cloud.admin.berth.get(`/decisions/${server.id}`))).decisions[0];
}

const funnelOf = ({ steps }) => steps.map(({ code, removed }) => [code, removed]);
const pointsOf = ({ ranking = [] }) => ranking.map(({ total }) => total);

const seen = { fitting: 0, refused: 0, untied: 0 };

it.each(SEEDS)('agrees with random cloud %i on whether servers fit, on the host, and on how many', async (seed) => {
  const { chance, pick } = dice(seed);
  const world = await randomCloud(seed, { chance, pick });
  const questions = Array.from({ length: QUESTIONS }, () => ({
    flavor: pick(world.flavors),
    image: pick(world.images),
    zone: chance(0.4) ? pick(['az0', 'az1']) : undefined,
    group: chance(0.6) ? pick(world.groups) : undefined,
  }));
  // The last question takes all the room that there is for it, and is then asked again.
  for (const [at, question] of [...questions, questions.at(-1)].entries()) {
    const round = at + 1;
    const where = `seed ${seed}, round ${round}`;
    const snapshot = await takeSnapshot(world.client);
    const { settings } = await loadSettings(snapshot, {});
    const ask = (count) => whatIf(snapshot, settings, { ...question, count });
    const { fits, now } = ask(1);
    const [{ total, exact }] = now.capacity;
    expect([exact, fits], where).toEqual([true, total > 0]);

    // One too many is refused whole, so it leaves the cloud as the snapshot has it.
    if (fits) {
      const tooMany = ask(total + 1);
      const { chosen, batch } = await create(world, question, total + 1);
      expect([tooMany.fits, chosen, batch.fitted], where).toEqual([false, undefined, tooMany.now.placement.placed]);
    }

    const count = fits && round === QUESTIONS ? total : 1;
    const { explanation } = ask(count).now.placement;
    const live = await create(world, question, count);
    expect([Boolean(live.chosen), funnelOf(live)], where).toEqual([fits, funnelOf(explanation)]);
    expect(pointsOf(live), where).toEqual(pointsOf(explanation));
    const [best, next] = pointsOf(live);
    if (best !== next) expect(live.chosen.name, where).toBe(explanation.chosen.name);
    if (best !== next) seen.untied++;
    seen[fits ? 'fitting' : 'refused']++;
  }
});

it('stops weighing a host that the request has filled, unless the snapshot is of Nova', async () => {
  // Beside a's memory, b's lead over c is worth less than the build that b already has.
  const hosts = [
    { name: 'a', vcpus: 1, memory_mb: 100_000 },
    { name: 'b', vcpus: 4, memory_mb: 8192 },
    { name: 'c', vcpus: 4, memory_mb: 3072 },
  ].map((host) => ({ ...host, disk_gb: 1000, allocation_ratio: { VCPU: 1 } }));
  const config = '[filter_scheduler]\nram_weight_multiplier = 3\ncpu_weight_multiplier = 0';
  const cloud = await startTestCloud({ hosts, config });
  const question = { flavor: await cloud.admin.addFlavor(), image: await cloud.admin.addImage() };
  const snapshot = await takeSnapshot(await clientOf(cloud));
  const { settings } = await loadSettings(snapshot, {});
  const landed = (copy) =>
    whatIf(copy, settings, { ...question, count: 3 }).now.placement.hosts.map(({ name, count }) => `${count} ${name}`);
  await create({ cloud }, question, 3);
  const { servers } = await ok(cloud.admin.compute.get('/servers/detail'));
  expect(servers.map((server) => server['OS-EXT-SRV-ATTR:host']).sort()).toEqual(['a', 'b', 'b']);
  expect(landed(snapshot)).toEqual(['2 b', '1 a']);
  expect(landed({ ...snapshot, scheduler_options: undefined })).toEqual(['1 a', '1 b', '1 c']);
});

it('has met requests that fit, that do not, and that have one best host', () => {
  expect(Math.min(...Object.values(seen)), JSON.stringify(seen)).toBeGreaterThan(0);
});
