import { sql } from 'kysely';
import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { faultInjector } from '../../support/saga-kit.ts';
import { api, refusal } from './administration.ts';
import { ROOMY, sharesOf } from './share-scene.ts';

const POOL = { name: 'filer@a#one', total_gb: 100 };
const soon = (probe) => expect.poll(probe, { timeout: 20_000, interval: 20 });
const always = () => true;

async function scene({ pools = [POOL] } = {}) {
  const faults = faultInjector();
  const config = `${ROOMY}[DEFAULT]\nperiodic_interval = 1\n`;
  const cloud = await startTestCloud({ hosts: [], pools, config, sagas: faults.sagas });
  const shares = sharesOf(cloud.admin);
  const findings = async () => (await ok(cloud.admin.berth.get('/audit'))).findings.map(({ kind }) => kind).sort();
  const addresses = (id) => cloud.simulator.volumeOf(id).clients.map(({ address }) => address);
  const idle = () => soon(() => cloud.admin.operations()).toEqual([]);
  return { ...cloud, faults, shares, findings, addresses, idle, id: await shares.available(10) };
}

it('makes a share on the next pool when the first fails, and reports an error when all do', async () => {
  const { shares, simulator, expectClean } = await scene({ pools: [POOL, { name: 'other@a#one', total_gb: 50 }] });
  simulator.breakHost('filer', ({ spec }) => spec !== null);
  await shares.expect(await shares.available(), { host: 'other@a#one' });
  simulator.breakHost('other', ({ spec }) => spec !== null);
  const id = await shares.create(await shares.addType());
  await shares.until(id, 'error');
  expect(await shares.messages(id)).toEqual([expect.stringContaining('The storage could not make the share.')]);
  await shares.remove(id);
  await expectClean();
});

it.each([
  ['extend', 20, 'extending_error'],
  ['shrink', 5, 'shrinking_error'],
])('keeps a share whose %s fails, and lets it be asked for again', async (action, new_size, status) => {
  const { shares, simulator, id, expectClean } = await scene();
  simulator.breakHost('filer', ({ spec }) => spec.sizeGb === new_size);
  await shares.act(id, { [action]: { new_size } });
  await expectClean();
  await shares.expect(id, { status, size: 10 });
  simulator.breakHost('filer');
  await shares.act(id, { [action]: { new_size } });
  await expectClean();
  await shares.expect(id, { status: 'available', size: new_size });
  expect(simulator.volumeOf(id).sizeGb).toBe(new_size);
});

it('refuses a shrink below the used space, and loses nothing', async () => {
  const { shares, simulator, id, expectClean } = await scene();
  simulator.fillShare(id, 6.5);
  await shares.act(id, { shrink: { new_size: 6 } });
  await expectClean();
  await shares.expect(id, { status: 'available', size: 10 });
  expect(simulator.volumeOf(id)).toMatchObject({ sizeGb: 10, usedGb: 6.5 });
  expect(await shares.messages(id)).toEqual([expect.stringContaining('more than would fit in 6 GiB')]);
});

it('keeps only the newest messages of a share whose extend is refused again and again', async () => {
  const { shares, id } = await scene();
  for (let size = 200; size < 225; size++) await shares.act(id, { extend: { new_size: size } });
  const messages = await shares.messages(id);
  expect([messages.length, messages.join()]).toEqual([20, expect.stringContaining('214 GiB')]);
});

it('takes many access rules at once, during a resize', async () => {
  const { shares, simulator, id, addresses, expectClean } = await scene({ pools: [{ ...POOL, delay_ms: 40 }] });
  const wanted = Array.from({ length: 30 }, (_, at) => `192.0.2.${at + 1}`);
  await shares.act(id, { extend: { new_size: 20 } });
  const rules = await Promise.all(wanted.map((address) => shares.allow(id, address)));
  await Promise.all(rules.slice(0, 10).map((access_id) => shares.act(id, { deny_access: { access_id } })));
  await expectClean();
  expect(addresses(id).sort()).toEqual(wanted.slice(10).sort());
  expect(await shares.ruleStates(id)).toEqual(Array(20).fill('active'));
  expect(simulator.volumeOf(id).sizeGb).toBe(20);
});

