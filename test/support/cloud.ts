import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { startCloud } from '../../src/app/cloud.ts';
import { loadConfiguration } from '../../src/app/config/index.ts';
import { simulatedHosts } from '../../src/app/simulator/hosts.ts';
import { simulatedPools } from '../../src/app/simulator/pools.ts';
import { allOptions } from '../../src/app/tables.ts';
import { twinOf } from '../../src/app/twin/index.ts';
import { cloudUser } from './cloud-user.ts';
import { testLog } from './log.ts';
import { memoryOrDisk } from './memory.ts';
import { afterwards, scratchDirectory } from './scope.ts';
import { newConnection } from './store.ts';

const QUICK = '[identity]\npassword_hash_rounds = 4\n[quota]\ninstances = -1\ncores = -1\nram = -1\n';

/** An entry of a fleet file's `hosts`, with roomy defaults. */
export const hostGroup = (fields = {}) => ({ name: 'host', vcpus: 64, memory_mb: 65_536, disk_gb: 1000, ...fields });

/**
 * A whole cloud in this process, on the project's engine. `hosts` and `pools` are entries of a fleet file and
 * `config` is INI text. Quotas on servers are off unless `config` sets them. Anything else goes to `startCloud`.
 */
export async function startTestCloud({ hosts = [hostGroup()], pools = [], config = '', ...plan } = {}) {
  const directory = plan.directory ?? scratchDirectory(memoryOrDisk());
  const connection = plan.connection ?? (await newConnection());
  const files = [QUICK + (connection ? `[database]\nconnection = ${connection}\n` : ''), config].map((text, at) => {
    const file = join(directory, `test-${at}.conf`);
    writeFileSync(file, text);
    return file;
  });
  const cloud = await startCloud({
    listen: { host: '127.0.0.1', port: 0 },
    configuration: loadConfiguration(allOptions, { files, presets: plan.twin?.presets }),
    hosts: simulatedHosts(hosts),
    pools: simulatedPools(pools),
    adminPassword: 'secret',
    log: testLog(),
    ...(plan.twin && { hosts: undefined, pools: undefined, rules: plan.twin.rules }),
    ...plan,
    directory,
  });
  afterwards(() => cloud.stop());
  const admin = await cloudUser(cloud.url, { user: 'admin', password: 'secret', project: 'admin' });

  return {
    ...cloud,
    directory,
    connection,
    admin,
    /** Stops this cloud and starts another on the same data. */
    async restart(changes = {}) {
      await cloud.stop();
      return startTestCloud({ hosts, pools, config, ...plan, directory, connection, ...changes });
    },
    /** Waits for every operation to end, and fails unless the audit is then clean. */
    async expectClean() {
      await vi.waitFor(async () => expect(await admin.operations()).toEqual([]), { timeout: 30_000, interval: 10 });
      expect((await admin.berth.get('/audit')).body.findings).toEqual([]);
    },
  };
}

/** The twin of a snapshot, as `berth serve --snapshot` runs it. `plan` is as for `startTestCloud`. */
export const startTestTwin = async (snapshot, plan) => startTestCloud({ twin: await twinOf(snapshot), ...plan });
