import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfiguration } from '../../src/app/config/index.ts';
import { systemClock } from '../../src/base/clock.ts';
import { ontapBackends, ontapOptions } from '../../src/services/share/backends/ontap/index.ts';
import { testLog } from './log.ts';
import { afterwards, scratchDirectory } from './scope.ts';
import { startStandInOntap } from './stand-in-ontap.ts';

/** Cuts short the first pauses between polls, though not a time-out, which is of 100 ms or more. `skip` moves the time on. */
function eagerClock() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    sleep: (ms, signal) => systemClock.sleep(ms < 100 ? 1 : ms, signal),
    skip: (ms) => void (skipped += ms),
  };
}

/** The backends of a configuration file's text. */
export async function openOntap(text, { cloudId = 'cloud-1', env } = {}) {
  const file = join(scratchDirectory(), 'manila.conf');
  writeFileSync(file, text);
  const { settings, warnings } = loadConfiguration(ontapOptions, { files: [file], env });
  const log = testLog();
  const clock = eagerClock();
  const source = ontapBackends({ settings, clock, log, cloudId });
  afterwards(() => source.stop());
  const backends = await source.backends();
  return { backends, backend: backends[0], settings, warnings, log, clock };
}

export const enabling = (...names) => `[DEFAULT]\nenabled_share_backends = ${names.join(',')}\n`;

/** The backend `a`, with `lines` in its section, on a stand-in of its own. */
export async function backendOnStandIn(lines = [], standIn = {}) {
  const filer = await startStandInOntap(standIn);
  return { filer, ...(await openOntap(enabling('a') + filer.section('a', ...lines))) };
}
