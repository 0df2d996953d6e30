import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkWith } from '../../../src/cli/drain/run-check.ts';
import { dispatch } from '../../../src/drain/run/dispatch.ts';
import { markIn, withMark } from '../../../src/drain/run/mark.ts';

it('works on each move once, within the limits and after those that it must follow', async () => {
  const entry = fc.record({ from: fc.nat(3), to: fc.nat(3), turns: fc.nat(3), back: fc.nat(5) });
  const limit = fc.integer({ min: 1, max: 5 });
  const property = fc.asyncProperty(
    fc.array(entry, { maxLength: 30 }),
    limit,
    limit,
    async (entries, parallel, perHost) => {
      const tasks = entries.map(({ from, to, turns, back }, at) => ({
        turns,
        move: { server: `${at}`, after: back > 0 && back <= at ? [`${at - back}`] : [] },
        source: { service: `old-${from}` },
        slot: { host: { service: `new-${to}` } },
      }));
      const [running, ended, breaches] = [new Set(), [], []];
      await dispatch(
        tasks,
        { parallel, perHost },
        () => false,
        async (task) => {
          running.add(task);
          const sharing = (hostOf) =>
            [...running].filter((other) => hostOf(other).service === hostOf(task).service).length;
          const busiest = Math.max(
            sharing(({ source }) => source),
            sharing(({ slot }) => slot.host),
          );
          if (running.size > parallel || busiest > perHost || task.move.after.some((id) => !ended.includes(id)))
            breaches.push(task);
          for (let turn = 0; turn < task.turns; turn++) await nextTurn();
          running.delete(task);
          ended.push(task.move.server);
        },
      );
      expect(breaches).toEqual([]);
      expect(ended.sort()).toEqual(tasks.map(({ move }) => move.server).sort());
    },
  );
  await fc.assert(property, { seed: 8 });
});

it("fits its mark into Nova's 255 characters, beside the longest reason", () => {
  const mark = { plan: 'abc', run: 'def', since: [1_900_000_000_000, 7] };
  const reason = withMark('x'.repeat(255), mark);
  expect([reason.length, markIn(reason)]).toEqual([255, mark]);
});

describe("an operator's check", () => {
  const task = { source: { service: 'old-1' }, move: { status: 'ACTIVE' } };
  const server = { id: 'id', name: '$(echo web)', host: 'new-1' };

  it.each([
    ['test "$BERTH_SOURCE $BERTH_TARGET" = "old-1 new-1"', 20_000, undefined],
    [
      'echo first; echo "$BERTH_SERVER_NAME is silent"; exit 3',
      20_000,
      'its check ended with 3: $(echo web) is silent',
    ],
    ['sleep 60 & true', 20_000, undefined],
    ['sleep 60', 50, 'its check did not end within 0.05 s'],
  ])('%s', async (command, timeoutMs, fault) => {
    expect(await checkWith(command, timeoutMs)(task, server)).toBe(fault);
  });
});
