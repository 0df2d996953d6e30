// Metrics whose values are kept elsewhere, and read at each scrape.
import { Counter, Gauge, type Registry } from 'prom-client';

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
