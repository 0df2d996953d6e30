import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix } from '../../scripts/conda.js';
import { privateAuthority } from './certificates.ts';
import { eventually } from './cloud-user.ts';
import { freePort } from './ports.ts';
import { spawnProgram } from './programs.ts';
import { scratchDirectory } from './scope.ts';

export const S3_KEYS = { s3_store_access_key: 'BERTHTESTKEY', s3_store_secret_key: 'a+secret/of-the-test' };

const PORTS = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

/** A real S3 server on loopback, which checks signatures. It has no bucket yet. */
export async function startSeaweedFs() {
  const directory = scratchDirectory();
  const config = join(directory, 's3.json');
  const credentials = [{ accessKey: S3_KEYS.s3_store_access_key, secretKey: S3_KEYS.s3_store_secret_key }];
  writeFileSync(config, JSON.stringify({ identities: [{ name: 'berth', credentials, actions: ['Admin'] }] }));
  const authority = privateAuthority();
  const certificate = authority.issue();
  writeFileSync(certificate.cert, certificate.chain);
  const ports = Object.fromEntries(
    await Promise.all([...PORTS, 's3.port.https'].map(async (name) => [name, await freePort()])),
  );
  const flags = {
    ...ports,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    dir: directory,
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 1024,
    'volume.max': 100,
    'filer.localSocket': join(directory, 'filer.sock'),
    s3: true,
    's3.config': config,
    's3.key.file': certificate.key,
    's3.cert.file': certificate.cert,
    's3.localSocket': join(directory, 's3.sock'),
    's3.port.iceberg': 0,
  };
  const words = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const weed = spawnProgram(join(condaPrefix('seaweedfs'), 'bin/weed'), ['server', ...words], {
    cwd: directory,
    env: { HOME: directory, TMPDIR: directory },
  });
  await weed.printed(/Start Seaweed S3 API Server .* https port/);
  const url = `http://127.0.0.1:${ports['s3.port']}`;
  await eventually('SeaweedFS', () => fetch(`${url}/status`).catch(() => false));
  return { url, tlsUrl: `https://127.0.0.1:${ports['s3.port.https']}`, cacert: authority.root.cert };
}
