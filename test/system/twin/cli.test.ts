import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeSnapshotFile } from '../../../src/snapshot/index.ts';
import { BERTH, runProgram, serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';

function snapshotFile() {
  const file = join(scratchDirectory(), 'cloud.json.gz');
  const hosts = [{ name: 'old' }, { name: 'new', cell: 'cell2' }];
  writeSnapshotFile(file, aSnapshot({ hosts, servers: [{ name: 'web', host: 'old' }] }));
  return file;
}

describe('berth serve --snapshot', () => {
  it('lets the stock client move a server between cells, across a kill', async () => {
    const args = ['--snapshot', snapshotFile()];
    const first = await serveBerth(args);
    expect(first.stdout).toContain(
      'simulated twin of the snapshot of 2030-01-02T03:04:05Z: 2 hosts in 2 cells, 1 server',
    );
    await first.openstack('server', 'migrate', idOf('web'));
    expect((await (await first.login()).settled(idOf('web'))).status).toBe('VERIFY_RESIZE');
    await first.kill('SIGKILL');

    const second = await serveBerth(args, { directory: first.directory });
    await second.openstack('server', 'migration', 'confirm', idOf('web'));
    const admin = await second.login();
    await expect.poll(() => admin.operations(), { timeout: 30_000 }).toEqual([]);
    const listed = await second.openstack('server', 'list', '--all-projects', '--long', '-f', 'json');
    expect(JSON.parse(listed)).toMatchObject([{ Name: 'web', Status: 'ACTIVE', Host: 'new', 'Image Name': 'plain' }]);
    expect((await second.berth('audit')).code).toBe(0);
  });

  it.each([['--demo'], ['--placement-only'], ['--fleet', 'fleet.yaml']])('refuses %s', async (...flag) => {
    const data = join(scratchDirectory(), 'data');
    const { code, stderr } = await runProgram(BERTH, ['serve', '--data', data, '--snapshot', snapshotFile(), ...flag]);
    expect([code, existsSync(data)]).toEqual([2, false]);
    expect(stderr).toContain(`cannot be used with option '${flag[0]}`);
  });

  it('refuses a real backend before it makes anything', async () => {
    const data = join(scratchDirectory(), 'data');
    const env = { OS_OVN__OVN_NB_CONNECTION: `unix:${data}/nb.sock` };
    const { stderr } = await runProgram(BERTH, ['serve', '--data', data, '--snapshot', snapshotFile()], { env });
    expect(stderr).toContain('[ovn] ovn_nb_connection: a twin is simulated');
    expect(existsSync(data)).toBe(false);
  });
});