it.each([
  ['available', () => undefined],
  ['error_deleting', (shares, id) => shares.remove(id)],
])('tries a failed denial until it works, on a share that is %s', async (status, change) => {
  const { shares, simulator, id, addresses, findings } = await scene();
  const access_id = await shares.allow(id, '192.0.2.1');
  await soon(() => shares.ruleStates(id)).toEqual(['active']);
  simulator.breakHost('filer', always);
  await shares.act(id, { deny_access: { access_id } });
  await soon(() => shares.ruleStates(id)).toEqual(['error']);
  await change(shares, id);
  await shares.until(id, status);
  await soon(findings).toEqual(['stale-share-access']);
  simulator.breakHost('filer');
  await soon(() => shares.ruleStates(id)).toEqual([]);
  expect(addresses(id)).toEqual([]);
});

it.each([
  ['error', (shares, id) => shares.act(id, { reset_status: { status: 'error' } })],
  ['error_deleting', (shares, id) => shares.remove(id)],
])('lets a client be shut out of a share that is in %s', async (status, change) => {
  const { shares, simulator, id, addresses } = await scene();
  const access_id = await shares.allow(id, '192.0.2.1');
  await soon(() => shares.ruleStates(id)).toEqual(['active']);
  simulator.breakHost('filer', ({ spec }) => spec === null);
  await change(shares, id);
  await shares.until(id, status);
  await shares.act(id, { deny_access: { access_id } });
  await soon(() => shares.ruleStates(id)).toEqual([]);
  expect(addresses(id)).toEqual([]);
  await shares.expect(id, { status });
});

it('still changes access after an extend whose end was lost, when the new room has been used', async () => {
  const { shares, simulator, faults, id, addresses, expectClean } = await scene();
  const lost = () => Promise.reject(new Error('lost'));
  faults.inject('share.adjust', 'resize', (run, context) => run({ ...context, finish: lost }));
  await shares.act(id, { extend: { new_size: 20 } });
  await shares.until(id, 'extending_error');
  simulator.fillShare(id, 15);
  await shares.allow(id, '192.0.2.1');
  await expectClean();
  expect(addresses(id)).toEqual(['192.0.2.1']);
});

it.each([
  ['is refused', 'available', (simulator, id) => simulator.fillShare(id, 15)],
  ['fails', 'shrinking_error', (simulator) => simulator.breakHost('filer', ({ spec }) => spec.sizeGb === 5)],
])('counts an extend whose end was lost against the quota, after a shrink that %s', async (_, status, hinder) => {
  const { admin, shares, simulator, faults, id } = await scene();
  const lost = () => Promise.reject(new Error('lost'));
  faults.inject('share.adjust', 'resize', (run, context) => run({ ...context, finish: lost }));
  await shares.act(id, { extend: { new_size: 20 } });
  await shares.until(id, 'extending_error');
  hinder(simulator, id);
  await shares.act(id, { shrink: { new_size: 5 } });
  await shares.until(id, status);
  const { quota_set } = await ok(api(admin).get(`/quota-sets/${(await shares.show(id)).project_id}/detail`));
  expect([simulator.volumeOf(id).sizeGb, quota_set.gigabytes]).toMatchObject([20, { in_use: 10, reserved: 10 }]);
});

it('forgets a share by force, and removes its volume once the backend can', async () => {
  const { shares, simulator, id, expectClean } = await scene();
  simulator.breakHost('filer', always);
  await shares.remove(id);
  await shares.until(id, 'error_deleting');
  await shares.act(id, { force_delete: null });
  await shares.until(id, undefined);
  expect(simulator.volumeOf(id)).toBeDefined();
  simulator.breakHost('filer');
  await expectClean();
  expect(simulator.volumeOf(id)).toBeUndefined();
});

