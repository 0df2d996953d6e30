import { isRefusal } from '../../base/errors.ts';
import { summarizeSearch } from '../../scheduling/index.ts';
import { requireRoomForImage, type HostRequest, type RequestSpec } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';

/** The request, or the words with which the API would refuse it. */
export function readOrRefuse(rehearsal: Rehearsal, spec: RequestSpec): HostRequest | string {
  try {
    // A server that moves has its disk already.
    if (!spec.departure) requireRoomForImage(spec.flavor, spec.image);
    return rehearsal.read(spec);
  } catch (error) {
    if (isRefusal(error, 400)) return error.message;
    throw error;
  }
}

/** Nothing if one such server fits. */
export function whyNowhere(rehearsal: Rehearsal, spec: RequestSpec): string | undefined {
  const request = readOrRefuse(rehearsal, spec);
  if (typeof request === 'string') return request;
  if (rehearsal.fitting(request).length > 0) return undefined;
  return summarizeSearch(rehearsal.decide(request).explanation);
}
