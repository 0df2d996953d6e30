// Makes the cloud that a question supposes.
import { own } from '../../base/collections.ts';
import { badRequest } from '../../base/errors.ts';
import { clip, plural } from '../../base/text.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import type { RehearsalSettings } from '../rehearsal.ts';
import { withCopies, withDeclared } from './added-hosts.ts';
import { aggregateNamed, hostNamed, oneOf } from './names.ts';
import { MOST_ADDED_HOSTS, MOST_RATIO, type Changes } from './question.ts';

export interface Supposed {
  /** It still has the hosts that are to be removed. */
  readonly snapshot: Snapshot;
  readonly settings: RehearsalSettings;
  readonly removed: ReadonlySet<string>;
  /** One for each change, so none means that nothing was asked for. */
  readonly sentences: readonly string[];
}

function withRatio(snapshot: Snapshot, resourceClass: string, ratio: number): Snapshot {
  oneOf('resource class', resourceClass, [
    ...new Set(snapshot.providers.flatMap((each) => Object.keys(each.inventories))),
  ]);
  if (!(ratio > 0 && ratio <= MOST_RATIO)) throw badRequest(`A ratio must be above 0, and at most ${MOST_RATIO}.`);
  const providers = snapshot.providers.map((provider) => {
    const inventory = own(provider.inventories, resourceClass);
    const changed = inventory && { [resourceClass]: { ...inventory, allocation_ratio: ratio } };
    return { ...provider, inventories: { ...provider.inventories, ...changed } };
  });
  return { ...snapshot, providers };
}

function differences({ scheduler: before }: RehearsalSettings, { scheduler: after }: RehearsalSettings): string[] {
  const spelled = (value: unknown): string => clip([value].flat().join(), 200) || 'unset';
  return (['scheduler', 'filter_scheduler'] as const).flatMap((section) =>
    Object.entries<unknown>(after[section]).flatMap(([name, value]) => {
      const old = own<unknown>(before[section], name);
      const isSame = JSON.stringify(old) === JSON.stringify(value);
      return isSame ? [] : `[${section}] ${name} goes from ${spelled(old)} to ${spelled(value)}.`;
    }),
  );
}

function removals(snapshot: Snapshot, { removedHosts = [], removedCells = [], removedAggregates = [] }: Changes) {
  if (removedCells.length > 0 && snapshot.hosts.every(({ cell }) => cell === null)) {
    throw badRequest('The snapshot does not say which cell each host is in. Give a cell map.');
  }
  const ofCell = (word: string) => {
    const cell = oneOf(
      'cell',
      word,
      snapshot.hosts.flatMap((host) => host.cell ?? []),
    );
    const hosts = snapshot.hosts.filter((host) => host.cell === cell).map(({ name }) => name);
    return { hosts, sentence: `Cell ${cell} is removed, with its ${plural(hosts.length, 'host')}.` };
  };
  const ofAggregate = (word: string) => {
    const { name, hosts } = aggregateNamed(snapshot, word);
    return { hosts, sentence: `Aggregate ${name} is removed, with its ${plural(hosts.length, 'host')}.` };
  };
  const hosts = [...new Set(removedHosts.map((word) => hostNamed(snapshot, word).name))];
  return [
    ...(hosts.length > 0 ? [{ hosts, sentence: `Removed: ${clip(hosts.join(', '), 200)}.` }] : []),
    ...removedCells.map(ofCell),
    ...removedAggregates.map(ofAggregate),
  ];
}

/** A removal names hosts of the cloud as it is, so new hosts may take the place of a cell or an aggregate. */
export function suppose(original: Snapshot, present: RehearsalSettings, changes: Changes): Supposed {
  const { copies = [], declaredHosts, ratios = {}, settings = present } = changes;
  if (copies.reduce((sum, { count }) => sum + count, declaredHosts?.length ?? 0) > MOST_ADDED_HOSTS) {
    throw badRequest(`At most ${MOST_ADDED_HOSTS} hosts may be added.`);
  }
  const removed = removals(original, changes);
  const sentences: string[] = [];
  let snapshot = original;
  if (declaredHosts) {
    snapshot = withDeclared(snapshot, declaredHosts);
    sentences.push(`Added: ${plural(declaredHosts.length, 'host')} of the fleet file.`);
  }
  for (const { host: word, count } of copies) {
    const host = hostNamed(snapshot, word);
    snapshot = withCopies(snapshot, host, count);
    sentences.push(`Added: ${plural(count, 'empty host')} like ${host.name}.`);
  }
  for (const [resourceClass, ratio] of Object.entries(ratios)) {
    snapshot = withRatio(snapshot, resourceClass, ratio);
    sentences.push(`The allocation ratio of ${resourceClass} is ${ratio} everywhere.`);
  }
  if (changes.settings) {
    const changed = differences(present, settings);
    sentences.push(...(changed.length > 0 ? changed : ['The options have these values already.']));
  }
  sentences.push(...removed.map(({ sentence }) => sentence));
  return { snapshot, settings, removed: new Set(removed.flatMap(({ hosts }) => hosts)), sentences };
}
