import { setTimeout as delay } from 'node:timers/promises';
import { ensure } from '../src/app/demo/furniture.ts';
import { helloDisk } from '../src/app/demo/hello-disk.ts';
import type { Call } from '../src/app/demo/own-client.ts';
import type { HostGroup } from '../src/app/simulator/hosts.ts';
import { messageOf } from '../src/base/errors.ts';

const POLL_MS = 100;
const PATIENCE_MS = 120_000;

export const PREFILTER_ON = '[scheduler]\nimage_metadata_prefilter = true\n';

/** Limits that are counted and checked on every boot, but never reached. */
export const ROOMY_QUOTA = '[quota]\ninstances = 1000000\ncores = 10000000\nram = 2000000000\n';

/** Ten kinds of host in two cells and two zones. All have virtio, and one kind in ten also has e1000. */
export const mixedFleet = (size: number): HostGroup[] =>
  Array.from({ length: 10 }, (_, kind) => ({
    name: `kind${kind}`,
    count: size / 10,
    cell: `cell${1 + (kind % 2)}`,
    zone: `az${kind < 5 ? 1 : 2}`,
    vcpus: 64 + 8 * (kind % 3),
    memory_mb: 262_144 - 16_384 * (kind % 3),
    disk_gb: 2000,
    vif_models: kind === 0 ? ['e1000', 'virtio'] : ['virtio'],
  }));

/** Makes a flavor, an image with this NIC model and a network, and gives the fields of a request that uses them. */
export async function serverFields(call: Call, vifModel: string) {
  const flavor = await ensure(call, '/compute/v2.1/flavors', 'bench', { vcpus: 2, ram: 4096, disk: 20 });
  const image = await ensure(call, '/image/v2/images', vifModel, {
    disk_format: 'raw',
    container_format: 'bare',
    hw_vif_model: vifModel,
  });
  if (image.status === 'queued') await call('PUT', `/image/v2/images/${image.id}/file`, helloDisk());
  const network = await ensure(call, '/network/v2.0/networks', 'bench', {});
  await ensure(call, '/network/v2.0/subnets', 'bench', { network_id: network.id, cidr: '10.0.0.0/16', ip_version: 4 });
  return { name: 'bench', flavorRef: flavor.id, imageRef: image.id, networks: [{ uuid: network.id }] };
}

export interface Booted {
  readonly id: string;
  readonly status: string;
  readonly ms: number;
}

/** Creates one server, and polls until it is no longer building. */
async function boot(call: Call, fields: object): Promise<Booted> {
  const began = performance.now();
  const { id } = (await call<{ server: { id: string } }>('POST', '/compute/v2.1/servers', { server: fields })).server;
  for (;;) {
    await delay(POLL_MS);
    const { status } = (await call<{ server: { status: string } }>('GET', `/compute/v2.1/servers/${id}`)).server;
    if (status !== 'BUILD') return { id, status, ms: performance.now() - began };
  }
}

/** Each client boots one server after another, until `count` have been asked for. */
export async function bootMany(call: Call, fields: object, count: number, clients: number): Promise<Booted[]> {
  const booted: Booted[] = [];
  let asked = 0;
  const client = async (): Promise<void> => {
    while (asked++ < count) booted.push(await boot(call, fields));
  };
  await Promise.all(Array.from({ length: clients }, client));
  return booted;
}

/** Asks until the answer is no longer `undefined`. */
export async function polled<T>(pollMs: number, what: string, ask: () => Promise<T | undefined>): Promise<T> {
  for (const end = performance.now() + PATIENCE_MS; performance.now() < end;) {
    await delay(pollMs);
    const answer = await ask();
    if (answer !== undefined) return answer;
  }
  throw new Error(`Waited in vain for ${what}.`);
}

/** Waits for a server or a share at `path` to have a status, or with `gone` to be no more. */
export const reaches = (call: Call, path: string, wanted: string, pollMs = POLL_MS): Promise<true> =>
  polled(pollMs, `${path} to be ${wanted}`, async () => {
    const reply = await call<Record<string, { status: string }>>('GET', path).catch((error: unknown) => {
      if (messageOf(error).includes(' gave 404: ')) return { missing: { status: 'gone' } };
      throw error;
    });
    const status = Object.values(reply)[0]?.status ?? '';
    if (status !== wanted && /^(error|gone)/i.test(status)) throw new Error(`${path} is ${JSON.stringify(reply)}.`);
    return status === wanted || undefined;
  });

/** Creates a server, and gives its path once it is `ACTIVE`. */
export async function activeServer(call: Call, request: object, pollMs = POLL_MS): Promise<string> {
  const { server } = await call<{ server: { id: string } }>('POST', '/compute/v2.1/servers', request);
  const path = `/compute/v2.1/servers/${server.id}`;
  await reaches(call, path, 'ACTIVE', pollMs);
  return path;
}

export async function remove(call: Call, path: string, pollMs = POLL_MS): Promise<void> {
  await call('DELETE', path);
  await reaches(call, path, 'gone', pollMs);
}
