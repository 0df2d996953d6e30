import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { restore } from '../../../src/app/storage/restore.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { perform } from '../../support/moves.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { administer } from '../../support/store.ts';
import { THOROUGH } from '../../support/thorough.ts';
import { outsideHost } from './agent.ts';
import { backUp, embeddedCloud, fileOf, succeeds } from './rig.ts';

const plan = () => ({ hosts: [], pools: [], log: testLog({ quiet: true }) });
const HARD_REBOOT = { reboot: { type: 'HARD' } };

/** Each takes a backup, and gives the cloud that carries on and the function that goes back to the backup. */
const WAYS = {
  'berth backup': {
    start: () => embeddedCloud(plan()),
    async backUp(cloud) {
      const file = await backUp(cloud);
      async function goBack() {
        const directory = scratchDirectory();
        expect(await restore(file, directory)).toMatchObject({ realHosts: 1 });
        return embeddedCloud({ ...plan(), directory });
      }
      return { cloud, goBack };
    },
  },
  'a copy in PostgreSQL': {
    start: () => startTestCloud(plan()),
    async backUp(cloud) {
      await cloud.stop();
      const name = cloud.connection.split('/').at(-1);
      await administer(`create database ${name}_copy template ${name}`);
      afterwards(() => administer(`drop database ${name}_copy with (force)`));
      async function goBack() {
        const connection = `${cloud.connection}_copy`;
        const config = fileOf(`[database]\nconnection = ${connection}`);
        expect(await succeeds('database', 'restored', '--data', cloud.directory, '--config', config)).toContain(
          '1 real host',
        );
        return cloud.restart({ connection });
      }
      return { cloud: await cloud.restart(), goBack };
    },
  },
};

it.each(THOROUGH ? Object.keys(WAYS) : ['berth backup'])(
  'holds what a host has changed since %s, and nothing else, until it is released',
  async (way) => {
    const host = outsideHost('real');
    const first = await WAYS[way].start();
    await host.connect(first);
    const boot = async ({ admin }) => (await admin.boot()).id;
    const [same, rebuilt, deleted] = [await boot(first), await boot(first), await boot(first)];
    const oldImage = host.guests.get(rebuilt).imageId;
    await host.disconnect();

    const { cloud: lost, goBack } = await WAYS[way].backUp(first);
    await host.connect(lost);
    const newer = await boot(lost);
    // These raise the host's fence above any that the restored cloud will give in this test.
    for (let times = 0; times < 8; times++) await perform(lost.admin, newer, HARD_REBOOT);
    await perform(lost.admin, rebuilt, { rebuild: { imageRef: await lost.admin.addImage() } });
    await lost.admin.destroy(deleted);
    const newDisks = host.guests.get(rebuilt);
    await host.disconnect();
    await lost.stop();

    const cloud = await goBack();
    const { admin } = cloud;
    await host.connect(cloud);
    const expectFindings = (want) =>
      vi.waitFor(async () => {
        const { findings } = await ok(admin.berth.get('/audit'));
        // PostgreSQL's copy leaves the later images' data in the store.
        expect(
          findings
            .filter(({ kind }) => kind !== 'orphan-image-data')
            .map(({ kind, resource }) => `${kind} ${resource}`)
            .sort(),
        ).toEqual(want.sort());
      }, 60_000);
    await expectFindings([
      `changed-since-backup ${rebuilt}`,
      `changed-since-backup ${deleted}`,
      `missing-guest ${deleted}`,
      `orphan-guest ${newer}`,
    ]);

    expect((await perform(admin, same, HARD_REBOOT)).status).toBe('ACTIVE');
    expect(host.guests.get(same).boots).toBe(2);
    await perform(admin, rebuilt, HARD_REBOOT);
    await ok(admin.berth.post('/audit/repair', {}));
    expect(host.guests.get(rebuilt)).toEqual(newDisks);
    await admin.destroy(deleted);

    const env = { OS_CLIENT_CONFIG_FILE: join(cloud.directory, 'clouds.yaml'), OS_CLOUD: 'berth' };
    expect(await runProgram(BERTH, ['host', 'release', rebuilt], { env })).toMatchObject({
      code: 0,
      stdout: `Released ${rebuilt} on real.\n`,
    });
    expect((await perform(admin, rebuilt, HARD_REBOOT)).status).toBe('ACTIVE');
    expect(host.guests.get(rebuilt).imageId).toBe(oldImage);
    await expectFindings([`orphan-guest ${newer}`]);
    expect(host.joins).toBe(1);
  },
);
