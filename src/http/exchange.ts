import type { Caller } from './caller.ts';
import type { Route } from './route.ts';

/** What `dispatch` has learnt of a request, however far it got. */
export interface Progress {
  route?: Route;
  caller?: Caller;
}

/** An answered request, for the log and the metrics. It has no query and no body, which may hold secrets. */
export interface Exchange extends Readonly<Progress> {
  /** The API's usual prefix, such as `/compute`. */
  readonly api: string;
  readonly method: string;
  readonly params: Readonly<Record<string, string>>;
  readonly requestId: string;
  /** The id of the request that the client was itself serving. */
  readonly globalRequestId: string | undefined;
  readonly client: string;
  readonly status: number;
  /** Until the reply began. */
  readonly seconds: number;
}
