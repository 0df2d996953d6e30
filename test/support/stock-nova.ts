import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { httpClient, ok } from './client.ts';
import { freePort } from './ports.ts';
import { prepareRabbitMq } from './rabbitmq.ts';
import { afterwards, scratchDirectory } from './scope.ts';
import { startGlance } from './stock-glance.ts';
import { execute, newDatabase, stockPrograms } from './stock-programs.ts';
import { startUpstreamPlacement } from './upstream-placement.ts';

const IMPORTS = ['cmd', 'compute.manager', 'conductor.manager', 'scheduler.manager'].map((name) => `nova.${name}`);

const PIPELINE = `[composite:osapi_compute]
use = call:nova.api.openstack.urlmap:urlmap_factory
/: versions
/v2.1: v21
[pipeline:v21]
pipeline = request_id faultwrap authtoken context api
[app:versions]
paste.app_factory = nova.api.openstack.compute.versions:Versions.factory
[app:api]
paste.app_factory = nova.api.openstack.compute:APIRouterV21.factory
[filter:request_id]
paste.filter_factory = nova.api.compute_req_id:ComputeReqIdMiddleware.factory
[filter:faultwrap]
paste.filter_factory = nova.api.openstack:FaultWrapper.factory
[filter:context]
paste.filter_factory = nova.api.auth:NovaKeystoneContext.factory
[filter:authtoken]
paste.filter_factory = keystonemiddleware.auth_token:filter_factory
`;

/** Stands in for a Neutron that has nothing, which Nova asks even about a server with no network. */
async function startEmptyNeutron(keystone) {
  const server = createServer((request, response) => {
    const collection = /([\w-]*)(\.json)?(\?.*)?$/.exec(request.url)[1].replaceAll('-', '_');
    const extensions = [{ alias: 'binding-extended', name: 'Port Bindings Extended' }];
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ [collection]: collection === 'extensions' ? extensions : [] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  afterwards(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  await keystone.addService('network', url);
  return url;
}

const commonSettings = ({ directory, port, keystone, neutronUrl }) => `[DEFAULT]
host = controller
my_ip = 127.0.0.1
state_path = ${directory}
instances_path = ${directory}
enabled_apis = osapi_compute
osapi_compute_listen = 127.0.0.1
osapi_compute_listen_port = ${port}
osapi_compute_workers = 1
compute_driver = fake.MediumFakeDriver
report_interval = 30
service_down_time = 600
[api]
# Short pages, so that a reader has to follow the links.
max_limit = 5
[wsgi]
api_paste_config = ${directory}/paste.ini
[oslo_policy]
policy_file = ${directory}/policy.yaml
[oslo_concurrency]
lock_path = ${directory}
[oslo_messaging_notifications]
driver = noop
[oslo_messaging_rabbit]
heartbeat_timeout_threshold = 0
[conductor]
workers = 1
[scheduler]
workers = 1
[filter_scheduler]
track_instance_changes = false
[quota]
driver = nova.quota.NoopQuotaDriver
[vnc]
enabled = false
[keystone_authtoken]
${keystone.serviceLogin}
[placement]
${keystone.serviceLogin}
[neutron]
${keystone.serviceLogin}
endpoint_override = ${neutronUrl}
`;

/**
 * Debian's Nova, with its Placement and Glance, in the catalog of `keystone`. Each cell has its own
 * database, queue and conductor. Each of `hosts`, `{ name, cell, settings }`, is a nova-compute with Nova's fake driver:
 * 10 VCPU, 8192 MB and 1028 GB. `scheduling` is the operator's part of nova.conf. An admin may resize across cells.
 */
export async function startNova(keystone, { hosts, scheduling = '' }) {
  const directory = scratchDirectory();
  const write = (name, text) => (writeFileSync(join(directory, name), text), join(directory, name));
  const programs = stockPrograms(directory, IMPORTS);
  const cellNames = [...new Set(hosts.map(({ cell }) => cell))];
  const [rabbit, port, neutronUrl] = await Promise.all([
    prepareRabbitMq({ vhosts: cellNames }),
    freePort(),
    startEmptyNeutron(keystone),
  ]);
  const [placement, glance] = await Promise.all([
    startUpstreamPlacement(keystone),
    startGlance(keystone),
    rabbit.start(),
  ]);

  write('paste.ini', PIPELINE);
  write('policy.yaml', '"compute:servers:resize:cross_cell": "role:admin"\n');
  const common = commonSettings({ directory, port, keystone, neutronUrl }) + scheduling;
  const apiDatabase = `[api_database]\nconnection = ${await newDatabase('nova_api')}`;
  const settingsFor = (queue, rest) => `${common}\n[DEFAULT]\ntransport_url = ${queue}\n${rest}\n`;
  const controlFile = (name, queue, database) =>
    write(name, settingsFor(queue, `${apiDatabase}\n[database]\nconnection = ${database}`));

  const cell0 = await newDatabase('nova_cell0');
  const configFile = controlFile('nova.conf', rabbit.url, cell0);
  const manageWith = (file, ...words) => programs.run('nova.cmd.manage', '--config-file', file, ...words);
  const manage = (...words) => manageWith(configFile, ...words);
  const start = (name, program, file) => programs.start(name, `nova.cmd.${program}`, '--config-file', file);

  await manage('api_db', 'sync');
  await manage('cell_v2', 'map_cell0', '--database_connection', cell0);
  await manage('db', 'sync');
  const cellFiles = new Map();
  const cellDatabases = [];
  for (const cell of cellNames) {
    cellDatabases.push(await newDatabase('nova_cell'));
    const file = controlFile(`${cell}.conf`, rabbit.url + cell, cellDatabases.at(-1));
    await manageWith(file, 'db', 'sync', '--local_cell');
    await manageWith(file, 'cell_v2', 'create_cell', '--name', cell);
    cellFiles.set(cell, file);
  }

  for (const [cell, file] of cellFiles) await start(`conductor-${cell}`, 'conductor', file);
  await start('conductor', 'conductor', configFile);
  await start('scheduler', 'scheduler', configFile);
  await start('api', 'api_os_compute', configFile);
  const url = `http://127.0.0.1:${port}/v2.1`;
  await keystone.addService('compute', url);
  const compute = httpClient(url, keystone.admin.headers).at('', 'compute 2.93');
  await programs.until(() => ok(compute.get('/flavors')));

  for (const { name, cell, settings = '' } of hosts)
    await start(name, 'compute', write(`${name}.conf`, settingsFor(rabbit.url + cell, `host = ${name}\n${settings}`)));
  await programs.until(async () => {
    const { allocation_requests } = await ok(placement.get('/allocation_candidates?resources=VCPU:1'));
    expect(allocation_requests).toHaveLength(hosts.length);
  });
  await manage('cell_v2', 'discover_hosts');

  /**
   * Waits until the scheduler sees no build or move on any host. A host goes on counting a finished one until its next
   * audit, which comes once a minute. No API shows the count.
   */
  const settled = () =>
    programs.until(async () => {
      for (const database of cellDatabases) {
        const { rows } = await execute(database, 'select host, stats from compute_nodes');
        expect(rows.filter(({ stats }) => Number(JSON.parse(stats).io_workload) > 0)).toEqual([]);
      }
    });

  return { compute, placement, glance, directory, configFile, manage, settled, until: programs.until };
}
