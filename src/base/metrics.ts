// Metrics whose values are kept elsewhere, and read at each scrape.
import { Counter, Gauge, type Registry } from 'prom-client';
import { systemClock } from './clock.ts';
import { withDeadline } from './deadline.ts';

/** One value, or one for each value of the metric's label. Nothing while it is unknown, which is not the same as 0. */
type Reading = number | Readonly<Record<string, number>> | undefined;

export function addGauge(
  registry: Registry,
  name: string,
  help: string,
  read: () => Reading | Promise<Reading>,
  label = '',
): void {
  new Gauge({
    name,
    help,
    labelNames: label ? [label] : [],
    registers: [registry],
    async collect() {
      const reading = await read();
      this.reset();
      if (typeof reading === 'number') this.set(reading);
      else if (!label) this.remove();
      else for (const [key, value] of Object.entries(reading ?? {})) this.set({ [label]: key }, value);
    },
  });
}

export function addCounter(registry: Registry, name: string, help: string, read: () => number): void {
  new Counter({
    name,
    help,
    registers: [registry],
    collect() {
      this.reset();
      this.inc(read());
    },
  });
}

const FRESH_MS = 1_000;
const PATIENCE_MS = 2_000;

/**
 * For a reading that takes a query. Scrapes need no token, so those that come close together share one. It gives nothing
 * if the query fails or is slow, since the other metrics matter most just then.
 */
export function sampled<T>(query: () => Promise<T>): () => Promise<T | undefined> {
  let sample: Promise<T | undefined> | undefined;
  let staleAt = 0;
  return async () => {
    if (performance.now() >= staleAt) {
      staleAt = Infinity;
      const asking = query().finally(() => (staleAt = performance.now() + FRESH_MS));
      sample = withDeadline({ clock: systemClock, deadlineMs: PATIENCE_MS }, () => asking).catch(() => undefined);
    }
    return sample;
  };
}
