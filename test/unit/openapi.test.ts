// After changing a route below /berth, or the type of its reply, `npm run generate` rewrites the document.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, it } from 'vitest';
import { openApiDocument } from '../../scripts/openapi/document.ts';
import { startCloud } from '../../src/index.ts';
import { HOST_CREDENTIAL, hostReport, joinRequest } from '../integration/guards/furnishings.ts';
import { httpClient, ok } from '../support/client.ts';
import { cloudUser } from '../support/cloud-user.ts';
import { startTestCloud } from '../support/cloud.ts';
import { afterwards } from '../support/scope.ts';

const operationsIn = ({ paths }) =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, path, ...operation })),
  );

it('etc/openapi.json is a valid document of every route as the source has it', { timeout: 600_000 }, async () => {
  const api = (await startTestCloud()).apis.find(({ prefix }) => prefix === '/berth');
  const text = JSON.stringify(openApiDocument(api, fileURLToPath(new URL('../..', import.meta.url))), null, 2);
  await expect(`${text}\n`).toMatchFileSnapshot('../../etc/openapi.json');

  const document = JSON.parse(text);
  const operations = operationsIn(document);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(api.routes.length);
  expect(operations.filter(({ summary }) => !summary).map(({ path }) => path)).toEqual([]);
  expect(await new Validator().validate(document)).toEqual({ valid: true });
});

/** The document lets a later release add fields. Today's replies must have none that it lacks. */
const closing = (name, schema) =>
  name !== 'properties' && schema?.type === 'object' && schema.properties
    ? { additionalProperties: false, ...schema }
    : schema;

it("serves the document, and the demo's replies are as it says", { timeout: 180_000 }, async () => {
  const config = { identity: { password_hash_rounds: 4 } };
  const cloud = await startCloud({ demo: true, adminPassword: 'secret', config });
  afterwards(cloud.stop);
  const admin = await cloudUser(cloud.url, { user: 'admin', password: 'secret', project: 'admin' });
  const document = await ok(httpClient(cloud.url).get('/berth/v1/openapi.json'));
  const { components } = JSON.parse(JSON.stringify(document), closing);
  const ajv = new Ajv2020({ strict: false, allErrors: true });
  const unseen = new Map(operationsIn(document).map((each) => [`${each.method.toUpperCase()} ${each.path}`, each]));
  const operations = new Map(unseen);

  async function ask(name, { id = '', query = '', body, status } = {}) {
    const { method, path, responses, requestBody } = operations.get(name);
    const headers = { authorization: `Bearer ${HOST_CREDENTIAL}` };
    const reply = await admin.berth.request(method.toUpperCase(), path.replace(/\{\w+\}/, id) + query, body, headers);
    expect(reply.status, `${name}: ${JSON.stringify(reply.body)}`).toBe(status ?? Number(Object.keys(responses)[0]));
    const response = responses[reply.status];
    const { content } = components.responses[response.$ref?.split('/').at(-1)] ?? response;
    for (const [value, given] of [
      [reply.body, content],
      [body, body && requestBody.content],
    ]) {
      if (!given) continue;
      ajv.validate({ ...JSON.parse(JSON.stringify(given['application/json'].schema), closing), components }, value);
      expect.soft(ajv.errors, name).toBeNull();
    }
    if (!content) expect(reply.body).toHaveLength(0);
    unseen.delete(name);
    return reply.body;
  }

  const servers = Object.fromEntries(
    (await ok(admin.compute.get('/servers'))).servers.map(({ name, id }) => [name, id]),
  );
  await ok(admin.placement.get('/allocation_candidates?resources=VCPU:9999'));
  for (const { resource_id: id } of (await ask('GET /decisions')).decisions) await ask('GET /decisions/{id}', { id });
  await ask('GET /decisions/{id}/fixes', { id: servers['too-big'] });
  await ask('GET /servers/{id}/network_data.json', { id: servers.analytics });
  const [{ id }] = (await ask('GET /servers/{id}/operations', { id: servers['too-big'] })).operations;
  await ask('GET /operations/{id}', { id });
  await ask('POST /operations/{id}/retry', { id, status: 404 });
  await ask('GET /routers/{id}', { id: (await ask('GET /routers')).routers[0].id });
  await ask('GET /placement/explanation', { query: '?resources=VCPU:32' });
  for (const id of ['old-1', 'new-28']) for (const at of ['', '/capacity']) await ask(`GET ${at}/hosts/{name}`, { id });
  const rules = readFileSync(join(dirname(cloud.cloudsFile), 'trait_based_networking.yaml'), 'utf8');
  for (const text of [rules, 'a: [']) await ask('POST /port-rules/check', { body: { rules: text } });
  const traits = [/^\w+/m.exec(rules)[0]];
  await ask('POST /port-rules/plan', { body: { rules, traits, networks: ['fabric'] } });
  await ask('POST /what-if', { body: { flavor: 'huge', image: 'legacy', remove_hosts: ['old-1'] } });
  await ask('POST /drain-plan', { body: { cell: 'cell1' } });
  await ask('POST /audit/repair');
  await ask('POST /cells', { body: { cell: { name: 'cell3' } } });
  await ask('POST /join-tokens', { body: { join_token: {} } });
  await ask('GET /cells', { query: '?unknown', status: 400 });
  await ask('GET /cells');
  for (const [name, { method, path }] of unseen) if (method === 'get' && !path.includes('{')) await ask(name);

  await ask('POST /agent/join', { body: await joinRequest(admin, 'joined', HOST_CREDENTIAL) });
  await ask('POST /agent/report', { body: { protocol: 1, report: hostReport } });
  await ask('POST /agent/poll', { body: { protocol: 1, everything: true, holding: [] } });
  await ask('POST /agent/results', { body: { protocol: 1, results: [] } });
  await ask('POST /agent/answers', { body: { protocol: 1, id: servers.web, answer: { text: '' } } });
  for (const method of ['GET', 'PUT']) await ask(`${method} /agent/images/{id}`, { id: servers.web, status: 403 });
  await ask('DELETE /holds/{id}', { id: servers.web });
  await ask('DELETE /hosts/{name}', { id: 'joined' });
  expect([...unseen.keys()]).toEqual([]);
});
