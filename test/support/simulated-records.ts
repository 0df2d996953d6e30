import { SimulatorState } from '../../src/app/simulator/state.ts';

/** The `guests` or `volumes` that all the simulated hosts of a data directory really hold, as pairs of id and record. */
export function simulatedRecords(directory, kind) {
  const state = new SimulatorState(directory);
  const records = state.sections().flatMap((name) => (name.endsWith(`/${kind}`) ? state.section(name).entries() : []));
  state.close();
  return records;
}
