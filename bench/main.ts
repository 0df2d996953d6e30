// npm run bench [-- NAME... | -- placement OPTION...]. docs/performance.md describes the method.
import { availableParallelism, cpus } from 'node:os';
import { own } from '../src/base/collections.ts';
import { OperatorError } from '../src/base/errors.ts';
import { measureActiveIq } from './active-iq.ts';
import { measureBoots } from './boots.ts';
import { measureConsole } from './console.ts';
import { measureDecision } from './decision.ts';
import { measureDecisionSearch } from './decision-search.ts';
import { measureDemo } from './demo.ts';
import { measureDisk } from './disk.ts';
import { measureFixes } from './fixes.ts';
import { measureDrain } from './drain.ts';
import { measureMonitoring } from './monitoring.ts';
import { measureMoves } from './moves.ts';
import { measureOvn } from './ovn.ts';
import { measurePlacement } from './placement/index.ts';
import { measurePools } from './pools.ts';
import { measurePorts } from './ports.ts';
import { measurePrefilter } from './prefilter.ts';
import { measureRouters } from './routers.ts';
import { measureScale } from './scale/index.ts';
import { measureSoak } from './soak/index.ts';
import { measureTwin } from './twin.ts';
import { measureWhatIf } from './what-if.ts';

const BENCHMARKS = {
  demo: measureDemo,
  boots: measureBoots,
  moves: measureMoves,
  prefilter: measurePrefilter,
  decision: measureDecision,
  'decision-search': measureDecisionSearch,
  fixes: measureFixes,
  pools: measurePools,
  disk: measureDisk,
  ports: measurePorts,
  ovn: measureOvn,
  routers: measureRouters,
  'active-iq': measureActiveIq,
  twin: measureTwin,
  'what-if': measureWhatIf,
  drain: measureDrain,
  console: measureConsole,
  monitoring: measureMonitoring,
};

/** Run only when named. */
const LONG_BENCHMARKS = { scale: measureScale, soak: measureSoak };

function choose(args: readonly string[]): (() => unknown)[] {
  if (args[0] === 'placement') return [() => measurePlacement(args.slice(1))];
  const names = args.length > 0 ? args : Object.keys(BENCHMARKS);
  const known = { ...BENCHMARKS, ...LONG_BENCHMARKS };
  const chosen = names.flatMap((name) => own(known, name) ?? []);
  if (chosen.length === names.length) return chosen;
  throw new OperatorError(`Choose among ${Object.keys(known).join(', ')}; or placement alone, with its options.`);
}

try {
  const chosen = choose(process.argv.slice(2));
  console.error(
    `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown processor'}`,
  );
  for (const measure of chosen) await measure();
} catch (error) {
  if (!(error instanceof OperatorError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
