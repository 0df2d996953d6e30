import { setTimeout as delay } from 'node:timers/promises';
import { startActiveIqStandIn } from '../src/app/demo/active-iq-stand-in.ts';
import type { Call } from '../src/app/demo/own-client.ts';
import { addShareTypes, netAppPool } from '../src/app/demo/storage.ts';
import { newUuid } from '../src/base/ids.ts';
import { adminOf, cloudFiles, inScratch, report, requireCleanAudit, whileServing } from './rig.ts';

const SHARES = 100;
const API = '/share/v2';

const cluster = { name: 'cluster', uuid: newUuid() };
const aggregates = Array.from({ length: 50 }, (_, at) => ({ name: `aggr${at}`, uuid: newUuid(), cluster, score: at }));

const configFor = (port: number): string => `[DEFAULT]
scheduler_default_weighers = CapacityWeigher, GoodnessWeigher, NetAppActiveIQWeigher
[quota]
shares = -1
[netapp_active_iq]
aiq_hostname = 127.0.0.1
aiq_port = ${port}
aiq_transport_type = http
aiq_username = bench
aiq_password = bench
`;

/** Asks for all the shares at once, and gives the time until the last is available. */
async function createShares(call: Call, share_type: string): Promise<string> {
  const began = performance.now();
  const share = { share_proto: 'NFS', size: 1, share_type };
  await Promise.all(Array.from({ length: SHARES }, () => call('POST', `${API}/shares`, { share })));
  const anyAre = async (status: string): Promise<boolean> =>
    (await call<{ shares: unknown[] }>('GET', `${API}/shares?status=${status}&limit=1`)).shares.length > 0;
  while (await anyAre('creating')) await delay(20);
  const seconds = (performance.now() - began) / 1000;
  if (await anyAre('error')) throw new Error('A share failed.');
  return `${seconds.toFixed(1)} s`;
}

export async function measureActiveIq(): Promise<void> {
  let [calls, hangs] = [0, false];
  const standIn = await startActiveIqStandIn({
    username: 'bench',
    password: 'bench',
    aggregates,
    levels: { Performance: newUuid() },
    intercept() {
      calls++;
      return hangs;
    },
  });
  const pools = aggregates.map((aggregate) => netAppPool(aggregate, 10_000));
  await inScratch((directory) =>
    whileServing(directory, cloudFiles(directory, [], configFor(standIn.port), pools), async ({ url }) => {
      const call = await adminOf(url);
      await addShareTypes(call);
      async function round(what: string, type: string, target = ''): Promise<void> {
        calls = 0;
        const time = await createShares(call, type);
        report(`${SHARES} shares, ${what}`, `${time}, ${(calls / SHARES).toFixed(2)} calls a share`, target);
      }
      await round('Active IQ answering', 'default', '1 call');
      await round('with a service level by name', 'netapp', '1 call');
      hangs = true;
      await round('Active IQ hanging', 'default', 'about 5 s');
      await requireCleanAudit(call);
    }),
  ).finally(() => standIn.stop());
}
