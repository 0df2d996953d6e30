import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { WouldLoseData } from '../../../../src/services/share/backends/backend.ts';
import { GIB } from '../../../support/ontap-model.ts';
import { backendOnStandIn, enabling, openOntap } from '../../../support/ontap.ts';
import { shareBackendContract } from '../../../support/share-backend-contract.ts';
import { ONTAP_PASSWORD } from '../../../support/stand-in-ontap.ts';

const signal = new AbortController().signal;
const order = (fence = 1) => ({ fence, signal });
const OLD = [{ address: '192.0.2.7', level: 'rw' }];
const NEW = [
  { address: '2001:db8::/64', level: 'ro' },
  { address: '0.0.0.0/0', level: 'rw' },
];
const aShare = (fields) => ({
  id: randomUUID(),
  backend: 'a',
  pool: 'aggr1',
  sizeGb: 2,
  thin: false,
  clients: OLD,
  ...fields,
});
const countsOf = ({ volumes, policies }) => ({ volumes: volumes.length, policies: policies.length - 1 });
const NOTHING = { volumes: 0, policies: 0 };
const ONE = { volumes: 1, policies: 1 };

async function withShare(lines) {
  const rig = await backendOnStandIn(lines);
  const share = aShare();
  await rig.backend.create(share, order(), {});
  return { ...rig, share };
}

describe('the ONTAP backend, by the contract', () => {
  shareBackendContract(async () => {
    const { backend, filer } = await backendOnStandIn();
    return {
      backend,
      inspect: ({ id }) =>
        filer.volumeOf(id) && { sizeGb: filer.volumeOf(id).size / GIB, clients: filer.clientsOf(id) },
      fill: ({ id }, gb) => (filer.volumeOf(id)['space.used'] = gb * GIB),
      lose: () => filer.volumes.pop(),
    };
  });
});

