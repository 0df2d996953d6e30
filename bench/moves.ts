import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { ensure } from '../src/app/demo/furniture.ts';
import type { Call } from '../src/app/demo/own-client.ts';
import { adminOf, cloudFiles, inScratch, percentile, report, requireCleanAudit, whileServing } from './rig.ts';
import { ROOMY_QUOTA, bootMany, mixedFleet, serverFields } from './workload.ts';

const HOSTS = 100;
const ALONE = 50;
const PAIRS = 1_000;
const CLIENTS = 64;

/** The negative multiplier sends every move to the other cell. */
const CONFIG = `${ROOMY_QUOTA}[oslo_policy]
policy_file = policy.yaml
[filter_scheduler]
cross_cell_move_weight_multiplier = -1000000
`;

/** Sends an action, and polls until the server has left `passing`. Gives the time that all this took. */
async function act(call: Call, id: string, body: object, [passing, wanted]: string[], pollMs: number): Promise<number> {
  const path = `/compute/v2.1/servers/${id}`;
  const began = performance.now();
  await call('POST', `${path}/action`, body);
  for (;;) {
    await delay(pollMs);
    const { status } = (await call<{ server: { status: string } }>('GET', path)).server;
    if (status === wanted) return performance.now() - began;
    if (status !== passing) throw new Error(`Server ${id} is ${status}, not ${wanted ?? ''}.`);
  }
}

/** Resizes across cells and confirms, with fsync. Each server has a port, and its disk goes through the image store. */
export const measureMoves = (): Promise<void> =>
  inScratch((directory) => {
    writeFileSync(join(directory, 'policy.yaml'), '"compute:servers:resize:cross_cell": "role:admin"\n');
    return whileServing(directory, cloudFiles(directory, mixedFleet(HOSTS), CONFIG), async ({ url }) => {
      const call = await adminOf(url);
      const servers = await bootMany(call, await serverFields(call, 'virtio'), ALONE + PAIRS, CLIENTS);
      const larger = await ensure(call, '/compute/v2.1/flavors', 'larger', { vcpus: 3, ram: 6144, disk: 40 });

      async function movePairs(ids: string[], clients: number, pollMs: number): Promise<number[]> {
        const times: number[] = [];
        async function client(): Promise<void> {
          for (let id = ids.pop(); id !== undefined; id = ids.pop()) {
            times.push(await act(call, id, { resize: { flavorRef: larger.id } }, ['RESIZE', 'VERIFY_RESIZE'], pollMs));
            await act(call, id, { confirmResize: null }, ['VERIFY_RESIZE', 'ACTIVE'], pollMs);
          }
        }
        await Promise.all(Array.from({ length: clients }, client));
        return times;
      }

      const ids = servers.map(({ id }) => id);
      const alone = await movePairs(ids.splice(0, ALONE), 1, 5);
      const spread = `${percentile(alone, 0.5).toFixed(0)} ms median, ${Math.max(...alone).toFixed(0)} ms at most`;
      report('One resize across cells, POST to VERIFY_RESIZE', spread, '100 ms');
      const began = performance.now();
      await movePairs(ids, CLIENTS, 100);
      const rate = (PAIRS * 1000) / (performance.now() - began);
      report(`${PAIRS} resize-and-confirm pairs, ${CLIENTS} clients`, `${rate.toFixed(0)} a second`, '50');
      await requireCleanAudit(call);
    });
  });
