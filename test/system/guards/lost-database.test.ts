import { expect, it } from 'vitest';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { databaseLine } from '../../support/database-line.ts';
import { testLog } from '../../support/log.ts';
import { busyUser, healthOf } from '../../support/outages.ts';
import { newConnection } from '../../support/store.ts';

it('answers 503 while PostgreSQL is lost, loses nothing that it acknowledged, and recovers without a restart', async () => {
  const line = await databaseLine(await newConnection());
  const pools = [{ name: 'nas@a#b', total_gb: 1000 }];
  const { admin } = await startTestCloud({ connection: line.url, pools, log: testLog({ quiet: true }) });
  const user = await busyUser(admin);

  await user.round();
  const caughtMidway = user.round();
  await admin.network.post('/networks', { network: {} });
  line.cut();
  await caughtMidway;
  await user.untilAllRefuse();
  expect(await healthOf(admin)).toBe('503 database-unreachable');
  for (const path of ['/compute/v2.1/servers', '/placement/resource_providers', '/share/v2/shares']) {
    const { status, body } = await admin.http.get(path);
    expect([status, JSON.stringify(body)], path).toEqual([503, expect.not.stringContaining('127.0.0.1')]);
  }

  line.mend();
  await eventually('health', async () => (await healthOf(admin)) === '200 ready');
  await user.untilNoneRefuses();
  await user.expectNothingLost();
});
