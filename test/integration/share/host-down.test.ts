import { join } from 'node:path';
import { expect, it } from 'vitest';
import { SimulatedShares } from '../../../src/agent/drivers/simulated-shares.ts';
import { runHost } from '../../../src/agent/host.ts';
import { Journal } from '../../../src/agent/journal.ts';
import { simulatedPools } from '../../../src/app/simulator/pools.ts';
import { systemClock as clock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { sharesOf } from './share-scene.ts';

const soon = (probe) => expect.poll(probe, { timeout: 30_000, interval: 20 });

async function scene(config) {
  const { url, admin, expectClean } = await startTestCloud({ hosts: [], config });
  const shares = sharesOf(admin);
  const directory = scratchDirectory();
  const disk = new Journal(join(directory, 'volumes'), { durable: false });
  afterwards(() => disk.close());
  const pools = simulatedPools([{ name: 'filer@nfs#one', total_gb: 100 }]);
  const driver = new SimulatedShares({ pools, volumes: disk.section('volumes'), clock });
  const host = {
    ...{ url: `${url}/berth`, name: 'filer', directory, clock, log: testLog(), onMember: () => undefined },
    joinToken: async () => (await ok(admin.berth.post('/join-tokens', { join_token: {} }))).join_token.token,
    openDrivers: async () => ({ drivers: { share: driver }, report: { shareBackends: [{ name: 'nfs' }] } }),
  };
  function startAgent() {
    const ending = new AbortController();
    const ended = runHost(host, ending.signal);
    const stop = () => (ending.abort(), ended);
    afterwards(stop);
    return stop;
  }

  const stopAgent = startAgent();
  await soon(async () => (await ok(admin.http.get('/share/v2/scheduler-stats/pools'))).pools).toHaveLength(1);
  return { admin, shares, driver, startAgent, stopAgent, expectClean };
}

it('follows a host that comes back at another address', async () => {
  const { admin, shares, driver, startAgent, stopAgent } = await scene();
  const id = await shares.available();
  const paths = async () => (await ok(admin.http.get(`/share/v2/shares/${id}`))).share.export_locations;
  expect(await paths()).toEqual([`simulated.invalid:/${id}`]);
  await stopAgent();
  const exportLocations = [`moved.invalid:/${id}`];
  driver.observe = async () => new Map([[id, { state: { exportLocations }, interrupted: false }]]);
  startAgent();
  await soon(paths).toEqual(exportLocations);
});

it('ends every operation while a storage host is down, and catches up on its return', async () => {
  const config = '[DEFAULT]\nservice_down_time = 3\n';
  const { admin, shares, driver, startAgent, stopAgent, expectClean } = await scene(config);
  expect((await ok(admin.compute.get('/os-hypervisors'))).hypervisors).toEqual([]);
  const [extended, deleted, denied] = await Promise.all([2, 2, 2].map(shares.available));
  const access_id = await shares.allow(denied, '192.0.2.1');
  await soon(() => shares.ruleStates(denied)).toEqual(['active']);

  await stopAgent();
  const made = await shares.create(await shares.addType());
  await shares.act(extended, { extend: { new_size: 5 } });
  await shares.act(denied, { deny_access: { access_id } });
  await shares.remove(deleted);
  await soon(() => admin.operations()).toEqual([]);
  await shares.expect(made, { status: 'error' });
  await shares.expect(extended, { status: 'extending_error', size: 2 });
  expect([await shares.show(deleted), await shares.ruleStates(denied)]).toEqual([undefined, ['error']]);
  const { findings } = await ok(admin.berth.get('/audit'));
  expect(findings.map(({ kind }) => kind).sort()).toEqual(['stale-share-access', 'unaudited-backend']);

  startAgent();
  await soon(() => shares.ruleStates(denied)).toEqual([]);
  await soon(() => driver.volume(deleted)).toBeUndefined();
  await expectClean();
  expect([driver.volume(made), driver.volume(extended).sizeGb, driver.volume(denied).clients]).toEqual([
    undefined,
    2,
    [],
  ]);
});
