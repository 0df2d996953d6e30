import { describe, expect, it } from 'vitest';
import { Rehearsal, flavorOf, imageOf, searchFixes, stageOf } from '../../../src/rehearsal/index.ts';
import { schedulerOptions } from '../../../src/services/compute/index.ts';
import { settingsOf } from '../../support/serve.ts';
import { aSnapshot, idOf, rehearse } from '../../support/snapshots.ts';

const GOLD = { 'trait:CUSTOM_GOLD': 'required' };
const FLAVORS = [1, 2, 3, 4, 6, 8].map((gb) => ({ name: `${gb}g`, ram_mb: gb * 1024 }));
const host = (name, fields) => ({ name, memory_mb: 8192, ...fields });
const on = (host, name, flavor = '1g', fields = {}) => ({ host, name, flavor, ...fields });
const rule = (policy) => ({ id: idOf('group'), policy, maxPerHost: 1 });

function search({ flavor, image, spec, options, settings, edit, offered = [], ...cloud }) {
  const snapshot = aSnapshot({ flavors: FLAVORS, ...cloud });
  edit?.(snapshot);
  const asked = aSnapshot({ flavors: [{ name: 'asked', ...flavor }, ...offered], images: [{ name: 'i', ...image }] });
  const flavors = asked.flavors.map(flavorOf);
  const request = { projectId: 'red', userId: '', flavor: flavors[0], image: imageOf(asked.images[0]), hints: {} };
  return searchFixes(rehearse(snapshot, settings), { ...request, ...spec }, { flavors, ...options });
}

const summaries = ({ fixes }) => fixes.map(({ summary }) => summary);

