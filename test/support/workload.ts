// Work across all five features, for tests of what is stored.
import { randomBytes } from 'node:crypto';
import { baremetalOf } from './baremetal.ts';
import { ok } from './client.ts';
import { eventually } from './cloud-user.ts';
import { hostGroup } from './cloud.ts';
import { metalRack, restingNode } from './metal-servers.ts';
import { CROSS_CELL, TWO_CELLS, bigFlavor, perform } from './moves.ts';
import { sharesOf } from '../integration/share/share-scene.ts';

/** The hardware and policy that `workload` needs, for `startTestCloud`. */
export const MIXED_CLOUD = {
  hosts: [...TWO_CELLS, hostGroup({ name: 'edge', cell: 'cell1', vcpus: 1, gateway: true })],
  pools: [{ name: 'nas@plain#disks', total_gb: 10_000 }],
  rules: CROSS_CELL,
};

/**
 * Gives a function for each kind of thing, which makes one and waits until it is ready. That gives `{ path, remove }`:
 * where to GET the thing, and how to delete it with all that was made for it.
 */
export async function workload(admin) {
  const { compute, image, network } = admin;
  const shares = sharesOf(admin);
  const make = async (client, path, noun, fields) => (await ok(client.post(path, { [noun]: fields })))[noun].id;
  await ok(admin.http.put(`/share/v2/os-quota-sets/${admin.projectId}`, { quota_set: { shares: -1, gigabytes: -1 } }));
  await ok(network.put(`/quotas/${admin.projectId}`, { quota: { router: -1, port: -1 } }));
  const networks = [{ uuid: await admin.addNetwork() }];
  const outside = await admin.addNetwork({ cidr: '172.24.0.0/16', 'router:external': true });
  const base = {
    flavorRef: await admin.addFlavor({ specs: { 'trait:CUSTOM_NEW': 'forbidden' } }),
    imageRef: await admin.addImage(),
    networks,
  };
  const [big, impossible] = [await bigFlavor(admin), await admin.addFlavor({ vcpus: 1000 })];
  const rack = await metalRack(admin, {});
  const shareType = await shares.addType();

  async function server(fields, wanted = 'ACTIVE') {
    const { id, status, fault } = await admin.boot({ ...base, ...fields });
    if (status !== wanted) throw new Error(`A server is ${status}, not ${wanted}: ${fault?.message}`);
    return { id, path: `/compute/v2.1/servers/${id}`, remove: () => admin.destroy(id) };
  }

  async function moved(ending) {
    const made = await server();
    const { status } = await perform(admin, made.id, { resize: { flavorRef: big } });
    if (status !== 'VERIFY_RESIZE') throw new Error(`A move has left its server ${status}.`);
    if (ending) await perform(admin, made.id, { [ending]: null });
    return made;
  }

  const thing = (id, path) => ({ id, path, remove: () => ok(admin.http.delete(path)) });
  const absence = (path) => eventually(`${path} to go`, async () => (await admin.http.get(path)).status === 404);

  return {
    server: () => server({ metadata: { greeting: 'grüße, 世界 🌍' }, tags: ['kept'] }),
    refusedServer: () => server({ flavorRef: impossible }, 'ERROR'),
    confirmedMove: () => moved('confirmResize'),
    revertedMove: () => moved('revertResize'),
    openMove: () => moved(),
    async metalServer() {
      const { uuid } = await rack.add({ ports: [{}] });
      const made = await server({ flavorRef: rack.flavorRef });
      async function remove() {
        await made.remove();
        await restingNode(admin, uuid);
        await ok(baremetalOf(admin).delete(`/nodes/${uuid}`));
      }
      return { ...made, remove };
    },
    async image() {
      const { id } = await ok(image.post('/images', { name: 'data', disk_format: 'raw', container_format: 'bare' }));
      const data = Buffer.concat([Buffer.alloc(1024), randomBytes(3072)]);
      await ok(image.put(`/images/${id}/file`, data, { 'content-type': 'application/octet-stream' }));
      return { ...thing(id, `/image/v2/images/${id}`), data };
    },
    async router() {
      const id = await make(network, '/routers', 'router', { external_gateway_info: { network_id: outside } });
      return thing(id, `/network/v2.0/routers/${id}`);
    },
    async share() {
      const id = await shares.create(shareType);
      await shares.until(id, 'available');
      await shares.allow(id, '10.0.0.0/24');
      const { path, remove } = thing(id, `/share/v2/shares/${id}`);
      return { id, path, remove: () => remove().then(() => absence(path)) };
    },
    async aggregate() {
      const id = await make(compute, '/os-aggregates', 'aggregate', { name: randomBytes(6).toString('hex') });
      return thing(id, `/compute/v2.1/os-aggregates/${id}`);
    },
  };
}
