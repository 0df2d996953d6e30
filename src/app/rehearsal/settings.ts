// The scheduler's settings for a rehearsal, from files that were written for Nova as well as for Berth.
import { OperatorError } from '../../base/errors.ts';
import { option } from '../../base/options.ts';
import { clip, didYouMean } from '../../base/text.ts';
import type { RehearsalSettings } from '../../rehearsal/index.ts';
import { KNOWN_FILTERS, KNOWN_WEIGHERS, className, loadPlugins } from '../../services/compute/index.ts';
import { schedulerOptions, type SchedulerSettings } from '../../services/compute/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { configurationOf, formatValue, readAssignments, sectionKey, type Assignment } from '../config/index.ts';
import { differencesFromNova, noteOnOption } from './differences.ts';

export interface Override {
  readonly section: string;
  readonly name: string;
  readonly text: string;
}

export interface SettingsInputs {
  /** Later files win. */
  readonly files?: readonly string[] | undefined;
  /** These win over the files, and must name options that Berth has. */
  readonly overrides?: readonly Override[] | undefined;
}

export interface LoadedSettings {
  readonly settings: RehearsalSettings;
  /** What cannot be reproduced, a sentence each. */
  readonly notes: string[];
}

const { scheduler, filter_scheduler: strict } = schedulerOptions;
const MOST_ATTEMPTS = 100;

/** Takes all that Nova does. `withinReach` then brings it down to what Berth can do. */
const lenientOptions = {
  scheduler: { ...scheduler, max_attempts: option.integer(scheduler.max_attempts.default, '', { min: 1 }) },
  filter_scheduler: {
    ...strict,
    enabled_filters: option.list(strict.enabled_filters.default, ''),
    weight_classes: option.list(strict.weight_classes.default, ''),
    host_subset_size: option.integer(strict.host_subset_size.default, '', { min: 1 }),
    image_properties_default_architecture: option.optionalText(''),
  },
};

const OPTION_NAMES = Object.entries(schedulerOptions).flatMap(([section, options]) =>
  Object.keys(options).map((name) => `${section}.${name}`),
);

const isBerths = ({ section, name }: Override): boolean => OPTION_NAMES.includes(`${section}.${name}`);

function assignmentOf({ section, name, text }: Override, origin: string): Assignment {
  const source = { name: origin };
  return { section: sectionKey(section), name, text, source, sectionSource: source, directory: process.cwd() };
}

function checked(override: Assignment): Assignment {
  if (isBerths(override)) return override;
  const typed = `${override.section}.${override.name}`;
  const elsewhere = OPTION_NAMES.find((known) => known.endsWith(`.${override.name}`));
  const advice = override.name.endsWith('_allocation_ratio')
    ? ' A ratio belongs to the hosts: use --ratio.'
    : elsewhere
      ? ` Did you mean ${elsewhere}?`
      : didYouMean(typed, OPTION_NAMES);
  throw new OperatorError(`Berth's scheduler has no option ${clip(typed)}.${advice}`);
}

/** A `$` would begin the name of another option. */
const literally = (text: string): string => text.replaceAll('$', '$$$$');

export const pluginsOverride = (paths: readonly string[]): Override => ({
  section: 'filter_scheduler',
  name: 'plugins',
  text: literally(formatValue(paths)),
});

const storedIn = ({ scheduler_options: stored = {} }: Snapshot): Assignment[] =>
  Object.entries(stored).flatMap(([section, options]) =>
    Object.entries(options).map(([name, value]) =>
      assignmentOf({ section, name, text: literally(formatValue(value)) }, 'the snapshot'),
    ),
  );

function withinReach(given: SchedulerSettings, notes: string[]): SchedulerSettings {
  function known(kind: string, paths: readonly string[], names: readonly string[]): string[] {
    for (const name of new Set(paths.map(className))) {
      if (!names.includes(name)) notes.push(`The ${kind} ${clip(name)} is left out: Berth does not have it.`);
    }
    return paths.filter((path) => names.includes(className(path)));
  }
  function architecture(name: string | undefined): string | undefined {
    try {
      return strict.image_properties_default_architecture.parse(name ?? '', '');
    } catch {
      notes.push(`The default architecture ${clip(name ?? '')} is left out: Berth does not know it.`);
      return undefined;
    }
  }
  const options = given.filter_scheduler;
  return {
    // It bounds the alternates, which no rehearsal tries.
    scheduler: { ...given.scheduler, max_attempts: Math.min(given.scheduler.max_attempts, MOST_ATTEMPTS) },
    filter_scheduler: {
      ...options,
      enabled_filters: known('filter', options.enabled_filters, KNOWN_FILTERS),
      weight_classes: known('weigher', options.weight_classes, KNOWN_WEIGHERS),
      image_properties_default_architecture: architecture(options.image_properties_default_architecture),
    },
  };
}

/** Reads the defaults, then the snapshot's own options, then the files, then the overrides. */
export async function loadSettings(snapshot: Snapshot, inputs: SettingsInputs): Promise<LoadedSettings> {
  const { files = [], overrides = [] } = inputs;
  const stored = storedIn(snapshot);
  // A snapshot is data from elsewhere, so it may not name code to run.
  const storedPlugins = stored.filter(({ name }) => name === 'plugins');
  const written = [
    ...stored.filter((each) => !storedPlugins.includes(each)),
    // A section such as [cell:NAME] would be checked, and has no bearing here.
    ...readAssignments(files, {}).filter(({ section }) => !section.includes(':')),
    ...overrides.map((override) => checked(assignmentOf(override, '--set'))),
  ];
  const notes: string[] = [];
  const settings = withinReach(configurationOf(lenientOptions, written).settings, notes);
  const plugin = await loadPlugins(settings.filter_scheduler.plugins);

  const latest = new Map(written.map((each) => [`${each.section}.${each.name}`, each]));
  for (const each of latest.values()) {
    if (!isBerths(each)) notes.push(...noteOnOption(each, OPTION_NAMES));
  }
  if (storedPlugins.some(({ text }) => text !== '') && !latest.has('filter_scheduler.plugins')) {
    notes.push("The cloud's scheduler plug-ins are left out. To run them, name them in a --config file.");
  }
  for (const { name } of plugin.weighers.filter((weigher) => 'consult' in weigher)) {
    notes.push(`The weigher ${name} is left out: a rehearsal asks no outside service.`);
  }
  if (!snapshot.scheduler_options && files.length === 0) {
    notes.push("Nova's default options are assumed. Give your nova.conf with --config.");
  }
  notes.push(...differencesFromNova(settings, snapshot));
  return { settings: { scheduler: settings, plugin }, notes };
}
