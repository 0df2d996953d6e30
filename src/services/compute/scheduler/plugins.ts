import { isObject, loadDefaultExport } from '../../../base/modules.ts';
import type { AsyncWeigher, Filter, Weigher } from '../../../scheduling/index.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import type { HostState } from './host-state.ts';
import { WEIGHER_NAMES } from './weighers.ts';

export type HostFilter = Filter<RequestSpec, HostState>;
export type HostWeigher = Omit<Weigher<RequestSpec, HostState>, 'multiplierFor'>;
export type AsyncHostWeigher = AsyncWeigher<RequestSpec, HostState>;

/** The default export of a module that `[filter_scheduler] plugins` names. */
export interface SchedulerPlugin {
  /** They run after the built-in ones, in order. */
  readonly filters?: readonly HostFilter[];
  readonly weighers?: readonly (HostWeigher | AsyncHostWeigher)[];
  /** The scheduler hints that they honour. A request with a hint that nobody honours is refused. */
  readonly hints?: readonly string[];
}

const NAME = /^[A-Za-z][\w-]{0,63}$/;
const PARTS = ['filters', 'weighers', 'hints'];

function faultOfPart(kind: 'filter' | 'weigher', part: unknown, taken: Set<string>): string | undefined {
  if (!isObject(part) || typeof part.name !== 'string' || !NAME.test(part.name)) {
    return `each ${kind} needs a name of up to 64 letters, digits, hyphens and underscores`;
  }
  const label = `${kind} ${part.name}`;
  if (taken.has(label)) return `there is already a ${label}`;
  taken.add(label);
  const methods = kind === 'filter' ? ['prepare'] : ['prepare', 'consult'];
  const given = methods.filter((method) => part[method] !== undefined);
  if (given.length !== 1 || typeof part[given[0] as string] !== 'function') {
    return `the ${label} needs one function, named ${methods.join(' or ')}`;
  }
  return Number.isFinite(part.multiplier ?? 1) ? undefined : `the multiplier of the ${label} must be a number`;
}

function faultOf(plugin: unknown, taken: Set<string>): string | undefined {
  const keys = isObject(plugin) ? Object.keys(plugin) : [];
  if (!isObject(plugin) || keys.length === 0) return 'its default export must be an object with filters or weighers';
  const stray = keys.find((key) => !PARTS.includes(key) || !Array.isArray(plugin[key]));
  if (stray !== undefined) return `its default export may hold only the lists ${PARTS.join(', ')}; see ${stray}`;
  const { filters = [], weighers = [], hints = [] } = plugin as Record<string, unknown[] | undefined>;
  return [
    ...filters.map((filter) => faultOfPart('filter', filter, taken)),
    ...weighers.map((weigher) => faultOfPart('weigher', weigher, taken)),
    hints.every((hint) => typeof hint === 'string') ? undefined : 'each hint must be a string',
  ].find((fault) => fault !== undefined);
}

/** Loads the modules and joins them into one plug-in. Throws an error that names the file for one that is unfit. */
export async function loadPlugins(paths: readonly string[]): Promise<Required<SchedulerPlugin>> {
  const taken = new Set(WEIGHER_NAMES.map((name) => `weigher ${name}`));
  const plugins: SchedulerPlugin[] = [];
  for (const path of paths) {
    const plugin = await loadDefaultExport(path, 'scheduler plug-in', (exported) => faultOf(exported, taken));
    plugins.push(plugin as SchedulerPlugin);
  }
  return {
    filters: plugins.flatMap(({ filters = [] }) => filters),
    weighers: plugins.flatMap(({ weighers = [] }) => weighers),
    hints: plugins.flatMap(({ hints = [] }) => hints),
  };
}
