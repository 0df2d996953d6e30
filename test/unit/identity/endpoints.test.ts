import { expect, it } from 'vitest';
import { endpointOf, hasEndpoint } from '../../../src/client/session.ts';
import { versionedUrl } from '../../../src/client/versioned-url.ts';

it.each([
  ['compute', '', '/servers', '/v2.1/servers'],
  ['compute', '/compute', '/servers', '/compute/v2.1/servers'],
  ['compute', '/v2.1', '/servers', '/v2.1/servers'],
  ['compute', '/v2.1/abc', '/servers', '/v2.1/abc/servers'],
  ['compute', '/v2/abc', '/servers', '/v2.1/abc/servers'],
  ['identity', '/identity', '/projects', '/identity/v3/projects'],
  ['sharev2', '/share/v2/abc', '/types', '/share/v2/abc/types'],
  ['image', '', '/v2/images', '/v2/images'],
  ['image', '/image/v2', '/v2/images', '/image/v2/images'],
  ['network', '/v2.0', '/v2.0/ports', '/v2.0/ports'],
  ['baremetal', '/v1', '/nodes', '/v1/nodes'],
  ['placement', '/placement', '/traits', '/placement/traits'],
])('asks a %s service listed at "%s" for %s', (service, listed, path, want) => {
  expect(versionedUrl(service, `http://v1${listed}`, path)).toBe(`http://v1${want}`);
});

const service = (type, ...regions) => ({
  type,
  endpoints: regions.map((region_id) => ({ interface: 'public', region_id, url: `http://${type}.${region_id}` })),
});
const catalog = [
  service('compute', 'one', 'two'),
  service('placement', 'two', 'one'),
  service('image', 'two'),
  service('shared-file-system', 'one'),
  service('metal', 'one'),
];

it.each([
  ["the compute service's region when none is named", 'placement', {}, 'placement.one'],
  ['another region for a service that only it has', 'image', {}, 'image.two'],
  ['the named region', 'placement', { region_name: 'two' }, 'placement.two'],
  ["a service's official type", 'sharev2', {}, 'shared-file-system.one'],
  ['the type that the settings give', 'baremetal', { baremetal_service_type: 'metal' }, 'metal.one'],
  ['an override under the official type', 'sharev2', { shared_file_system_endpoint_override: 'http://own' }, 'own'],
  ['an override by its old name', 'network', { network_endpoint: 'http://own' }, 'own'],
])('takes %s', (_, type, values, want) => {
  const cloud = { source: 'a test', values: new Map(Object.entries(values)) };
  expect(hasEndpoint(cloud, { catalog }, type)).toBe(true);
  expect(endpointOf(cloud, { catalog }, type)).toBe(`http://${want}`);
});