it('refuses a hint about a share whose pool is not settled', async () => {
  const { admin, shares, faults } = await scene();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  faults.inject('share.create', 'place', (run, context) => released.then(() => run(context)));
  const share_type = await shares.addType();
  const id = await shares.create(share_type);
  const share = { share_proto: 'NFS', size: 1, share_type, scheduler_hints: { different_host: id } };
  const answer = await refusal(api(admin).post('/shares', { share })).finally(release);
  expect(answer).toMatch(/^400 .*until it has been made/);
});

it('leaves no volume when a share is deleted while it is being made', async () => {
  const { shares, simulator, expectClean } = await scene({ pools: [{ ...POOL, delay_ms: 150 }] });
  const id = await shares.create(await shares.addType());
  await shares.act(id, { force_delete: null });
  await expectClean();
  expect([await shares.show(id), simulator.volumeOf(id)]).toEqual([undefined, undefined]);
});

it('reports a lost volume, and does not hide it behind an empty one', async () => {
  const { shares, simulator, id, findings, expectClean } = await scene();
  simulator.loseShare(id);
  await shares.act(id, { extend: { new_size: 20 } });
  await shares.until(id, 'extending_error');
  await soon(findings).toEqual(['missing-volume']);
  await shares.remove(id);
  await expectClean();
});

/** Runs SQL as the last write of an operation, which is the one way into a running cloud's database. */
async function damaged(...statements) {
  const cloud = await scene();
  cloud.faults.inject('share.adjust', 'conclude', (_run, { finish }) =>
    finish(async (tx) => {
      for (const statement of statements) await sql.raw(statement).execute(tx.kysely);
    }),
  );
  await cloud.shares.act(cloud.id, { extend: { new_size: 11 } });
  await cloud.idle();
  return cloud;
}

it.each([
  ['delete from shares', ['leaked-share-claim']],
  ['update shares set size_gb = 50', ['unclaimed-share']],
  ['delete from share_claims', ['orphan-volume', 'unclaimed-share', 'wrong-pool-usage']],
])('finds the damage of: %s', async (statement, kinds) => {
  expect(await (await damaged(statement)).findings()).toEqual(kinds);
});

it('reports a backend that has left with a share on it, until the share is deleted by force', async () => {
  const { shares, id, findings } = await damaged(
    `insert into share_pools select 'gone@a#one', service, 0, revision, total_gb, room_gb, capabilities, reported_at,
      shares, allocated_gb, thick_gb, grown_gb, shed_gb from share_pools`,
    "update share_claims set pool = 'gone@a#one'",
    "update shares set pool = 'gone@a#one'",
  );
  expect(await findings()).toContain('missing-backend');
  await shares.remove(id);
  await shares.until(id, 'error_deleting');
  await shares.act(id, { force_delete: null });
  await shares.until(id, undefined);
  await soon(findings).not.toContain('missing-backend');
});

it('takes 500 access rules, and no more', async () => {
  const { admin, shares, id, addresses } = await damaged(
    `insert into share_access_rules (id, share_id, access_to, address, access_level, state, is_leaving, metadata, created_at)
      with recursive counted (n) as (select 1 union all select n + 1 from counted where n < 499)
      select 'rule-' || n, id, '2001:db8::' || n, '2001:db8::' || n, 'rw', 'active', 0, '{}', 0 from counted, shares`,
  );
  await shares.allow(id, '192.0.2.1');
  await soon(() => addresses(id)).toHaveLength(500);
  const allow_access = { access_type: 'ip', access_to: '192.0.2.2' };
  expect(await refusal(api(admin).post(`/shares/${id}/action`, { allow_access }))).toMatch(/^400 .*at most 500/);
});

it('repairs a stalled share, so that its owner can go on', async () => {
  const { admin, shares, id, findings, expectClean } = await damaged("update shares set status = 'extending'");
  expect(await findings()).toEqual(['stalled-share']);
  expect(await ok(admin.berth.post('/audit/repair'))).toMatchObject({ repaired: [{ resource: id }], findings: [] });
  await shares.act(id, { extend: { new_size: 12 } });
  await expectClean();
  await shares.expect(id, { status: 'available', size: 12 });
});
