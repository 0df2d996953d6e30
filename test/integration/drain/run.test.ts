import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { OperatorError } from '../../../src/base/errors.ts';
import { CloudError } from '../../../src/client/cloud-error.ts';
import { ok } from '../../support/client.ts';
import { actionOf, drainRig } from '../../support/drain-runs.ts';
import { perform } from '../../support/moves.ts';

const ONCE = ['migration confirmed'];
const noReply = () => new OperatorError('Cannot reach the cloud.', { cause: new Error('socket hang up') });
const outcomes = ({ moves }) => moves.map(({ outcome }) => outcome);
const moveOf = ({ moves }, id) => moves.find(({ server }) => server === id);

let rig, admin;
beforeAll(async () => ({ admin } = rig = await drainRig()));
afterEach(() => rig.reset());

/** Cuts a run off from the cloud for good, just before or after it sends an action. */
function dyingAt(action, when) {
  let isDead = false;
  return async (request, send) => {
    if (!isDead && actionOf(request) !== action) return send();
    if (!isDead && when === 'after') await send();
    isDead = true;
    throw noReply();
  };
}

describe('a drain', () => {
  it('moves each server to its planned host with the power that it had, and keeps the reason of a disabled host', async () => {
    const [running, stopped] = await rig.boot(['old-1', 'old-2']);
    await perform(admin, stopped, { 'os-stop': null });
    await rig.setService('old-1', { status: 'disabled', disabled_reason: 'bad fan' });
    const plan = await rig.plan();
    expect(await rig.run(plan)).toMatchObject({ empty: true, stopped: null, counts: { moved: 2 } });
    expect(await rig.where(running)).toBe(`ACTIVE on ${moveOf(plan, running).target}`);
    expect(await rig.where(stopped)).toBe(`SHUTOFF on ${moveOf(plan, stopped).target}`);

    expect(outcomes(await rig.run(plan))).toEqual(['moved-earlier', 'moved-earlier']);
    const disabled = (await rig.services()).filter(({ status }) => status === 'disabled');
    expect(disabled.map(({ host, disabled_reason }) => `${host}: ${disabled_reason}`).sort()).toEqual([
      expect.stringMatching(/^old-1: bad fan; berth drain: plan [^;]+$/),
      expect.stringMatching(/^old-2: berth drain: plan [^;]+$/),
    ]);
  });

  it('reverts what fails its check, and stops after so many failures', async () => {
    const ids = await rig.boot(['old-1', 'old-1', 'old-1']);
    const report = await rig.run(await rig.plan(), { parallel: 1, maxFailures: 2, check: async () => 'no ping' });
    expect(outcomes(report)).toEqual(['reverted', 'reverted', 'not-started']);
    expect(report).toMatchObject({ empty: false, stopped: { code: 'too-many-failures' } });
    expect(report.moves[0].reason).toBe('no ping');
    for (const id of ids) expect(await rig.where(id)).toBe('ACTIVE on old-1');
  });

  it('reverts a server that does not run on its new host', async () => {
    const [id] = await rig.boot(['old-1']);
    async function intercept(_request, send) {
      const reply = await send();
      if (reply?.server?.status === 'VERIFY_RESIZE') reply.server['OS-EXT-STS:power_state'] = 6;
      return reply;
    }
    const { moves } = await rig.run(await rig.plan(), { intercept });
    expect(moves).toMatchObject([{ outcome: 'reverted', reason: expect.stringContaining('not running on new-') }]);
    expect(await rig.where(id)).toBe('ACTIVE on old-1');
  });

  it('holds back a move that must follow one that failed', async () => {
    await rig.boot(['old-1', 'old-2']);
    const plan = await rig.plan();
    plan.moves[1].after = [plan.moves[0].server];
    const report = await rig.run(plan, { check: async () => 'no ping' });
    expect(outcomes(report)).toEqual(['reverted', 'not-started']);
    expect(await rig.history(plan.moves[1].server)).toEqual([]);
  });

  it('looks at the target again just before a move', async () => {
    await rig.boot(['old-1']);
    const plan = await rig.plan();
    const [{ target, server }] = plan.moves;
    async function intercept({ method }, send) {
      if (method === 'PUT') await rig.setService(target, { forced_down: true });
      return send();
    }
    expect((await rig.run(plan, { intercept })).moves).toMatchObject([
      { outcome: 'failed', reason: `${target} is down` },
    ]);
    expect(await rig.history(server)).toEqual([]);
  });

  it('leaves a move that overruns to the next run', async () => {
    const [id] = await rig.boot(['old-1']);
    const plan = await rig.plan();
    const { moves, empty } = await rig.run(plan, { timeoutMs: 1 });
    expect([empty, moves[0].reason]).toEqual([false, expect.stringContaining('did not end within')]);
    expect(await rig.run(plan)).toMatchObject({ empty: true });
    expect(await rig.history(id)).toEqual(ONCE);
  });
});

describe('a lost message', () => {
  it.each([
    { name: 'reply', arrives: true, error: noReply() },
    { name: "reply, with a proxy's 504 in its place,", arrives: true, error: new CloudError(504, 'Gateway Timeout') },
    { name: 'request', arrives: false, error: noReply() },
  ])('that is a $name leaves each action done once', async ({ arrives, error }) => {
    const [id] = await rig.boot(['old-1']);
    const [lost, delivered] = [new Set(), []];
    async function intercept(request, send) {
      const action = actionOf(request);
      const isLost = action && !lost.has(action) && lost.add(action);
      if (isLost && !arrives) throw error;
      if (action) delivered.push(action);
      const reply = await send();
      if (isLost) throw error;
      return reply;
    }
    expect(await rig.run(await rig.plan(), { intercept })).toMatchObject({ empty: true, counts: { moved: 1 } });
    expect(delivered).toEqual(['migrate', 'confirmResize']);
    expect(await rig.history(id)).toEqual(ONCE);
  });
});

