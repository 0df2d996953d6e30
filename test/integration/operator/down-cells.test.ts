import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { databaseLine } from '../../support/database-line.ts';
import { HOST, TWO_CELLS, bigFlavor, lastAction, movingCloud, perform, whereabouts } from '../../support/moves.ts';
import { engine, newConnection } from '../../support/store.ts';

const hosts = [...TWO_CELLS, hostGroup({ name: 'spare', cell: 'cell1', memory_mb: 4096 })];

async function line(target) {
  const way = await databaseLine(target);
  return { ...way, config: `[cell:cell2]\nconnection = ${way.url}\n` };
}

const listed = async (user, version, path) =>
  (await ok(user.computeAt(version).get(path))).servers.map(({ id, status }) => [id, status]);

describe('with one server in each of two cells, and the second out of reach', () => {
  let cloud, admin, near, far, group, config, onlyFar;

  beforeAll(async () => {
    const whole = await movingCloud({ hosts });
    onlyFar = await bigFlavor(whole.admin);
    const made = whole.admin.compute.post('/os-server-groups', {
      server_group: { name: 'g', policy: 'soft-affinity' },
    });
    group = (await ok(made)).server_group.id;
    near = await whole.admin.boot({ host: 'old', name: 'web-near' });
    far = await whole.admin.boot({ host: 'new', name: 'web-far', hints: { group } });
    ({ config } = await line());
    cloud = await whole.restart({ config });
    ({ admin } = cloud);
  });

  it("still gives the other's timeline", async () => {
    const { operations } = await ok(admin.berth.get(`/servers/${far.id}/operations`));
    expect(operations).toMatchObject([{ action: 'create', status: 'done' }]);
  });

  it('lists what it can, and adds the other as UNKNOWN only to an unfiltered list from 2.69', async () => {
    const known = [[near.id, 'ACTIVE']];
    expect(await listed(admin, '2.68', '/servers/detail')).toEqual(known);
    for (const query of ['', '?all_tenants=1'])
      expect(await listed(admin, '2.69', `/servers/detail${query}`)).toEqual([...known, [far.id, 'UNKNOWN']]);
    for (const query of ['name=web', 'sort_key=uuid', 'limit=5'])
      expect(await listed(admin, '2.69', `/servers/detail?${query}`)).toEqual(known);
  });

  it('gives only the fields that the API database knows', async () => {
    const brief = { id: far.id, status: 'UNKNOWN', links: expect.any(Array) };
    const detailed = { ...brief, tenant_id: admin.projectId, created: far.created };
    const shown = {
      ...detailed,
      user_id: admin.userId,
      flavor: far.flavor,
      image: { id: far.image.id, links: expect.any(Array) },
      'OS-EXT-AZ:availability_zone': 'UNKNOWN',
      'OS-EXT-STS:power_state': 0,
    };
    const get = (version, path) => ok(admin.computeAt(version).get(path));
    expect((await get('2.69', '/servers')).servers[1]).toEqual(brief);
    expect((await get('2.69', '/servers/detail')).servers[1]).toEqual(detailed);
    expect(await get('2.69', `/servers/${far.id}`)).toEqual({ server: shown });
    expect(await get('2.71', `/servers/${far.id}`)).toEqual({ server: { ...shown, server_groups: [group] } });
  });

  it('shows nothing of it to another project', async () => {
    const outsider = await admin.addUser('member', 'outside');
    expect(await listed(outsider, '2.69', '/servers')).toEqual([]);
    expect((await outsider.compute.get(`/servers/${far.id}`)).status).toBe(404);
  });

  it("gives 503, with the cause but not the cell's name, for an older show, an action and a marker", async () => {
    const replies = await Promise.all([
      admin.computeAt('2.68').get(`/servers/${far.id}`),
      admin.act(far.id, { 'os-stop': null }),
      admin.act(far.id, { migrate: null }),
      admin.compute.delete(`/servers/${far.id}`),
      admin.compute.get(`/servers?marker=${far.id}`),
    ]);
    for (const { body } of replies)
      expect(body).toEqual({
        serviceUnavailable: { code: 503, message: expect.stringMatching(/^(?!.*cell2).*cell.* reach/) },
      });
    expect(await listed(admin, '2.69', `/servers?marker=${near.id}`)).toEqual([]);
  });

  it("lists the cell's services as UNKNOWN from 2.69, and its hypervisors as ever", async () => {
    const services = async (version, query = '') =>
      (await ok(admin.computeAt(version).get(`/os-services${query}`))).services;
    expect(await services('2.69', '?host=new')).toEqual([{ binary: 'nova-compute', host: 'new', status: 'UNKNOWN' }]);
    expect((await services('2.69')).map(({ status }) => status).sort()).toEqual(['UNKNOWN', 'enabled', 'enabled']);
    expect((await services('2.68')).map(({ host }) => host).sort()).toEqual(['old', 'spare']);
    expect((await ok(admin.compute.get('/os-hypervisors/detail?with_servers=true'))).hypervisors).toHaveLength(3);
  });

  it('tells the operator, with no password', async () => {
    expect(await ok(admin.berth.get('/cells'))).toEqual({
      cells: [
        { name: 'cell1', state: 'up', hosts: 2, servers: 1 },
        { name: 'cell2', state: 'down', hosts: 1, servers: 1 },
      ],
    });
    const outcome = await ok(admin.berth.post('/audit/repair'));
    expect(outcome).toMatchObject({ repaired: [], findings: [{ kind: 'cell-down', resource: 'cell2' }] });
    expect(JSON.stringify(outcome)).not.toContain('hunter2');
  });

  it('boots and moves servers around the cell, and says so', async () => {
    const reason = 'in a cell that cannot be reached';
    const { id, [HOST]: host } = await admin.boot();
    expect(JSON.stringify(await ok(admin.berth.get(`/decisions/${id}`)))).toContain(reason);
    expect((await perform(admin, id, { migrate: null }))[HOST]).toBe(host === 'old' ? 'spare' : 'old');
    expect((await admin.boot({ flavorRef: onlyFar })).fault.message).toContain(reason);
    for (const action of [{ resize: { flavorRef: onlyFar } }, { migrate: { host: 'new' } }]) {
      expect(whereabouts(await perform(admin, near.id, action))).toBe('ACTIVE on old with 1 vCPUs');
      expect((await lastAction(admin, near.id)).events[0].details).toContain(reason);
    }
  });

  it('fails the lists that would leave the cell out, if list_records_by_skipping_down_cells is false', async () => {
    const strict = await cloud.restart({ config: `${config}[api]\nlist_records_by_skipping_down_cells = false` });
    const status = async (version, query = '') =>
      (await strict.admin.computeAt(version).get(`/servers${query}`)).status;
    expect([await status('2.68'), await status('2.69'), await status('2.69', '?name=web')]).toEqual([503, 200, 503]);
  });
});

