import { beforeAll, describe, expect, it, vi } from 'vitest';
import { unavailable } from '../../../src/base/errors.ts';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { explainAs } from '../../support/explain.ts';
import { GREEN, metalConfig, metalRack, onNetworks } from '../../support/metal-servers.ts';
import { perform } from '../../support/moves.ts';
import { hostOf } from './cloud.ts';

/** Each test has a zone to itself: the memory of its hosts, in GB. */
const ZONES = { tenant: [4, 16], moves: [8, 3, 3], idle: [4], batch: [4, 4], resize: [2, 4], aimed: [2, 1, 2] };

describe('fixes for a server that found no host', () => {
  let admin, tenant, url, scheduler;
  const flavors = {};

  beforeAll(async () => {
    const hosts = Object.entries(ZONES).flatMap(([zone, sizes]) =>
      sizes.map((gb, at) =>
        hostGroup({ name: `${zone}-h${at}`, zone, memory_mb: gb * 1024, ...(gb === 16 && { vif_models: ['virtio'] }) }),
      ),
    );
    ({ admin, url, scheduler } = await startTestCloud({ hosts, config: metalConfig().config }));
    tenant = await admin.addUser('member', 'tenant');
    for (const gb of [1, 2, 3, 8]) flavors[gb] = await admin.addFlavor({ name: `${gb}g`, ram: gb * 1024 });
    await admin.addFlavor({ name: 'private', ram: 4096, 'os-flavor-access:is_public': false });
  });

  const fixesOf = (user, { id }) => ok(user.berth.get(`/decisions/${id}/fixes`));
  const summariesOf = async (user, server) => (await fixesOf(user, server)).fixes.map(({ summary }) => summary);
  const bootOn = (host, gb, fields) => admin.boot({ host, flavorRef: flavors[gb], ...fields });

  async function setService(host, change) {
    const { services } = await ok(admin.compute.get(`/os-services?host=${host}`));
    await ok(admin.compute.put(`/os-services/${services[0].id}`, change));
  }

  async function move(user, id, action) {
    expect((await perform(user, id, action)).status).toBe('VERIFY_RESIZE');
    return perform(user, id, { confirmResize: null });
  }

  it("offers a tenant changes to their own request, each of which boots, and hides them from others'", async () => {
    const imageRef = await tenant.addImage({ hw_vif_model: 'e1000', os_distro: 'debian' });
    const request = { flavorRef: flavors[8], imageRef, availability_zone: 'tenant' };
    const failed = await tenant.boot(request);
    const answer = await fixesOf(tenant, failed);
    expect(answer).toMatchObject({ state: 'does-not-fit', scope: 'request', cut_short: false });
    expect(answer.fixes.map(({ summary }) => summary)).toEqual([
      'Drop the image property hw_vif_model=e1000.',
      'Ask for zone moves.',
      'Ask for 4096 MB of memory instead of 8192.',
      'Use the flavor 3g.',
    ]);
    const follow = {
      'drop-image-property': async () => ({ imageRef: await tenant.addImage({ os_distro: 'debian' }) }),
      'use-zone': ({ zone }) => ({ availability_zone: zone }),
      shrink: async ({ to }) => ({ flavorRef: await admin.addFlavor({ id: 'made', ram: to }) }),
      'use-flavor': ({ id }) => ({ flavorRef: id }),
    };
    for (const [change] of answer.fixes.map(({ changes }) => changes)) {
      const server = await tenant.boot({ ...request, ...(await follow[change.kind](change)) });
      expect(server.status, change.kind).toBe('ACTIVE');
      expect((await fixesOf(tenant, server)).state).toBe('nothing-to-fix');
      await tenant.destroy(server.id);
    }
    await ok(admin.compute.delete('/flavors/made'));

    const stranger = await admin.addUser('member', 'stranger');
    expect((await stranger.berth.get(`/decisions/${failed.id}/fixes`)).status).toBe(404);
    await tenant.destroy(failed.id);
    expect((await fixesOf(tenant, failed)).state).toBe('nothing-to-fix');
  });

  it('tells only an admin which servers to move where, and keeps their group apart', async () => {
    const body = { server_group: { name: 'apart', policy: 'anti-affinity' } };
    const hints = { group: (await ok(admin.compute.post('/os-server-groups', body))).server_group.id };
    const availability_zone = 'moves';
    await bootOn('moves-h0', 1, { name: 'secret-a', availability_zone, hints });
    await bootOn('moves-h0', 2, { name: 'secret-b', availability_zone });
    await bootOn('moves-h1', 1, { availability_zone, hints });
    await bootOn('moves-h2', 2, { availability_zone });
    const request = { flavorRef: flavors[8], availability_zone };
    const failed = await tenant.boot(request);

    expect(await explainAs(url, tenant, failed.id)).toContain('. Ask for 5120 MB of memory instead of 8192.');
    expect(await explainAs(url, tenant, failed.id, '--json')).not.toMatch(/secret|-h\d/);
    const { summary, changes } = (await fixesOf(admin, failed)).fixes.find((fix) => fix.changes.length > 1);
    expect(summary).toBe(
      'Move server secret-b from moves-h0 to moves-h1, and move server secret-a from moves-h0 to moves-h2.',
    );
    for (const { server, to } of changes) await move(admin, server, { migrate: { host: to } });
    expect(await explainAs(url, tenant, failed.id)).toContain('The same request would fit now.');
    expect((await tenant.boot(request)).status).toBe('ACTIVE');
  });

  it('says which host to put back to work, without touching it', async () => {
    await setService('idle-h0', { status: 'disabled', forced_down: true });
    const request = { flavorRef: flavors[1], host: 'idle-h0', availability_zone: 'idle' };
    const failed = await admin.boot(request);
    const printed = JSON.parse(await explainAs(url, admin, failed.id, '--json'));
    expect(printed).toEqual({
      ...(await ok(admin.berth.get(`/decisions/${failed.id}`))),
      fixes: await fixesOf(admin, failed),
    });
    expect(printed.fixes.fixes.map(({ summary }) => summary)).toEqual([
      'Let the scheduler choose the host, and ask for zone aimed.',
      'Bring host idle-h0 back up, and enable host idle-h0.',
    ]);
    expect((await admin.boot(request)).status).toBe('ERROR');
    await setService('idle-h0', { status: 'enabled', forced_down: false });
    expect((await admin.boot(request)).status).toBe('ACTIVE');
  });

  it('judges a request for several as a whole', async () => {
    const request = { flavorRef: flavors[3], availability_zone: 'batch' };
    const failed = await admin.boot({ ...request, min_count: 3 });
    expect((await summariesOf(admin, failed)).slice(0, 3)).toEqual([
      'Ask for zone tenant.',
      'Ask for 2 servers instead of 3.',
      'Ask for 2048 MB of memory instead of 3072.',
    ]);
    expect((await admin.boot({ ...request, min_count: 2 })).status).toBe('ACTIVE');
  });

  it('names a flavor to which a refused resize would succeed', async () => {
    const server = await tenant.boot({ flavorRef: flavors[1], availability_zone: 'resize' });
    await perform(tenant, server.id, { resize: { flavorRef: flavors[8] } });
    const { fixes } = await fixesOf(tenant, server);
    // It is on the larger host, which it must leave.
    expect(fixes.map(({ summary }) => summary)).toEqual([
      'Ask for 2048 MB of memory instead of 8192.',
      'Use the flavor 2g.',
    ]);
    const resized = await move(tenant, server.id, { resize: { flavorRef: fixes[1].changes[0].id } });
    expect(resized.flavor.ram).toBe(2048);
    expect(await explainAs(url, tenant, server.id)).not.toContain('make it fit');
  });

  it('remembers the host that a refused migration asked for', async () => {
    const server = await bootOn('aimed-h0', 2, { availability_zone: 'aimed' });
    await perform(admin, server.id, { migrate: { host: 'aimed-h1' } });
    expect((await summariesOf(admin, server))[0]).toBe('Let the scheduler choose the host.');
    expect(hostOf(await move(admin, server.id, { migrate: null }))).toBe('aimed-h2');
  });

  it("follows a node's port rules, and offers no virtual server in its place", async () => {
    const rack = await metalRack(admin);
    await rack.add({ ports: [GREEN] });
    const networks = await onNetworks(admin, 'web', 'storage');
    const failed = await tenant.boot({ flavorRef: rack.flavorRef, networks });
    for (const user of [tenant, admin])
      expect(await summariesOf(user, failed)).toEqual(['Do without network storage.']);
    expect((await tenant.boot({ flavorRef: rack.flavorRef, networks: networks.slice(0, 1) })).status).toBe('ACTIVE');
  });

  it('still explains when the search fails', async () => {
    const failed = await tenant.boot({ flavorRef: flavors[8], availability_zone: 'idle' });
    const broken = vi.spyOn(scheduler.decider, 'read').mockImplementation(() => {
      throw unavailable('Not now.');
    });
    try {
      expect(await explainAs(url, tenant, failed.id)).toMatch(/8192 MB[^]*Fixes could not be looked for: .*Not now/);
    } finally {
      broken.mockRestore();
    }
  });
});
