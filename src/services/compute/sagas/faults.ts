import { HostFailure } from '../../../fleet/index.ts';
import { CANCELLED, type Failure } from '../../../saga/index.ts';
import type { Fault } from '../model/server.ts';

export const HOST_REFUSED = 'HostRefused';

/** A host's failure, in words for the server's owner. */
export class HostRefused extends Error {
  override name = HOST_REFUSED;
}

/** The errors whose messages were written for the server's owner. */
const FOR_OWNERS = new Set(['NoValidHost', 'Refusal', 'TimedOut', HOST_REFUSED, CANCELLED]);

export function faultOfHost({ kind, message }: HostFailure, at: number): Fault {
  const forOwner = {
    'unsupported-hardware': message,
    'host-down': 'The host stopped answering.',
    'timed-out': 'The host took longer than long_rpc_timeout.',
    'changed-since-backup': 'The cloud was restored from a backup, and an admin must look at this server.',
    failed: 'The hypervisor reported an error, which an admin can read in the details.',
  };
  return { message: forOwner[kind === 'below-used-space' ? 'failed' : kind], details: message, at };
}

export function faultOf({ step, kind, message }: Failure, at: number): Fault {
  if (FOR_OWNERS.has(kind)) return { message, details: '', at };
  return { message: `The step ${step} failed. An admin can read why in the details.`, details: message, at };
}

/** Gives the host's failure as a value. Any other error is still thrown. */
export async function hostFailureOf(command: Promise<unknown>): Promise<HostFailure | undefined> {
  try {
    await command;
    return undefined;
  } catch (error) {
    if (error instanceof HostFailure) return error;
    throw error;
  }
}
