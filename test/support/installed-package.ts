import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { httpClient, ok } from './client.ts';
import { cloudUser } from './cloud-user.ts';
import { examplesIn } from './docs.ts';
import { runProgram, spawnProgram, succeed } from './programs.ts';
import { scratchDirectory } from './scope.ts';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

const TYPED_USE = `
import { startCloud, type Cloud, type RouterDriver, type SchedulerPlugin } from 'berth';

const cloud: Cloud = await startCloud({ fleet: { hosts: [{ name: 'a', vcpus: 1, memory_mb: 1, disk_gb: 1 }] } });
export const password: string = cloud.credentials.password;
// @ts-expect-error A host needs its sizes.
await startCloud({ fleet: { hosts: [{ name: 'a' }] } });

export const plugin: SchedulerPlugin = {
  filters: [{ name: 'busy', prepare: ({ flavor }) => (host) => (host.freeVcpus < flavor.vcpus ? 'are busy' : undefined) }],
};
// @ts-expect-error It is not one of the three answers.
export const driver: RouterDriver = { ha: 'perhaps' };
`;

const WATCHFUL_USE = `
const listeners = () => process.eventNames().map((name) => String(name) + process.listenerCount(name)).join();
const before = listeners();
const cloud = await (await import('berth')).startCloud({ demo: true, config: { identity: { password_hash_rounds: 4 } } });
if (listeners() !== before) throw new Error('It listens to the process: ' + listeners());
await cloud.stop();
`;

/** What must work in a project that has Berth in its node_modules. `project` gives its directory. */
export function installedPackageContract(project) {
  const write = (name, text) => writeFileSync(join(project(), name), text);

  it('serves the demo and the console, boots a server and rehearses', async () => {
    const args = ['serve', '--demo', '--data', scratchDirectory(), '--listen', '127.0.0.1:0'];
    const env = { BERTH_ADMIN_PASSWORD: 'secret', OS_IDENTITY__PASSWORD_HASH_ROUNDS: '4' };
    const sample = ['--config', 'node_modules/berth/etc/berth.conf.sample'];
    const server = spawnProgram(join(project(), 'node_modules/.bin/berth'), [...args, ...sample], {
      cwd: project(),
      env,
    });
    const [, url] = await server.printed(/Berth is ready at (\S+)\. /);
    const admin = await cloudUser(url, { user: 'admin', password: 'secret', project: 'admin' });
    expect((await admin.boot()).status).toBe('ACTIVE');
    expect(await ok(admin.berth.post('/what-if', { flavor: 'small' }))).toMatchObject({ fits: true });

    const page = String(await ok(httpClient(url).get('/')));
    const assets = page.match(/\/console\/assets\/[^"]+/g);
    expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
    for (const path of assets) await ok(httpClient(url).get(path));
    expect(await server.kill()).toBe(0);
  });

  it('has types that pass a strict check, with no other types at hand', async () => {
    write('use.mts', TYPED_USE);
    const flags = '--noEmit --strict --exactOptionalPropertyTypes --module nodenext --skipLibCheck false'.split(' ');
    await succeed(join(CHECKOUT, 'node_modules/.bin/tsc'), [...flags, 'use.mts'], { cwd: project() });
  });

  it("runs the manual's example of startCloud()", async () => {
    write('example.test.mjs', examplesIn('install.md', 'js')[0]);
    const printed = await succeed(process.execPath, ['--test-reporter=tap', 'example.test.mjs'], { cwd: project() });
    expect(printed).toContain('# pass 1');
  });

  it('lets a program end by itself after a cloud, with nothing printed or left', async () => {
    write('watchful.mjs', WATCHFUL_USE);
    const env = { TMPDIR: scratchDirectory() };
    const ended = await runProgram(process.execPath, ['watchful.mjs'], { cwd: project(), env });
    expect([ended, readdirSync(env.TMPDIR)]).toEqual([{ code: 0, stdout: '', stderr: '' }, []]);
  });
}
