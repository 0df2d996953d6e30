import { beforeEach, describe, expect, it, vi } from 'vitest';
import { placementRules } from '../../../src/services/placement/index.ts';
import { ok } from '../../support/client.ts';
import { manualClock } from '../../support/clock.ts';
import { aFleetHost, testHosts } from '../../support/compute-admin.ts';
import { serveApis } from '../../support/serve.ts';

describe("an operator's edit of a host's provider", () => {
  const [host, other] = [aFleetHost('h1', { zone: 'east' }), aFleetHost('h2')];
  const path = `/resource_providers/${host.uuid}`;
  let cloud, clock, api;

  beforeEach(async () => {
    clock = manualClock();
    cloud = await testHosts({ clock });
    await cloud.report(host, other);
    api = (await serveApis([cloud.placement.api], [placementRules]))
      .as('admin', 'ops')
      .at('/placement', 'placement 1.39');
  });

  const read = async (part) => (await ok(api.get(`${path}/${part}`)))[part];
  async function replace(part, value) {
    const { generation } = await ok(api.get(path));
    await ok(api.put(`${path}/${part}`, { resource_provider_generation: generation, [part]: value }));
  }
  const soon = (part, want) =>
    vi.waitFor(
      async () => {
        clock.advance(60_000);
        expect(await read(part)).toEqual(want);
      },
      { timeout: 10_000 },
    );

  it.each([
    ['deletes it', () => api.delete(path)],
    ['renames it', () => api.put(path, { name: 'h3' })],
    ['gives it a parent', () => api.put(path, { name: 'h1', parent_provider_uuid: other.uuid })],
  ])('is refused if it %s', async (_, edit) => {
    const { status, body } = await edit();
    expect([status, body?.errors?.[0].detail]).toEqual([409, expect.stringContaining('is the host h1')]);
    await ok(api.put(path, { name: 'h1', parent_provider_uuid: null }));
  });

  it.each([false, true])('keeps its traits, and those that it wiped come back (disabled: %s)', async (disabled) => {
    if (disabled) await ok(cloud.admin().put('/os-services/disable', { host: 'h1', binary: 'nova-compute' }));
    const before = await read('traits');
    await replace('traits', ['STORAGE_DISK_SSD']);
    await soon('traits', expect.arrayContaining([...before, 'STORAGE_DISK_SSD']));
  });

  it('keeps its aggregates, and those that it wiped come back', async () => {
    const [east] = await read('aggregates');
    await replace('aggregates', [other.uuid]);
    await soon('aggregates', expect.arrayContaining([east, other.uuid]));
  });

  it('keeps its ratio, and the totals that it changed or wiped come back', async () => {
    const before = await read('inventories');
    const VCPU = { ...before.VCPU, allocation_ratio: 3 };
    await replace('inventories', { VCPU: { ...VCPU, total: 999 } });
    await soon('inventories', { ...before, VCPU });
  });
});
