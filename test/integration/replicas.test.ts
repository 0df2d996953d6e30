// Whole clouds on one database. The chaos run, in test/system/replicas, does the same with real processes.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { startCloud } from '../../src/app/cloud.ts';
import { loadConfiguration } from '../../src/app/config/index.ts';
import { allOptions } from '../../src/app/tables.ts';
import { QueuedDatabase } from '../../src/store/queued-database.ts';
import { ok } from '../support/client.ts';
import { cloudUser } from '../support/cloud-user.ts';
import { hostGroup, startTestCloud } from '../support/cloud.ts';
import { testLog } from '../support/log.ts';
import { HOST } from '../support/moves.ts';
import { afterwards, scratchDirectory } from '../support/scope.ts';
import { engine, newConnection, testStore } from '../support/store.ts';

it('furnishes a cloud until that has succeeded once', async () => {
  const furnish = vi.fn().mockRejectedValueOnce(new Error('Cut short.')).mockResolvedValue(undefined);
  const plan = { directory: scratchDirectory(), connection: await newConnection(), furnish };
  await expect(startTestCloud(plan)).rejects.toThrow('Cut short.');
  await (await startTestCloud(plan)).restart();
  expect(furnish).toHaveBeenCalledTimes(2);
});

if (engine === 'postgresql') {
  describe('three replicas that start together on an empty database', () => {
    it('furnish it once before any is ready, and write down no password but the one that holds', async () => {
      const env = { OS_DATABASE__CONNECTION: await newConnection(), OS_IDENTITY__PASSWORD_HASH_ROUNDS: '4' };
      const events = [];
      async function start() {
        const cloud = await startCloud({
          directory: scratchDirectory(),
          listen: { host: '127.0.0.1', port: 0 },
          configuration: loadConfiguration(allOptions, { files: [], env }),
          log: testLog(),
          furnish: (started) => started.issueAdminToken().then(() => void events.push('furnished')),
        });
        afterwards(() => cloud.stop());
        events.push('ready');
        return cloud;
      }
      const clouds = await Promise.all([start(), start(), start()]);
      expect(events).toEqual(['furnished', 'ready', 'ready', 'ready']);

      const written = clouds.map(
        ({ cloudsFile }) => parse(readFileSync(cloudsFile, 'utf8')).clouds.berth.auth.password,
      );
      const [password, ...others] = written.filter(Boolean);
      expect(others).toEqual([]);
      for (const { url } of clouds) await cloudUser(url, { user: 'admin', password, project: 'admin' });
    });
  });

  describe('a replica that hears no notices', () => {
    it('shows and uses a host and a cell that another has just added', async () => {
      const config = `[glance_store]\nfilesystem_store_datadir = ${scratchDirectory()}\n`;
      const listen = vi.spyOn(QueuedDatabase.prototype, 'listen').mockReturnValue(() => undefined);
      const deaf = await startTestCloud({ hosts: [], config }).finally(() => listen.mockRestore());
      const { admin, connection } = deaf;
      const join = (name) => startTestCloud({ connection, config, hosts: [hostGroup({ name, cell: name })] });

      await join('listed');
      expect((await ok(admin.berth.get('/hosts'))).hosts).toMatchObject([{ name: 'listed', state: 'up' }]);
      await join('used');
      expect(await admin.boot({ host: 'used' })).toMatchObject({ status: 'ACTIVE', [HOST]: 'used' });
      await deaf.expectClean();
    });
  });

  it('lets others write when a replica stops reading in the middle of a large reply', async () => {
    const { api, settings } = await testStore();
    const sockets = [];
    const line = createServer((near) => {
      const far = connect(Number(new URL(settings.connection).port), '127.0.0.1');
      for (const end of [near, far]) sockets.push(end.on('error', () => undefined));
      near.pipe(far).pipe(near);
      near.on('data', (sent) => {
        if (!sent.includes('repeat(')) return;
        far.unpipe(near).pause();
        line.emit('stalled');
      });
    });
    await once(line.listen(0, '127.0.0.1'), 'listening');
    const connection = Object.assign(new URL(settings.connection), { port: line.address().port }).href;
    const paused = await testStore({ connection });
    afterwards(() => (line.close(), sockets.forEach((socket) => socket.destroy())));

    paused.api.write((tx) => tx.query("select repeat('x', 32000000)", [])).catch(() => undefined);
    await once(line, 'stalled');
    await expect(api.write(async () => 'written')).resolves.toBe('written');
  });
}
