import { loadSettings, type Override } from '../../app/rehearsal/settings.ts';
import { whatIf, type Changes, type Question } from '../../rehearsal/index.ts';
import type { GroupRule } from '../../services/compute/index.ts';
import { printable } from '../explain-names.ts';
import { show, type Common } from '../output.ts';
import { settingsFor, type SettingsOptions } from '../rehearsal/settings.ts';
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

const PREFILTER: Override = { section: 'scheduler', name: 'image_metadata_prefilter', text: 'true' };

async function hostsIn(files: readonly string[]): Promise<Changes['declaredHosts']> {
  const { readFleetFile } = await import('../../app/fleet-file.ts');
  return files.flatMap((file) => readFleetFile(file).hosts);
}

/** Prints the answer, and says whether all fits. */
export async function runWhatIf(options: WhatIfOptions): Promise<boolean> {
  const { flavor, image, count, zone, project, groupPolicy: policy, maxPerHost = 1 } = options;
  const declaredHosts = options.addFleet && (await hostsIn(options.addFleet));
  const snapshot = await snapshotFor(options);
  const present = await settingsFor(options, snapshot);
  const overrides = [...(options.prefilter ? [PREFILTER] : []), ...(options.set ?? [])];
  const changed = overrides.length > 0 ? await loadSettings(snapshot, { files: options.config, overrides }) : undefined;

  const changes: Changes = {
    copies: options.addLike,
    declaredHosts,
    ratios: Object.fromEntries(options.ratio ?? []),
    settings: changed?.settings,
    removedHosts: options.removeHost,
    removedCells: options.removeCell,
    removedAggregates: options.removeAggregate,
    dropServers: options.dropServers,
  };
  const group = policy ? { policy, maxPerHost } : options.group;
  const answer = whatIf(snapshot, present.settings, { flavor, image, count, zone, project, group, changes });
  const report = { ...answer, notes: [...new Set([...present.notes, ...(changed?.notes ?? [])])], gaps: snapshot.gaps };
  show(options, report, () => answerLines(report).map(printable).join('\n'));
  return answer.fits;
}
