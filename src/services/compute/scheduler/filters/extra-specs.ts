import { own } from '../../../../base/collections.ts';
import { clip } from '../../../../base/text.ts';
import { parseMatcher, type Matcher, type Rejection } from '../../../../scheduling/index.ts';
import { extraSpec, invalid } from '../../model/demand.ts';
import type { Flavor } from '../../model/flavor.ts';
import { architectureOf } from '../../model/host.ts';
import type { BuiltInFilter } from '../host-request.ts';
import type { HostEntry } from '../host-state.ts';

interface Requirement {
  /** The key without its scope. */
  readonly name: string;
  readonly matches: Matcher;
  readonly origin: string;
}

/** What `capabilities:` extra specs can ask about, under Nova's names. */
const ATTRIBUTES: Readonly<Record<string, (entry: HostEntry) => string | number | undefined>> = {
  host: ({ name }) => name,
  nodename: ({ name }) => name,
  hypervisor_hostname: ({ name }) => name,
  hypervisor_type: ({ host }) => host.report.hypervisor.type,
  hypervisor_version: ({ hypervisorVersion }) => hypervisorVersion,
  'cpu_info:arch': ({ host }) => architectureOf(host),
  vcpus_total: ({ host }) => host.report.vcpus,
  vcpus_used: (entry) => entry.taken('VCPU'),
  total_usable_ram_mb: ({ host }) => host.report.memoryMb,
  free_ram_mb: ({ freeRamMb }) => freeRamMb,
  total_usable_disk_gb: ({ host }) => host.report.diskGb,
  free_disk_mb: ({ freeDiskMb }) => freeDiskMb,
  disk_mb_used: (entry) => entry.taken('DISK_GB') * 1024,
  cpu_allocation_ratio: ({ host }) => host.report.allocationRatio.VCPU ?? 1,
  ram_allocation_ratio: ({ host }) => host.report.allocationRatio.MEMORY_MB ?? 1,
  disk_allocation_ratio: ({ host }) => host.report.allocationRatio.DISK_GB ?? 1,
  num_instances: ({ servers }) => servers,
  num_io_ops: ({ ioOps }) => ioOps,
  failed_builds: ({ host }) => host.failedBuilds,
};

/** Those that change with each server that a host takes. */
const LOAD_ATTRIBUTES = ['vcpus_used', 'free_ram_mb', 'free_disk_mb', 'disk_mb_used', 'num_instances'];

/** Whether a host that passes the filters for one such server might fail them for the next. */
export const dependsOnLoad = ({ extraSpecs }: Flavor): boolean =>
  Object.keys(extraSpecs).some((key) => LOAD_ATTRIBUTES.includes(key.replace(/^capabilities:/, '')));

/** The extra specs in `scope`, and those with no scope that `claims` takes. Throws a 400 refusal for a bad value. */
function requirements({ extraSpecs }: Flavor, scope: string, claims: (key: string) => boolean): Requirement[] {
  return Object.entries(extraSpecs).flatMap(([key, value]) => {
    const isScoped = key.startsWith(scope);
    if (!isScoped && (key.includes(':') || !claims(key))) return [];
    const setting = extraSpec(key, value);
    const matches = parseMatcher(value);
    if (!matches) throw invalid(setting, 'its operator needs a value after it, and a numeric one needs a number.');
    return { name: isScoped ? key.slice(scope.length) : key, matches, origin: setting.origin };
  });
}

export const capabilityRequirements = (flavor: Flavor): Requirement[] =>
  requirements(flavor, 'capabilities:', (key) => Object.hasOwn(ATTRIBUTES, key));

/** Nova's filter takes `group_policy` for a demand on aggregates too, which leaves a granular flavor no host. */
export const aggregateRequirements = (flavor: Flavor): Requirement[] =>
  requirements(flavor, 'aggregate_instance_extra_specs:', (key) => key !== 'group_policy');

export const computeCapabilities: BuiltInFilter = {
  name: 'ComputeCapabilitiesFilter',
  prepare({ spec }) {
    const tests = capabilityRequirements(spec.flavor).map(({ name, matches, origin }) => {
      const read = own(ATTRIBUTES, name);
      const reason = read ? `do not have the ${name} asked for` : `do not report ${clip(name)}`;
      const rejection: Rejection = { code: 'capability-mismatch', reason, source: 'flavor', origin };
      return { read, matches, rejection };
    });
    if (tests.length === 0) return undefined;
    return (entry) => {
      for (const { read, matches, rejection } of tests) {
        const value = read?.(entry);
        if (value === undefined || !matches(value)) return rejection;
      }
      return undefined;
    };
  },
};

export const aggregateExtraSpecs: BuiltInFilter = {
  name: 'AggregateInstanceExtraSpecsFilter',
  prepare({ spec, table }) {
    const tests = aggregateRequirements(spec.flavor).map(({ name, matches, origin }) => {
      const reason = `are in no aggregate with the ${clip(name)} asked for`;
      const rejection: Rejection = { code: 'aggregate-mismatch', reason, source: 'flavor', origin };
      return { name, matches, rejection };
    });
    if (tests.length === 0) return undefined;
    return table.byProfile(
      ({ metadata }) => tests.find(({ name, matches }) => ![...(metadata.get(name) ?? [])].some(matches))?.rejection,
    );
  },
};
