import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { GIB } from '../../support/ontap-model.ts';
import { enabling } from '../../support/ontap.ts';
import { startStandInOntap } from '../../support/stand-in-ontap.ts';
import { addShare, addType, api, poolsReported, removeShare, settled } from './administration.ts';

describe('shares on a stand-in for ONTAP', () => {
  const log = testLog();
  let cloud, filer, admin, user, type;

  beforeAll(async () => {
    filer = await startStandInOntap();
    const down = await startStandInOntap();
    down.fault = () => 'lose';
    const config = enabling('gold', 'down') + filer.section('gold') + down.section('down');
    cloud = await startTestCloud({ hosts: [], config, log });
    admin = cloud.admin;
    user = await admin.addUser('member', 'tenant');
    type = await addType(admin, { specs: { share_backend_name: 'gold', dedupe: '<is> True' } });
    await poolsReported(admin, 2);
  });

  beforeEach(() => {
    filer.jobFault = undefined;
  });

  const act = (share, action) => ok(api(user).post(`/shares/${share.id}/action`, action));
  const shown = async (who, share) => (await ok(api(who).get(`/shares/${share.id}`))).share;
  const operationsEnd = () => eventually('the operations to end', async () => (await admin.operations()).length === 0);

  async function expectNothingLeft(share) {
    await removeShare(user, share);
    await operationsEnd();
    expect([filer.volumes, filer.policies.map(({ name }) => name)]).toEqual([[], ['default']]);
    const { findings } = await ok(admin.berth.get('/audit'));
    expect(findings).toMatchObject([{ kind: 'unaudited-backend', resource: 'ontap@down' }]);
  }

  it('live a whole life, beside a filer that is down', async () => {
    const share = await addShare(user, type, 2);
    expect(await shown(admin, share)).toMatchObject({ status: 'available', host: 'ontap@gold#aggr2' });
    const volume = filer.volumeOf(share.id);
    expect(volume).toMatchObject({ size: 2 * GIB, 'efficiency.dedupe': 'background' });
    const { export_locations } = await ok(api(user).get(`/shares/${share.id}/export_locations`));
    expect(export_locations).toContainEqual(
      expect.objectContaining({ path: `[2001:db8::12]:/${volume.name}`, preferred: true }),
    );

    const allow = (access_to, access_level) =>
      act(share, { allow_access: { access_type: 'ip', access_to, access_level } });
    const { access } = await allow('198.51.100.0/24', 'rw');
    await allow('198.51.100.9', 'ro');
    await operationsEnd();
    expect(filer.clientsOf(share.id).map(({ level }) => level)).toEqual(['ro', 'rw']);
    await act(share, { deny_access: { access_id: access.id } });
    await operationsEnd();
    expect(filer.clientsOf(share.id)).toEqual([{ address: expect.stringContaining('198.51.100.9'), level: 'ro' }]);

    volume['space.used'] = 1.5 * GIB;
    for (const [action, new_size, size] of [
      ['extend', 5, 5],
      ['shrink', 1, 5],
      ['shrink', 3, 3],
    ]) {
      await act(share, { [action]: { new_size } });
      expect([await settled(user, share.id), volume.size]).toMatchObject([{ status: 'available', size }, size * GIB]);
    }
    await expectNothingLeft(share);
  });

  it('go to another pool when the first fails', async () => {
    const faults = ['Aggregate aggr2 is being relocated.'];
    filer.jobFault = () => faults.pop();
    const share = await addShare(user, type);
    expect(await shown(admin, share)).toMatchObject({ status: 'available', host: 'ontap@gold#aggr1' });
    expect(filer.volumes).toMatchObject([{ aggregates: [{ uuid: filer.aggregates[0].uuid }] }]);
    await expectNothingLeft(share);
  });

  it("show a failed job's own message to admins alone, and the password to nobody", async () => {
    filer.jobFault = () => 'Node node1 has reached its limit of volumes.';
    const share = await addShare(user, type);
    expect(share.status).toBe('error');
    expect((await shown(admin, share))['berth:backend_fault']).toContain('Node node1 has reached its limit');
    expect(JSON.stringify([share, await ok(api(user).get('/messages'))])).not.toContain('node1');
    const pools = await ok(api(admin).get('/scheduler-stats/pools/detail'));
    expect(JSON.stringify([pools, log.lines, log.lines.map(({ err }) => err?.stack)])).not.toContain('pa55');
    await expectNothingLeft(share);
  });
});
