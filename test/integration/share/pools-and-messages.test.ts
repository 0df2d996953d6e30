import { beforeAll, describe, expect, it } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { addShare, addType, api, poolsReported, refusal } from './administration.ts';

const [FAST, SLOW, FAR] = ['nas1@flash#fast', 'nas1@flash#slow', 'nas2@disk#far'];

let admin, member, deduped;
let aheadMs = 0;
beforeAll(async () => {
  const pools = [
    { name: FAST, zone: 'east', total_gb: 100, capabilities: { dedupe: [true, false] } },
    { name: SLOW, zone: 'east', total_gb: 50 },
    { name: FAR, zone: 'west', total_gb: 'unknown' },
  ];
  const clock = { ...systemClock, now: () => systemClock.now() + aheadMs };
  ({ admin } = await startTestCloud({ hosts: [], pools, clock, config: '[DEFAULT]\nmessage_ttl = 600\n' }));
  member = await admin.addUser('member', 'tenant');
  deduped = await addType(admin, { name: 'deduped', specs: { dedupe: '<is> True', 'netapp:language': 'de' } });
  await poolsReported(admin, 3);
});

const pools = async (rest = '') => (await ok(api(admin).get(`/scheduler-stats/pools${rest}`))).pools;
const poolNames = async (query) => (await pools(query)).map(({ name }) => name);

describe('pools', () => {
  it.each([
    ['?host=nas1', [FAST, SLOW]],
    ['?host=as1', []],
    ['?backend=d.sk', [FAR]],
    ['?host=nas[12]&pool=fa', [FAST, FAR]],
    ['?share_type=deduped', [FAST]],
  ])('are filtered by %s', async (query, names) => expect(await poolNames(query)).toEqual(names));

  it.each(['?host=(', '?pool=(a{999}){999}', '?share_type=none', '?hots=a'])('refuse %s', (query) =>
    expect(pools(query)).rejects.toThrow('got 400'),
  );

  it('count a new share at once, say that they are simulated, and are for admins', async () => {
    await addShare(member, deduped, 10);
    const [fast, , far] = await pools('/detail');
    expect(fast).toMatchObject({ host: 'nas1', backend: 'flash', pool: 'fast', simulated: true });
    expect(fast.capabilities).toMatchObject({ free_capacity_gb: 90, allocated_capacity_gb: 10, simulated: true });
    expect(far.capabilities.total_capacity_gb).toBe('unknown');
    expect((await api(member).get('/scheduler-stats/pools')).status).toBe(403);
  });
});

describe('a service', () => {
  const flash = { host: 'nas1@flash', binary: 'manila-share' };
  const services = async (query) => (await ok(api(admin).get(`/services${query}`))).services;

  it('takes no new share while it is disabled', async () => {
    const reply = await ok(api(admin).put('/services/disable', { ...flash, disabled_reason: 'fan' }));
    expect(reply).toEqual({ ...flash, disabled: true });
    expect(await services('?status=disabled')).toMatchObject([
      { ...flash, zone: 'east', state: 'up', disabled_reason: 'fan', simulated: true },
    ]);
    expect(await poolNames()).toEqual([FAR]);
    expect((await addShare(admin, deduped)).status).toBe('error');

    await ok(api(admin, '2.6').put('/os-services/enable', flash));
    expect(await services('?zone=east')).toMatchObject([{ status: 'enabled', disabled_reason: null }]);
    expect((await addShare(admin, deduped)).status).toBe('available');
  });

  it.each([{ host: 'nas1' }, { binary: 'manila-scheduler' }])('is not found as %o', async (change) => {
    expect(await refusal(api(admin).put('/services/disable', { ...flash, ...change }))).toMatch(/^404 Could not find/);
  });

  it('is hidden from tenants, who see its zone', async () => {
    expect((await api(member).get('/services')).status).toBe(403);
    const { availability_zones } = await ok(api(member).get('/availability-zones'));
    expect(availability_zones.map(({ name }) => name)).toEqual(['east', 'west']);
  });
});

describe('user messages', () => {
  let failed, messages;
  const list = async (user, query = '') => (await ok(api(user).get(`/messages${query}`))).messages;
  beforeAll(async () => {
    failed = [];
    for (const size of [200, 201, 202]) failed.push((await addShare(member, deduped, size)).id);
    messages = await list(member);
  });

  it("say why a share failed, newest first, to the share's project and to admins", async () => {
    expect(messages.map(({ resource_id }) => resource_id)).toEqual(failed.toReversed());
    const [message] = messages;
    expect(message).toMatchObject({ project_id: member.projectId, resource_type: 'SHARE', message_level: 'ERROR' });
    expect(message.user_message).toMatch(/^allocate host: /);
    expect(await ok(api(member).get(`/messages/${message.id}`))).toEqual({ message });
    expect(await list(admin)).toContainEqual(message);

    const stranger = await admin.addUser('member', 'other');
    expect(await list(stranger, `?project_id=${member.projectId}`)).toEqual([]);
    expect((await api(stranger).delete(`/messages/${message.id}`)).status).toBe(404);
  });

  it('are filtered, sorted and paged', async () => {
    const [newest, middle, oldest] = messages;
    expect(await list(member, `?resource_id=${failed[0]}&action_id=001&resource_type=SHARE`)).toEqual([oldest]);
    expect(await list(member, `?request_id=${middle.request_id}`)).toEqual([middle]);
    expect(await list(member, '?message_level=INFO')).toEqual([]);
    expect(await list(member, `?created_since=${middle.created_at}`)).toEqual([newest, middle]);
    expect(await list(member, `?created_before=${middle.created_at}&sort_dir=asc`)).toEqual([oldest, middle]);
    const page = await ok(api(member).get('/messages?limit=2'));
    expect(page.messages).toEqual([newest, middle]);
    const next = new URL(page.messages_links[0].href).search;
    expect(await ok(api(member).get(`/messages${next}`))).toEqual({ messages: [oldest] });
    for (const bad of ['?sort_key=size', '?limit=-1', '?created_since=then']) {
      await expect(list(member, bad)).rejects.toThrow('got 400');
    }
  });

  it('are deleted by a member, and not by a reader', async () => {
    const path = `/messages/${messages[0].id}`;
    expect((await api(await admin.addUser('reader', 'tenant')).delete(path)).status).toBe(403);
    expect((await api(member).delete(path)).status).toBe(204);
    expect(await list(member)).toEqual(messages.slice(1));
  });

  it('are not shown once they have expired', async () => {
    aheadMs = 600_000;
    expect(await list(member)).toEqual([]);
    expect((await api(member).get(`/messages/${messages[1].id}`)).status).toBe(404);
  });
});
