import { option, type Settings } from '../../../base/options.ts';
import { quotaOptions, typeOptions } from '../admin-options.ts';

export const shareApiOptions = {
  DEFAULT: {
    ...typeOptions.DEFAULT,
    admin_only_metadata: option.list(
      ['__affinity_same_host', '__affinity_different_host'],
      "The keys of a share's metadata that only an admin may set or remove.",
    ),
  },
  ...quotaOptions,
};

export type ShareApiSettings = Settings<typeof shareApiOptions>;
