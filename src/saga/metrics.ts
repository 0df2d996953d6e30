import { Counter, Histogram, type Registry } from 'prom-client';
import { addGauge, sampled } from '../base/metrics.ts';
import type { Database } from '../store/index.ts';
import type { SagaRow } from './journal.ts';
import { tally } from './reports.ts';

/** What a saga's runner reports. Each event is counted by the one replica that commits it. */
export interface SagaMeter {
  stepFailed(saga: SagaRow): void;
  finished(saga: SagaRow, seconds: number): void;
  takenOver(count: number): void;
}

export function sagaMeter(registry: Registry, db: Database, runningHere: () => number): SagaMeter {
  const registers = [registry];
  const unfinished = sampled(async () => {
    const { unfinished, stuck, failing } = await db.read(tally);
    return { running: unfinished - stuck - failing, failing, stuck };
  });
  addGauge(registry, 'berth_sagas', 'Unfinished operations in the whole cloud.', unfinished, 'state');
  addGauge(registry, 'berth_sagas_held', 'Operations that this replica is running.', runningHere);
  const failures = new Counter({
    name: 'berth_saga_step_failures_total',
    help: 'Tries of a step, or of its undo, that failed.',
    labelNames: ['saga', 'step'],
    registers,
  });
  const durations = new Histogram({
    name: 'berth_saga_duration_seconds',
    help: 'Time from a request to the end of its operation, done or undone.',
    labelNames: ['saga', 'outcome'],
    buckets: [0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1_800],
    registers,
  });
  const takeovers = new Counter({
    name: 'berth_saga_takeovers_total',
    help: 'Operations that this replica took up from the journal, as after a restart.',
    registers,
  });
  return {
    stepFailed: ({ name, step }) => failures.inc({ saga: name, step }),
    finished: ({ name, status }, seconds) => durations.observe({ saga: name, outcome: status }, seconds),
    takenOver: (count) => takeovers.inc(count),
  };
}
