import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { addGauge } from '../base/metrics.ts';

/** Hears how a database's turns of writes end. */
export interface WriteMeter {
  committed(writes: number, seconds: number): void;
  failed(): void;
}

/** Gives the function that makes each database's meter. `queued` is how many reads and writes wait for it. */
export function writeMeters(registry: Registry): (database: string, queued: () => number) => WriteMeter {
  const shared = { labelNames: ['database'], registers: [registry] };
  const queues = new Map<string, () => number>();
  const lengths = () => Object.fromEntries([...queues].map(([database, queued]) => [database, queued()]));
  addGauge(registry, 'berth_database_queued', 'Reads and writes that wait for their turn.', lengths, 'database');
  const up = new Gauge({ ...shared, name: 'berth_database_up', help: 'Whether the last try to commit succeeded.' });
  const written = new Counter({ ...shared, name: 'berth_database_writes_total', help: 'Writes, which share commits.' });
  const commits = new Histogram({
    ...shared,
    name: 'berth_database_commit_duration_seconds',
    help: 'Time for a group of writes, from asking for the lock to being on disk.',
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5],
  });
  return (database, queued) => {
    queues.set(database, queued);
    const labels = { database };
    return {
      committed(writes, seconds) {
        up.set(labels, 1);
        written.inc(labels, writes);
        commits.observe(labels, seconds);
      },
      failed: () => up.set(labels, 0),
    };
  };
}
