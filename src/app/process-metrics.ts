import { Registry, collectDefaultMetrics } from 'prom-client';
import manifest from '../../package.json' with { type: 'json' };
import { addCounter, addGauge } from '../base/metrics.ts';
import type { LogOutlet } from './log/outlet.ts';

/** The percentiles of lag mean something only with a timer that never lets the process rest. The counts are misnamed. */
const UNWANTED = /^nodejs_(eventloop_lag_\w+_seconds|active_\w+)$/;
const SELDOM_MS = 3_600_000;

/** A registry that starts with what belongs to the process and not to a cloud. Its observers cannot be stopped. */
export function processMetrics(outlet: LogOutlet): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: SELDOM_MS });
  for (const { name } of registry.getMetricsAsArray()) if (UNWANTED.test(name)) registry.removeSingleMetric(name);
  addGauge(registry, 'berth_build_info', 'The version of Berth.', () => ({ [manifest.version]: 1 }), 'version');
  addCounter(
    registry,
    'berth_busy_seconds_total',
    'Time that the one thread which serves everything has spent at work.',
    () => performance.eventLoopUtilization().active / 1000,
  );
  addCounter(registry, 'berth_log_lines_dropped_total', 'Lines that nobody took from the log.', () => outlet.dropped);
  return registry;
}
