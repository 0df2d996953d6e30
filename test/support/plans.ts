import { planDrain } from '../../src/drain/plan/index.ts';
import { schedulerOptions } from '../../src/services/compute/index.ts';
import { settingsOf } from './serve.ts';

/** Empties the cell `old` unless told otherwise. `changes` are the scheduler's options, by section. */
export const planOf = (snapshot, options = {}, changes = {}) =>
  planDrain(snapshot, { scheduler: settingsOf(schedulerOptions, changes) }, { scope: { cell: 'old' }, ...options });
