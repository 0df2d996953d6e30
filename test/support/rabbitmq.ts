import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { vi } from 'vitest';
import { freePort } from './ports.ts';
import { afterwards, scratchDirectory } from './scope.ts';

// The command on the PATH would switch to the system's user and directories.
const SERVER = '/usr/lib/rabbitmq/bin/rabbitmq-server';

function runUntilAfterwards(program, args, env) {
  const child = spawn(program, args, { env, cwd: env.HOME, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const running = { child, output: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (running.output += text));
  const exited = once(child, 'exit');
  afterwards(async () => {
    if (child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
    await exited;
  });
  return running;
}

/** Sets up a node of Debian's RabbitMQ on loopback, with its own directories, ports and epmd. It is down until `start`. */
export async function prepareRabbitMq({ vhosts = [] } = {}) {
  const directory = scratchDirectory();
  const file = (name) => join(directory, name);
  const [port, tlsPort, epmdPort, distributionPort] = await Promise.all(Array.from({ length: 4 }, freePort));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker'.split(' ');
  const files = ['-keyout', file('key.pem'), '-out', file('cert.pem')];
  execFileSync('openssl', [...request, '-addext', 'subjectAltName=IP:127.0.0.1', ...files], { stdio: 'ignore' });
  const all = ['/', ...vhosts];
  const definitions = {
    users: [{ name: 'berth', password: 'hunter2@', tags: [] }],
    vhosts: all.map((name) => ({ name })),
    permissions: all.map((vhost) => ({ user: 'berth', vhost, configure: '.*', write: '.*', read: '.*' })),
  };
  writeFileSync(file('definitions.json'), JSON.stringify(definitions));
  writeFileSync(
    file('rabbitmq.conf'),
    `listeners.tcp.1 = 127.0.0.1:${port}
listeners.ssl.1 = 127.0.0.1:${tlsPort}
ssl_options.certfile = ${file('cert.pem')}
ssl_options.keyfile = ${file('key.pem')}
load_definitions = ${file('definitions.json')}
`,
  );
  const env = {
    PATH: process.env.PATH,
    HOME: directory,
    LANG: 'C.UTF-8',
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    ERL_AFLAGS: '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 1 +sbwt none +Q 1024',
    RABBITMQ_NODENAME: 'berth@localhost',
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONFIG_FILE: file('rabbitmq.conf'),
    RABBITMQ_CONF_ENV_FILE: file('none'),
    RABBITMQ_ADVANCED_CONFIG_FILE: file('none.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: file('plugins'),
    RABBITMQ_MNESIA_BASE: file('data'),
    RABBITMQ_LOG_BASE: file('log'),
  };
  const login = 'berth:hunter2%40@127.0.0.1';

  return {
    env,
    url: `rabbit://${login}:${port}/`,
    tlsUrl: `rabbit://${login}:${tlsPort}/?ssl=true`,
    caFile: file('cert.pem'),
    /** Gives a channel of the test's own. */
    async start() {
      runUntilAfterwards('epmd', ['-port', String(epmdPort)], env);
      const node = runUntilAfterwards(SERVER, [], env);
      const connection = await vi
        .waitFor(() => node.child.exitCode ?? connect(`amqp://${login}:${port}`), { timeout: 120_000, interval: 200 })
        .catch(() => undefined);
      if (typeof connection !== 'object') throw new Error(`RabbitMQ did not start: ${node.output}`);
      afterwards(() => connection.close());
      return connection.createChannel();
    },
  };
}
