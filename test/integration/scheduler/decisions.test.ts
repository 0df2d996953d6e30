import { describe, expect, it, vi } from 'vitest';
import { decisionOptions, startDecisions } from '../../../src/decisions/index.ts';
import { retentionOptions, startPurging } from '../../../src/store/index.ts';
import { manualClock } from '../../support/clock.ts';
import { testLog } from '../../support/log.ts';
import { aHost, aSpec, hostsNamed } from '../../support/scheduling.ts';
import { afterwards } from '../../support/scope.ts';
import { settingsOf } from '../../support/serve.ts';
import { testStore } from '../../support/store.ts';
import { schedulerRig } from './rig.ts';

describe('who reads a decision', () => {
  it('shows an admin everything, its project no names, and other projects nothing', async () => {
    const cell = 'secret-cell';
    const rig = await schedulerRig([aHost('secret-tiny', { vcpus: 1, cell }), ...hostsNamed('secret', 3, { cell })]);
    const spec = aSpec({ vcpus: 2 });
    const [id] = (await rig.boot(spec)).ids;
    await rig.db.write((tx) => rig.scheduler.reschedule(tx, spec, id, 'secret-1 is on fire'));
    const get = (...holder) => rig.as(...holder).get(`/berth/v1/decisions/${id}`);

    const [whole] = (await get('admin', 'ops')).body.decisions;
    expect(whole).toMatchObject({
      resource_type: 'server',
      resource_id: id,
      operation: 'create',
      steps: [{ removed: 1, examples: ['secret-tiny'] }],
      chosen: { cell, simulated: true },
      seed: expect.any(Number),
      revision: expect.any(Number),
    });
    expect(whole.ranking).toHaveLength(3);
    expect(JSON.stringify(whole).length).toBeLessThan(2048);

    const { body } = await get('reader', 'alpha');
    expect(JSON.stringify(body)).not.toContain('secret');
    expect(body.decisions[0].summary).toBe(
      'On a host (simulated, zone nova) after 1 reschedule. The first choice was a host (simulated, zone nova): ' +
        'the best of the 3 that fit. Of 4 hosts, 1 has under 2 vCPUs free.',
    );

    const foreign = await get('member', 'beta');
    expect([foreign.status, foreign.body.error.message]).toEqual([404, expect.stringContaining('No decision about')]);
    expect((await get('guest', 'alpha')).status).toBe(403);
    expect((await rig.as('admin', 'ops').get('/berth/v1/decisions/nothing')).status).toBe(404);
    expect((await rig.as('admin', 'ops').get('/berth/v1/decisions/%00')).status).toBe(400);
  });
});

describe('the bounds on decisions', () => {
  it('keep one record small, however much a flavor asks', async () => {
    const traits = Array.from({ length: 100 }, (_, at) => `CUSTOM_${'X'.repeat(200)}${at}`);
    const rig = await schedulerRig(traits.map((trait, at) => aHost(`h${at}`, { traits: [trait] })));
    const extraSpecs = Object.fromEntries(traits.map((trait) => [`trait:${trait}`, 'forbidden']));
    const { ids, fault } = await rig.boot(aSpec({ extraSpecs }));
    expect(fault).toContain('93 fail 93 other checks');
    const [decision] = await rig.decisionsOf(ids[0]);
    expect(decision.steps.reduce((sum, { removed }) => sum + removed, 0)).toBe(100);
    expect(JSON.stringify(decision).length).toBeLessThan(16_384);
  });

  it('drop the oldest past the count, and any past the age', async () => {
    const { api: db } = await testStore();
    const clock = manualClock();
    const settings = settingsOf(decisionOptions, { decisions: { max_records: 3, max_age_days: 1 } });
    const decisions = await startDecisions({ db, settings });
    const purging = startPurging(
      { db, clock, log: testLog(), settings: settingsOf(retentionOptions) },
      decisions.purges,
    );
    afterwards(() => purging.stop());
    const explanation = { candidate_kind: 'host', candidates: 0, steps: [] };
    const recordOf = (_, at) => ({
      resourceType: 'server',
      resourceId: `r${at}`,
      resourceName: null,
      projectId: 'p',
      operation: 'create',
      explanation,
    });
    const leaves = (want) =>
      vi.waitFor(async () => {
        clock.advance(60_000);
        const rows = await db.read((tx) =>
          tx.kysely.selectFrom('decisions').selectAll().orderBy('id').limit(9).execute(),
        );
        expect(rows.map(({ resource_id }) => resource_id)).toEqual(want);
      }, 10_000);

    await db.write((tx) => decisions.record(tx, Array.from({ length: 2500 }, recordOf)));
    await leaves(['r2497', 'r2498', 'r2499']);
    await db.write((tx) =>
      tx.kysely
        .updateTable('decisions')
        .set({ created_at: tx.now - 86_400_001 })
        .where('resource_id', '=', 'r2497')
        .execute(),
    );
    await leaves(['r2498', 'r2499']);
  });
});
