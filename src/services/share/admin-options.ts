import { option, type OptionTable, type Settings } from '../../base/options.ts';
import { MOST_QUOTA, UNLIMITED } from './model/quota.ts';

const limit = (fallback: number, what: string) =>
  option.integer(fallback, `The default limit on ${what}. -1 means no limit.`, { min: UNLIMITED, max: MOST_QUOTA });

export const typeOptions = {
  DEFAULT: {
    default_share_type: option.text('default', 'The name of the share type for a share that is asked for with none.'),
  },
} satisfies OptionTable;

export const quotaOptions = {
  quota: {
    shares: limit(50, "a project's shares"),
    gigabytes: limit(1000, "the gigabytes of a project's shares"),
    per_share_gigabytes: limit(UNLIMITED, 'the gigabytes of one share'),
  },
} satisfies OptionTable;

export type TypeSettings = Settings<typeof typeOptions>;
export type QuotaSettings = Settings<typeof quotaOptions>;
