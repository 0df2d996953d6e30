import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { ok } from './client.ts';
import { afterwards } from './scope.ts';

/**
 * A stand-in for an operator's service behind the webhook driver, on loopback. `routers` holds what it has taken, by
 * id, and `requests` all that it was sent, as `{ method, url, headers, id, router }`.
 */
export async function startAppliance({ name = 'box', token = 'appliance-secret', tls } = {}) {
  const routers = new Map();
  const requests = [];
  let intercept;

  function obey({ method, headers, id, router }) {
    if (headers.authorization !== `Bearer ${token}`) return { status: 401 };
    if (method === 'DELETE') return { status: routers.delete(id) ? 204 : 404 };
    routers.set(id, router);
    return { status: 204 };
  }

  const server = (tls ? https.createServer(tls) : http.createServer()).on('request', async (incoming, reply) => {
    const { method, url, headers } = incoming;
    const sent = await text(incoming).catch(() => undefined);
    if (sent === undefined) return;
    const request = { method, url, headers, id: url.split('/').at(-1), router: sent ? JSON.parse(sent) : undefined };
    requests.push(request);
    const answer = (await intercept?.(request, reply)) ?? obey(request);
    const body = typeof answer.body === 'object' ? JSON.stringify(answer.body) : answer.body;
    reply.writeHead(answer.status, answer.headers).end(body);
  });
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  await listen(0);
  afterwards(stop);
  const { port } = server.address();
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}/routers`;

  return {
    name,
    token,
    url,
    routers,
    requests,
    /** INI text that makes it a provider. `options` are further ones of its section, such as `{ ha: 'optional' }`. */
    config: (options = {}) =>
      `[service_providers]\nservice_provider = L3_ROUTER_NAT:${name}:webhook.${name}\n[webhook:${name}]\n` +
      Object.entries({ url, token, ...options })
        .map(([option, value]) => `${option} = ${value}\n`)
        .join(''),
    /**
     * `answer` sees each request first, and may be async. It gives `{ status, body, headers }`, or nothing to let the
     * request through. With no `answer`, the appliance behaves again.
     */
    intercept(answer) {
      intercept = answer;
    },
    /** Refuses connections until `start`. It keeps its routers. */
    stop,
    start: () => listen(port),
  };
}

/** For `intercept`: an answer that never comes. */
export const silence = () => new Promise(() => {});

/** As an admin: makes a router flavor with these profiles, such as `{ driver: 'box' }`, and gives its id. */
export async function addRouterFlavor(network, ...profiles) {
  const service_profiles = [];
  for (const service_profile of profiles) {
    service_profiles.push((await ok(network.post('/service_profiles', { service_profile }))).service_profile.id);
  }
  const flavor = { service_type: 'L3_ROUTER_NAT', service_profiles };
  return (await ok(network.post('/flavors', { flavor }))).flavor.id;
}
