import type { Refusal } from '../base/errors.ts';

const FAULT_NAMES: Readonly<Record<number, string>> = {
  400: 'badRequest',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'itemNotFound',
  405: 'badMethod',
  409: 'conflictingRequest',
  413: 'overLimit',
  415: 'badMediaType',
  429: 'overLimit',
  501: 'notImplemented',
  503: 'serviceUnavailable',
};

/** Nova's shape of error, which Manila shares. */
export const faultBody = ({ status, message }: Refusal): unknown => ({
  [FAULT_NAMES[status] ?? 'computeFault']: { code: status, message },
});