describe('a volume on ONTAP', () => {
  it("is exported by every NFS interface, its own node's first", async () => {
    const { backend, filer } = await backendOnStandIn();
    const share = aShare({ pool: 'aggr2', thin: true });
    const path = `/share_${share.id.replaceAll('-', '_')}`;
    expect(await backend.create(share, order(), {})).toEqual({
      exportLocations: [`[2001:db8::12]:${path}`, `192.0.2.11:${path}`],
    });
    expect(filer.volumes).toMatchObject([
      { 'guarantee.type': 'none', aggregates: [{ uuid: filer.aggregates[1].uuid }] },
    ]);
    filer.interfaces.length = 0;
    await expect(backend.create(aShare(), order(), {})).rejects.toThrow('no enabled interface');
    expect(countsOf(filer)).toEqual(ONE);
  });

  it.each([
    [{ dedupe: '<is> True' }, { 'efficiency.dedupe': 'background' }],
    [{ 'netapp:compression': 'true' }, { 'efficiency.dedupe': 'background', 'efficiency.compression': 'background' }],
    [{ 'capabilities:dedupe': 'False' }, { 'efficiency.dedupe': 'none', 'efficiency.compression': 'none' }],
    [
      { 'netapp:max_files': '5000', 'netapp:hide_snapdir': 'true' },
      { 'files.maximum': 5000, snapshot_directory_access_enabled: false },
    ],
    [
      { 'netapp:language': 'c.utf_8', 'netapp:snapshot_policy': 'none' },
      { language: 'c.utf_8', 'snapshot_policy.name': 'none' },
    ],
    [{ 'netapp:adaptive_qos_policy_group': 'extreme' }, { 'qos.policy.name': 'extreme' }],
    [{ 'netapp:thin_provisioned': 'false', 'netapp:aiq_performance_level': 'x' }, { 'guarantee.type': 'volume' }],
  ])('honours %j', async (extraSpecs, wanted) => {
    const { backend, filer } = await backendOnStandIn();
    await backend.create(aShare(), order(), extraSpecs);
    expect(filer.volumes).toMatchObject([wanted]);
  });

  it.each([
    [{ 'netapp:maxiops': '100' }, 'netapp:maxiops is not supported'],
    [{ 'netapp:dedup': 'maybe' }, 'must be True or False'],
    [{ dedupe: 'True', 'netapp:dedup': 'False' }, 'netapp:dedup contradicts dedupe'],
    [{ dedupe: 'False', compression: 'True' }, 'needs dedupe'],
    [{ 'netapp:thin_provisioned': 'true' }, 'needs thin_provisioning=True'],
    [{ 'netapp:max_files': '1e3' }, 'a whole number'],
  ])('refuses %j before any request', async (extraSpecs, cause) => {
    const { backend, filer } = await backendOnStandIn();
    await expect(backend.create(aShare(), order(), extraSpecs)).rejects.toThrow(cause);
    expect(filer.requests).toEqual([]);
  });

  it('is neither listed nor touched by another cloud, backend or pool', async () => {
    const { backend, filer, share } = await withShare();
    const before = structuredClone([filer.volumes, filer.policies]);
    const otherCloud = (await openOntap(enabling('a') + filer.section('a'), { cloudId: 'cloud-2' })).backend;
    const otherBackend = (await openOntap(enabling('b') + filer.section('b'))).backend;
    for (const [stranger, pool] of [
      [otherCloud, 'aggr1'],
      [otherBackend, 'aggr1'],
      [backend, 'aggr2'],
    ]) {
      for (const call of ['create', 'resize', 'setClients', 'remove']) {
        await expect(stranger[call]({ ...share, pool, sizeGb: 3 }, order(2), {})).rejects.toThrow(
          'does not say that this cloud',
        );
      }
    }
    expect([filer.volumes, filer.policies]).toEqual(before);
    expect([await otherCloud.volumes(signal), await otherBackend.volumes(signal)]).toEqual([[], []]);
    filer.volumes.push(
      { ...filer.volumes[0], name: 'share_clone' },
      { ...filer.volumes[0], name: 'share_x', comment: '{' },
    );
    expect(await backend.volumes(signal)).toEqual([{ id: share.id, pool: 'aggr1' }]);
  });

  it('refuses an order with an older fence', async () => {
    const { backend, filer, share } = await withShare();
    await backend.setClients({ ...share, clients: NEW }, order(5));
    for (const call of ['create', 'resize', 'setClients', 'remove']) {
      await expect(backend[call](share, order(4), {})).rejects.toThrow('A later operation');
    }
    expect(filer.clientsOf(share.id)).toEqual(NEW);
  });

  it('is not shrunk into its snapshot reserve, nor below what was written after the check', async () => {
    const { backend, filer, share } = await withShare();
    const [volume] = filer.volumes;
    volume['space.used'] = 0.97 * GIB;
    await expect(backend.resize({ ...share, sizeGb: 1 }, order())).rejects.toThrow(
      'holds 0.97 GiB, and would have room for 0.95',
    );
    volume['space.used'] = 0;
    filer.fault = ({ method }) => {
      if (method === 'PATCH') volume['space.used'] = 1.5 * GIB;
    };
    await expect(backend.resize({ ...share, sizeGb: 1 }, order())).rejects.toBeInstanceOf(WouldLoseData);
    expect(volume.size).toBe(2 * GIB);
  });

  it('outwaits a policy that is still held, though only when it is removed, and not for ever', async () => {
    const { backend, filer, share, clock, log } = await withShare();
    const isDrop = ({ method, path }) => method === 'DELETE' && path.includes('export-policies');
    filer.fault = (request) => (isDrop(request) ? 'busy' : clock.skip(25_000));
    await backend.setClients({ ...share, clients: NEW }, order());
    expect(filer.clientsOf(share.id)).toEqual(NEW);
    expect(log.lines.at(-1).message).toContain('was left on ONTAP');
    await expect(backend.remove(share, order())).rejects.toThrow('The object is in use.');
    const faults = ['busy', 'busy'];
    filer.fault = (request) => isDrop(request) && faults.pop();
    await backend.remove(share, order());
    expect(countsOf(filer)).toEqual(NOTHING);
  });

  it('is never open to the default policy while it is mounted', async () => {
    const { backend, filer, share } = await withShare();
    const seen = new Set();
    filer.fault = () => {
      for (const volume of filer.volumes)
        if (volume['nas.export_policy.name'] === 'default') seen.add(volume['nas.path']);
    };
    await backend.remove(share, order());
    expect([...seen]).toEqual(['']);
  });
});

