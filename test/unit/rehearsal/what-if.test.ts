import { describe, expect, it } from 'vitest';
import { aSnapshot, idOf } from '../../support/snapshots.ts';
import { answerOn, fileWith, whatIfOn } from '../../support/what-if.ts';

const [E1000, VIRTIO] = ['COMPUTE_NET_VIF_MODEL_E1000', 'COMPUTE_NET_VIF_MODEL_VIRTIO'];
const old = { cell: 'old', zone: 'az1', vcpus: 4, traits: [E1000, VIRTIO, 'CUSTOM_GEN1'] };

const cloud = (more) =>
  aSnapshot({
    hosts: [
      { name: 'old-1', ...old },
      { name: 'old-2', ...old },
      { name: 'new-1', cell: 'new', zone: 'az2', vcpus: 8, memory_mb: 65_536, traits: [VIRTIO] },
    ],
    aggregates: [{ name: 'rack', hosts: ['old-2'] }],
    flavors: [
      { name: 'small' },
      { name: 'big', id: '7', vcpus: 4 },
      { name: 'gen1', extra_specs: { 'trait:CUSTOM_GEN1': 'required' } },
      { name: 'huge', vcpus: 99 },
    ],
    images: [
      { name: 'plain' },
      { name: 'legacy', properties: { hw_vif_model: 'e1000' } },
      { name: 'hungry', min_ram_mb: 2048 },
    ],
    ...more,
  });

const landed = ({ placement }) => Object.fromEntries(placement.hosts.map(({ name, count }) => [name, count]));
const totals = ({ capacity }) => Object.fromEntries(capacity.map(({ flavor, total }) => [flavor.name, total]));

