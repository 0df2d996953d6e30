import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { writeDossier } from '../../../src/services/compute/db/server-copies.ts';
import { DAY_MS, PURGED_AT_ONCE, retentionOptions, startPurging } from '../../../src/store/index.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { migrationsOf, perform } from '../../support/moves.ts';
import { afterwards } from '../../support/scope.ts';
import { settingsOf } from '../../support/serve.ts';
import { engine, testStore } from '../../support/store.ts';
import { THOROUGH } from '../../support/thorough.ts';
import { MIXED_CLOUD, workload } from '../../support/workload.ts';
import { forEachTable } from './databases.ts';

/** Moves every stored time back, since PostgreSQL's clock cannot be moved on, and restarts. Gives the new cloud once it has purged. */
async function daysLater(cloud, days) {
  await forEachTable(cloud, async (tx, table) => {
    // The test's own login must last.
    if (table === 'identity_tokens') return;
    const [row = {}] = (await tx.query(`select * from ${table} limit 1`, [])).rows;
    const changes = Object.keys(row).filter((column) => column.endsWith('_at') && column !== 'last_seen_at');
    const earlier = changes.map((column) => `${column} = ${column} - ${days * DAY_MS}`);
    if (changes.length > 0) await tx.query(`update ${table} set ${earlier.join(', ')}`, []);
  });
  const log = testLog();
  const later = await cloud.restart({ log });
  await eventually('the purges', () => log.lines.some(({ message }) => message === 'nothing more to purge'));
  expect(log.lines.filter(({ message }) => /^purging/.test(message))).toEqual([]);
  return later;
}

async function rowCounts(cloud) {
  const counts = {};
  await forEachTable(cloud, async (tx, table) => {
    counts[table] = (counts[table] ?? 0) + (await tx.query(`select count(*) as n from ${table}`, [])).rows[0].n;
  });
  return counts;
}

/** The port of a broker that hangs up. */
async function brokenBroker() {
  const broker = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  afterwards(() => broker.close());
  await once(broker, 'listening');
  return broker.address().port;
}

const actionsOf = async ({ admin }, id) =>
  (await ok(admin.compute.get(`/servers/${id}/os-instance-actions`))).instanceActions.map(({ action }) => action);

describe('a cloud with churn', () => {
  it('returns every table to its earlier size in time, and has no table that the manual leaves out', async () => {
    const transport = `transport_url = rabbit://user:secret@127.0.0.1:${await brokenBroker()}/`;
    let cloud = await startTestCloud({
      ...MIXED_CLOUD,
      config: `[oslo_messaging_notifications]\ndriver = messagingv2\n${transport}`,
    });
    // The work's clients outlive each cloud, so they need its address and their token to stay good.
    const listen = { host: '127.0.0.1', port: Number(new URL(cloud.url).port) };
    const makers = await workload(cloud.admin);
    // The first of these also makes the default security group, and the names of a class and some traits.
    for (const make of [makers.server, makers.metalServer]) await (await make()).remove();
    cloud = await daysLater(await daysLater(cloud, 91), 8);
    const before = await rowCounts(cloud);

    cloud = await cloud.restart({ listen });
    for (const make of Object.values(makers)) await (await make()).remove();
    await ok(cloud.admin.berth.post('/join-tokens', { join_token: {} }));
    await ok(
      cloud.admin.compute.put(`/os-services/${(await ok(cloud.admin.compute.get('/os-services'))).services[0].id}`, {
        status: 'disabled',
      }),
    );
    await vi.waitFor(async () => expect(await cloud.admin.operations()).toEqual([]), 30_000);
    const busy = await rowCounts(cloud);
    const after = await rowCounts(await daysLater(await daysLater(cloud, 91), 8));

    const grown = (counts) =>
      Object.fromEntries(Object.entries(counts).filter(([table, rows]) => rows > before[table]));
    expect(Object.keys(grown(busy))).toEqual(
      expect.arrayContaining([
        'servers',
        'server_events',
        'server_tombstones',
        'server_moves',
        'sagas',
        'decisions',
        'outbox',
        'fleet_objects',
        'fleet_join_tokens',
        'host_changes',
        'quota_usage',
        'simulated_machines',
      ]),
    );
    // The log has a fixed length, there is one lease for each lane, and the tokens have not aged.
    for (const table of ['placement_changes', 'outbox_leases', 'identity_tokens']) after[table] = 0;
    expect(grown(after)).toEqual({ image_retired_ids: 1 });

    const manual = readFileSync(new URL('../../../docs/retention.md', import.meta.url), 'utf8');
    expect(Object.keys(after).filter((table) => !manual.includes(`\`${table}\``))).toEqual([]);
  });

  // The test above runs each purge on both engines.
  if (engine !== 'sqlite' && !THOROUGH) return;

  it('keeps each thing for its own age, never purges what is in use, and still shuts out a late writer', async () => {
    let cloud = await startTestCloud(MIXED_CLOUD);
    const makers = await workload(cloud.admin);
    const [deleted, living, open] = [
      await makers.confirmedMove(),
      await makers.confirmedMove(),
      await makers.openMove(),
    ];
    await deleted.remove();
    const listDeleted = async () =>
      (await ok(cloud.admin.compute.get('/servers?deleted=true'))).servers.map(({ id }) => id);
    const moveCounts = () =>
      Promise.all([deleted, living, open].map(async ({ id }) => (await migrationsOf(cloud.admin, id)).length));

    cloud = await daysLater(cloud, 29);
    expect(await listDeleted()).toEqual([deleted.id]);
    expect(await moveCounts()).toEqual([1, 1, 1]);

    cloud = await daysLater(cloud, 2);
    expect(await listDeleted()).toEqual([]);
    expect(await moveCounts()).toEqual([0, 1, 1]);
    expect(await actionsOf(cloud, living.id)).toEqual(['confirmResize', 'resize', 'create']);
    await forEachTable(cloud, async (tx, table, database) => {
      if (table === 'servers' && database === 'cell2') expect(await writeDossier(tx, deleted.id, 1, {})).toBe(false);
    });

    cloud = await daysLater(cloud, 335);
    expect(await moveCounts()).toEqual([0, 0, 1]);
    expect(await actionsOf(cloud, living.id)).toEqual([]);
    expect((await perform(cloud.admin, open.id, { revertResize: null })).status).toBe('ACTIVE');
    await cloud.expectClean();
  });
});

it('works off a backlog in batches, past a purge that fails', async () => {
  const { api: db } = await testStore();
  const log = testLog();
  const turns = [];
  const backlog = (what, batches) => ({
    what,
    batch: async () => (turns.push(what), batches-- > 1 ? PURGED_AT_ONCE : 1),
  });
  const broken = { what: 'broken things', batch: () => Promise.reject(new Error('No.')) };
  const purging = startPurging({ db, clock: systemClock, log, settings: settingsOf(retentionOptions) }, [
    backlog('a', 3),
    broken,
    backlog('b', 2),
  ]);
  afterwards(() => purging.stop());
  await vi.waitFor(() => expect(turns).toEqual(['a', 'b', 'a', 'b', 'a']), 10_000);
  expect(log.lines).toContainEqual(
    expect.objectContaining({ level: 'warn', message: expect.stringContaining('broken things') }),
  );
});
