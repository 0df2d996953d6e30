import { OperatorError } from '../../../base/errors.ts';
import { option, type OptionTable, type Settings } from '../../../base/options.ts';
import { clip, didYouMean } from '../../../base/text.ts';

const DEFAULT_FILTERS = [
  'OnlyHostFilter',
  'AvailabilityZoneFilter',
  'CapacityFilter',
  'CapabilitiesFilter',
  'DriverFilter',
  'ShareReplicationFilter',
  'CreateFromSnapshotFilter',
  'AffinityFilter',
  'AntiAffinityFilter',
] as const;

const FILTERS = [...DEFAULT_FILTERS, 'RetryFilter'] as const;

export type FilterName = (typeof FILTERS)[number];

const DEFAULT_WEIGHERS = ['CapacityWeigher', 'GoodnessWeigher', 'HostAffinityWeigher'];
const ACTIVE_IQ_WEIGHERS = ['NetAppActiveIQWeigher', 'NetAppAIQWeigher'];
const WEIGHERS = [...DEFAULT_WEIGHERS, 'PoolWeigher', ...ACTIVE_IQ_WEIGHERS];

const oneOf = (kind: string, known: readonly string[]) => (name: string) => {
  if (known.includes(name)) return name;
  const advice = didYouMean(name, known) || ` There are ${known.join(', ')}.`;
  throw new OperatorError(`Berth has no share ${kind} named ${clip(name)}.${advice}`);
};

export const shareSchedulerOptions = {
  DEFAULT: {
    scheduler_default_filters: option.list(
      DEFAULT_FILTERS,
      'The filters for a new share. Only CapabilitiesFilter and DriverFilter can be left out: capacity, zones and hints always bind.',
      oneOf('filter', FILTERS),
    ),
    scheduler_default_extend_filters: option.list(
      ['CapacityFilter', 'DriverFilter'],
      "The filters that a share's pool must pass for an extend. Capacity always binds.",
      oneOf('filter', FILTERS),
    ),
    scheduler_default_weighers: option.list(
      DEFAULT_WEIGHERS,
      'The weighers that rank pools. There are also PoolWeigher and NetAppActiveIQWeigher.',
      oneOf('weigher', WEIGHERS),
    ),
    scheduler_max_attempts: option.integer(3, 'How many pools a new share may try.', { min: 1, max: 100 }),
    capacity_weight_multiplier: option.number(1, "The weight of a pool's room. A negative one packs pools."),
    pool_weight_multiplier: option.number(
      1,
      'How strongly PoolWeigher prefers pools that hold shares already. A negative one prefers empty pools.',
    ),
  },
} satisfies OptionTable;

export type ShareSchedulerSettings = Settings<typeof shareSchedulerOptions>;

export const usesActiveIq = (settings: ShareSchedulerSettings): boolean =>
  settings.DEFAULT.scheduler_default_weighers.some((name) => ACTIVE_IQ_WEIGHERS.includes(name));
