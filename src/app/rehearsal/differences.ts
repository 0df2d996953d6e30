// Where a rehearsal falls short of Nova's own scheduler.
import { own } from '../../base/collections.ts';
import { clip, didYouMean, parseBoolean } from '../../base/text.ts';
import { assumedTraits } from '../../rehearsal/index.ts';
import { className, type SchedulerSettings } from '../../services/compute/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { describeSource, optionLabel, type Assignment } from '../config/index.ts';

const APPROXIMATE_FILTERS: Readonly<Record<string, string>> = {
  NUMATopologyFilter: 'NUMA nodes, pinned CPUs and huge pages are not fitted one by one, and pinning needs PCPU',
  PciPassthroughFilter: 'PCI devices are not counted',
};

const ABSENT_WEIGHERS = ['PCIWeigher', 'MetricsWeigher'];
/** Berth's API tells its data, and Nova's does not. */
const UNFED_WEIGHERS = ['BuildFailureWeigher'];

/** What Berth enforces even if its filter is not listed. */
const STANDING_RULES: Readonly<Record<string, (snapshot: Snapshot) => boolean>> = {
  ServerGroupAffinityFilter: ({ groups }) => groups.some(({ policy }) => policy === 'affinity'),
  ServerGroupAntiAffinityFilter: ({ groups }) => groups.some(({ policy }) => policy === 'anti-affinity'),
  SameHostFilter: ({ servers }) => servers.some(({ hints }) => hints?.same_host),
  DifferentHostFilter: ({ servers }) => servers.some(({ hints }) => hints?.different_host),
};

/** Nova can match any of a host's CPU details and statistics. A snapshot has the architecture alone. */
const UNREPORTED_CAPABILITY = /^capabilities:(cpu_info:(?!arch$)|stats:)/;

const PLATFORM_KEYS = ['hw_architecture', 'architecture', 'img_hv_type', 'hypervisor_type', 'hw_vm_mode', 'vm_mode'];

const SCHEDULING_SECTIONS = ['scheduler', 'filter_scheduler', 'metrics'];

/** They say how Nova's scheduler is run, and not what it decides. */
const WITHOUT_BEARING = [
  'scheduler.workers',
  'scheduler.driver',
  'scheduler.periodic_task_interval',
  'scheduler.discover_hosts_in_cells_interval',
  'filter_scheduler.track_instance_changes',
  'filter_scheduler.available_filters',
];

/** Those of Nova's filters and weighers that Berth lacks. They are not slips for options of its own. */
const NOVAS_OWN = [
  'max_io_ops_per_host',
  'max_instances_per_host',
  'pci_weight_multiplier',
  'pci_in_placement',
  'isolated_images',
  'isolated_hosts',
  'restrict_isolated_hosts_to_isolated_images',
];

const FROM_INVENTORIES = "each host's own inventory counts";

/** Nova's options that Berth lacks: what happens instead, and the value with which the two agree anyway. */
const UNREPRODUCED: Readonly<Record<string, { readonly instead: string; readonly agreesWhen?: boolean }>> = {
  'scheduler.max_placement_results': { instead: 'every host is ranked' },
  'scheduler.query_placement_for_availability_zone': { instead: 'a zone always binds', agreesWhen: true },
  'scheduler.query_placement_for_routed_network_aggregates': {
    instead: 'network segments do not narrow the hosts',
    agreesWhen: false,
  },
  'filter_scheduler.shuffle_best_same_weighed_hosts': { instead: 'ties are drawn by lot', agreesWhen: true },
  'workarounds.disable_fallback_pcpu_query': { instead: 'a pinned flavor always needs PCPU', agreesWhen: true },
  'pci.alias': { instead: 'PCI devices are not counted' },
  'placement.randomize_allocation_candidates': { instead: 'every host is ranked', agreesWhen: false },
  'DEFAULT.default_schedule_zone': { instead: 'a request with no zone may land in any' },
  'DEFAULT.cpu_allocation_ratio': { instead: FROM_INVENTORIES },
  'DEFAULT.ram_allocation_ratio': { instead: FROM_INVENTORIES },
  'DEFAULT.disk_allocation_ratio': { instead: FROM_INVENTORIES },
  'DEFAULT.scheduler_default_filters': { instead: 'Nova now reads [filter_scheduler] enabled_filters' },
  'DEFAULT.scheduler_weight_classes': { instead: 'Nova now reads [filter_scheduler] weight_classes' },
};