if (engine === 'postgresql') {
  it('loses a cell while it runs, and takes it back with no restart', async () => {
    const { config, cut, mend } = await line(await newConnection());
    const { admin, expectClean } = await movingCloud({ config });
    const { id } = await admin.boot({ host: 'new' });
    await expectClean();
    cut();
    expect(await listed(admin, '2.69', '/servers/detail')).toEqual([[id, 'UNKNOWN']]);
    expect((await admin.boot())[HOST]).toBe('old');
    mend();
    await eventually(
      'the cell',
      async () => (await ok(admin.compute.get(`/servers/${id}`))).server.status === 'ACTIVE',
    );
    await expectClean();
  });

  it('lists a cell that has lost one connection, and boots in one as soon as it is back', async () => {
    const { config, cut, mend, dropOnce } = await line(await newConnection());
    const { admin, expectClean } = await movingCloud({ config });
    const flavorRef = await bigFlavor(admin);
    const { id } = await admin.boot({ flavorRef });
    await expectClean();
    dropOnce();
    expect(await listed(admin, '2.68', '/servers/detail')).toEqual([[id, 'ACTIVE']]);
    cut();
    expect(await listed(admin, '2.69', '/servers/detail')).toEqual([[id, 'UNKNOWN']]);
    mend();
    expect((await admin.boot({ flavorRef }))[HOST]).toBe('new');
  });
}
