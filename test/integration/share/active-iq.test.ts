import { expect, it } from 'vitest';
import { PASSWORD, anAggregate, byUuid, hang, keyOf, replyWith, serveActiveIq } from '../../support/active-iq.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';

const [BEST, SECOND, WORST] = [anAggregate('best', 30), anAggregate('second', 20), anAggregate('worst', 10)];

const weighers = (name) =>
  `[DEFAULT]\nscheduler_default_weighers = CapacityWeigher,GoodnessWeigher,HostAffinityWeigher,${name}\n`;

const poolOn = (aggregate, total_gb, goodness) => ({
  name: `filer@ontap#${aggregate.name}`,
  total_gb,
  capabilities: { ...byUuid(aggregate), goodness_function: `${goodness}` },
});

/** Free space and goodness both favour the pools that Active IQ likes less. */
const POOLS = [poolOn(BEST, 20, 0), poolOn(SECOND, 400, 10), poolOn(WORST, 900, 100)];

async function rig({ pools = POOLS, name = 'NetAppActiveIQWeigher', options = {} } = {}) {
  const server = await serveActiveIq([BEST, SECOND, WORST]);
  const log = testLog();
  const cloud = await startTestCloud({ pools, log, config: weighers(name) + server.config(options) });
  const { admin } = cloud;
  const api = admin.http.at('/share/v2');
  const addType = (type, specs) =>
    ok(
      api.post('/types', {
        share_type: { name: type, extra_specs: { driver_handles_share_servers: 'False', ...specs } },
      }),
    );
  await addType('any');

  /** Makes a share, which must become available. Gives its pool, and what the explanation says of Active IQ. */
  async function place(share_type = 'any') {
    const { id } = (await ok(api.post('/shares', { share: { share_proto: 'NFS', size: 10, share_type } }))).share;
    const share = await eventually('the share', async () => {
      const found = (await ok(api.get(`/shares/${id}`))).share;
      return found.status !== 'creating' && found;
    });
    expect(share.status).toBe('available');
    const [decision] = (await ok(admin.berth.get(`/decisions/${id}`))).decisions;
    return { id, pool: share.host.split('#')[1], advice: decision.weighers?.find((each) => each.name === 'active-iq') };
  }
  const metrics = async () => (await fetch(`${cloud.url}/metrics`)).text();
  const status = async () => (await ok(admin.berth.get('/active-iq'))).active_iq;
  return { server, cloud, log, addType, place, metrics, status };
}

it('fills the aggregate scored 30, and then takes the one scored 20 under the misspelt key', async () => {
  const { server, cloud, place } = await rig({ pools: POOLS.with(1, poolOn(SECOND, 900, 100)) });
  server.fault = replyWith({
    request_ok: true,
    status_code: 200,
    data: [
      { scores: { total_weighted_score: 30 }, key: keyOf(BEST) },
      { scores: { total_weighed_score: 20 }, key: keyOf(SECOND) },
      { scores: { total_weighted_score: 10 }, key: keyOf(WORST) },
    ],
  });
  expect([await place(), await place(), await place()]).toMatchObject([
    { pool: 'best', advice: { raw: [30, 20, 10], points: [10, 5, 0] } },
    { pool: 'best' },
    { pool: 'second', advice: { raw: [20, 10] } },
  ]);
  expect(server.calls.map(({ body }) => body.resource_keys.length)).toEqual([3, 3, 2]);
  await cloud.expectClean();
});

it("can be outvoted with Manila's multiplier, under Manila's name", async () => {
  const { place } = await rig({ name: 'NetAppAIQWeigher', options: { aiq_weight_multiplier: 1 } });
  expect(await place()).toMatchObject({ pool: 'worst', advice: { raw: [10, 20, 30], points: [0, 0.5, 1] } });
});

it('leaves the choice to the other weighers when Active IQ fails, and says why', async () => {
  const { server, log, place, metrics, status } = await rig({ options: { aiq_timeout: 1, aiq_breaker_failures: 9 } });
  const said = [];
  for (const [fault, why] of [
    [replyWith({ error: { message: `${PASSWORD} is wrong` } }, 401), /401 Unauthorized: \*\*\* is wrong/],
    [replyWith('', 500), /500/],
    [replyWith('{'), /JSON/],
    [replyWith({}), /wrong shape/],
    [hang, /no answer within 1000 ms/],
    [undefined, /circuit breaker is open/],
  ]) {
    server.fault = fault;
    const placed = await place();
    expect(placed).toMatchObject({ pool: 'worst', advice: { skipped: expect.stringMatching(why) } });
    said.push(placed, await status());
  }
  expect(said.at(-1)).toMatchObject({ breaker: { state: 'open', failures: 5 }, last_skip: { reason: 'breaker_open' } });
  const counts = [...(await metrics()).matchAll(/^berth_active_iq_skipped_total\{reason="(\w+)"\} ([1-9])/gm)];
  expect(Object.fromEntries(counts.map(([, reason, count]) => [reason, Number(count)]))).toEqual({
    unauthorized: 1,
    http_error: 1,
    bad_reply: 2,
    timeout: 1,
    breaker_open: 1,
  });
  expect(JSON.stringify([said, log.lines])).not.toContain('w0rd');
});

it('asks only when every pool that fits is NetApp, and shows the scores to admins alone', async () => {
  const pools = [...POOLS, poolOn(anAggregate('unknown'), 5000, 100), { name: 'nas@plain#disks', total_gb: 100 }];
  const { server, cloud, addType, place, status } = await rig({ pools });
  expect((await place()).advice.skipped).toBe('nas@plain#disks is not a NetApp pool.');
  expect(server.calls).toEqual([]);

  await addType('netapp', { vendor_name: 'NetApp', 'netapp:performance_service_level_name': 'Value' });
  const { id, pool } = await place('netapp');
  expect(pool).toBe('best');
  const scores = Object.entries({ best: 30, second: 20, unknown: null, worst: 10 });
  expect(await status()).toMatchObject({
    enabled: true,
    breaker: { state: 'closed', failures: 0, retry_at: null },
    pools: scores.map(([name, score]) => ({
      name: `filer@ontap#${name}`,
      score,
      share_id: id,
      scored_at: expect.any(String),
    })),
  });
  const page = await ok(cloud.admin.berth.get('/pools?sort=score&limit=4'));
  expect(page.pools.map(({ active_iq }) => active_iq?.score)).toEqual([30, 20, 10, null]);
  expect(page.active_iq).toMatchObject({
    stand_in: false,
    multiplier: 10,
    last_advice: { share_id: id },
    last_skip: { reason: 'not_netapp' },
    skipped_last: false,
  });
  await place();
  expect((await ok(cloud.admin.berth.get('/pools'))).active_iq.skipped_last).toBe(true);
  const member = await cloud.admin.addUser('member', 'tenant');
  expect((await member.berth.get('/active-iq')).status).toBe(403);
});

it('needs its options at start-up, but only when it is listed', async () => {
  await expect(startTestCloud({ config: weighers('NetAppActiveIQWeigher') })).rejects.toThrow(/lacks aiq_hostname/);
  const { admin } = await startTestCloud();
  expect((await ok(admin.berth.get('/active-iq'))).active_iq).toMatchObject({ enabled: false, pools: [] });
});
