import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Agent } from '../../../src/agent/agent.ts';
import { SimulatedHypervisor } from '../../../src/agent/drivers/simulated.ts';
import { Journal } from '../../../src/agent/journal.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { manualClock } from '../../support/clock.ts';
import { aGuest } from '../../support/guests.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

const [{ report }] = simulatedHosts([{ name: 'a', vcpus: 1, memory_mb: 1, disk_gb: 1 }]);
const newPath = () => join(scratchDirectory(), 'journal');

function openJournal(path, durable = false) {
  const journal = new Journal(path, { durable });
  afterwards(() => journal.close());
  return journal;
}

describe('the journal', () => {
  it.each([
    ['half a line', '["s","b",{"x'],
    ['zeroes', '\0\0\0\0"]\n["s","b",2]\n'],
  ])('carries on after a crash that left %s', async (_name, remains) => {
    const path = newPath();
    const section = openJournal(path, true).section('s');
    section.set('a', 'é');
    await section.flush();
    appendFileSync(path, remains);
    openJournal(path).section('s').set('c', 3);
    expect(Object.fromEntries(openJournal(path).section('s').entries())).toEqual({ a: 'é', c: 3 });
  });

  it('names a damaged line, and leaves the file as it is', () => {
    const path = newPath();
    const text = '["s","a",1]\nnonsense\n["s","b",2]\n';
    writeFileSync(path, text);
    expect(() => openJournal(path)).toThrow(/journal:2: this line is damaged/);
    expect(readFileSync(path, 'utf8')).toBe(text);
  });

  it('sheds what has been replaced or deleted', () => {
    const path = newPath();
    const journal = openJournal(path);
    journal.section('kept').set('a', 1);
    journal.section('gone').set('a', 1);
    journal.clear('gone');
    for (let count = 1; count <= 25_000; count++) journal.section('kept').set('b', count);
    expect(readFileSync(path, 'utf8').split('\n').length).toBeLessThan(11_000);
    const again = openJournal(path);
    expect([again.sections(), Object.fromEntries(again.section('kept').entries())]).toEqual([
      ['kept'],
      { a: 1, b: 25_000 },
    ]);
  });
});

describe('the agent core', () => {
  const guest = aGuest();
  const order = (fence, revision, power) => ({
    kind: 'guest',
    id: guest.id,
    fence,
    revision,
    spec: power ? { ...guest, power } : null,
  });

  function startAgent(path, clock = manualClock()) {
    const journal = openJournal(path);
    const hypervisor = new SimulatedHypervisor({ report, delayMs: 0, guests: journal.section('guests'), clock });
    return Object.assign(new Agent({ guest: hypervisor }, journal.section('ledger'), clock), { journal });
  }

  it('ends at the latest order, however orders are repeated, reordered and parted by restarts', async () => {
    const directory = scratchDirectory();
    let runs = 0;
    const powers = fc.array(fc.constantFrom('running', 'stopped', undefined), { minLength: 6, maxLength: 6 });
    const deliveries = fc.array(fc.tuple(fc.nat(5), fc.constantFrom('go on', 'wait', 'restart')), { minLength: 1 });
    const property = fc.asyncProperty(powers, deliveries, async (wanted, steps) => {
      const path = join(directory, String(runs++));
      let agent = startAgent(path);
      const results = [];
      for (const [at, then] of steps) {
        results.push(agent.apply(order(Math.floor(at / 2), at, wanted[at])));
        if (then !== 'go on') await Promise.all(results);
        if (then !== 'restart') continue;
        agent.journal.close();
        agent = startAgent(path);
      }
      await Promise.all(results);
      const power = wanted[Math.max(...steps.map(([at]) => at))];
      expect(await agent.answer({ type: 'guests' })).toEqual({ guests: power ? [{ id: guest.id, power }] : [] });
      agent.journal.close();
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('keeps a tombstone for a week', async () => {
    const clock = manualClock();
    const agent = startAgent(newPath(), clock);
    await agent.apply(order(2, 2));
    clock.advance(7 * 24 * 3_600_000);
    agent.forgetOldTombstones();
    expect((await agent.apply(order(1, 1, 'running'))).failure.message).toMatch(/later order, with fence 2/);
    clock.advance(1);
    agent.forgetOldTombstones();
    expect(agent.journal.sections()).toEqual([]);
  });
});
