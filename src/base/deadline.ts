import type { Clock } from './clock.ts';

export interface Deadline {
  readonly clock: Clock;
  readonly deadlineMs: number;
}

/** Rejects at the deadline, or when `cancel` aborts, whether or not `work` heeds the signal that it is given. */
export async function withDeadline<T>(
  { clock, deadlineMs }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
  cancel?: AbortSignal,
): Promise<T> {
  cancel?.throwIfAborted();
  const over = new AbortController();
  const abort = (): void => over.abort(cancel?.reason);
  cancel?.addEventListener('abort', abort);
  const late = async (): Promise<never> => {
    await clock.sleep(deadlineMs, over.signal);
    throw new Error(`It gave no answer within ${deadlineMs} ms.`);
  };
  try {
    return await Promise.race([work(over.signal), late()]);
  } finally {
    cancel?.removeEventListener('abort', abort);
    over.abort();
  }
}
