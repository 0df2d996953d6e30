import type { Settings } from '../../../base/options.ts';
import { quotaOptions, typeOptions } from '../admin-options.ts';

export const shareApiOptions = { ...typeOptions, ...quotaOptions };

export type ShareApiSettings = Settings<typeof shareApiOptions>;
