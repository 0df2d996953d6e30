import { STATUS_CODES } from 'node:http';
import type { Refusal } from '../base/errors.ts';
import type { Microversion, Microversions } from './microversion.ts';
import type { Route } from './route.ts';

export interface ErrorContext {
  readonly requestId: string;
  /** Absent when the version itself was the fault. */
  readonly version: Microversion | undefined;
  readonly userAgent?: string | undefined;
  /** The request's Accept header. */
  readonly accept?: string;
}

/** One service's part of the port. */
export interface Api {
  /** Such as `/compute`. */
  readonly prefix: string;
  /** For a second mount of an API: its usual prefix, which metrics count it under. */
  readonly aliasOf?: string;
  /** Such as `/v2`. Each route below it is also served with the token's project id as the next segment. */
  readonly projectAfter?: string;
  /** Such as `/v1`. Each route below it is also served without it. */
  readonly defaultVersion?: string;
  readonly routes: readonly Route[];
  readonly microversions?: Microversions;
  /** A header that repeats `x-openstack-request-id` under this service's own name. */
  readonly requestIdHeader?: string;
  /** Sent with every reply. */
  readonly headers?: Readonly<Record<string, string>>;
  /** The limit on a JSON body, if not the usual one. */
  readonly maxBodyBytes?: number;
  /** Why an upstream path is missing here, by how the path starts (`*` is any segment). The 404 gives the reason. */
  readonly unsupportedPaths?: Readonly<Record<string, string>>;
  /** The same for actions, which get 400. */
  readonly unsupportedActions?: Readonly<Record<string, string>>;
  /** Each service has its own shape of error. A `Reply` may give it another media type. */
  errorBody(refusal: Refusal, context: ErrorContext): unknown;
}

/** Gives names, which spaces divide, one value: for tables of what is unsupported, and of policy rules. */
export const each = (names: string, value: string, prefix = ''): Record<string, string> =>
  Object.fromEntries(names.split(' ').map((name) => [prefix + name, value]));

export const statusTitle = (status: number): string => STATUS_CODES[status] ?? 'Error';

/** Keystone's shape of error, which Berth's own API shares. */
export const plainErrorBody = ({ status, message }: Refusal): unknown => ({
  error: { code: status, title: statusTitle(status), message },
});
