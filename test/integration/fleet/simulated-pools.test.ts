import { describe, expect, it } from 'vitest';
import { agentBackends } from '../../../src/services/share/backends/agent.ts';
import { aHostGroup, fenced, testFleet } from '../../support/fleet.ts';
import { shareBackendContract } from '../../support/share-backend-contract.ts';

const { signal } = fenced(0);
const POOL = { name: 'filer@a#one', total_gb: 100, free_gb: 40 };
const SHARE = { id: 'share-1', backend: 'a', pool: 'one', sizeGb: 10, thin: false, clients: [] };

async function storage(plan = { pools: [POOL] }) {
  const cloud = await testFleet(plan);
  const backends = await agentBackends({ db: cloud.store.api, fleet: cloud.fleet }).backends();
  return {
    ...cloud,
    backends,
    backend: backends[0],
    async restart(changes) {
      await cloud.stop();
      return storage({ ...cloud.settings, ...changes });
    },
  };
}

const freeIn = async (backend) =>
  Object.fromEntries((await backend.pools(signal)).map(({ name, freeGb }) => [name, freeGb]));

describe('simulated pools', () => {
  shareBackendContract(async () => {
    const { backend, simulator } = await storage();
    return {
      backend,
      inspect: ({ id }) => simulator.volumeOf(id),
      fill: ({ id }, gb) => simulator.fillShare(id, gb),
      lose: ({ id }) => simulator.loseShare(id),
    };
  });

  it('shows compute only the hosts that have a hypervisor', async () => {
    const { backends, heard, hosts } = await storage({
      groups: [aHostGroup('both', { zone: 'az1' })],
      pools: [POOL, { ...POOL, name: 'both@a#one' }, { ...POOL, name: 'both@b#one', zone: 'az2' }],
    });
    expect(backends).toMatchObject([
      { name: 'both@a', zone: 'az1', simulated: true },
      { name: 'both@b', zone: 'az2' },
      { name: 'filer@a', zone: undefined },
    ]);
    expect(heard.reported).toEqual(['both']);
    expect(await hosts()).toMatchObject([{ name: 'both' }]);
  });

  it('tells compute of a host that loses its hypervisor and keeps its pools', async () => {
    const first = await storage({ groups: [aHostGroup('filer')], pools: [POOL] });
    await first.backend.create(SHARE, fenced(1));
    const { heard, backend } = await first.restart({ groups: [], pools: [POOL] });
    expect(heard.removed).toEqual(['filer']);
    expect(await backend.volumes(signal)).toEqual([{ id: SHARE.id, pool: 'one' }]);
  });

  it('counts a thick share whole and a thin one as it is written', async () => {
    const { backend, simulator } = await storage();
    const { exportLocations } = await backend.create(SHARE, fenced(1));
    expect(exportLocations).toEqual(['simulated.invalid:/share-1']);
    await backend.create({ ...SHARE, id: 'thin', sizeGb: 500, thin: true }, fenced(1));
    simulator.fillShare('thin', 5);
    expect(await freeIn(backend)).toEqual({ one: 25 });
    await expect(backend.resize({ ...SHARE, sizeGb: 36 }, fenced(2))).rejects.toThrow('has 25 GiB free, and 26');
    await backend.remove(SHARE, fenced(3));
    expect(await freeIn(backend)).toEqual({ one: 35 });
  });

  it('keeps a pool that has shares when it leaves the file, and drops an empty one', async () => {
    const first = await storage({ pools: [POOL, { ...POOL, name: 'filer@a#two' }, { ...POOL, name: 'other@a#one' }] });
    await first.backend.create(SHARE, fenced(1));
    const second = await first.restart({ pools: [] });
    expect(second.backends).toHaveLength(1);
    expect(await freeIn(second.backend)).toEqual({ one: 30 });
    expect(JSON.stringify(second.log)).toContain('filer@a#one has left the fleet file');
    await second.backend.remove(SHARE, fenced(2));
    expect((await second.restart({ pools: [] })).backends).toEqual([]);
  });

  it('carries on without a file, and does not make a lost volume again at the next start', async () => {
    const first = await storage();
    await first.backend.create(SHARE, fenced(1));
    await first.backend.create({ ...SHARE, id: 'kept' }, fenced(1));
    first.simulator.loseShare(SHARE.id);
    const second = await first.restart({});
    await expect.poll(() => JSON.stringify(second.log)).toContain('The volume of share share-1 is not on this host.');
    expect(await second.backend.volumes(signal)).toEqual([{ id: 'kept', pool: 'one' }]);
  });

  it('refuses a create that comes after its own undo', async () => {
    const { backend } = await storage();
    await backend.remove(SHARE, fenced(2));
    await expect(backend.create(SHARE, fenced(1))).rejects.toThrow('has fence 1, and 2 came before it');
    expect(await backend.volumes(signal)).toEqual([]);
  });

  it('leaves a share alone when it is removed from a pool that it was only tried on', async () => {
    const { backend, simulator } = await storage({ pools: [POOL, { ...POOL, name: 'filer@a#two' }] });
    simulator.breakHost('filer', ({ spec }) => spec?.pool === 'one');
    await expect(backend.create(SHARE, fenced(1))).rejects.toThrow('broken on purpose');
    await backend.create({ ...SHARE, pool: 'two' }, fenced(2));
    await backend.remove(SHARE, fenced(3));
    expect(await backend.volumes(signal)).toEqual([{ id: SHARE.id, pool: 'two' }]);
  });

  it('will not remove a host that has shares', async () => {
    const { backend, serve } = await storage();
    await backend.create(SHARE, fenced(1));
    const admin = (await serve()).as('admin', 'p');
    const refused = await admin.delete('/berth/v1/hosts/filer');
    expect(refused.status).toBe(409);
    expect(refused.body.error.message).toBe('Host filer must keep backend a, which has 1 share.');
    await backend.remove(SHARE, fenced(2));
    expect((await admin.delete('/berth/v1/hosts/filer')).status).toBe(204);
  });
});
