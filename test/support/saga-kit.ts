import { sql } from 'kysely';
import { describe, expect, it } from 'vitest';
import { WAKE_CHANNEL } from '../../src/saga/execution.ts';
import { startTestCloud } from './cloud.ts';
import { engine } from './store.ts';
import { THOROUGH } from './thorough.ts';

const patience = { firstPauseMs: 1, stepAttempts: 3, undoAttempts: 3 };
const never = () => new Promise(() => undefined);
const broken = () => Promise.reject(new Error('injected fault'));

/** Lets a step commit its effect without the journal hearing of it. */
const unjournaled = (context) => ({ ...context, finish: context.write });

/** Puts faults into the sagas of a cloud. Each is queued for one run of one step or undo. */
export function faultInjector() {
  const definitions = new Map();
  let queued = [];
  const intercept =
    (saga, label, act) =>
    (context, ...rest) => {
      const at = queued.findIndex((fault) => fault.saga === saga && fault.label === label);
      const run = (given) => act(given, ...rest);
      return at < 0 ? run(context) : queued.splice(at, 1)[0].instead(run, context);
    };
  return {
    definitions,
    /** For `startTestCloud`. */
    sagas: {
      patience,
      decorate(definition) {
        const { name } = definition;
        definitions.set(name, definition);
        const steps = definition.steps.map((step) => ({
          ...step,
          run: intercept(name, step.name, step.run),
          undo: step.undo && intercept(name, `undo ${step.name}`, step.undo),
        }));
        return { ...definition, steps };
      },
    },
    /** `label` is a step's name, or `undo NAME`. `instead` is given the real thing and its context. */
    inject: (saga, label, instead) => queued.push({ saga, label, instead }),
    /** Gives the labels of the faults that never struck, and forgets them. */
    unused() {
      const labels = queued.map(({ label }) => label);
      queued = [];
      return labels;
    },
  };
}

/** Holds a run until it is woken, after handing its saga to a new runner as an expired lease would. */
function pausedOwner() {
  let wake;
  const instead = async (run, context) => {
    await context.write(async (tx) => {
      await sql`update sagas set lease_until = 0, epoch = epoch + 1 where finished_at is null`.execute(tx.kysely);
      tx.notify(WAKE_CHANNEL);
    });
    // A paused process hears no abort. Whether it notices that it is shut out, and throws, is its own affair.
    wake = () => run({ ...context, signal: new AbortController().signal }).catch(() => undefined);
    await never();
  };
  return { instead, wake: () => wake() };
}

/** Each gives the faults to inject at one step or undo. `fails` says that the saga must then turn back if it can. */
const FAULTS = {
  'fails before its effect': () => ({ fails: true, instead: [broken] }),
  'fails after its effect': () => ({
    fails: true,
    instead: [(run, context) => run(unjournaled(context)).then(broken)],
  }),
  'runs twice': () => ({ instead: [(run, context) => run(unjournaled(context)).then(() => run(context))] }),
  'dies between its effect and the journal'() {
    let die;
    const death = new Promise((resolve) => (die = resolve));
    return { death, instead: [(run, context) => run(unjournaled(context)).then(die).then(never)] };
  },
  'wakes after a takeover'() {
    const { instead, wake } = pausedOwner();
    return { wake, instead: [instead] };
  },
  'wakes after a takeover that failed'() {
    const { instead, wake } = pausedOwner();
    return { wake, fails: true, instead: [instead, broken] };
  },
};

/** It runs every step and every undo, and tests every fence, so it sends the most kinds of SQL. */
const WIDEST = 'wakes after a takeover that failed';

/** Sagas are the same code on both engines, so the slower one gets the whole kit only when asked. */
function faultsFor(isVariant) {
  if (THOROUGH) return Object.keys(FAULTS);
  if (engine === 'sqlite') return isVariant ? ['fails after its effect', WIDEST] : Object.keys(FAULTS);
  return isVariant ? [] : [WIDEST];
}

/**
 * Puts every fault into every step and every undo of a saga, through a real cloud, and audits after each.
 *
 * `arrange(admin)` sets a scene and returns `{ perform, expectDone, expectUndone }`, each given an admin's clients.
 * `isVariant` marks a second scene for steps that another use of the kit covers.
 */
export function sagaKit(title, { saga, arrange, cloud: plan, isVariant = false }) {
  const kinds = faultsFor(isVariant);
  if (kinds.length === 0) return;
  describe(`the saga kit on ${title}`, () => {
    it.each(kinds)('holds when each step and each undo %s', async (kind) => {
      const faults = faultInjector();
      let cloud = await startTestCloud({ ...plan, sagas: faults.sagas });
      const { steps, pointOfNoReturn } = faults.definitions.get(saga);
      const reversible = steps.slice(
        0,
        steps.findIndex(({ name }) => name === pointOfNoReturn),
      );
      const trials = [
        ...steps.map((step) => ({ label: step.name, canTurnBack: reversible.includes(step) })),
        ...reversible.filter(({ undo }) => undo).map(({ name }) => ({ label: `undo ${name}`, undoing: true })),
      ];

      for (const { label, canTurnBack, undoing } of trials) {
        const scene = await arrange(cloud.admin);
        await cloud.expectClean();
        const { instead, fails, death, wake } = FAULTS[kind]();
        if (undoing) faults.inject(saga, reversible.at(-1).name, FAULTS['fails after its effect']().instead[0]);
        for (const fault of instead) faults.inject(saga, label, fault);

        const performed = scene.perform(cloud.admin);
        if (death) {
          // The request may die with the process, unanswered. Its saga must finish all the same.
          const ended = Promise.allSettled([performed]);
          cloud = await death.then(() => cloud.restart());
          await ended;
        } else await performed;

        const expectOutcome = undoing || (fails && canTurnBack) ? scene.expectUndone : scene.expectDone;
        const check = () =>
          cloud
            .expectClean()
            .then(() => expectOutcome(cloud.admin))
            .catch((error) => Promise.reject(Object.assign(error, { message: `At ${label}: ${error.message}` })));
        await check();
        if (wake) await wake().then(check);
        expect(faults.unused()).toEqual([]);
      }
    });
  });
}
