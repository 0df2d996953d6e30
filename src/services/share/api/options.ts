import { option, type Settings } from '../../../base/options.ts';

export const shareApiOptions = {
  DEFAULT: {
    default_share_type: option.optionalText('The name of the type that a share gets when its request names none.'),
  },
};

export type ShareApiSettings = Settings<typeof shareApiOptions>;
