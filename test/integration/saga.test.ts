import { sql } from 'kysely';
import { describe, expect, it, vi } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { conflict, unavailable } from '../../src/base/errors.ts';
import { Outbox, Sagas } from '../../src/saga/index.ts';
import { manualClock } from '../support/clock.ts';
import { testLog } from '../support/log.ts';
import { afterwards } from '../support/scope.ts';
import { testStore } from '../support/store.ts';

const never = () => new Promise(() => undefined);
const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 5 });
const patience = { firstPauseMs: 1, stepAttempts: 3, undoAttempts: 3 };

/** A runner with one saga, a to d, that cannot turn back from c. `behaviour` is keyed like the entries of `trail`. */
async function runner(
  db,
  behaviour = {},
  { version = 1, timeoutMs, stuckPauseMs = 600_000, clock = systemClock } = {},
) {
  const sagas = await Sagas.open({
    db,
    clock,
    log: testLog({ quiet: true }),
    patience: { ...patience, stuckPauseMs },
  });
  afterwards(() => sagas.stop());
  const trail = [];
  const fences = [];
  const act = (label) => async (context, input, failure) => {
    const entry = input.tag ? `${input.tag} ${label}` : label;
    trail.push(entry);
    fences.push(context.fence);
    await behaviour[entry]?.(context, failure);
  };
  const steps = ['a', 'b', 'c', 'd'].map((name) => ({ name, timeoutMs, run: act(name), undo: act(`undo ${name}`) }));
  const saga = sagas.register({ name: 'toy', version, steps, pointOfNoReturn: 'c' });
  sagas.resume();
  const unfinished = () => db.read((tx) => sagas.unfinished(tx));
  return {
    sagas,
    trail,
    fences,
    unfinished,
    start: (input = {}) => db.write((tx) => saga.start(tx, 'thing', input)),
    preempt: (input) => db.write((tx) => saga.preempt(tx, 'thing', input)),
    reached: (entry) => soon(() => expect(trail).toContain(entry)),
    ended: () => soon(async () => expect(await unfinished()).toEqual([])),
  };
}

function failing(times, error = new Error('broken')) {
  let left = times;
  return () => (left-- > 0 ? Promise.reject(error) : undefined);
}

