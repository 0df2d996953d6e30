import { beforeAll, describe, expect, it } from 'vitest';
import { insertDecisions } from '../../../src/decisions/decision-table.ts';
import { decisionSchema } from '../../../src/decisions/schema.ts';
import { searchDecisions } from '../../../src/decisions/search.ts';
import { migrate } from '../../../src/store/index.ts';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { eventually } from '../../support/cloud-user.ts';
import { aSpec, hostsNamed } from '../../support/scheduling.ts';
import { testStore } from '../../support/store.ts';
import { schedulerRig } from './rig.ts';

const list = (user, query = {}) => user.berth.get(`/decisions?${new URLSearchParams(query)}`);
const namesIn = async (user, query) => (await ok(list(user, query))).decisions.map((each) => each.resource_name);

describe('the list of decisions', () => {
  let admin, alpha, beta, web;

  beforeAll(async () => {
    const hosts = [hostGroup({ name: 'secret', count: 2, cell: 'secret-cell' })];
    ({ admin } = await startTestCloud({ hosts, pools: [{ name: 'nas@secret#pool', total_gb: 100 }] }));
    [alpha, beta] = [await admin.addUser('member', 'alpha'), await admin.addUser('member', 'beta')];
    const [flavorRef, huge] = [await admin.addFlavor(), await admin.addFlavor({ vcpus: 999 })];
    web = await alpha.boot({ name: 'Größe 100%', flavorRef });
    await alpha.boot({ name: 'too_big', flavorRef: huge });
    await ok(alpha.network.post('/routers', { router: { name: '路由器' } }));
    const extra_specs = { driver_handles_share_servers: 'False' };
    await ok(admin.http.post('/share/v2/types', { share_type: { name: 'plain', extra_specs } }));
    const share = { name: 'files', share_proto: 'NFS', size: 1, share_type: 'plain' };
    await ok(alpha.http.post('/share/v2/shares', { share }));
    await eventually('the share', async () => (await namesIn(alpha)).includes('files'));
    await beta.boot({ name: 'theirs', flavorRef });
  });

  it.each([
    [{}, ['files', '路由器', 'too_big', 'Größe 100%']],
    [{ type: 'server' }, ['too_big', 'Größe 100%']],
    [{ type: 'share' }, ['files']],
    [{ type: 'node' }, []],
    [{ outcome: 'not-placed' }, ['too_big']],
    [{ outcome: 'placed', type: 'server' }, ['Größe 100%']],
    [{ search: ' GRO\u0308SSE ' }, ['Größe 100%']],
    [{ search: '由' }, ['路由器']],
    [{ search: '%' }, ['Größe 100%']],
    [{ search: '_' }, ['too_big']],
    [{ search: "!'\\" }, []],
    [{ search: 'theirs' }, []],
    [{ search: 'secret' }, []],
  ])('gives a tenant, for %j, %j', async (query, want) => expect(await namesIn(alpha, query)).toEqual(want));

  it('finds an id by its first eight digits or more', async () => {
    expect(await namesIn(alpha, { search: web.id.toUpperCase() })).toEqual([web.name]);
    expect(await namesIn(alpha, { search: web.id.slice(0, 8) })).toEqual([web.name]);
    expect(await namesIn(alpha, { search: web.id.slice(0, 7) })).toEqual([]);
    expect(await namesIn(beta, { search: web.id })).toEqual([]);
  });

  it('shows and searches destinations and other projects only for an admin', async () => {
    expect(JSON.stringify(await ok(list(alpha)))).not.toContain('secret');
    expect((await list(alpha, { project_id: beta.projectId })).status).toBe(403);
    expect(await namesIn(alpha, { project_id: alpha.projectId })).toHaveLength(4);
    expect(await namesIn(admin, { search: 'secret-' })).toEqual(['theirs', web.name]);
    expect((await ok(list(admin, { project_id: beta.projectId }))).decisions).toMatchObject([
      { resource_name: 'theirs', outcome: 'placed', destination: { cell: 'secret-cell', simulated: true } },
    ]);
  });

  it('pages', async () => {
    const { decisions, next_marker } = await ok(list(alpha, { limit: 2 }));
    expect(next_marker).toBe(decisions[1].id);
    expect(await ok(list(alpha, { limit: 2, marker: next_marker }))).toMatchObject({
      decisions: [{ resource_name: 'too_big' }, { resource_name: web.name }],
      next_marker: null,
    });
  });

  it.each([
    ['limit', '201'],
    ['marker', 'first'],
    ['type', 'volume'],
    ['outcome', 'fine'],
    ['search', 'x'.repeat(256)],
    ['host', 'secret-1'],
  ])('refuses a bad %s', async (name, value) => {
    const { status, body } = await list(alpha, { [name]: value });
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(name)]);
  });

  it('keeps the name that a server had at each decision', async () => {
    const { id } = await admin.boot({ name: 'before' });
    await ok(admin.compute.put(`/servers/${id}`, { server: { name: 'after' } }));
    await ok(admin.act(id, { migrate: null }));
    await admin.settled(id);
    expect(await namesIn(admin, { search: id })).toEqual(['after', 'before']);
  });
});

describe('what a search reads', () => {
  it('follows reschedules', async () => {
    const rig = await schedulerRig(hostsNamed('host', 2));
    const [id] = (await rig.boot(aSpec())).ids;
    const fail = () => rig.db.write((tx) => rig.scheduler.reschedule(tx, aSpec(), id, 'on fire'));
    const found = async (query) => (await ok(rig.as('admin', 'ops').get(`/berth/v1/decisions?${query}`))).decisions;
    const { host } = await fail();
    expect(await found(`outcome=rescheduled&search=${host}`)).toMatchObject([{ destination: { name: host } }]);
    await fail();
    expect(await found('outcome=not-placed')).toHaveLength(1);
    expect(await found('search=host')).toEqual([]);
  });

  it('covers older records after an upgrade, and the longest names', async () => {
    const { api: db } = await testStore();
    await migrate(db, { ...decisionSchema, migrations: decisionSchema.migrations.slice(0, 1) });
    const explanation = { candidate_kind: 'node', candidates: 1, steps: [], chosen: { name: 'metal-1' } };
    const row = { resource_type: 'server', resource_id: 'old', project_id: 'p', operation: 'create', created_at: 1 };
    const stored = { ...row, explanation: JSON.stringify(explanation) };
    await db.write((tx) => tx.kysely.insertInto('decisions').values(stored).execute());
    await migrate(db, decisionSchema);
    const resourceName = String.fromCodePoint(...Array.from({ length: 255 }, (_, at) => 0x20000 + at * 131));
    const long = { ...explanation, chosen: { name: resourceName } };
    const record = { resourceType: 'server', resourceId: 'new', resourceName, projectId: 'p', operation: 'create' };
    await db.write((tx) => insertDecisions(tx, [{ ...record, explanation: long }]));

    const search = { type: 'node', outcome: 'placed', inDestinations: true, limit: 9 };
    const find = (text) => db.read((tx) => searchDecisions(tx, { ...search, text }));
    expect(await find('metal')).toMatchObject([{ resourceId: 'old', resourceName: null }]);
    expect(await find(resourceName)).toMatchObject([{ resourceId: 'new', resourceName }]);
  });
});
