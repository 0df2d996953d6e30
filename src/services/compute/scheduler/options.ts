import { OperatorError } from '../../../base/errors.ts';
import { option, type Option, type OptionTable, type Settings } from '../../../base/options.ts';
import { clip, didYouMean, parseNumber } from '../../../base/text.ts';
import { DEVICE_KINDS } from '../../../protocol/device-models.ts';

/** The filters that `enabled_filters` switches on and off. */
export const OPTIONAL_FILTERS = [
  'ComputeFilter',
  'ComputeCapabilitiesFilter',
  'ImagePropertiesFilter',
  'AggregateInstanceExtraSpecsFilter',
  'AggregateMultiTenancyIsolation',
  'AggregateImagePropertiesIsolation',
] as const;

/** Nova's names for checks that Berth makes whenever a request calls for them. Listing one changes nothing. */
const STANDING_FILTERS = [
  'ServerGroupAntiAffinityFilter',
  'ServerGroupAffinityFilter',
  'SameHostFilter',
  'DifferentHostFilter',
  'AvailabilityZoneFilter',
  'NUMATopologyFilter',
  'PciPassthroughFilter',
  'AllHostsFilter',
];

/** The weighers that `weight_classes` switches on and off, with the names that their options and scores go by. */
export const OPTIONAL_WEIGHERS = {
  RAMWeigher: 'ram',
  CPUWeigher: 'cpu',
  DiskWeigher: 'disk',
  IoOpsWeigher: 'io_ops',
  BuildFailureWeigher: 'build_failure',
  HypervisorVersionWeigher: 'hypervisor_version',
  NumInstancesWeigher: 'num_instances',
  ImagePropertiesWeigher: 'image_props',
  CrossCellWeigher: 'cross_cell_move',
} as const;

const STANDING_WEIGHERS = ['ServerGroupSoftAffinityWeigher', 'ServerGroupSoftAntiAffinityWeigher'];

/** Nova's other weighers. A pasted list may name them, and draws a warning. */
export const ABSENT_WEIGHERS = ['PCIWeigher', 'MetricsWeigher'];

export const ALL_WEIGHERS = 'all_weighers';

/** `nova.scheduler.weights.ram.RAMWeigher` is `RAMWeigher`. */
export const className = (path: string): string => path.slice(path.lastIndexOf('.') + 1);

/** The names that `enabled_filters` and `weight_classes` accept. */
export const KNOWN_FILTERS: readonly string[] = [...OPTIONAL_FILTERS, ...STANDING_FILTERS];
export const KNOWN_WEIGHERS: readonly string[] = [
  ALL_WEIGHERS,
  ...Object.keys(OPTIONAL_WEIGHERS),
  ...STANDING_WEIGHERS,
  ...ABSENT_WEIGHERS,
];

function classList(
  kind: string,
  known: readonly string[],
  fallback: string[],
  help: string,
): Option<readonly string[]> {
  const list = option.list(fallback, help);
  return {
    ...list,
    parse(text, directory) {
      const paths = list.parse(text, directory);
      const unknown = paths.map(className).find((name) => !known.includes(name));
      if (unknown === undefined) return paths;
      const advice = didYouMean(unknown, known) || ` A plug-in's ${kind}s run without being listed here.`;
      throw new OperatorError(`Berth has no ${kind} named ${unknown}.${advice}`);
    },
  };
}

const architecture: Option<string | undefined> = {
  ...option.optionalText('The architecture that ImagePropertiesFilter assumes for an image that names none.'),
  parse: (text, directory) =>
    text === '' ? undefined : option.choice(DEVICE_KINDS.architectures.values, '', '').parse(text, directory),
};

/** Reads entries such as `os_distro=10`. */
export function propertyWeights(entries: readonly string[]): Map<string, number> {
  const weights = new Map<string, number>();
  for (const entry of entries) {
    const [, key = '', number = ''] = /^([^=]+?)\s*=\s*(.*)$/.exec(entry) ?? [];
    const weight = parseNumber(number);
    if (weight === undefined || weights.has(key)) {
      throw new OperatorError(`expected PROPERTY=NUMBER, once for each property, but found '${clip(entry)}'`);
    }
    weights.set(key, weight);
  }
  return weights;
}

