import { Counter, Histogram, type Registry } from 'prom-client';
import type { Outcome } from '../scheduling/index.ts';

export interface DecisionMeter {
  readonly count: (type: string, outcome: Outcome) => void;
  /** Runs the filtering and weighing for one resource of a type, and notes how long that took. */
  readonly timed: <T>(type: string, choose: () => T) => T;
}

export function decisionMeter(registry: Registry): DecisionMeter {
  const decisions = new Counter({
    name: 'berth_decisions_total',
    help: 'Decisions stored, by type of resource and outcome. A reschedule counts again.',
    labelNames: ['type', 'outcome'],
    registers: [registry],
  });
  const durations = new Histogram({
    name: 'berth_decision_duration_seconds',
    help: 'Time to filter and weigh the candidates once.',
    labelNames: ['type'],
    buckets: [0.0001, 0.0005, 0.0025, 0.01, 0.05, 0.25, 1],
    registers: [registry],
  });
  return {
    count: (type, outcome) => decisions.inc({ type, outcome }),
    timed(type, choose) {
      const started = performance.now();
      const choice = choose();
      durations.observe({ type }, (performance.now() - started) / 1000);
      return choice;
    },
  };
}
