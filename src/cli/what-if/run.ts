import type { Override } from '../../app/rehearsal/settings.ts';
import { prefilter, whatIfReport } from '../../app/rehearsal/what-if.ts';
import type { Changes, Question } from '../../rehearsal/index.ts';
import type { GroupRule } from '../../services/compute/index.ts';
import { printable } from '../explain-names.ts';
import { show, type Common } from '../output.ts';
import type { SettingsOptions } from '../rehearsal/settings.ts';
import { snapshotFor, type SourceOptions } from '../rehearsal/source.ts';
import { answerLines } from './report.ts';

export interface WhatIfOptions
  extends Common, SourceOptions, SettingsOptions, Pick<Question, 'flavor' | 'image' | 'count' | 'zone' | 'project'> {
  readonly group?: string;
  readonly groupPolicy?: GroupRule['policy'];
  readonly maxPerHost?: number;
  readonly removeHost?: readonly string[];
  readonly removeCell?: readonly string[];
  readonly removeAggregate?: readonly string[];
  readonly dropServers?: boolean;
  readonly addLike?: Changes['copies'];
  readonly addFleet?: readonly string[];
  readonly ratio?: readonly [string, number][];
  readonly set?: readonly Override[];
  readonly prefilter?: boolean;
}

async function hostsIn(files: readonly string[]): Promise<Changes['declaredHosts']> {
  const { readFleetFile } = await import('../../app/simulator/fleet-file.ts');
  return files.flatMap((file) => readFleetFile(file).hosts);
}

/** Prints the answer, and says whether all fits. */
export async function runWhatIf(options: WhatIfOptions): Promise<boolean> {
  const { flavor, image, count, zone, project, groupPolicy: policy, maxPerHost = 1 } = options;
  const declaredHosts = options.addFleet && (await hostsIn(options.addFleet));
  const snapshot = await snapshotFor(options);
  const overrides = [...(options.prefilter ? [prefilter(true)] : []), ...(options.set ?? [])];
  const changes: Changes = {
    copies: options.addLike,
    declaredHosts,
    ratios: Object.fromEntries(options.ratio ?? []),
    removedHosts: options.removeHost,
    removedCells: options.removeCell,
    removedAggregates: options.removeAggregate,
    dropServers: options.dropServers,
  };
  const group = policy ? { policy, maxPerHost } : options.group;
  const question = { flavor, image, count, zone, project, group, changes };
  const report = await whatIfReport(snapshot, question, { files: options.config }, overrides);
  show(options, report, () => answerLines(report).map(printable).join('\n'));
  return report.fits;
}
