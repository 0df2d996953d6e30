// Builds snapshots by hand, for tests that need no cloud.
import { namedUuid } from '../../src/base/ids.ts';
import { Rehearsal, stageOf } from '../../src/rehearsal/index.ts';
import { schedulerOptions } from '../../src/services/compute/index.ts';
import { SNAPSHOT_FORMAT, SNAPSHOT_VERSION } from '../../src/snapshot/index.ts';
import { settingsOf } from './serve.ts';

/** The same for the same name. */
export const idOf = (name) => namedUuid('6f1d2c0e-5b7a-4c39-9e84-0d3a7b1c5e62', name);

const inventory = (total) => ({ total, reserved: 0, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio: 1 });

function hostAndProvider({ name, vcpus = 16, memory_mb = 32_768, disk_gb = 1000, traits = [], ...rest }, aggregates) {
  const usual = { cell: 'cell1', zone: 'nova', disabled: false, up: true, simulated: false };
  const host = {
    ...usual,
    name,
    service: name,
    provider: idOf(name),
    hypervisor: { type: 'QEMU', version: 1 },
    ...rest,
  };
  const provider = {
    uuid: host.provider,
    name,
    parent: null,
    inventories: { VCPU: inventory(vcpus), MEMORY_MB: inventory(memory_mb), DISK_GB: inventory(disk_gb) },
    traits: [...traits, ...(host.disabled ? ['COMPUTE_STATUS_DISABLED'] : [])],
    aggregates: aggregates.filter(({ hosts }) => hosts.includes(name)).map(({ uuid }) => uuid),
  };
  return { host, provider };
}

/** Each entry needs only a `name`, and a server also its `host`. Servers name flavors, images and groups by name. */
export function aSnapshot({ hosts = [], flavors = [{ name: 'small' }], images = [{ name: 'plain' }], ...rest } = {}) {
  const { aggregates: named = [], groups = [], servers = [] } = rest;
  const aggregates = named.map((each, at) => ({ id: at + 1, uuid: idOf(each.name), metadata: {}, hosts: [], ...each }));
  const machines = hosts.map((host) => hostAndProvider(host, aggregates));
  const sizes = { vcpus: 1, ram_mb: 1024, root_gb: 10, ephemeral_gb: 0, swap_mb: 0 };
  const allFlavors = flavors.map((each) => ({
    id: each.name,
    ...sizes,
    is_public: true,
    extra_specs: {},
    listed: true,
    ...each,
  }));
  const serverOf = ({ name, host, flavor = flavors[0].name, image = images[0].name, group, ...more }) => {
    const { vcpus, ram_mb, root_gb, ephemeral_gb } = allFlavors.find(({ id }) => id === flavor);
    const allocations = { [idOf(host)]: { VCPU: vcpus, MEMORY_MB: ram_mb, DISK_GB: root_gb + ephemeral_gb } };
    const links = { host, flavor, image: image && idOf(image), group: group ? idOf(group) : null };
    return { id: idOf(name), name, project: 'red', status: 'ACTIVE', zone: null, allocations, ...links, ...more };
  };
  const plain = { disk_format: 'raw', min_ram_mb: 0, min_disk_gb: 0, properties: {}, listed: true };
  return {
    format: SNAPSHOT_FORMAT,
    version: SNAPSHOT_VERSION,
    taken_at: '2030-01-02T03:04:05Z',
    anonymised: false,
    gaps: [],
    providers: machines.map(({ provider }) => provider),
    other_claims: [],
    hosts: machines.map(({ host }) => host),
    aggregates,
    flavors: allFlavors,
    images: images.map((each) => ({ id: idOf(each.name), ...plain, ...each })),
    groups: groups.map(({ name, ...each }) => ({ id: idOf(name), max_per_host: 1, project: 'red', ...each })),
    servers: servers.map(serverOf),
  };
}

/** `changes` are options by section, such as `{ scheduler: { image_metadata_prefilter: true } }`. */
export const rehearse = (snapshot, changes) =>
  new Rehearsal(stageOf(snapshot), { scheduler: settingsOf(schedulerOptions, changes) });
