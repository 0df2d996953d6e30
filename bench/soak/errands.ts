// What the soak does to the demo. Each errand makes things, uses them and removes them, and throws at any surprise.
import { furnish } from '../../src/app/demo/furniture.ts';
import { helloDisk } from '../../src/app/demo/hello-disk.ts';
import type { Call } from '../../src/app/demo/own-client.ts';
import { addRouterFlavors } from '../../src/app/demo/routers.ts';
import { tokenOf } from '../rig.ts';
import { activeServer, reaches, remove } from '../workload.ts';

const NETWORK = '/network/v2.0';

export interface Errand {
  readonly name: string;
  /** From the start of one to the start of the next, or straight after it if it took longer. */
  readonly everyMs: number;
  run(turn: number): Promise<void>;
}

export async function errandsFor(url: string, call: Call): Promise<Errand[]> {
  const ids = await furnish(call);
  const routerFlavors = [...(await addRouterFlavors(call)).values()];

  const boot = (name: string, flavor: string, image: string, network = 'private') =>
    activeServer(call, {
      server: { name, flavorRef: ids.get(flavor), imageRef: ids.get(image), networks: [{ uuid: ids.get(network) }] },
    });

  async function make(collection: string, fields: object): Promise<{ id: string; path: string }> {
    const kind = collection.slice(collection.lastIndexOf('/') + 1, -1);
    const id = (await call<Record<string, { id: string }>>('POST', collection, { [kind]: fields }))[kind]?.id ?? '';
    return { id, path: `${collection}/${id}` };
  }

  async function act(server: string, action: object, status: string): Promise<void> {
    await call('POST', `${server}/action`, action);
    await reaches(call, server, status);
  }

  async function prefilteredBoot(turn: number): Promise<void> {
    await remove(call, await boot(`boot-${turn}`, 'small', turn % 2 === 0 ? 'legacy' : 'modern'));
  }

  async function resizeAcrossCells(turn: number): Promise<void> {
    const server = await boot(`move-${turn}`, 'gen1.medium', 'plain');
    await act(server, { resize: { flavorRef: ids.get('gen2.medium') } }, 'VERIFY_RESIZE');
    await act(server, turn % 2 === 0 ? { confirmResize: null } : { revertResize: null }, 'ACTIVE');
    await remove(call, server);
  }

  async function bondedNode(turn: number): Promise<void> {
    await remove(call, await boot(`metal-${turn}`, 'metal.bonded', 'plain', 'fabric'));
  }

  async function flavoredRouter(turn: number): Promise<void> {
    const name = `router-${turn}`;
    const network = await make(`${NETWORK}/networks`, { name });
    const subnet = await make(`${NETWORK}/subnets`, { network_id: network.id, cidr: '10.99.0.0/24', ip_version: 4 });
    const router = await make(`${NETWORK}/routers`, {
      name,
      flavor_id: routerFlavors[turn % routerFlavors.length],
      external_gateway_info: { network_id: ids.get('public') },
    });
    await call('PUT', `${router.path}/add_router_interface`, { subnet_id: subnet.id });
    await call('PUT', `${router.path}/remove_router_interface`, { subnet_id: subnet.id });
    for (const { path } of [router, network]) await call('DELETE', path);
  }

  async function advisedShare(turn: number): Promise<void> {
    const fields = { name: `share-${turn}`, share_proto: 'NFS', size: 1 + (turn % 10), share_type: 'netapp' };
    const { path } = await make('/share/v2/shares', fields);
    await reaches(call, path, 'available');
    await remove(call, path);
  }

  async function operatorsRound(turn: number): Promise<void> {
    await tokenOf(url);
    const fields = { name: `image-${turn}`, disk_format: 'raw', container_format: 'bare' };
    const image = `/image/v2/images/${(await call<{ id: string }>('POST', '/image/v2/images', fields)).id}`;
    await call('PUT', `${image}/file`, helloDisk());
    await call('DELETE', image);
    const lists = [
      '/compute/v2.1/servers/detail',
      '/baremetal/v1/nodes/detail',
      `${NETWORK}/ports`,
      '/share/v2/shares',
    ];
    for (const list of [...lists, '/berth/v1/decisions', '/berth/v1/operations']) await call('GET', list);
  }

  return [
    { name: 'boots under the image prefilter', everyMs: 500, run: prefilteredBoot },
    { name: 'resizes across cells', everyMs: 2_000, run: resizeAcrossCells },
    { name: 'bare-metal servers with a bond', everyMs: 2_000, run: bondedNode },
    { name: 'routers by flavor', everyMs: 1_000, run: flavoredRouter },
    { name: 'shares advised by Active IQ', everyMs: 1_000, run: advisedShare },
    { name: 'rounds of a login, an image and six lists', everyMs: 10_000, run: operatorsRound },
  ];
}
