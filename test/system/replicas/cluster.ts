// Three replicas with one configuration, their own PostgreSQL, and the outside systems that they drive.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { anAggregate, byUuid, serveActiveIq } from '../../support/active-iq.ts';
import { startAppliance } from '../../support/appliance.ts';
import { memoryOrDisk } from '../../support/memory.ts';
import { metalConfig } from '../../support/metal-servers.ts';
import { CROSS_CELL } from '../../support/moves.ts';
import { startPostgres } from '../../support/postgres-cluster.ts';
import { serveBerth } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { simulatedAgent } from '../../support/simulated-agent.ts';
import { startBalancer } from './balancer.ts';

/** Small, so that replicas often compete for the last room. */
export const HOST_VCPUS = 7;
export const POOL_GB = 20;
/** Far beyond a lease, a pause and a restart together, on a busy machine. */
export const PATIENCE_MS = 180_000;

const SIZE = { vcpus: HOST_VCPUS, memory_mb: 65_536, disk_gb: 1000, delay_ms: 20 };
const OLD = { ...SIZE, cell: 'old', traits: ['CUSTOM_OLD'], disk_buses: ['virtio'], vif_models: ['e1000', 'virtio'] };
const NEW = { ...SIZE, cell: 'new', traits: ['CUSTOM_NEW'], disk_buses: ['scsi', 'virtio'], vif_models: ['virtio'] };
const AGGREGATES = [anAggregate('quiet', 30), anAggregate('steady', 20), anAggregate('busy', 10)];

const FLEET = {
  hosts: [
    { ...OLD, name: 'old', count: 3, gateway: true },
    { ...NEW, name: 'new', count: 3, gateway: true },
    // Too small for any server, so its zone may change.
    { ...OLD, name: 'spare', memory_mb: 64 },
  ],
  pools: AGGREGATES.map((aggregate) => ({
    name: `filer@netapp#${aggregate.name}`,
    total_gb: POOL_GB,
    delay_ms: 20,
    capabilities: byUuid(aggregate),
  })),
};
/** These run in processes of their own, and reach the replicas through the load balancer. */
const AGENTS = [
  { ...OLD, name: 'old-agent' },
  { ...NEW, name: 'new-agent' },
];

const configOf = (connection, images) => `
[DEFAULT]
service_down_time = 30
periodic_interval = 5
request_log = failed
allow_resize_to_same_host = true
scheduler_default_weighers = CapacityWeigher,NetAppActiveIQWeigher
[database]
connection = ${connection}
[glance_store]
filesystem_store_datadir = ${images}
[identity]
password_hash_rounds = 4
[oslo_policy]
policy_file = policy.yaml
[quota]
instances = -1
cores = -1
ram = -1
shares = -1
gigabytes = -1
`;

/** One `berth serve`. Its `state` is what a load balancer would know: up, paused or down. */
class Replica {
  state = 'down';
  #args;
  #directory = scratchDirectory(memoryOrDisk());
  #runs = [];

  constructor(name, args) {
    this.name = name;
    this.#args = args;
  }

  get process() {
    return this.#runs.at(-1);
  }

  get url() {
    return this.process.url;
  }

  /** Over all its lives. */
  get log() {
    return this.#runs.map(({ stderr }) => stderr).join('');
  }

  async start() {
    this.#runs.push(await serveBerth(this.#args, { directory: this.#directory, patienceMs: PATIENCE_MS }));
    this.state = 'up';
  }

  kill() {
    this.state = 'down';
    return this.process.kill('SIGKILL');
  }

  pause() {
    this.state = 'paused';
    process.kill(this.process.pid, 'SIGSTOP');
  }

  resume() {
    process.kill(this.process.pid, 'SIGCONT');
    this.state = 'up';
  }
}

export async function startCluster() {
  const postgres = await startPostgres();
  afterwards(() => postgres.stop());
  const [activeIq, appliance] = [await serveActiveIq(AGGREGATES), await startAppliance()];
  const shared = scratchDirectory(memoryOrDisk());
  const file = (name, text) => (writeFileSync(join(shared, name), text), join(shared, name));
  file('policy.yaml', JSON.stringify(CROSS_CELL));
  const config = [
    configOf(postgres.url, join(shared, 'images')),
    metalConfig(shared).config,
    activeIq.config(),
    appliance.config(),
  ];
  const args = ['--fleet', file('fleet.yaml', JSON.stringify(FLEET)), '--config', file('berth.conf', config.join(''))];

  // All at once, on an empty database.
  const replicas = ['a', 'b', 'c'].map((name) => new Replica(name, args));
  await Promise.all(replicas.map((replica) => replica.start()));
  const admin = await replicas[0].process.login();
  const balancer = await startBalancer(() => replicas.filter(({ state }) => state === 'up').map(({ url }) => url));
  await Promise.all(AGENTS.map((group) => simulatedAgent(admin, balancer, group)));

  const direct = new pg.Pool({ connectionString: postgres.url, max: 1, options: '-c search_path=berth_api' });
  direct.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  afterwards(() => direct.end());
  const query = async (statement) => (await direct.query(statement)).rows;
  return { replicas, postgres, activeIq, appliance, admin, query };
}
