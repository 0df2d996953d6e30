import type { Common } from '../output.ts';

export interface RunFlags extends Common {
  readonly yes?: boolean;
  readonly parallel: number;
  readonly perHost: number;
  readonly maxFailures: number;
  readonly timeout: number;
  readonly check?: string;
  readonly allowStale?: boolean;
}
