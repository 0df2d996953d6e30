import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { httpClient, ok } from './client.ts';
import { freePort } from './ports.ts';
import { scratchDirectory } from './scope.ts';
import { newDatabase, stockPrograms } from './stock-programs.ts';

const PIPELINE = `[pipeline:glance-api]
pipeline = versionnegotiation authtoken context root
[composite:root]
paste.composite_factory = glance.api:root_app_factory
/: versions
/v2: v2
[app:versions]
paste.app_factory = glance.api.versions:create_resource
[app:v2]
paste.app_factory = glance.api.v2.router:API.factory
[filter:versionnegotiation]
paste.filter_factory = glance.api.middleware.version_negotiation:VersionNegotiationFilter.factory
[filter:context]
paste.filter_factory = glance.api.middleware.context:ContextMiddleware.factory
[filter:authtoken]
paste.filter_factory = keystonemiddleware.auth_token:filter_factory
delay_auth_decision = true
`;

/** Debian's Glance, empty, in the catalog of `keystone`. */
export async function startGlance(keystone) {
  const directory = scratchDirectory();
  const file = (name) => join(directory, name);
  const port = await freePort();
  writeFileSync(file('paste.ini'), PIPELINE);
  writeFileSync(
    file('glance-api.conf'),
    `[DEFAULT]
bind_host = 127.0.0.1
bind_port = ${port}
workers = 0
[database]
connection = ${await newDatabase('glance')}
[glance_store]
stores = file
default_store = file
filesystem_store_datadir = ${file('images')}
[oslo_concurrency]
lock_path = ${directory}
[oslo_messaging_notifications]
driver = noop
transport_url = fake://
[paste_deploy]
config_file = ${file('paste.ini')}
[keystone_authtoken]
${keystone.serviceLogin}
`,
  );
  const programs = stockPrograms(directory, []);
  const configured = ['--config-file', file('glance-api.conf')];
  await programs.run('glance.cmd.manage', ...configured, 'db', 'sync');
  await programs.start('glance-api', 'glance.cmd.api', ...configured);
  const url = `http://127.0.0.1:${port}`;
  await keystone.addService('image', url);
  const image = httpClient(`${url}/v2`, keystone.admin.headers);
  await programs.until(() => ok(image.get('/images')));

  return {
    ...image,
    /** Gives the id of a public raw image, ready to boot. */
    async addImage(name, fields) {
      const usual = { name, disk_format: 'raw', container_format: 'bare', visibility: 'public' };
      const { id } = await ok(image.post('/images', { ...usual, ...fields }));
      await ok(image.put(`/images/${id}/file`, Buffer.alloc(1024), { 'content-type': 'application/octet-stream' }));
      return id;
    },
  };
}