function weightList(help: string): Option<readonly string[]> {
  const list = option.list([], help);
  return {
    ...list,
    parse(text, directory) {
      const entries = list.parse(text, directory);
      propertyWeights(entries);
      return entries;
    },
  };
}

export const schedulerOptions = {
  scheduler: {
    max_attempts: option.integer(3, 'How many hosts a build or a move may try: the first choice and its alternates.', {
      min: 1,
      max: 100,
    }),
    image_metadata_prefilter: option.boolean(
      false,
      "Turns an image's device models, architectures, hypervisor type and VM mode into required traits.",
    ),
    query_placement_for_image_type_support: option.boolean(
      false,
      "Considers only the hosts that can boot the image's disk format.",
    ),
    limit_tenants_to_placement_aggregate: option.boolean(
      false,
      'Keeps a project inside the aggregates that name it in a filter_tenant_id key, if any do.',
    ),
    placement_aggregate_required_for_tenants: option.boolean(
      false,
      'With limit_tenants_to_placement_aggregate, gives no host to a project that no aggregate names.',
    ),
    enable_isolated_aggregate_filtering: option.boolean(
      false,
      'Keeps an aggregate with trait:NAME=required metadata for flavors and images that require those traits.',
    ),
  },
  filter_scheduler: {
    enabled_filters: classList(
      'filter',
      KNOWN_FILTERS,
      [
        'ComputeFilter',
        'ComputeCapabilitiesFilter',
        'ImagePropertiesFilter',
        'ServerGroupAntiAffinityFilter',
        'ServerGroupAffinityFilter',
      ],
      'The filters to run, in order. Zones, server groups and hints bind whether or not their filters are listed.',
    ),
    weight_classes: classList(
      'weigher',
      KNOWN_WEIGHERS,
      [`nova.scheduler.weights.${ALL_WEIGHERS}`],
      'The weighers to run. Soft server-group policies count whether or not their weighers are listed.',
    ),
    host_subset_size: option.integer(1, 'The host is drawn by lot from this many of the best.', { min: 1, max: 1000 }),
    plugins: option.paths('JavaScript modules that add filters and weighers.'),
    weigher_timeout_ms: option.integer(1000, 'How long a decision waits for an asynchronous weigher.', {
      min: 1,
      max: 60_000,
    }),
    ram_weight_multiplier: option.number(1, 'The weight of free memory. A negative one packs hosts.'),
    cpu_weight_multiplier: option.number(1, 'The weight of free vCPUs. A negative one packs hosts.'),
    disk_weight_multiplier: option.number(1, 'The weight of free disk. A negative one packs hosts.'),
    io_ops_weight_multiplier: option.number(-1, 'The weight of builds under way. A negative one avoids busy hosts.'),
    build_failure_weight_multiplier: option.number(1_000_000, 'How strongly to avoid hosts whose last builds failed.'),
    hypervisor_version_weight_multiplier: option.number(1, 'The weight of a newer hypervisor.'),
    num_instances_weight_multiplier: option.number(0, "The weight of a host's servers. A positive one packs hosts."),
    image_props_weight_multiplier: option.number(
      0,
      "The weight of a host's servers that share the image's properties. A positive one packs them together.",
    ),
    image_props_weight_setting: weightList(
      'Which image properties count and how much, as in os_distro=10,hw_disk_bus=1. If empty, hw_*, os_* and img_* count 1 each.',
    ),
    cross_cell_move_weight_multiplier: option.number(
      1_000_000,
      "The weight of a moving server's own cell. A negative one drains the cell.",
    ),
    soft_affinity_weight_multiplier: option.number(1, 'How strongly a soft-affinity group draws together.', { min: 0 }),
    soft_anti_affinity_weight_multiplier: option.number(1, 'How strongly a soft-anti-affinity group spreads.', {
      min: 0,
    }),
    image_properties_default_architecture: architecture,
    aggregate_image_properties_isolation_namespace: option.optionalText(
      'AggregateImagePropertiesIsolation reads only the keys that start with this and the separator.',
    ),
    aggregate_image_properties_isolation_separator: option.text('.', 'What follows that namespace in a key.'),
  },
} satisfies OptionTable;

export type SchedulerSettings = Settings<typeof schedulerOptions>;
