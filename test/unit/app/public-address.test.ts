import { expect, it } from 'vitest';
import { Policy, baseRules, forwardingOptions, openRoute, plainErrorBody, serveHttp } from '../../../src/http/index.ts';
import { httpClient, ok } from '../../support/client.ts';
import { testLog } from '../../support/log.ts';
import { afterwards } from '../../support/scope.ts';
import { settingsOf } from '../../support/serve.ts';

const parsing = { enable_proxy_headers_parsing: true };

it.each([
  { name: 'Host by default', settings: {}, want: 'https://inside' },
  { name: "a trusted proxy's word, if told to", settings: { oslo_middleware: parsing }, want: 'https://outside:8443' },
  {
    name: "nobody else's",
    settings: { oslo_middleware: { ...parsing, trusted_proxies: ['10.0.0.0/8'] } },
    want: 'https://inside',
  },
  {
    name: 'public_endpoint over all',
    settings: { oslo_middleware: parsing, DEFAULT: { public_endpoint: 'https://fixed' } },
    want: 'https://fixed',
  },
])('links repeat $name', async ({ settings, want }) => {
  const routes = [openRoute({ method: 'GET', path: '/', open: 'a test', handle: ({ origin }) => ({ origin }) })];
  const server = await serveHttp({
    apis: [{ prefix: '', routes, errorBody: plainErrorBody }],
    policy: new Policy([baseRules], {}),
    forwarding: settingsOf(forwardingOptions, settings),
    log: testLog(),
    host: '127.0.0.1',
    port: 0,
  });
  afterwards(() => server.close());
  const headers = { host: 'inside', 'x-forwarded-host': 'outside:8443, between', 'x-forwarded-proto': 'https' };
  expect(await ok(httpClient(server.url).get('/', headers))).toEqual({ origin: want });
});

const parse = (text) => forwardingOptions.DEFAULT.public_endpoint.parse(text);

it.each([
  ['HTTPS://Cloud.Example.org:443/', 'https://cloud.example.org'],
  ['http://[::1]:8770', 'http://[::1]:8770'],
])('public_endpoint %s is %s', (text, want) => {
  expect(parse(text)).toBe(want);
});

it.each([
  ['cloud.example.org:8770', /expected a URL/],
  ['https://example.org/cloud', /cannot be below a path; use https:\/\/example\.org$/],
])('public_endpoint %s is refused', (text, want) => {
  expect(() => parse(text)).toThrow(want);
});
