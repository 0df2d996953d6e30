import { groupBy, own } from '../../../base/collections.ts';
import { parseNumber } from '../../../base/text.ts';
import { membersByHost } from '../model/affinity.ts';
import type { GroupPolicy } from '../model/request-spec.ts';
import type { BuiltInWeigher } from './host-request.ts';
import type { HostEntry, Profile } from './host-state.ts';
import type { HostTable } from './host-table.ts';
import { ALL_WEIGHERS, OPTIONAL_WEIGHERS, className, type SchedulerSettings } from './options.ts';

type Measure = Pick<BuiltInWeigher, 'prepare' | 'fromZero'>;

// Each measure has a loop of its own, since one loop that called them all could inline none.

const freeRamMb: Measure = {
  fromZero: true,
  prepare({ table }) {
    const column = table.index.column('MEMORY_MB');
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).physicallyFree('MEMORY_MB', column);
    };
  },
};

const freeDiskMb: Measure = {
  fromZero: true,
  prepare({ table }) {
    const column = table.index.column('DISK_GB');
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).freeDiskGb(column) * 1024;
    };
  },
};

const freeVcpus: Measure = {
  fromZero: true,
  prepare({ table }) {
    const column = table.index.column('VCPU');
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).claimable('VCPU', column);
    };
  },
};

const ioOps: Measure = {
  fromZero: true,
  prepare: () => (hosts, raw) => {
    for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).ioOps;
  },
};

const failedBuilds: Measure = {
  prepare: () => (hosts, raw) => {
    for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).host.failedBuilds;
  },
};

const hypervisorVersion: Measure = {
  prepare({ table: { profiles, entries } }) {
    const first = entries[0]?.hypervisorVersion;
    if (profiles.every(({ sample }) => sample.report.hypervisor.version === first)) return undefined;
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).hypervisorVersion;
    };
  },
};

const servers: Measure = {
  prepare: () => (hosts, raw) => {
    for (let at = 0; at < raw.length; at++) raw[at] = (hosts[at] as HostEntry).servers;
  },
};

const members = (policy: GroupPolicy, sign: number): Measure => ({
  prepare({ spec, others, table }) {
    if (spec.group?.policy !== policy) return undefined;
    const counts = table.spread(membersByHost(spec, others));
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = sign * (counts[(hosts[at] as HostEntry).position] as number);
    };
  },
});

const sharedImageProperties: Measure = {
  prepare({ spec, table, assumed, census }) {
    const marks = census?.marksOf(spec.image);
    if (!census || !marks?.size) return undefined;
    const sums = new Float64Array(table.entries.length);
    function add(host: string, amount: number): void {
      const at = table.named(host)?.position;
      if (at !== undefined) sums[at] = (sums[at] as number) + amount;
    }
    for (const [mark, weight] of marks) for (const [host, count] of census.hostsWith(mark)) add(host, count * weight);
    for (const [image, choices] of groupBy(assumed, (choice) => choice.image)) {
      const shared = [...(image ? census.marksOf(image).keys() : [])].reduce(
        (sum, mark) => sum + (marks.get(mark) ?? 0),
        0,
      );
      for (const { host } of choices) add(host, shared);
    }
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = sums[(hosts[at] as HostEntry).position] as number;
    };
  },
};

const ownCell: Measure = {
  fromZero: true,
  prepare({ spec: { departure } }) {
    if (!departure || departure.gate) return undefined;
    return (hosts, raw) => {
      for (let at = 0; at < raw.length; at++) raw[at] = Number((hosts[at] as HostEntry).host.cell === departure.cell);
    };
  },
};

const MEASURES = {
  ram: freeRamMb,
  cpu: freeVcpus,
  disk: freeDiskMb,
  io_ops: ioOps,
  build_failure: failedBuilds,
  hypervisor_version: hypervisorVersion,
  num_instances: servers,
  image_props: sharedImageProperties,
  cross_cell_move: ownCell,
  soft_affinity: members('soft-affinity', 1),
  soft_anti_affinity: members('soft-anti-affinity', -1),
};

export const WEIGHER_NAMES = Object.keys(MEASURES);

/** The option says how much to avoid failures, so its sign is turned. */
const signOf = (name: string): number => (name === 'build_failure' ? -1 : 1);

export function builtInWeighers({ filter_scheduler: options }: SchedulerSettings): BuiltInWeigher[] {
  const listed = options.weight_classes.map(className);
  const enabled = Object.entries(OPTIONAL_WEIGHERS)
    .filter(([weigher]) => listed.includes(weigher) || listed.includes(ALL_WEIGHERS))
    .map(([, name]) => name);
  return [...enabled, 'soft_affinity' as const, 'soft_anti_affinity' as const].map((name) => ({
    name,
    multiplier: signOf(name) * options[`${name}_weight_multiplier`],
    ...MEASURES[name],
  }));
}

/** The least of the values that a host's aggregates give, or nothing if they give none or any is not a number. */
function overrideOf({ sample }: Profile, key: string): number | undefined {
  const values = sample.aggregates.flatMap(({ metadata }) => own(metadata, key) ?? []).map(parseNumber);
  return values.length > 0 && values.every((value) => value !== undefined) ? Math.min(...values) : undefined;
}

/** Lets aggregate metadata such as `ram_weight_multiplier` replace a weigher's multiplier for its hosts. */
export function withAggregateMultipliers(weigher: BuiltInWeigher, { profiles }: HostTable): BuiltInWeigher {
  const { name, multiplier = 1 } = weigher;
  const overrides = profiles.map((profile) => overrideOf(profile, `${name}_weight_multiplier`));
  if (overrides.every((value) => value === undefined)) return weigher;
  const multipliers = overrides.map((value) => (value === undefined ? multiplier : signOf(name) * value));
  return { ...weigher, multiplierFor: ({ profile }) => multipliers[profile.position] as number };
}
