import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readFleetFile } from '../../../src/app/simulator/fleet-file.ts';
import { FileError } from '../../../src/base/errors.ts';
import { scratchDirectory } from '../../support/scope.ts';

function read(text, directory = scratchDirectory()) {
  const path = join(directory, 'fleet.yaml');
  writeFileSync(path, text);
  return readFleetFile(path).hosts;
}

/** The refusal of a file, without its column. */
function faultIn(text) {
  try {
    return read(text);
  } catch (error) {
    return error.message.replace(/(:\d+):\d+:/, '$1:');
  }
}

const entry = (name) => `  - name: ${name}\n    vcpus: 8\n    memory_mb: 1024\n    disk_gb: 10\n`;
/** `more` starts on line 6. */
const withLines = (...more) => `hosts:\n${entry('a')}${more.map((line) => `    ${line}\n`).join('')}`;

const FULL = withLines(
  'count: 2',
  'cell: old',
  'zone: Zürich 1',
  'allocation_ratio: { VCPU: 4.5 }',
  'reserved: { MEMORY_MB: 512 }',
  'traits: [HW_CPU_X86_AVX2, CUSTOM_GEN1]',
  'disk_buses: [virtio, ide]',
  'video_models: []',
  'vif_models: [VirtualE1000]',
  'architectures: [amd64]',
  'emulated_architectures: [aarch64]',
  'image_formats: [raw]',
  'gateway: yes',
  'delay_ms: 20',
);

describe('the fleet file', () => {
  it('reads every key', () => {
    const hosts = read(FULL);
    expect(hosts.map(({ name }) => name)).toEqual(['a-1', 'a-2']);
    expect(hosts[1]).toMatchObject({ cell: 'old', zone: 'Zürich 1', delayMs: 20 });
    expect(hosts[1].report).toMatchObject({
      vcpus: 8,
      memoryMb: 1024,
      diskGb: 10,
      allocationRatio: { VCPU: 4.5 },
      reserved: { MEMORY_MB: 512 },
      traits: ['CUSTOM_GEN1', 'HW_CPU_X86_AVX2'],
      imageFormats: ['raw'],
      gateway: true,
      capabilities: {
        disk_buses: ['ide', 'virtio'],
        video_models: [],
        vif_models: ['e1000'],
        architectures: ['i686', 'x86_64'],
        emulated_architectures: ['aarch64'],
      },
    });
  });

  it('gives a bare entry its own name, the first cell and what QEMU offers', () => {
    const [host] = read(`hosts:\n${entry('007')}`);
    expect(host).toMatchObject({ name: '007', cell: 'cell1', zone: undefined, delayMs: 0 });
    expect(host.report.capabilities.vif_models).toContain('e1000');
    expect(host.report.capabilities.emulated_architectures).toEqual(['i686', 'x86_64']);
  });

  it('reads the same with a byte order mark, CRLF and stray spaces', () => {
    expect(read(`\uFEFF${FULL.replaceAll('\n', '  \r\n')}`)).toEqual(read(FULL));
  });

  it('reads providers and NICs as parts of the host', () => {
    const [{ report }] = read(
      withLines(
        'nics: [{ name: eth0, parent: numa0, physnet: data-1, egress_kbps: 10, ingress_kbps: 0 }]',
        'providers: [{ name: numa0, resources: { PCPU: 8 }, traits: [HW_NUMA_ROOT] }]',
      ),
    );
    expect(report.parts).toEqual([
      { name: 'numa0', resources: { PCPU: 8 }, traits: ['HW_NUMA_ROOT'] },
      {
        name: 'eth0',
        parent: 'numa0',
        resources: { NET_BW_EGR_KILOBIT_PER_SEC: 10, NET_BW_IGR_KILOBIT_PER_SEC: 0 },
        traits: ['CUSTOM_PHYSNET_DATA_1', 'CUSTOM_VNIC_TYPE_NORMAL'],
      },
    ]);
  });

  it.each([
    ['a misspelt key', withLines('vif_model: [e1000]'), ':6: unknown key "vif_model". Did you mean vif_models?'],
    ['a NIC with no bandwidth', withLines('nics: [{ name: eth0 }]'), ':6: this entry needs egress_kbps, ingress_kbps'],
    [
      'a physnet that no trait can spell',
      withLines('nics: [{ name: a, physnet: сеть, egress_kbps: 1, ingress_kbps: 1 }]'),
      ':6: physnet must be a name of at most 64 ASCII',
    ],
    ['a repeated provider', withLines('providers:', '- name: n', '- name: n'), ':8: this host already has a provider'],
    [
      'a later parent',
      withLines('providers: [{ name: a, parent: b }, { name: b }]'),
      ':6: the parent must be an earlier',
    ],
    ['an unknown class', withLines('providers: [{ name: a, resources: { GPU: 1 } }]'), ':6: "GPU" is not a standard'],
    ['a misspelt section', 'host: []', ':1: unknown key "host". Did you mean hosts?'],
    ['a missing key', 'hosts:\n  - name: a\n    vcpus: 1', ':2: this entry needs memory_mb, disk_gb'],
    ['a fraction', withLines('count: 1.5'), ':6: count must be a whole number from 0 to 100000, and is "1.5"'],
    ['a unit', withLines('delay_ms: 5s'), ':6: delay_ms must be a whole number'],
    ['an empty value', withLines('zone:'), 'and is empty'],
    ['a word for a list', withLines('disk_buses: ide'), ':6: disk_buses must be a list, and is "ide"'],
    ['an unknown model', withLines('vif_models:', '  - virtio', '  - e100'), /:8: each item of.*Did you mean e1000/],
    ['an unknown trait', withLines('traits: [GEN1]'), ':6: each item of traits must be a standard trait, or CUSTOM_'],
    ['an unknown class', withLines('allocation_ratio: { VCPUS: 2 }'), 'Did you mean VCPU?'],
    ['a zero ratio', withLines('allocation_ratio: { VCPU: 0 }'), ':6: VCPU must be a number above 0'],
    ['too much reserved', withLines('reserved: { VCPU: 9 }'), ':6: 9 VCPU is reserved, of only 8'],
    ['a bad cell', withLines('cell: Cell One'), ':6: cell must be at most 48 lower-case'],
    ['a colon in a zone', withLines('zone: "a:b"'), 'with no colon'],
    ['a name used twice', withLines('count: 2') + entry('a-2'), ':7: there is already a host named a-2, from line 2'],
    ['too many hosts', withLines('count: 100000') + entry('b'), ':7: a file may hold at most 100000 hosts'],
    ['a list at the top', '- name: a', 'the file must be a mapping, and is a list'],
    ['an empty file', '# nothing\n', 'the file is empty'],
  ])('refuses %s', (_name, text, cause) => {
    expect(faultIn(text)).toMatch(cause);
  });

  it('reads a damaged file or names the line, and never fails in another way', () => {
    const directory = scratchDirectory();
    const damage = fc.tuple(fc.nat(FULL.length), fc.nat(12), fc.stringMatching(/^[a-z0-9 :\n[\]{},&*-]{0,5}$/));
    const property = fc.property(damage, ([at, cut, typed]) => {
      try {
        for (const { report } of read(FULL.slice(0, at) + typed + FULL.slice(at + cut), directory)) {
          expect(report.vcpus).toBeGreaterThan(0);
        }
      } catch (error) {
        expect(error).toBeInstanceOf(FileError);
        expect(error.message).toMatch(/fleet\.yaml:\d+:\d+: /);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