describe('a saga', () => {
  it.each([
    { name: 'runs its steps in order', behaviour: {}, want: 'a,b,c,d' },
    { name: 'undoes the failing step too', behaviour: { b: failing(1) }, want: 'a,b,undo b,undo a' },
    { name: 'waits out a short outage', behaviour: { b: failing(2, unavailable('away')) }, want: 'a,b,b,b,c,d' },
    { name: 'gives up in a long outage', behaviour: { a: failing(9, unavailable('away')) }, want: 'a,a,a,undo a' },
    { name: 'only retries past its point of no return', behaviour: { c: failing(4) }, want: 'a,b,c,c,c,c,c,d' },
    { name: 'retries an undo', behaviour: { a: failing(1), 'undo a': failing(1) }, want: 'a,undo a,undo a' },
    {
      name: 'journals a step in its own write',
      behaviour: { b: ({ finish }) => finish(async () => 1) },
      want: 'a,b,c,d',
    },
    {
      name: 'undoes a step whose write failed',
      behaviour: { a: ({ finish }) => finish(failing(1)) },
      want: 'a,undo a',
    },
  ])('$name', async ({ behaviour, want }) => {
    const toy = await runner((await testStore()).api, behaviour);
    await toy.start();
    await toy.ended();
    expect(toy.trail.join()).toBe(want);
  });

  it('undoes a step that times out, with a higher fence, and refuses its late write', async () => {
    let late, cause;
    const behaviour = { a: (context) => ((late = context), never()), 'undo a': (_, failure) => (cause = failure) };
    const toy = await runner((await testStore()).api, behaviour, { timeoutMs: 20 });
    await toy.start();
    await toy.ended();
    expect(cause).toEqual({ step: 'a', kind: 'TimedOut', message: 'The step a took more than 0.02 s.' });
    expect(late.signal.aborted).toBe(true);
    expect(toy.fences[1]).toBeGreaterThan(toy.fences[0]);
    await expect(late.write(async () => 1)).rejects.toThrow('moved on');
  });

  it("hands its first step's refusal to the request", async () => {
    const toy = await runner((await testStore()).api, { a: failing(1, conflict('busy')) });
    await expect((await toy.start()).firstStep()).rejects.toMatchObject({ status: 409 });
  });

  it('is alone on its resource, until a preempting one cancels it and follows', async () => {
    const toy = await runner((await testStore()).api, { b: never });
    await toy.start();
    await toy.reached('b');
    expect(await toy.start({ tag: 'rival' })).toBeUndefined();
    await toy.preempt({ tag: 'next' });
    await toy.ended();
    expect(toy.trail.join()).toBe('a,b,undo b,undo a,next a,next b,next c,next d');
    expect(toy.fences).toEqual(toy.fences.toSorted((a, b) => a - b));
  });

  it('finishes first when it is cancelled past its point of no return', async () => {
    let release;
    const toy = await runner((await testStore()).api, { c: () => new Promise((resolve) => (release = resolve)) });
    await toy.start();
    await toy.reached('c');
    await toy.preempt({ tag: 'next' });
    release();
    await toy.ended();
    expect(toy.trail.join()).toBe('a,b,c,d,next a,next b,next c,next d');
  });

  it('parks as stuck when an undo keeps failing, and goes on when retried', async () => {
    const toy = await runner((await testStore()).api, { b: failing(1), 'undo b': failing(3, new Error('jammed')) });
    await toy.start();
    await soon(async () =>
      expect(await toy.unfinished()).toMatchObject([{ status: 'stuck', step: 'b', last_error: 'jammed' }]),
    );
    expect(await toy.start()).toBeUndefined();
    expect(await toy.sagas.retry((await toy.unfinished())[0].id)).toBe(true);
    await toy.ended();
    expect(toy.trail.at(-1)).toBe('undo a');
  });

  it('keeps one time for each step however often it is tried, and has a timeline without the times too', async () => {
    const { api } = await testStore();
    const toy = await runner(api, { a: ({ write }) => write(async () => undefined), c: failing(4) });
    await toy.start();
    await toy.ended();
    const timeline = async () => (await api.read((tx) => toy.sagas.timelinesOf(tx, 'thing', { limit: 1 })))[0];
    expect((await timeline()).saga.trail.replaceAll(/\s\d+\n/g, ',')).toBe('run a,run b,run c,run d,');

    // As an upgrade leaves it.
    await api.write((tx) => sql`update sagas set trail = ''`.execute(tx.kysely));
    expect((await timeline()).steps).toMatchObject(Array(4).fill({ state: 'done', finishedAt: null }));
  });

  it('comes unstuck by itself when an outage ends, also after a restart, and lets its follower go on', async () => {
    const { api } = await testStore();
    const first = await runner(api, { b: never, 'undo b': failing(Infinity, unavailable('away')) });
    await first.start();
    await first.reached('b');
    await first.preempt({ tag: 'next' });
    await soon(async () => expect(await first.unfinished()).toMatchObject([{ status: 'stuck' }, {}]));
    await first.sagas.stop();
    const second = await runner(api, { 'undo b': failing(1, unavailable('away')) }, { stuckPauseMs: 1 });
    await second.ended();
    expect(second.trail.join()).toBe('undo b,undo b,undo a,next a,next b,next c,next d');
  });

  it('resumes at its step after a restart, but only under its own version', async () => {
    const { api } = await testStore();
    const first = await runner(api, { b: never });
    await first.start();
    await first.reached('b');
    await first.sagas.stop();
    const stranger = await runner(api, {}, { version: 2 });
    const second = await runner(api);
    await second.ended();
    expect([stranger.trail, second.trail]).toEqual([[], ['b', 'c', 'd']]);
  });

  it('is handed at a stop to a runner that would not have looked for it', async () => {
    const { api } = await testStore();
    const [first, second] = [await runner(api, { b: never }), await runner(api, {}, { clock: manualClock() })];
    await first.start();
    await first.reached('b');
    await first.sagas.stop();
    await second.ended();
    expect(second.trail).toEqual(['b', 'c', 'd']);
  });

  it('shuts out a paused runner once another has taken over', async () => {
    const { api } = await testStore();
    let wake;
    const paused = await runner(api, { b: () => new Promise((resolve) => (wake = resolve)) });
    await paused.start();
    await paused.reached('b');
    await api.write((tx) => sql`update sagas set lease_until = 0, epoch = epoch + 1`.execute(tx.kysely));
    const heir = await runner(api);
    await heir.ended();
    wake();
    await api.write(async () => undefined);
    await api.write(async () => undefined);
    expect([paused.trail, heir.trail]).toEqual([
      ['a', 'b'],
      ['b', 'c', 'd'],
    ]);
    expect(heir.fences[0]).toBeGreaterThan(paused.fences[1]);
  });
});

describe('the outbox', () => {
  it('delivers what commits, in order for each subject, across a failure and a restart', async () => {
    const { api: db } = await testStore();
    const heard = [];
    async function open(handle) {
      const outbox = await Outbox.open({ db, clock: manualClock(), log: testLog() });
      afterwards(() => outbox.stop());
      return { outbox, publish: outbox.topic('news', handle) };
    }
    const { outbox, publish } = await open(async (event) => {
      if (event === 'a1') throw new Error('not now');
      heard.push(event);
    });
    await expect(db.write((tx) => publish(tx, 'b', 'lost').then(failing(1)))).rejects.toThrow('broken');
    await db.write(async (tx) => {
      for (const event of ['a1', 'b1', 'a2', 'b2']) await publish(tx, event[0], event);
    });
    await soon(() => expect(heard).toEqual(['b1', 'b2']));
    await outbox.stop();
    await db.write((tx) => sql`update outbox_leases set lease_until = 0`.execute(tx.kysely));
    await open(async (event) => void heard.push(event));
    await soon(() => expect(heard).toEqual(['b1', 'b2', 'a1', 'a2']));
  });
});
