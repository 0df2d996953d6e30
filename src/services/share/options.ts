import { option, type OptionTable, type Settings } from '../../base/options.ts';
import { activeIqOptions } from './active-iq/index.ts';
import { shareApiOptions } from './api/options.ts';
import { ontapOptions } from './backends/ontap/index.ts';
import { shareSchedulerOptions } from './scheduler/options.ts';

const serviceOptions = {
  DEFAULT: {
    periodic_interval: option.integer(60, 'Seconds between the reports of each share backend.', { min: 1 }),
    storage_availability_zone: option.text('nova', 'The zone of a share backend that names none.'),
    message_ttl: option.integer(2_592_000, 'Seconds for which a user message is kept.', { min: 1, max: 2 ** 31 }),
  },
} satisfies OptionTable;

export const shareOptions = [
  serviceOptions,
  shareApiOptions,
  shareSchedulerOptions,
  activeIqOptions,
  ontapOptions,
] as const;

export type ShareSettings = Settings<typeof serviceOptions> &
  Settings<typeof shareApiOptions> &
  Settings<typeof shareSchedulerOptions> &
  Settings<typeof activeIqOptions> &
  Settings<typeof ontapOptions>;
