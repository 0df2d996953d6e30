import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfiguration } from '../../../src/app/config/index.ts';
import { allOptions } from '../../../src/app/tables.ts';
import { twinOf } from '../../../src/app/twin/index.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud, startTestTwin } from '../../support/cloud.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';
import { newConnection } from '../../support/store.ts';

const small = (changes) =>
  aSnapshot({
    hosts: [{ name: 'one' }, { name: 'two', cell: 'cell2', disabled: true }],
    aggregates: [{ name: 'both', hosts: ['one', 'two'] }],
    groups: [{ name: 'near', policy: 'affinity' }],
    servers: [
      { name: 'a', host: 'one', group: 'near' },
      { name: 'b', host: 'two' },
    ],
    ...changes,
  });

function configurationOf({ presets }, text = '') {
  const file = join(scratchDirectory(), 'berth.conf');
  writeFileSync(file, text);
  return loadConfiguration(allOptions, { files: [file], presets });
}

const serversIn = async ({ admin }) => (await ok(admin.compute.get('/servers/detail?all_tenants=1'))).servers;

describe('starting a twin', () => {
  it('resumes after a start that was cut short in any step', async () => {
    const place = { directory: scratchDirectory(), connection: await newConnection() };
    let [cloud, failures] = [undefined, 0];
    while (!cloud) {
      const twin = await twinOf(small());
      // Each start finishes one step, and dies between the next one's effects and its mark.
      let writes = 0;
      const dying = (db) => ({
        read: (body) => db.read(body),
        write: (body) => (writes++ === 1 ? Promise.reject(new Error('cut short')) : db.write(body)),
      });
      const load = (parts) => twin.load({ ...parts, db: dying(parts.db) });
      cloud = await startTestCloud({ ...place, twin: { ...twin, load } }).catch((error) => {
        expect(error.message).toContain('cut short');
        failures++;
      });
    }
    expect(failures).toBeGreaterThanOrEqual(8);
    expect((await serversIn(cloud)).map(({ name }) => name).sort()).toEqual(['a', 'b']);
    const { usages } = await ok(cloud.admin.placement.get(`/resource_providers/${idOf('one')}/usages`));
    expect(usages).toEqual({ VCPU: 1, MEMORY_MB: 1024, DISK_GB: 10 });
    await cloud.expectClean();
  });

  it('does not bring back what was changed or removed, and takes its data for no other use', async () => {
    const first = await startTestTwin(small());
    const place = { directory: first.directory, connection: first.connection };
    await first.admin.destroy(idOf('b'));
    await ok(first.admin.image.delete(`/images/${idOf('plain')}`));
    await first.expectClean();
    await first.stop();

    await expect(startTestTwin(small({ servers: [] }), place)).rejects.toThrow('the twin of another snapshot');
    await expect(startTestCloud(place)).rejects.toThrow("belongs to a snapshot's twin. Give that snapshot");
    const twin = await twinOf(small());
    const again = await startTestCloud({ ...place, twin });
    expect((await serversIn(again)).map(({ name }) => name)).toEqual(['a']);
    expect((await ok(again.admin.image.get('/images'))).images).toEqual([]);
    expect(twin.describe(configurationOf(twin))).toContain('It carries on where it was.');
  });

  it("refuses another cloud's data, and leaves it as it was", async () => {
    const cloud = await startTestCloud();
    await cloud.stop();
    const { directory, connection } = cloud;
    await expect(startTestTwin(small(), { directory, connection })).rejects.toThrow('Leave out --snapshot');
    if (connection) await expect(startTestTwin(small(), { connection })).rejects.toThrow('The database belongs to');
    expect(await serversIn(await cloud.restart())).toEqual([]);
  });

  it('names what it cannot load', async () => {
    const snapshot = small();
    snapshot.providers[1].name = 'one';
    await expect(startTestTwin(snapshot)).rejects.toThrow('its providers: Conflicting resource provider name: one');
  });

  it('says what cannot be reproduced, and does as it says', async () => {
    const snapshot = small({
      hosts: [
        { name: 'rack 1/a', cell: 'Cell One', zone: 'dc:1' },
        { name: 'rack-1-a', zone: 'dc:1', service: 'shared' },
      ],
      aggregates: [],
      flavors: [{ name: 'small' }, { name: 'odd', extra_specs: { 'trait:NEWER_THAN_BERTH': 'required' } }],
      images: [{ name: 'plain', properties: { hw_video_model: 'hologram' } }],
      servers: [
        { name: 'pinned\u001b[2J', host: 'rack 1/a', zone: 'dc:1', status: 'REBOOT', flavor: 'odd' },
        { name: 'moving', host: 'rack 1/a', status: 'RESIZE' },
      ],
    });
    const [, moving] = snapshot.servers;
    snapshot.other_claims.push({ consumer: idOf('migration'), allocations: moving.allocations });
    moving.allocations = { [idOf('rack-1-a')]: Object.values(moving.allocations)[0] };
    snapshot.providers[0].traits.push('NEWER_THAN_BERTH');
    snapshot.gaps.push('There is no image service.');

    const twin = await twinOf(snapshot);
    const cloud = await startTestCloud({ twin });
    const places = (await serversIn(cloud)).map((each) => [
      each['OS-EXT-SRV-ATTR:host'],
      each['OS-EXT-AZ:availability_zone'],
      each.status,
    ]);
    expect(places.sort()).toEqual([
      ['rack-1-a', 'dc-1', 'ACTIVE'],
      ['rack-1-a-2', 'dc-1', 'ACTIVE'],
    ]);
    await cloud.expectClean();
    expect(twin.describe(configurationOf(twin)).split('\n').slice(4)).toEqual([
      'It differs from the original:',
      '  - A host whose name Berth does not allow is renamed: rack 1/a as rack-1-a-2.',
      '  - A cell whose name Berth does not allow is renamed: Cell One as cell-one.',
      '  - A zone whose name Berth does not allow is renamed: dc:1 as dc-1.',
      '  - A hypervisor that shares its compute service has one of its own: rack-1-a.',
      '  - Servers do without a device model that Berth does not know: hw_video_model=hologram of image plain.',
      '  - A server that was busy is ACTIVE: pinned [2J (REBOOT).',
      '  - A server in the midst of a move is ACTIVE on the host that holds its claim: moving (RESIZE).',
      `  - A claim of no placed server, such as that of a move, keeps its room until it is deleted: ${idOf('migration')}.`,
      'The snapshot has gaps:',
      '  - There is no image service.',
    ]);
  });

  it('names the servers whose claims do not match their flavors', async () => {
    const claiming = (name, amounts) => ({ name, host: 'a', allocations: { [idOf('a')]: amounts } });
    const servers = [
      { name: 'sound', host: 'a' },
      { ...claiming('volume', { VCPU: 1, MEMORY_MB: 1024 }), image: null },
      claiming('diskless', { VCPU: 1, MEMORY_MB: 1024 }),
      { name: 'unclaimed', host: 'a', allocations: {} },
    ];
    const twin = await twinOf(aSnapshot({ hosts: [{ name: 'a' }], servers }));
    expect(twin.describe(configurationOf(twin))).toContain('berth audit reports its server: diskless, unclaimed.');
  });
});