describe("ONTAP's jobs", () => {
  it('WEAK: a failed job ends the wait at once, with its own message', async () => {
    const { backend, filer } = await backendOnStandIn();
    filer.jobFault = () => `Aggregate aggr1 is being relocated. ${ONTAP_PASSWORD}`;
    await expect(backend.create(aShare(), order(), {})).rejects.toThrow(
      /^ONTAP's job failed: Aggregate aggr1 is being relocated. \*\*\*$/,
    );
    expect(filer.requests.filter(({ path }) => path.includes('/jobs/')).length).toBeLessThan(4);
  });

  it('are given up after the time-out', async () => {
    const { backend, filer, clock } = await backendOnStandIn();
    filer.fault = () => clock.skip(25_000);
    filer.holdsJobs = true;
    await expect(backend.create(aShare(), order(), {})).rejects.toThrow('is still running after 60 s');
  });

  /** Gives a call up while its job runs. The job ends only once the next call is seen to wait for it. */
  async function abandon(filer, call) {
    const stop = new AbortController();
    const isPoll = ({ path }) => path.includes('/jobs/');
    filer.holdsJobs = true;
    filer.fault = (request) => void (isPoll(request) && stop.abort(new Error('given up')));
    await expect(call({ fence: 1, signal: stop.signal })).rejects.toThrow('given up');
    filer.fault = (request) => void (isPoll(request) && filer.finishJobs());
  }

  it.each([
    ['remove', NOTHING],
    ['create', ONE],
  ])('are waited for by a %s that follows a create', async (next, wanted) => {
    const { backend, filer } = await backendOnStandIn();
    const share = aShare();
    await abandon(filer, (given) => backend.create(share, given, {}));
    await backend[next](share, order(2), {});
    expect(filer.jobs.filter(({ state }) => state !== 'success')).toEqual([]);
    expect(countsOf(filer)).toEqual(wanted);
  });

  it('cannot overtake the resize that undoes theirs', async () => {
    const { backend, filer, share } = await withShare();
    await abandon(filer, (given) => backend.resize({ ...share, sizeGb: 9 }, given));
    await backend.resize(share, order(2));
    filer.finishJobs();
    expect(filer.volumes[0].size).toBe(2 * GIB);
  });

  it('cannot make a volume from a request that arrives after the removal', async () => {
    const { backend, filer, share } = await withShare();
    const { body } = filer.requests.find(({ method, path }) => method === 'POST' && path.endsWith('/volumes'));
    await backend.remove(share, order(2));
    expect(filer.createVolume(body)).toThrow('does not exist');
  });
});

describe.each(['refuse', 'lose'])('a fault (%s) at each request', (kind) => {
  const specs = { compression: 'True' };
  const calls = {
    create: (backend, share) => backend.create(share, order(), specs),
    resize: (backend, share) => backend.resize({ ...share, sizeGb: 3 }, order()),
    setClients: (backend, share) => backend.setClients({ ...share, clients: NEW }, order()),
    remove: (backend, share) => backend.remove(share, order()),
  };

  it.each([
    ['create', 'create', ONE, { 'efficiency.compression': 'background' }, OLD],
    ['create', 'remove', NOTHING],
    ['resize', 'resize', ONE, { size: 3 * GIB }, OLD],
    ['setClients', 'setClients', ONE, {}, NEW],
    ['setClients', 'remove', NOTHING],
    ['remove', 'remove', NOTHING],
  ])('of %s leaves nothing stray after %s', async (cut, next, counts, fields, clients) => {
    const { backend, filer } = await backendOnStandIn();
    await backend.pools(signal);
    let at = 0;
    for (let isReached = true; isReached; at++) {
      const share = aShare();
      filer.volumes.length = 0;
      filer.policies.length = 1;
      if (cut !== 'create') await backend.create(share, order(), {});
      const lists = [];
      let requests = 0;
      filer.fault = () => {
        if (filer.volumeOf(share.id)?.['nas.path']) lists.push(filer.clientsOf(share.id));
        return requests++ === at ? kind : undefined;
      };
      await calls[cut](backend, share).catch((error) => expect(error.message).toMatch(/Internal error|Cannot reach/));
      isReached = requests > at;
      requests = Infinity;
      await calls[next](backend, share);

      expect(countsOf(filer), `request ${at}`).toEqual(counts);
      for (const list of lists) expect([OLD, NEW]).toContainEqual(list);
      if (fields) expect([filer.volumes[0], filer.clientsOf(share.id)]).toMatchObject([fields, clients]);
    }
    expect(at).toBeGreaterThan(5);
  });
});
