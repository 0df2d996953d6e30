import { CROSS_CELL_RULE } from '../../services/compute/index.ts';
import type { Presets } from '../config/index.ts';
import { simulatedHosts } from '../simulator/hosts.ts';
import type { allOptions } from '../tables.ts';
import { demoRuleFile } from './metal.ts';

/** The features that are off by default. A configuration file still has the last word. */
export const demoPresets = (directory: string): Presets<typeof allOptions> => ({
  // In a terminal, a line for each request would push the tour off the screen.
  DEFAULT: { router_scheduler_driver: 'AZLeastRoutersScheduler', request_log: process.stderr.isTTY ? 'none' : 'all' },
  scheduler: { image_metadata_prefilter: true, query_placement_for_image_type_support: true },
  conductor: { enable_trait_based_networking: true, trait_based_networking_config_file: demoRuleFile(directory) },
});

export const DEMO_ZONE = 'az1';

export const DEMO_RULES = { [CROSS_CELL_RULE]: 'rule:project_member_or_admin' };

/** Two generations: small old hosts that emulate old devices, and large new ones that do not. */
const GENERATIONS = simulatedHosts([
  {
    name: 'old',
    count: 12,
    cell: 'cell1',
    zone: DEMO_ZONE,
    vcpus: 16,
    memory_mb: 49_152,
    disk_gb: 1000,
    allocation_ratio: { VCPU: 4 },
    traits: ['CUSTOM_GEN1'],
    disk_buses: ['ide', 'virtio'],
    video_models: ['cirrus', 'vga'],
    vif_models: ['e1000', 'rtl8139', 'virtio'],
  },
  {
    name: 'new',
    count: 28,
    cell: 'cell2',
    zone: DEMO_ZONE,
    vcpus: 64,
    memory_mb: 262_144,
    disk_gb: 4000,
    allocation_ratio: { VCPU: 4 },
    traits: ['CUSTOM_GEN2'],
    disk_buses: ['sata', 'scsi', 'virtio'],
    video_models: ['bochs', 'virtio'],
    vif_models: ['virtio'],
  },
]);

/** The hosts that also carry routers, with their zones. */
export const DEMO_GATEWAYS = new Map([
  ['new-25', DEMO_ZONE],
  ['new-26', DEMO_ZONE],
  ['new-27', 'az2'],
  ['new-28', 'az2'],
]);

export const DEMO_HOSTS = GENERATIONS.map((host) => {
  const zone = DEMO_GATEWAYS.get(host.name);
  return zone === undefined ? host : { ...host, zone, report: { ...host.report, gateway: true } };
});