/** For an option that is not among Berth's `known` ones. It says nothing of an unrelated one, and never shows a value. */
export function noteOnOption({ section, name, text, source }: Assignment, known: readonly string[]): string[] {
  const key = `${section}.${name}`;
  const subject = `${optionLabel(section, clip(name))} (${describeSource(source)}) is not reproduced`;
  const listed = own(UNREPRODUCED, key);
  if (listed) {
    const agrees = listed.agreesWhen !== undefined && parseBoolean(text) === listed.agreesWhen;
    return agrees || text === '' ? [] : [`${subject}: ${listed.instead}.`];
  }
  const isScheduling = SCHEDULING_SECTIONS.includes(section);
  const [home] = known.find((each) => each.endsWith(`.${name}`))?.split('.') ?? [];
  if (home && (isScheduling || section === 'DEFAULT')) return [`${subject}: it belongs in [${home}].`];
  if (!isScheduling || WITHOUT_BEARING.includes(key)) return [];
  const siblings = known.filter((each) => each.startsWith(`${section}.`)).map((each) => each.slice(section.length + 1));
  const isNovas = section === 'metrics' || NOVAS_OWN.includes(name);
  return [`${subject}.${isNovas ? '' : didYouMean(name, siblings)}`];
}

/** What the settings ask for by a name that Berth accepts, but does not do as Nova would. */
export function differencesFromNova({ filter_scheduler: options }: SchedulerSettings, snapshot: Snapshot): string[] {
  const isNova = !snapshot.scheduler_options;
  const filters = new Set(options.enabled_filters.map(className));
  const weighers = new Set(options.weight_classes.map(className));
  const notes = Object.entries(APPROXIMATE_FILTERS)
    .filter(([name]) => filters.has(name))
    .map(([name, shortfall]) => `The filter ${name} is only approximated: ${shortfall}.`);

  const idle = [...ABSENT_WEIGHERS, ...(isNova ? UNFED_WEIGHERS : [])].filter(
    (name) => weighers.has(name) || (isNova && weighers.has('all_weighers')),
  );
  if (idle.length > 0)
    notes.push(`These weighers give no points, since a snapshot has no data for them: ${idle.join(', ')}.`);
  if (!isNova) return notes;

  if ((weighers.has('IoOpsWeigher') || weighers.has('all_weighers')) && options.io_ops_weight_multiplier !== 0) {
    notes.push(
      "IoOpsWeigher counts this request's servers alone. Nova also counts other builds and moves, for up to a minute after they end.",
    );
  }
  const versions = new Set(snapshot.hosts.map(({ hypervisor }) => hypervisor.version));
  if (weighers.has('all_weighers') && options.hypervisor_version_weight_multiplier !== 0 && versions.size > 1) {
    notes.push(
      'HypervisorVersionWeigher is counted. If your Nova is too old to have it, set hypervisor_version_weight_multiplier to 0.',
    );
  }
  for (const [name, isUsedIn] of Object.entries(STANDING_RULES)) {
    if (!filters.has(name) && isUsedIn(snapshot))
      notes.push(`The filter ${name} is not enabled, but its rule binds here.`);
  }
  const features = assumedTraits(snapshot).flatMap(({ origin }) => origin ?? []);
  if (features.length > 0) {
    notes.push(
      `Nova's API does not say which hosts offer these, so all are taken to: ${clip(features.join('; '), 400)}.`,
    );
  }
  const namesPlatform = snapshot.images.some(({ properties }) => PLATFORM_KEYS.some((key) => key in properties));
  if (filters.has('ImagePropertiesFilter') && (namesPlatform || options.image_properties_default_architecture)) {
    notes.push(
      'The filter ImagePropertiesFilter is only approximated: a host with no trait for its architecture, hypervisor type or VM mode is taken to offer all.',
    );
  }
  const keys = new Set(snapshot.flavors.flatMap(({ extra_specs }) => Object.keys(extra_specs)));
  const unreported = [...keys].filter((key) => UNREPORTED_CAPABILITY.test(key));
  if (filters.has('ComputeCapabilitiesFilter') && unreported.length > 0) {
    notes.push(
      `The filter ComputeCapabilitiesFilter is only approximated: no host matches ${clip(unreported.join(', '), 200)}.`,
    );
  }
  return notes;
}
