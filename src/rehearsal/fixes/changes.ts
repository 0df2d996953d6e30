// What each change does to a request, and how much of a change it is.
import type { Flavor, RequestSpec } from '../../services/compute/index.ts';
import { isCloudChange, type Change, type ChangeKind, type RequestChange, type SizeField } from './fix.ts';

export interface Ask {
  readonly spec: RequestSpec;
  readonly count: number;
}

export const SIZE_KEYS = {
  ram_mb: 'ramMb',
  vcpus: 'vcpus',
  root_gb: 'rootGb',
  ephemeral_gb: 'ephemeralGb',
  swap_mb: 'swapMb',
} as const satisfies Record<SizeField, keyof Flavor>;

const omit = <Value>(record: Readonly<Record<string, Value>>, key: string): Record<string, Value> =>
  Object.fromEntries(Object.entries(record).filter(([each]) => each !== key));

function changedSpec(spec: RequestSpec, change: RequestChange, original: RequestSpec, flavors: readonly Flavor[]) {
  const { flavor, image } = spec;
  switch (change.kind) {
    case 'drop-image-property':
      return { image: { ...image, properties: omit(image.properties, change.key) } };
    case 'drop-extra-spec':
      return { flavor: { ...flavor, extraSpecs: omit(flavor.extraSpecs, change.key) } };
    case 'shrink':
      return { flavor: { ...flavor, [SIZE_KEYS[change.field]]: change.to } };
    case 'use-flavor':
      return { flavor: flavors.find(({ id }) => id === change.id) ?? flavor };
    case 'use-zone':
      return { zone: change.zone };
    case 'leave-group':
      return { group: undefined, hints: omit(spec.hints, 'group') };
    case 'drop-hint':
      return { hints: omit(spec.hints, change.hint) };
    case 'any-host':
      return { host: undefined };
    case 'drop-bandwidth': {
      const ports = spec.ports?.filter(({ slot }) => slot !== change.position);
      return { ports: ports?.length ? ports : undefined };
    }
    case 'drop-network': {
      const at = spec.networks?.findIndex((network) => network === original.networks?.[change.position]);
      return { networks: spec.networks?.filter((_, each) => each !== at) };
    }
    case 'lower-count':
      return {};
  }
}

/** Passes over the changes to the cloud. */
export function askAfter(ask: Ask, changes: readonly Change[], flavors: readonly Flavor[]): Ask {
  let { spec, count } = ask;
  for (const change of changes) {
    if (change.kind === 'lower-count') count = change.to;
    else if (!isCloudChange(change)) spec = { ...spec, ...changedSpec(spec, change, ask.spec, flavors) };
  }
  return { spec, count };
}

/** How much each kind disturbs, before its extent is counted. Only their order means anything. */
const WEIGHTS: Readonly<Record<ChangeKind, number>> = {
  'enable-host': 1,
  shrink: 1,
  'lower-count': 1,
  'use-flavor': 1,
  'any-host': 1.5,
  'drop-hint': 1.5,
  'use-zone': 2,
  'drop-image-property': 2,
  'drop-extra-spec': 2.5,
  'move-server': 2.5,
  'bring-back-host': 3,
  'leave-group': 3,
  'drop-bandwidth': 3,
  'drop-network': 4,
};

export const ALL_KINDS = Object.keys(WEIGHTS) as readonly ChangeKind[];

/** A server that exists keeps its image, zone, group, hints and networks. */
export const KINDS_FOR_A_MOVE: readonly ChangeKind[] = [
  'shrink',
  'use-flavor',
  'drop-extra-spec',
  'any-host',
  'drop-bandwidth',
  'enable-host',
  'bring-back-host',
  'move-server',
];

/** What giving up all of something would add. */
const WEIGHT_OF_ALL = 5;

const gap = (from: number, to: number): number => (WEIGHT_OF_ALL * Math.abs(from - to)) / Math.max(from, to, 1);

export function flavorDistance(from: Flavor, to: Flavor): number {
  const gaps = Object.values(SIZE_KEYS).map((key) => gap(from[key], to[key]));
  const keys = Object.keys({ ...from.extraSpecs, ...to.extraSpecs });
  const differing = keys.filter((key) => from.extraSpecs[key] !== to.extraSpecs[key]);
  return Math.max(...gaps) + gaps.reduce((sum, each) => sum + each) / 10 + Math.min(differing.length, 3) / 2;
}

export function weightOf(changes: readonly Change[], { flavor }: RequestSpec, flavors: readonly Flavor[]): number {
  function extentOf(change: Change): number {
    if (change.kind === 'shrink' || change.kind === 'lower-count') return gap(change.from, change.to);
    const other = change.kind === 'use-flavor' && flavors.find(({ id }) => id === change.id);
    return other ? flavorDistance(flavor, other) : 0;
  }
  return changes.reduce((sum, change) => sum + WEIGHTS[change.kind] + extentOf(change), 0);
}

/** Changes with the same subject are rivals: a fix has one of them at most, and only the best is shown. */
export function subjectOf(change: Change): string {
  if (change.kind === 'shrink') return change.field;
  return ['use-flavor', 'use-zone', 'lower-count'].includes(change.kind) ? change.kind : JSON.stringify(change);
}
