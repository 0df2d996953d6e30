import { randomUUID } from 'node:crypto';
import { beforeAll, expect, it } from 'vitest';
import { baremetalOf, enrol, outcomeOf } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';

let admin, api;
beforeAll(async () => {
  ({ admin } = await startTestCloud({ hosts: [] }));
  api = baremetalOf(admin);
});

it('creates, edits, lists and deletes a chassis', async () => {
  const uuid = randomUUID();
  const path = `/chassis/${uuid}`;
  await ok(api.post('/chassis', { uuid: uuid.toUpperCase(), description: 'Стійка 1' }));
  expect(await outcomeOf(api.post('/chassis', { uuid }))).toMatch(/^409 /);
  const edited = await ok(api.patch(path, [{ op: 'add', path: '/extra/row', value: 4 }]));
  expect(edited).toMatchObject({ uuid, description: 'Стійка 1', extra: { row: 4 } });
  expect(await ok(api.get('/chassis/detail'))).toEqual({ chassis: [edited] });
  await ok(api.delete(path));
  expect(await outcomeOf(api.get(path))).toMatch(/^404 /);
});

it('holds nodes, and stays until the last has left', async () => {
  const { uuid } = await ok(api.post('/chassis', {}));
  const { node } = await enrol(admin, { node: { chassis_uuid: uuid } });
  await enrol(admin);
  for (const path of [`/chassis/${uuid}/nodes/detail`, `/nodes/detail?chassis_uuid=${uuid}`]) {
    expect((await ok(api.get(path))).nodes).toMatchObject([{ uuid: node.uuid, chassis_uuid: uuid }]);
  }
  expect(await outcomeOf(api.delete(`/chassis/${uuid}`))).toMatch(/^400 .*while it has nodes/);

  const leave = (as) => outcomeOf(as.patch(`/nodes/${node.uuid}`, [{ op: 'remove', path: '/chassis_uuid' }]));
  expect([await leave(baremetalOf(admin, '1.24')), await leave(api)]).toEqual([expect.stringMatching(/^406/), '200']);
  await ok(api.delete(`/chassis/${uuid}`));
  const late = api.post('/nodes', { driver: 'fake-hardware', chassis_uuid: uuid });
  expect(await outcomeOf(late)).toBe(`400 Chassis ${uuid} could not be found.`);
});

it("keeps chassis from a node's owner", async () => {
  const owner = await admin.addUser('member', 'owner');
  const { uuid } = await ok(api.post('/chassis', {}));
  const { node } = await enrol(admin, { node: { owner: owner.projectId } });
  const as = baremetalOf(owner);
  const replies = [
    await as.get('/chassis'),
    await as.get(`/chassis/${uuid}/nodes`),
    await as.get(`/chassis/${randomUUID()}/nodes`),
    await as.patch(`/nodes/${node.uuid}`, [{ op: 'add', path: '/chassis_uuid', value: uuid }]),
  ];
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 403]);
});
