import { afterEach, beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { drainRig } from '../../support/drain-runs.ts';

let rig;
beforeAll(async () => (rig = await drainRig()));
afterEach(() => rig.reset());

it('does not call a host empty that holds a server which no list shows', async () => {
  const plan = await rig.plan();
  const [id] = await rig.boot(['old-1']);
  // As Nova does with one that is soft-deleted.
  const intercept = ({ path }, send) =>
    path.startsWith('/servers/detail') ? Promise.resolve({ servers: [] }) : send();
  expect(await rig.run(plan, { intercept })).toMatchObject({
    empty: false,
    remaining: [{ server: id, host: 'old-1' }],
  });
});

it('does not call a host empty while a server that has left it is still being set up', async () => {
  const plan = await rig.plan();
  const [id] = await rig.boot(['old-1']);
  await ok(rig.admin.act(id, { migrate: { host: 'new-1' } }));
  expect(await rig.where(id)).toBe('VERIFY_RESIZE on new-1');
  // Shows the move one stage earlier.
  async function intercept({ path }, send) {
    if (path === '/os-migrations?status=finished') return { migrations: [] };
    if (path === '/os-migrations?status=post-migrating')
      return ok(rig.admin.compute.get(`/os-migrations?instance_uuid=${id}`));
    const reply = await send();
    return reply?.server ? { server: { ...reply.server, status: 'RESIZE' } } : reply;
  }
  expect(await rig.run(plan, { intercept })).toMatchObject({ empty: false, remaining: [], unconfirmed: [id] });
});

it('does not call a host empty while a server is broken by its move from there', async () => {
  const [id] = await rig.boot(['old-1']);
  const plan = await rig.plan();
  expect(await rig.run(plan)).toMatchObject({ empty: true });
  const [record] = (await ok(rig.admin.compute.get(`/os-migrations?instance_uuid=${id}`))).migrations;
  // As Nova leaves one whose guest could not be set up at the target.
  const showing = (status) => async (request, send) => {
    if (request.path === '/os-migrations?status=error') return { migrations: [{ ...record, status: 'error' }] };
    const reply = await send();
    return reply?.server ? { server: { ...reply.server, status } } : reply;
  };
  expect(await rig.run(plan, { intercept: showing('ERROR') })).toMatchObject({ empty: false, unconfirmed: [id] });
  expect(await rig.run(plan, { intercept: showing('ACTIVE') })).toMatchObject({ empty: true });
});
