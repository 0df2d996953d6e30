import { expect, it } from 'vitest';
import { OperatorError } from '../../../src/base/errors.ts';
import { freePort } from '../../support/ports.ts';
import { standInCloud } from '../../support/stand-in-cloud.ts';

const echo = ({ url, headers }, reply) => reply.end(JSON.stringify({ url, ...headers }));

it.each([
  ['compute', {}, { url: '/public/compute/v2.1/x', 'openstack-api-version': 'compute 1.5', 'x-auth-token': 'token' }],
  ['baremetal', { interface: 'adminURL' }, { url: '/admin/baremetal/x', 'x-openstack-ironic-api-version': '1.5' }],
  ['berth', {}, { url: '/berth/x' }],
])('finds the endpoint of %s', async (service, values, sent) => {
  const cloud = await (await standInCloud(echo)).connect(values);
  expect(await cloud.request(service, 'GET', '/x', { version: '1.5' })).toMatchObject(sent);
});

it('prefers an endpoint_override to the catalog', async () => {
  const { url, connect } = await standInCloud(echo);
  const cloud = await connect({ compute_endpoint_override: `${url}/elsewhere` });
  expect((await cloud.request('compute', 'GET', '/x')).url).toBe('/elsewhere/v2.1/x');
});

it.each([
  ['Keystone', { error: { code: 409, title: 'Conflict', message: 'The cause.' } }],
  ['Nova', { conflictingRequest: { code: 409, message: 'The cause.' } }],
  ['Glance', { message: 'The cause.<br /><br />\n\n\n', code: '409 Conflict' }],
  ['Placement', { errors: [{ status: 409, title: 'Conflict', detail: 'The\n\n cause.  ' }] }],
  ['Neutron', { NeutronError: { type: 'InUse', message: 'The cause.', detail: '' } }],
  ['Ironic', { error_message: '{"faultcode": "Client", "faultstring": "The cause."}' }],
  ['a service that sends control characters', { message: 'The\x1b\x07cause.' }],
])('gives the message of %s', async (_, body) => {
  const cloud = await (await standInCloud((_, reply) => reply.writeHead(409).end(JSON.stringify(body)))).connect();
  await expect(cloud.request('compute', 'GET', '/x')).rejects.toMatchObject({ status: 409, message: 'The cause.' });
});

it.each([
  ["a proxy's page", (_, reply) => reply.writeHead(502).end('<html>'), /compute\/v2.1\/x answered 502 Bad Gateway\.$/],
  ['plain text', (_, reply) => reply.writeHead(404).end('No such\nthing'), '404 Not Found: No such thing'],
  ['a redirect', (_, reply) => reply.writeHead(302, { location: '/y' }).end(), '302 Found, and points to /y.'],
  ['a fresh token that is refused too', (_, reply) => reply.writeHead(401).end(), '401 Unauthorized'],
  ['a success that is not JSON', (_, reply) => reply.end('<html>'), 'did not answer with JSON'],
  ['a dropped connection', (request) => request.destroy(), 'Cannot reach http://127.0.0.1'],
])('explains %s', async (_, answer, cause) => {
  const pending = (await (await standInCloud(answer)).connect()).request('compute', 'GET', '/x');
  await expect(pending).rejects.toThrow(cause);
  await expect(pending).rejects.toBeInstanceOf(OperatorError);
});

it('explains a login that cannot work', async () => {
  const { url, connect } = await standInCloud((request, reply) => {
    if (request.url.startsWith('/slow')) reply.write('{');
    else echo(request, reply);
  });
  await expect(connect({ auth_url: `${url}/slow`, api_timeout: '0.05' })).rejects.toThrow('no answer within 0.05 s');
  await expect(connect({ auth_url: `http://127.0.0.1:${await freePort()}` })).rejects.toThrow('Is the cloud running?');
  await expect(connect({ auth_url: url })).rejects.toThrow('did not answer as an identity service');
  await expect(connect({ auth_url: url.replace('http', 'https') })).rejects.toThrow('does not speak TLS');
  await expect(connect({ auth_url: 'localhost:8770' })).rejects.toThrow('must be a URL that starts with http');
  await expect(connect({ api_timeout: 'soon' })).rejects.toThrow('api_timeout of a test must be a number');
  await expect(connect({ cacert: import.meta.filename })).rejects.toThrow('must be the path of a PEM file');
});
