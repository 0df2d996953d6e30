import { constants } from 'node:os';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** Long enough for a reader of the log that is merely slow. */
const LAST_WORDS_MS = 2_000;

/** Resolves at the first SIGINT or SIGTERM. The next, of either kind, ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  let isFirst = true;
  return new Promise((resolve) => {
    for (const name of STOP_SIGNALS) {
      process.on(name, () => {
        if (!isFirst) endBy(name);
        isFirst = false;
        resolve(name);
      });
    }
  });
}

/** As if it had not been caught. Process 1 of a container gets no such signal, and exits. */
export function endBy(signal: NodeJS.Signals): never {
  process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]);
}

/** A log that nobody reads would keep a process alive that has nothing else to do. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), LAST_WORDS_MS).unref();
}