describe('a second run', () => {
  it.each(
    ['migrate', 'confirmResize'].flatMap((action) => [
      ['before', action],
      ['after', action],
    ]),
  )('carries on from one that died %s its %s', async (when, action) => {
    const [id] = await rig.boot(['old-1']);
    const plan = await rig.plan();
    const cut = await rig.run(plan, { intercept: dyingAt(action, when) });
    expect(cut).toMatchObject({ empty: false, remaining: null, stopped: { code: 'cloud-unreachable' } });
    expect(await rig.run(plan)).toMatchObject({ empty: true, counts: { failed: 0, 'passed-over': 0 } });
    expect(await rig.history(id)).toEqual(ONCE);
  });

  it('takes over from one that is still going', async () => {
    const ids = await rig.boot(['old-1', 'old-1', 'old-1']);
    const plan = await rig.plan();
    let second;
    async function intercept(request, send) {
      if (actionOf(request) === 'migrate' && !second)
        await new Promise((marked) => {
          const watch = ({ path }, pass) => (
            path.endsWith('host=old-1') && path.startsWith('/os-services') && marked(),
            pass()
          );
          second = rig.run(plan, { parallel: 1, intercept: watch });
        });
      return send();
    }
    const first = await rig.run(plan, { parallel: 1, intercept });
    expect(first).toMatchObject({ stopped: { code: 'taken-over' }, counts: { failed: 0, 'not-started': 2 } });
    expect(await second).toMatchObject({ empty: true, counts: { failed: 0 } });
    for (const id of ids) expect(await rig.history(id)).toEqual(ONCE);
  });
});

describe("somebody else's move", () => {
  it.each(['another user, during the drain', 'the same user, before it'])('is never confirmed: %s', async (who) => {
    const [id] = await rig.boot(['old-1']);
    const plan = await rig.plan();
    const isOther = who.startsWith('another');
    if (isOther) await rig.run(plan, { signal: AbortSignal.abort() });
    await perform(isOther ? await admin.addUser('admin', 'ops') : admin, id, {
      migrate: { host: plan.moves[0].target },
    });
    for (let run = 0; run < 2; run++)
      expect(await rig.run(plan)).toMatchObject({ empty: false, unconfirmed: [id], counts: { 'passed-over': 1 } });
    expect(await rig.history(id)).toEqual(['migration finished']);
  });
});

describe('a cloud that has changed', () => {
  it('passes over a deleted server, and reports one that has come', async () => {
    const [deleted] = await rig.boot(['old-1', 'old-2']);
    const plan = await rig.plan();
    await admin.destroy(deleted);
    const [newcomer] = await rig.boot(['old-1']);
    expect(await rig.survey(plan)).toMatchObject({ stale: [], newcomers: [{ id: newcomer }] });
    const report = await rig.run(plan);
    expect(moveOf(report, deleted)).toMatchObject({ outcome: 'passed-over', reason: 'it has been deleted' });
    expect(report).toMatchObject({
      empty: false,
      counts: { moved: 1 },
      remaining: [{ server: newcomer, why: 'arrived' }],
    });
  });

  it('makes a plan stale by a target that is full or disabled, and by a server that is elsewhere', async () => {
    const [id] = await rig.boot(['old-1'], { name: 'web' });
    const plan = await rig.plan();
    const [{ target }] = plan.moves;
    await rig.boot([target], { flavorRef: await admin.addFlavor({ vcpus: 64 }) });
    expect((await rig.survey(plan)).stale).toEqual([`${target} has 0 VCPU free, and the plan needs 1`]);
    await rig.setService(target, { status: 'disabled' });
    await perform(admin, id, { migrate: { host: 'old-2' } });
    await perform(admin, id, { confirmResize: null });
    expect((await rig.survey(plan)).stale).toEqual([
      `${target} is disabled`,
      'server web has changed: it is on old-2, and not on old-1',
    ]);
  });

  it('makes a plan stale by the loss of a new flavor', async () => {
    const [from, to] = [await admin.addFlavor(), await admin.addFlavor({ name: 'doomed' })];
    await rig.boot(['old-1'], { flavorRef: from });
    const plan = await rig.plan({ flavorMap: [{ from, to }] });
    await ok(admin.compute.delete(`/flavors/${to}`));
    expect((await rig.survey(plan)).stale).toEqual(['flavor doomed was changed or deleted']);
  });

  it("refuses another cloud's plan, and an anonymised one, before it changes anything", async () => {
    const plan = await rig.plan();
    const sources = plan.sources.map((host) => ({ ...host, provider: crypto.randomUUID() }));
    await expect(rig.run({ ...plan, sources })).rejects.toThrow('is for another cloud');
    await expect(rig.run({ ...plan, snapshot: { ...plan.snapshot, anonymised: true } })).rejects.toThrow('anonymised');
    expect((await rig.services()).filter(({ status }) => status !== 'enabled')).toEqual([]);
  });
});
