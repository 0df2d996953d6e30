import { messageOf } from '../../../base/errors.ts';
import { RestError } from '../netapp/rest.ts';

/** Each reason to go on without advice, and whether it counts against Active IQ's health. */
export const IS_OUTAGE = {
  not_netapp: false,
  unknown_level: false,
  unknown_pools: false,
  request_refused: false,
  breaker_open: false,
  timeout: true,
  unreachable: true,
  unauthorized: true,
  http_error: true,
  bad_reply: true,
} as const;

export type SkipReason = keyof typeof IS_OUTAGE;

/** The reason labels the metric, and the message goes into the explanation. */
export class Skip extends Error {
  override name = 'Skip';
  readonly reason: SkipReason;

  constructor(reason: SkipReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

function reasonOf({ fault, status }: RestError): SkipReason {
  if (fault !== 'status') return fault === 'unreachable' ? 'unreachable' : 'bad_reply';
  if (status === 401 || status === 403) return 'unauthorized';
  // These are about one share's size, level or pools, and the next share may fare better.
  return status === 400 || status === 404 || status === 422 ? 'request_refused' : 'http_error';
}

export function skipOf(error: unknown): Skip {
  if (error instanceof Skip) return error;
  return new Skip(error instanceof RestError ? reasonOf(error) : 'bad_reply', messageOf(error));
}