describe("a twin's configuration", () => {
  it("has the snapshot's scheduler options under the operator's, and never its plug-ins", async () => {
    const filter_scheduler = { ram_weight_multiplier: '-1', cpu_weight_multiplier: '3', plugins: '/somewhere/code.js' };
    const twin = await twinOf({ ...small(), scheduler_options: { filter_scheduler } });
    const configuration = configurationOf(twin, '[filter_scheduler]\ncpu_weight_multiplier = 5\n[quota]\ncores = 9\n');
    expect(configuration.settings).toMatchObject({
      filter_scheduler: { ram_weight_multiplier: -1, cpu_weight_multiplier: 5, plugins: [] },
      quota: { cores: 9, instances: -1 },
    });
    expect(() => twin.checkConfiguration(configuration)).not.toThrow();
    expect(twin.describe(configuration).split('\n').slice(1, 4)).toEqual([
      "The scheduler has the snapshot's own options, but for cpu_weight_multiplier.",
      'Moves between cells are allowed.',
      'Quotas are off, but for cores.',
    ]);
    expect(twin.describe(configuration)).toContain('plug-ins are left out');
  });

  it.each([
    ['[ovn] ovn_nb_connection', '[ovn]\novn_nb_connection = unix:/nowhere/nb.sock'],
    ['[DEFAULT] enabled_share_backends', '[DEFAULT]\nenabled_share_backends = filer'],
    ['[netapp_active_iq] aiq_hostname', '[netapp_active_iq]\naiq_hostname = 127.0.0.1'],
    ['[webhook:edge]', '[webhook:edge]\nurl = http://127.0.0.1:9/'],
    ['[switch:tor]', '[switch:tor]\nbridge = br0'],
    ['[oslo_messaging_notifications] driver', '[oslo_messaging_notifications]\ndriver = messagingv2'],
    ['[glance_store] filesystem_store_datadir', '[glance_store]\nfilesystem_store_datadir = images'],
    ['[glance_store] default_store', '[glance_store]\ndefault_store = s3'],
  ])('may not have %s', async (label, text) => {
    const twin = await twinOf(small());
    expect(() => twin.checkConfiguration(configurationOf(twin, text))).toThrow(`${label}: a twin is simulated`);
  });

  it("may not give out another cloud's address as its own", async () => {
    const twin = await twinOf(small());
    const configuration = configurationOf(twin, '[DEFAULT]\npublic_endpoint = https://cloud.invalid');
    expect(() => twin.checkConfiguration(configuration)).toThrow(/\[DEFAULT\] public_endpoint: .*a real cloud's/);
  });

  it('may not have the database of a whole nova.conf', async () => {
    const text =
      '[DEFAULT]\ntransport_url = rabbit://127.0.0.1:9/\n[database]\nconnection = postgresql://127.0.0.1:9/nova';
    const twin = await twinOf(small());
    expect(() => twin.checkConfiguration(configurationOf(twin, text))).toThrow(
      /\[database\] connection: .*a real cloud's/,
    );
  });
});