describe('a request', () => {
  it('says where each server lands, by a flavor given as an id', async () => {
    const { code, now } = await answerOn(cloud(), '--flavor 7 --count 4');
    expect([code, landed(now)]).toEqual([0, { 'new-1': 2, 'old-1': 1, 'old-2': 1 }]);
    expect(now.placement.hosts[0]).toEqual({ name: 'new-1', zone: 'az2', cell: 'new', simulated: false, count: 2 });
  });

  it('exits 1 with the funnel and the fixes when one is left over, and repeats the gaps', async () => {
    const snapshot = cloud({
      hosts: [
        { name: 'a', vcpus: 4 },
        { name: 'b', disabled: true },
      ],
      aggregates: [],
    });
    snapshot.gaps = ['No \u001b[2J shares were read.'];
    const partly = await whatIfOn(snapshot, '--flavor big --count 2');
    expect(partly.code).toBe(1);
    expect(partly.stdout).toMatch(/Only 1 of 2 servers of big would fit.*is disabled.*has under 4 vCPUs free/s);
    expect(partly.stdout).toContain('No \uFFFD[2J shares were read.');
    snapshot.providers[0].inventories.VCPU.max_unit = 2;
    expect((await whatIfOn(snapshot, '--flavor big')).stdout).toMatch(/would make it fit\n.*Enable host b/s);
  });

  it('counts its earlier servers as builds under way, which spreads it', async () => {
    const hosts = [{ name: 'a' }, { name: 'b', vcpus: 17, memory_mb: 40_000, disk_gb: 1100 }];
    const { now, after } = await answerOn(
      aSnapshot({ hosts }),
      '--flavor small --count 2 --set filter_scheduler.io_ops_weight_multiplier=0',
    );
    expect([landed(now), landed(after)]).toEqual([{ a: 1, b: 1 }, { b: 2 }]);
  });

  it('weighs the disk that Nova finds on a host, where that is less than the claims leave', async () => {
    const on = async (disk_shortfall_gb) => {
      const hosts = [{ name: 'a' }, { name: 'b', disk_gb: 1100, disk_shortfall_gb }];
      return landed((await answerOn(aSnapshot({ hosts }), '--flavor small')).now);
    };
    expect([await on(99), await on(101)]).toEqual([{ b: 1 }, { a: 1 }]);
  });

  it('gives the words with which the API would refuse it', async () => {
    const { code, now } = await answerOn(cloud(), '--flavor small --image hungry');
    expect([code, now.placement.reason]).toEqual([1, expect.stringContaining('memory is too small')]);
  });

  it('warns of a host that the scheduler allows and its driver would not', async () => {
    const { now, after } = await answerOn(cloud(), '--flavor small --image legacy --prefilter');
    expect(now.placement.warnings).toEqual([expect.stringMatching(/^1 build would fail.*hw_vif_model=e1000/)]);
    expect(after.placement).toMatchObject({ warnings: [], hosts: [{ cell: 'old' }] });
  });

  it.each([
    ['--zone az1', 8],
    ['--group-policy affinity', 8],
    ['--group-policy anti-affinity', 3],
    ['--group-policy anti-affinity --max-per-host 5', 13],
    ['--group-policy soft-anti-affinity', 16],
  ])('with %s, fits %i and no more', async (words, most) => {
    const { code, now } = await answerOn(cloud(), `--flavor small ${words} --count ${most}`);
    expect([code, totals(now)]).toEqual([0, { small: most }]);
    expect((await answerOn(cloud(), `--flavor small ${words} --count ${most + 1}`)).code).toBe(1);
  });

  it("counts a group's members, and keeps its project inside the project's aggregates", async () => {
    const snapshot = cloud({
      aggregates: [{ name: 'reds', hosts: ['old-1', 'old-2'], metadata: { filter_tenant_id: 'red' } }],
      groups: [{ name: 'web', policy: 'anti-affinity' }],
      servers: [{ name: 'w', host: 'old-1', group: 'web' }],
    });
    const words = `--flavor small --group ${idOf('web')} --set scheduler.limit_tenants_to_placement_aggregate=true`;
    const { now, after } = await answerOn(snapshot, words);
    expect([totals(now), totals(after), landed(after)]).toEqual([{ small: 2 }, { small: 1 }, { 'old-2': 1 }]);
  });

  it.each([
    ['--flavor smal', "no flavor 'smal'. Did you mean small?"],
    ['--image nothing-like-it', 'It has hungry, legacy, plain, twin.'],
    ['--image twin', "2 images are named 'twin'. Give one of their ids: one, two."],
    ['--zone az9', 'Did you mean az1?'],
    ['--project marketing', "not a project's id"],
    ['--group web', "no server group with the id 'web'"],
    ['--remove-host old1', 'Did you mean old-1?'],
    ['--remove-cell olde', 'Did you mean old?'],
    ['--remove-aggregate rak', 'Did you mean rack?'],
    ['--add-like nobody-at-all', "no host 'nobody-at-all'"],
    ['--add-like old-1=50000 --add-like old-2', 'At most 50000 hosts'],
    ['--ratio VPCU=2', 'Did you mean VCPU?'],
    ['--ratio VCPU=0', 'a ratio above 0'],
    ['--flavor small --count 10001', 'from 1 to 10000'],
    ['--flavor small --count 1.5', 'from 1 to 10000'],
    ['--count 2', '--count needs --flavor'],
    ['--max-per-host 2', 'only with --group-policy anti-affinity'],
    ['--drop-servers', 'only with hosts that are removed'],
    ['--set prefilter', 'SECTION.OPTION=VALUE'],
    ['--set scheduler.ram_weight_multiplier=2', 'Did you mean filter_scheduler.ram_weight_multiplier?'],
    ['--set DEFAULT.cpu_allocation_ratio=2', 'use --ratio'],
    ['--set filter_scheduler.ram_weight_multiplier=much', '--set: [filter_scheduler] ram_weight_multiplier: expected'],
    ['--config /no/such.conf', 'there is no such file'],
  ])('exits 2 for %s', async (words, message) => {
    const snapshot = cloud();
    snapshot.images.push(...['one', 'two'].map((id) => ({ ...snapshot.images[0], id, name: 'twin' })));
    expect(await whatIfOn(snapshot, words)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe('changes', () => {
  it('counts every flavor by zone, before and after', async () => {
    const { code, stdout } = await whatIfOn(cloud(), '--ratio cpu=2');
    expect(code).toBe(0);
    expect(stdout).toMatch(/small +16 -> 32 +8 -> 16 +8 -> 16\n/);
    expect(stdout).toMatch(/before or after\n +flavor huge: 3 hosts; all 3 have under 99 vCPUs free/);
  });

  it('packs hosts under another multiplier', async () => {
    const words = '--set filter_scheduler.ram_weight_multiplier=-9 --set filter_scheduler.io_ops_weight_multiplier=0';
    const { now, after } = await answerOn(cloud(), `--flavor small --count 4 ${words}`);
    expect(landed(now)).toHaveProperty('new-1');
    expect(after.placement.hosts).toMatchObject([{ cell: 'old', count: 4 }]);
  });

  it("moves a removed cell's servers, and names what would then fit nowhere", async () => {
    const servers = [
      { name: 'free', host: 'old-1' },
      { name: 'pinned', host: 'old-1', zone: 'az1' },
      { name: 'ancient', host: 'old-2', image: 'legacy' },
    ];
    const { code, after } = await answerOn(cloud({ servers }), '--remove-cell old --prefilter');
    expect([code, after.hosts, totals(after)]).toEqual([1, 1, { small: 7, big: 1, gen1: 0, huge: 0 }]);
    expect(after.displaced).toMatchObject({
      servers: 3,
      moved: 1,
      stranded: [
        { name: 'pinned', reason: '3 hosts; 1 is outside zone az1; the other 2 are removed or disabled.' },
        { name: 'ancient', reason: expect.stringContaining(E1000) },
      ],
    });
    expect(after.nowhere.filter(({ already }) => !already)).toMatchObject([
      { kind: 'flavor', name: 'gen1', reason: expect.stringContaining('lacks CUSTOM_GEN1') },
      { kind: 'image', name: 'legacy', reason: expect.stringContaining(`lacks ${E1000}`) },
    ]);
  });

  it.each([
    ['--remove-host old-1,old-2', 7],
    ['--remove-aggregate rack', 11],
    ['--remove-aggregate rack --drop-servers', 12],
    ['--add-like old-2=2 --add-like old-2', 27],
    ['--add-like old-2=2 --remove-aggregate rack', 19],
  ])('after %s, %i more fit', async (words, total) => {
    const snapshot = cloud({ servers: [{ name: 'one', host: 'old-2' }] });
    const { code, now, after } = await answerOn(snapshot, `--flavor small ${words}`);
    expect([code, totals(now), totals(after)]).toEqual([0, { small: 15 }, { small: total }]);
  });

  it('adds the hosts of a fleet file, which can take the servers of the old ones', async () => {
    const group = 'name: next, count: 2, zone: az3, vcpus: 50, memory_mb: 999999, disk_gb: 9000, traits: [CUSTOM_GEN1]';
    const file = fileWith('fleet.yaml', `hosts: [{ ${group}, allocation_ratio: { VCPU: 2 } }]`);
    const snapshot = cloud({ servers: [{ name: 'one', host: 'old-1', flavor: 'gen1' }] });
    const { code, after } = await answerOn(snapshot, `--flavor gen1 --zone az3 --add-fleet ${file} --remove-cell old`);
    expect([code, after.displaced.moved, after.capacity[0].zones]).toEqual([0, 1, { az3: 199 }]);
    const twice = await whatIfOn(snapshot, `--add-fleet ${file} --add-fleet ${file}`);
    expect(twice).toMatchObject({ code: 2, stderr: expect.stringContaining('already has a host named next-1') });
  });
});

describe("Nova's configuration", () => {
  const NOVA_CONF = [
    '[DEFAULT]',
    'transport_url = rabbit://nova:hunter2$x@bus/',
    'cpu_allocation_ratio = 16',
    '[database]',
    'connection = mysql+pymysql://nova:hunter2@db/nova',
    '[pci]',
    'alias = { "name": "gpu" }',
    '[scheduler]',
    'workers = 4',
    'max_attempts = 500',
    'max_placement_results = 50',
    'image_metadata_prefilter = True',
    '[filter_scheduler]',
    'enabled_filters = ComputeFilter, NUMATopologyFilter,',
    '    PciPassthroughFilter, NumInstancesFilter, acme.RackFilter',
    'weight_classes = nova.scheduler.weights.ram.RAMWeigher,nova.scheduler.weights.pci.PCIWeigher,acme.HeatWeigher',
    'max_instances_per_host = 5',
    'cpu_wieght_multiplier = 2',
  ];

  it.each([
    ['as it is', NOVA_CONF.join('\n')],
    ['as Windows saves it', `\uFEFF${NOVA_CONF.join(' \r\n')}`],
  ])('is read %s, and all that cannot be reproduced is named', async (_how, text) => {
    const answer = await answerOn(cloud(), `--flavor small --image legacy --config ${fileWith('nova.conf', text)}`);
    expect([answer.code, totals(answer.now)]).toEqual([0, { small: 8 }]);
    const names = 'NumInstancesFilter RackFilter HeatWeigher cpu_allocation_ratio alias max_placement_results';
    const more = 'max_instances_per_host cpu_weight_multiplier? NUMATopologyFilter PciPassthroughFilter PCIWeigher';
    expect(answer.notes).toEqual(`${names} ${more}`.split(' ').map((name) => expect.stringContaining(name)));
    expect(JSON.stringify(answer)).not.toContain('hunter2');
  });

  it("puts the files over the snapshot's options, and runs no plug-in that a snapshot names", async () => {
    const scheduler_options = {
      scheduler: { image_metadata_prefilter: 'true' },
      filter_scheduler: { plugins: fileWith('code.mjs', 'throw new Error("It ran.");') },
    };
    const snapshot = { ...cloud(), scheduler_options };
    const words = '--flavor small --image legacy';
    const stored = await answerOn(snapshot, words);
    expect([totals(stored.now), stored.notes]).toEqual([{ small: 8 }, [expect.stringContaining('plug-ins are left')]]);
    const off = fileWith('off.conf', '[scheduler]\nimage_metadata_prefilter = false');
    const { now, after } = await answerOn(snapshot, `${words} --config ${off} --prefilter`);
    expect([totals(now), totals(after)]).toEqual([{ small: 16 }, { small: 8 }]);
  });

  it("runs a file's plug-in, also when it looks at a host's load", async () => {
    const filter = "{ name: 'two', prepare: () => (host) => (host.servers < 2 ? undefined : 'are busy') }";
    const plugin = fileWith('two.mjs', `export default { filters: [${filter}] };`);
    const config = fileWith('berth.conf', `[filter_scheduler]\nplugins = ${plugin}`);
    const { now } = await answerOn(cloud(), `--flavor small --count 7 --config ${config}`);
    expect([now.placement.placed, totals(now)]).toEqual([6, { small: 6 }]);
  });

  it("takes Nova's hosts to offer what only Berth has a trait for, and says so", async () => {
    const snapshot = cloud({
      flavors: [{ name: 'numa', extra_specs: { 'hw:numa_nodes': '1' } }],
      images: [{ name: 'uefi', properties: { hw_firmware_type: 'uefi', hypervisor_type: 'qemu' } }],
    });
    const { code, notes } = await answerOn(snapshot, '--flavor numa --image uefi --prefilter');
    expect([code, notes.join('\n')]).toEqual([0, expect.stringMatching(/hw:numa_nodes=1.*hw_firmware_type=uefi/)]);
  });
});
