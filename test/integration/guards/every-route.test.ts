import { expect, it } from 'vitest';
import { clip } from '../../../src/base/text.ts';
import { testLog } from '../../support/log.ts';
import { ROUNDS, SEED } from '../../support/thorough.ts';
import { inflations, mutator } from './mutations.ts';
import { cloudWithRoutes } from './routes.ts';

const TRIES = { body: 5, params: 1, query: 1 };
/** For routes that read their own query. */
const LIST_PARAMETERS = 'limit marker sort_key sort_dir name id min_ram member_of in_tree required resources'.split(
  ' ',
);

const plain = (body, status) => body.error.code === status && body.error.title && body.error.message;
const fault = (body, status) => Object.values(body).find(({ code }) => code === status).message;
/** Each gives the message of an error that has its service's shape. */
const MESSAGE_IN = {
  '/identity': plain,
  '/berth': plain,
  '/image': (body, status) => body.code.startsWith(`${status} `) && body.title && body.message,
  '/network': (body) => body.NeutronError.type && body.NeutronError.message,
  '/baremetal': (body) => JSON.parse(body.error_message).faultstring,
  '/placement': ({ errors: [error] }, status) => error.status === status && error.request_id && error.detail,
  '/compute': fault,
  '/share': fault,
};

function isSound({ prefix, method }, { status, body }) {
  // 501 is how Nova refuses what a driver cannot do.
  if (status >= 500 && status !== 501) return false;
  if (status < 400 || method === 'HEAD') return true;
  try {
    return typeof MESSAGE_IN[prefix](body, status) === 'string';
  } catch {
    return false;
  }
}

const briefly = (value) => JSON.stringify(value, (_, part) => (typeof part === 'string' ? clip(part, 120) : part));

it(
  "answers bad input on every route without a fault, and in the service's own shape",
  async () => {
    const log = testLog({ quiet: true });
    const { routes, admin, logIn, send } = await cloudWithRoutes(log);
    const mutate = mutator(SEED);
    const token = admin.http.headers['x-auth-token'];
    const projectless = [await logIn(admin, { system: { all: true } }), await logIn(admin, 'unscoped')];
    const faults = [];
    async function attempt(route, request, as = token) {
      // Unless it asks for everything, a poll is meant to wait.
      if (request.body?.everything === false) return;
      const reply = await send(as, request);
      if (!isSound(route, reply))
        faults.push(`${clip(briefly(request), 900)} got ${reply.status} ${briefly(reply.body)}`);
    }

    const lacking = routes.filter(({ schema, hasExample }) => schema && !hasExample).map(({ name }) => name);
    expect(lacking, 'Give each route a valid body in guards/valid-requests.ts').toEqual([]);
    for (const route of routes.filter(({ hasExample }) => hasExample)) {
      const { status, body } = await send(token, await route.valid());
      expect.soft(status, `the example for ${route.name}: ${briefly(body)}`).toBeLessThan(300);
    }

    for (const route of routes.filter(({ prefix }) => prefix !== '')) {
      const sample = await route.valid();
      const names =
        route.queryNames ?? (route.method === 'GET' ? [...LIST_PARAMETERS, ...Object.keys(sample.query)] : []);
      const tries = {
        body: route.hasExample ? TRIES.body : 0,
        params: Object.keys(sample.params).length > 0 ? TRIES.params : 0,
        query: route.queryNames ? Math.ceil(names.length / 2) : names.length && TRIES.query,
      };
      for (const inflate of route.hasExample ? inflations(sample, route.schema) : []) {
        await attempt(route, inflate(await route.valid()));
      }
      for (const [part, count] of Object.entries(tries)) {
        for (let done = 0; done < count * ROUNDS; done++) {
          const request = mutate[part](await route.valid(), part === 'body' ? route.schema : names);
          const version = done % 5 === 4 ? mutate.pick(route.versionHeaders) : {};
          await attempt(route, { ...request, headers: { ...request.headers, ...version } });
        }
      }
      if (Object.values(tries).some(Boolean)) await attempt(route, await route.valid(), mutate.pick(projectless));
    }

    expect.soft(faults).toEqual([]);
    const logged = log.lines.filter(({ level }) => level === 'error');
    expect([...new Set(logged.map(({ message, route, err }) => `${message} ${route}: ${err}`))]).toEqual([]);
  },
  300_000 * ROUNDS,
);
