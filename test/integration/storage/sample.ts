import { createHash } from 'node:crypto';
import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { backUp } from '../../../src/app/storage/backup.ts';
import { placeOf } from '../../../src/app/storage/place.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { bigFlavor } from '../../support/moves.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { MIXED_CLOUD, workload } from '../../support/workload.ts';

export const SAMPLES = fileURLToPath(new URL('../../samples', import.meta.url));

/** A sample must read the same however old it is. */
export const KEEP_ALL = `[retention]
deleted_server_days = 36500
history_days = 36500
operation_days = 36500
[decisions]
max_age_days = 36500
`;

const VERSIONS = { compute: 'compute 2.87', placement: 'placement 1.39', baremetal: 'baremetal 1.104' };

/** What each path answers, without the cloud's address. Data is given as its hash. */
export async function repliesTo({ url, admin }, paths) {
  const replies = {};
  for (const path of paths) {
    const version = VERSIONS[path.split('/')[1]];
    const headers = { 'x-openstack-manila-api-version': '2.72', ...(version && { 'openstack-api-version': version }) };
    const body = await ok(admin.http.get(path, headers));
    replies[path] = Buffer.isBuffer(body)
      ? createHash('sha256').update(body).digest('hex')
      : JSON.parse(JSON.stringify(body).replaceAll(url, ''));
  }
  return replies;
}

/** Makes what `workload` does not, and gives the paths that show it. */
async function addOddments(admin, server) {
  const { compute, network } = admin;
  const user = await admin.addUser('member', 'tenant');
  await ok(compute.post('/os-keypairs', { keypair: { name: 'key' } }));
  await ok(compute.post('/os-server-groups', { server_group: { name: 'apart', policy: 'anti-affinity' } }));
  await ok(compute.put(`/os-quota-sets/${user.projectId}`, { quota_set: { cores: 7 } }));
  const [outside] = (await ok(network.get('/networks?router:external=true'))).networks;
  await ok(network.post('/floatingips', { floatingip: { floating_network_id: outside.id } }));
  const [node] = (await ok(admin.http.get('/baremetal/v1/nodes'))).nodes;
  return [
    ...['users', 'projects', 'role_assignments'].map((name) => `/identity/v3/${name}`),
    ...['os-keypairs', 'os-server-groups', 'flavors/detail', `os-quota-sets/${user.projectId}`].map(
      (name) => `/compute/v2.1/${name}`,
    ),
    ...['networks', 'subnets', 'floatingips', 'security-groups', `ports?device_id=${server.id}`].map(
      (name) => `/network/v2.0/${name}`,
    ),
    ...['', '/vifs', '/history', '/ports/detail'].map((part) => `/baremetal/v1/nodes/${node.uuid}${part}`),
  ];
}

const aboutServer = (id) => [
  `/compute/v2.1/servers/${id}/os-instance-actions`,
  `/compute/v2.1/os-migrations?instance_uuid=${id}`,
  `/berth/v1/decisions/${id}`,
];

/** A backup of a small cloud, and the facts that a test holds it to. */
export async function makeSample() {
  const halted = new Set();
  let isHalting = false;
  const halting = (step) => ({
    ...step,
    run(context, input) {
      if (!isHalting || !['spawn', 'enter-target'].includes(step.name)) return step.run(context, input);
      halted.add(step.name);
      return systemClock.sleep(3_600_000, context.signal);
    },
  });
  // A year back, so that its leases have run out even on a machine whose clock is slow.
  const clock = { ...systemClock, now: () => Date.now() - 365 * 86_400_000 };
  const sagas = { decorate: (saga) => ({ ...saga, steps: saga.steps.map(halting) }) };
  const cloud = await startTestCloud({ ...MIXED_CLOUD, connection: '', config: KEEP_ALL, clock, sagas });
  const { admin, directory } = cloud;

  const makers = await workload(admin);
  const things = {};
  for (const [kind, make] of Object.entries(makers)) things[kind] = await make();
  const [deleted, moving] = [await makers.server(), await makers.server()];
  await deleted.remove();
  const servers = Object.values(things).filter(({ path }) => path.includes('/servers/'));
  const paths = [
    ...Object.values(things).map(({ path }) => path),
    ...[...servers, deleted].flatMap(({ id }) => aboutServer(id)),
    `/placement/allocations/${things.metalServer.id}`,
    `${things.image.path}/file`,
    `${things.share.path}/export_locations`,
    `/share/v2/share-access-rules?share_id=${things.share.id}`,
    '/compute/v2.1/servers/detail?deleted=true',
    ...(await addOddments(admin, things.server)),
  ];
  await cloud.expectClean();

  isHalting = true;
  await ok(admin.act(moving.id, { resize: { flavorRef: await bigFlavor(admin) } }));
  const booting = (await ok(admin.create())).server.id;
  await eventually('both operations to halt', () => halted.size === 2);
  const replies = await repliesTo(cloud, paths);
  for (const name of readdirSync(directory)) if (name.endsWith('.conf')) rmSync(join(directory, name));
  await cloud.stop();
  const output = join(scratchDirectory(), 'sample.tar');
  await backUp(placeOf({ data: directory, config: [] }, {}), { output, withImages: true });
  const deletable = Object.values(things).map(({ path }) => path);
  return {
    archive: gzipSync(readFileSync(output), { level: 9 }),
    facts: { plan: MIXED_CLOUD, booting, moving: moving.id, open: things.openMove.id, deletable, replies },
  };
}
