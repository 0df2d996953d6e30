import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { ok } from '../../support/client.ts';
import { startPostgres } from '../../support/postgres-cluster.ts';
import { BERTH, serveBerth, spawnProgram } from '../../support/programs.ts';
import { afterwards } from '../../support/scope.ts';

const FLEET = {
  hosts: [{ name: 'host', count: 3, vcpus: 256, memory_mb: 262_144, disk_gb: 4000, gateway: true }],
};

const BERTH_CONFIG = { identity: { password_hash_rounds: 4 } };

/** Lays each `{ section: { option: value } }` over those before it, and writes them as one INI file. */
export function writeIni(path, ...layers) {
  const sections = new Set(layers.flatMap((layer) => Object.keys(layer ?? {})));
  const lines = [...sections].flatMap((section) => [
    `[${section}]`,
    ...Object.entries(Object.assign({}, ...layers.map((layer) => layer?.[section]))).map(
      ([option, value]) => `${option} = ${String(value)}`,
    ),
  ]);
  writeFileSync(path, lines.join('\n') + '\n');
  return path;
}

async function databaseConfig() {
  if (process.env.TEMPEST_ENGINE !== 'postgresql') return {};
  const cluster = await startPostgres();
  afterwards(cluster.stop);
  return { database: { connection: cluster.socketUrl } };
}

/** Makes what every suite needs, and gives the options that tell Tempest of it. */
async function furnish(admin) {
  const { extensions } = await ok(admin.network.get('/extensions'));
  return {
    compute: {
      flavor_ref: await admin.addFlavor({ name: 'small', ram: 128 }),
      flavor_ref_alt: await admin.addFlavor({ name: 'larger', ram: 256 }),
      image_ref: await admin.addImage({ name: 'first', visibility: 'public' }),
      image_ref_alt: await admin.addImage({ name: 'second', visibility: 'public' }),
    },
    network: {
      public_network_id: await admin.addNetwork({ name: 'public', cidr: '198.18.0.0/22', 'router:external': true }),
      floating_network_name: 'public',
    },
    'network-feature-enabled': { api_extensions: extensions.map(({ alias }) => alias) },
  };
}

/**
 * Starts a furnished Berth in a network namespace that has only loopback, since some of Tempest's tests and defaults
 * name addresses on the internet. This process cannot reach it there, so it is furnished in a first start outside.
 */
export async function startIsolatedCloud(suite, directory) {
  const data = join(directory, 'data');
  const fleet = join(directory, 'fleet.yaml');
  writeFileSync(fleet, stringify({ ...FLEET, ...suite.fleet }));
  const args = [
    '--fleet',
    fleet,
    '--config',
    writeIni(join(directory, 'berth.conf'), BERTH_CONFIG, await databaseConfig(), suite.berthConfig),
  ];

  const outside = await serveBerth(args, { directory: data });
  const admin = await outside.login();
  const tempestConfigs = [await furnish(admin), await suite.prepare?.(admin)];
  await outside.kill();

  const isolated = ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const server = spawnProgram('unshare', [
    ...isolated,
    BERTH,
    'serve',
    '--data',
    data,
    '--listen',
    '127.0.0.1:0',
    ...args,
  ]);
  const [, url] = await server.printed(/Berth is ready at (\S+)\. /);
  return {
    url,
    server,
    tempestConfigs,
    /** Arguments for `nsenter`, to run a program beside Berth. */
    beside: (...command) => [`--target=${server.pid}`, '--net', ...command],
    clientEnv: { OS_CLIENT_CONFIG_FILE: join(data, 'clouds.yaml'), OS_CLOUD: 'berth' },
  };
}