describe('the smallest fixes', () => {
  it.each([
    {
      name: 'drops the one image property that is in the way',
      hosts: [host('a')],
      image: { properties: { os_distro: 'debian', hw_vif_model: 'e1000' } },
      settings: { scheduler: { image_metadata_prefilter: true } },
      want: ['Drop the image property hw_vif_model=e1000.'],
    },
    {
      name: "never drops an image's architecture",
      hosts: [host('a', { capabilities: { architectures: ['x86_64'] } })],
      image: { properties: { hw_architecture: 'aarch64' } },
      want: [],
    },
    {
      name: 'drops an extra spec, or names the nearest flavor that fits',
      hosts: [host('a')],
      flavor: { ram_mb: 4096, extra_specs: { ...GOLD, 'quota:cpu_shares': '5' } },
      offered: [{ name: 'far' }, { name: 'near', ram_mb: 4096 }, { name: 'larger', ram_mb: 4097 }],
      want: ['Use the flavor near.', 'Drop the extra spec trait:CUSTOM_GOLD=required.'],
    },
    {
      name: 'gives the most memory that fits',
      hosts: [host('a'), host('b', { memory_mb: 9001 })],
      flavor: { ram_mb: 10_000 },
      want: ['Ask for 9001 MB of memory instead of 10000.'],
    },
    {
      name: "keeps to an inventory's step size",
      hosts: [host('a', { memory_mb: 9001 })],
      edit: ({ providers }) => Object.assign(providers[0].inventories.MEMORY_MB, { min_unit: 512, step_size: 512 }),
      flavor: { ram_mb: 10_240 },
      want: ['Ask for 8704 MB of memory instead of 10240.'],
    },
    {
      name: 'does not go below what the image needs',
      hosts: [host('a')],
      flavor: { ram_mb: 10_000 },
      image: { min_ram_mb: 9000 },
      offered: [{ name: 'too small' }],
      want: [],
    },
    {
      name: 'takes from either disk, the lesser share first',
      hosts: [host('a', { disk_gb: 100 })],
      flavor: { root_gb: 20, ephemeral_gb: 90 },
      want: ['Ask for 80 GB of ephemeral disk instead of 90.', 'Ask for 10 GB of root disk instead of 20.'],
    },
    {
      name: 'names a zone that has room',
      hosts: [host('a', { zone: 'east', traits: [] }), host('b', { zone: 'north' }), host('c', { zone: 'west' })],
      edit: ({ providers }) => providers[2].traits.push('CUSTOM_GOLD'),
      flavor: { extra_specs: GOLD },
      spec: { zone: 'east' },
      want: ['Ask for zone west.', 'Drop the extra spec trait:CUSTOM_GOLD=required.'],
    },
    {
      name: 'leaves the group, or asks for fewer',
      hosts: [host('a'), host('b')],
      spec: { group: rule('anti-affinity') },
      options: { count: 3 },
      want: ['Ask for 2 servers instead of 3.', `Leave the server group ${idOf('group')}.`],
    },
    {
      name: 'knows that an affinity group needs one host for all',
      hosts: [host('a'), host('b', { memory_mb: 4096 })],
      spec: { group: rule('affinity') },
      options: { count: 10, kinds: ['lower-count', 'shrink'] },
      want: ['Ask for 8 servers instead of 10.', 'Ask for 819 MB of memory instead of 1024.'],
    },
    {
      name: 'counts a shared pool once for all hosts',
      hosts: [host('a', { disk_gb: 0 }), host('b', { disk_gb: 0 }), host('c', { disk_gb: 0 })],
      aggregates: [{ name: 'nfs', hosts: ['a', 'b', 'c'] }],
      edit: ({ providers }) =>
        providers.push({
          ...providers[0],
          uuid: idOf('pool'),
          inventories: { DISK_GB: { ...providers[0].inventories.DISK_GB, total: 50, max_unit: 50 } },
          traits: ['MISC_SHARES_VIA_AGGREGATE'],
        }),
      flavor: { ram_mb: 4096 },
      options: { count: 6, kinds: ['lower-count'] },
      want: ['Ask for 5 servers instead of 6.'],
    },
    {
      name: 'drops a hint',
      hosts: [host('a')],
      servers: [on('a', 'web')],
      spec: { hints: { different_host: [idOf('web')] } },
      want: ['Drop the hint different_host.'],
    },
    {
      name: 'lets go of a requested host',
      hosts: [host('a', { disabled: true }), host('b')],
      spec: { host: { name: 'a', forced: false } },
      want: ['Enable host a.', 'Let the scheduler choose the host.'],
    },
    {
      name: "gives up a port's bandwidth",
      hosts: [host('a')],
      spec: { ports: [{ slot: 1, label: 'port p', resources: { NET_BW_EGR_KILOBIT_PER_SEC: 5 }, traits: [] }] },
      want: ['Do without the minimum bandwidth of port p.'],
    },
    {
      name: 'puts back to work only a host that would do',
      hosts: [host('a', { up: false }), host('b', { disabled: true }), host('c', { disabled: true, vcpus: 1 })],
      flavor: { vcpus: 2 },
      options: { kinds: ['enable-host', 'bring-back-host'] },
      want: ['Enable host b.', 'Bring host a back up.'],
    },
    {
      name: 'enables two hosts where all the servers need both',
      hosts: [host('a', { disabled: true, vcpus: 1 }), host('b', { disabled: true }), host('c', { disabled: true })],
      options: { count: 16, kinds: ['enable-host'] },
      want: ['Enable host b, and enable host c.'],
    },
    {
      name: 'moves the fewest servers away, each to a host with room',
      hosts: [host('a'), host('b', { memory_mb: 3072 }), host('c', { memory_mb: 2048 })],
      servers: [on('a', 'tiny'), on('a', 'web', '2g'), on('a', 'db', '3g')],
      flavor: { ram_mb: 7168 },
      options: { kinds: ['move-server'] },
      want: ['Move server db from a to b, and move server web from a to c.'],
    },
    {
      name: 'moves no server out of its cell, nor one that is busy',
      hosts: [host('a'), host('b', { memory_mb: 4096, cell: 'other' }), host('c', { memory_mb: 1024 })],
      servers: [on('a', 'web', '2g'), on('a', 'busy', '1g', { status: 'BUILD' })],
      flavor: { ram_mb: 6144 },
      options: { kinds: ['move-server'] },
      want: [],
    },
    {
      name: 'moves a member of the group out of the way',
      hosts: [host('a', { traits: ['CUSTOM_GOLD'] }), host('b')],
      groups: [{ name: 'group', policy: 'anti-affinity' }],
      servers: [on('a', 'other'), on('a', 'twin', '2g', { group: 'group' })],
      flavor: { extra_specs: GOLD },
      spec: { group: rule('anti-affinity') },
      options: { kinds: ['move-server'] },
      want: ['Move server twin from a to b.'],
    },
    {
      name: 'combines two amounts',
      hosts: [host('a', { vcpus: 4 })],
      flavor: { vcpus: 6, ram_mb: 9000 },
      want: ['Ask for 8192 MB of memory instead of 9000, and ask for 4 vCPUs instead of 6.'],
    },
    {
      name: "combines three, and sees past a disabled host to a filter's refusal",
      hosts: [host('a', { disabled: true })],
      flavor: { vcpus: 20, extra_specs: { 'capabilities:hypervisor_type': 'xen', 'quota:cpu_shares': '5' } },
      want: [
        'Drop the extra spec capabilities:hypervisor_type=xen, ask for 16 vCPUs instead of 20, and enable host a.',
      ],
    },
  ])('$name', ({ want, ...row }) => {
    const found = search(row);
    expect(summaries(found)).toEqual(want);
    expect(found).toMatchObject({ fits: false, cutShort: false });
  });

  it('gives changes that a program can apply', () => {
    const { fixes } = search({
      hosts: [host('a'), host('b', { memory_mb: 2048 })],
      servers: [on('a', 'web', '2g')],
      flavor: { ram_mb: 8192 },
    });
    expect(fixes.map(({ changes }) => changes)).toEqual([
      [{ kind: 'shrink', field: 'ram_mb', from: 8192, to: 6144 }],
      [{ kind: 'move-server', server: idOf('web'), name: 'web', from: 'a', to: 'b' }],
    ]);
  });

  it('says that a request fits as it is', () => {
    expect(search({ hosts: [host('a')] })).toEqual({ fits: true, fixes: [], cutShort: false });
  });

  it('keeps what it has found when the budget runs out, and says so', () => {
    const row = { hosts: [host('a', { traits: ['CUSTOM_GOLD'] }), host('b', { memory_mb: 99_999 })] };
    const found = search({ ...row, flavor: { ram_mb: 9999, extra_specs: GOLD }, options: { budget: 10 } });
    expect(summaries(found)).toEqual(['Drop the extra spec trait:CUSTOM_GOLD=required.']);
    expect(found.cutShort).toBe(true);
  });

  it("finds the settings that a plug-in's filter minds", () => {
    const snapshot = aSnapshot({ hosts: [host('a')], images: [{ name: 'i', properties: { a: '1', licence: 'x' } }] });
    const filter = { name: 'licensed', prepare: ({ image }) => image.properties.licence && (() => 'have no licence') };
    const settings = { scheduler: settingsOf(schedulerOptions), plugin: { filters: [filter] } };
    const spec = { flavor: flavorOf(snapshot.flavors[0]), image: imageOf(snapshot.images[0]), hints: {} };
    expect(summaries(searchFixes(new Rehearsal(stageOf(snapshot), settings), spec))).toEqual([
      'Drop the image property licence=x.',
    ]);
  });

  it('offers a server that must move only what can be done to it, and no excluded host', () => {
    const flavors = [...FLAVORS, { name: 'less disk', ram_mb: 3072, root_gb: 5 }];
    const snapshot = aSnapshot({
      flavors,
      hosts: [
        host('old', { disabled: true }),
        host('older', { disabled: true }),
        host('oldest'),
        host('spare', { disabled: true }),
        host('tight', { memory_mb: 2500 }),
        host('far', { zone: 'west' }),
      ],
      servers: [on('old', 'web', '4g', { zone: 'nova' })],
    });
    const rehearsal = rehearse(snapshot);
    const options = { flavors: snapshot.flavors.map(flavorOf), excludedHosts: new Set(['old', 'older', 'oldest']) };
    expect(summaries(searchFixes(rehearsal, rehearsal.specToMove(rehearsal.guest(idOf('web'))), options))).toEqual([
      'Enable host spare.',
      'Ask for 2500 MB of memory instead of 4096.',
      'Use the flavor 2g.',
    ]);
  });
});
