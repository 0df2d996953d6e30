import { sql } from 'kysely';
import { expect, it } from 'vitest';
import { bigSnapshot } from '../../../bench/snapshots.ts';
import { ok } from '../../support/client.ts';
import { startTestTwin } from '../../support/cloud.ts';

const OUTERMOST = ['00000000-0000-4000-8000-000000000000', 'ffffffff-ffff-4fff-bfff-ffffffffffff'];

it('looks once at each server, provider and project of a cloud that it must read in parts', async () => {
  const made = bigSnapshot({ hosts: 210, servers: 510, cells: 2 });
  const projectOf = ({ project }) => project[0].repeat(32);
  const snapshot = {
    ...made,
    groups: [],
    servers: made.servers.map((s) => ({ ...s, project: projectOf(s), group: null })),
  };
  const { admin, inlets } = await startTestTwin(snapshot);
  await inlets.db.write(async (tx) => {
    const owner = { consumerType: 'INSTANCE', projectId: 'p', userId: 'u' };
    const allocations = { [snapshot.providers[0].uuid]: { VCPU: 1 } };
    await inlets.placement.claim(tx, ...OUTERMOST.map((consumer) => ({ ...owner, consumer, allocations })));
    await sql`update placement_allocations set amount = amount + 1 where resource_class = 'VCPU'`.execute(tx.kysely);
    await sql`delete from quota_usage where project_id > '8'`.execute(tx.kysely);
    await sql`update quota_usage set amount = amount + 1`.execute(tx.kysely);
  });

  const { findings } = await ok(admin.berth.get('/audit'));
  const found = (kind) => findings.filter((finding) => finding.kind === kind).map(({ resource }) => resource);
  expect(found('wrong-claim-size').sort()).toEqual(snapshot.servers.map(({ id }) => id).sort());
  expect(found('leaked-claim')).toEqual(OUTERMOST);
  expect(found('usage-drift').sort()).toEqual(snapshot.providers.map(({ uuid }) => uuid).sort());
  expect(new Set(found('quota-drift'))).toEqual(new Set(snapshot.servers.map(projectOf)));
});
