import type { Writable } from 'node:stream';
import { jsonLog } from './json.ts';

/** Lines that follow another this closely share one system call. */
const GATHER_MS = 20;
/** What may wait in memory for a reader that has stalled. */
const MOST_WAITING_BYTES = 4 * 2 ** 20;

/**
 * Takes a log's lines to a stream, and drops them if it cannot: a reader that is slow or gone must not hold the process
 * up. Node writes to a pipe or a socket without blocking, which pino's own destinations do not.
 */
export class LogOutlet {
  dropped = 0;
  readonly #output: Writable;
  #gathered: string[] = [];
  #isGathering = false;
  #reported = 0;

  constructor(output: Writable) {
    // Each write hears of its own failure.
    this.#output = output.on('error', () => undefined);
  }

  write(line: string): void {
    this.#gathered.push(line);
    if (this.#isGathering) return;
    this.#isGathering = true;
    setTimeout(() => {
      this.#isGathering = false;
      this.flush();
    }, GATHER_MS).unref();
    this.flush();
  }

  flush(): void {
    const lines = this.#gathered;
    if (lines.length === 0) return;
    this.#gathered = [];
    const { length } = lines;
    if (this.#output.writableLength > MOST_WAITING_BYTES) this.dropped += length;
    else this.#output.write(lines.join(''), (error) => (error ? (this.dropped += length) : this.#reportLoss()));
  }

  #reportLoss(): void {
    if (this.dropped === this.#reported || this.#output.writableLength > 0) return;
    const lines = this.dropped - this.#reported;
    this.#reported = this.dropped;
    jsonLog(this).warn({ lines }, 'lines of the log were lost');
  }
}

export function standardError(): LogOutlet {
  const outlet = new LogOutlet(process.stderr);
  process.once('exit', () => outlet.flush());
  return outlet;
}
