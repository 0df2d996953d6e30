// The changes to a request that are worth trying.
import { isRefusal } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { Step } from '../../scheduling/index.ts';
import { isBareMetal, requireResizable, requireRoomForImage } from '../../services/compute/index.ts';
import type { Flavor, HostRequest, RequestSpec } from '../../services/compute/index.ts';
import { SIZE_KEYS, askAfter, flavorDistance, type Ask } from './changes.ts';
import type { ChangeKind, RequestChange, SizeField } from './fix.ts';
import type { Scene, Trials } from './trials.ts';

export interface Lever {
  /** An amount is at its lowest here. Once that is known to fit, it is raised by `stride` as far as it will go. */
  readonly change: RequestChange;
  readonly stride?: number;
  /** Set if it can help only where a step of the explanation blames it. */
  readonly isBlamedBy?: (step: Step) => boolean;
  /** The most parts that a fix with it may have. */
  readonly mostParts?: number;
}

export interface Bench {
  readonly scene: Scene;
  readonly trials: Trials;
  readonly ask: Ask;
  readonly request: HostRequest;
  readonly kinds: ReadonlySet<ChangeKind>;
  readonly flavors: readonly Flavor[];
  /** What a server that is to move has now. */
  readonly present: Flavor | undefined;
}

const GIB = 2 ** 30;
const MOST_FLAVORS = 100;
const FLAVORS_IN_PAIRS = 10;
const MOST_UNITS = 4;
/** Without it the image would be given a processor that cannot run it. */
const ARCHITECTURE_KEYS = ['hw_architecture', 'architecture'];

const demandsIn = (request: HostRequest | undefined): string =>
  JSON.stringify(request && [request.query, [...request.query.groups], request.devices]);

function settingLevers({ ask, request, trials, kinds }: Bench): Lever[] {
  const { flavor, image } = ask.spec;
  const asked = demandsIn(request);
  const lists = [
    ['drop-image-property', 'image property', image.properties],
    ['drop-extra-spec', 'flavor extra spec', flavor.extraSpecs],
  ] as const;
  return lists.flatMap(([kind, noun, settings]) =>
    Object.entries(kinds.has(kind) ? settings : {}).flatMap(([key, value]): Lever[] => {
      if (kind === 'drop-image-property' && ARCHITECTURE_KEYS.includes(key)) return [];
      const change = { kind, key, value };
      if (demandsIn(trials.read(askAfter(ask, [change], []).spec)) !== asked) return [{ change }];
      const isBlamedBy = ({ source, origin }: Step): boolean =>
        source === 'plug-in' || origin?.startsWith(`${noun} ${clip(key)}=`) === true;
      return [{ change, isBlamedBy }];
    }),
  );
}

function placeLevers({ ask: { spec }, scene, kinds }: Bench): Lever[] {
  const isZoned = spec.zone !== undefined && kinds.has('use-zone');
  const zones = new Set(isZoned ? Array.from(scene.hosts(), ({ zone }) => zone) : []);
  const hints = Object.keys(spec.hints).filter((hint) => hint !== 'group');
  const changes: RequestChange[] = [
    ...(spec.host ? [{ kind: 'any-host' } as const] : []),
    ...hints.map((hint) => ({ kind: 'drop-hint', hint }) as const),
    ...[...zones].sort().flatMap((zone) => (zone === spec.zone ? [] : ({ kind: 'use-zone', zone } as const))),
    ...(spec.group ? [{ kind: 'leave-group', group: spec.group.id } as const] : []),
    ...(spec.ports ?? []).map(({ slot, label }) => ({ kind: 'drop-bandwidth', position: slot, label }) as const),
    ...(spec.networks ?? []).map(
      ({ name }, position) => ({ kind: 'drop-network', position, label: name ?? `number ${position + 1}` }) as const,
    ),
  ];
  return changes.map((change) => ({ change }));
}

/** The different rules by which providers hand these classes out. */
function unitsOf({ scene }: Bench, classes: readonly string[]): { minUnit: number; stepSize: number }[] {
  const units: ReturnType<typeof unitsOf> = [];
  for (const { inventories } of scene.index.providers()) {
    for (const name of classes) {
      const unit = inventories[name];
      if (unit && !units.some(({ minUnit, stepSize }) => minUnit === unit.minUnit && stepSize === unit.stepSize))
        if (units.push(unit) === MOST_UNITS) return units;
    }
  }
  return units;
}

function sizeLevers(bench: Bench): Lever[] {
  const { ask, request, present, kinds, trials } = bench;
  const { flavor, image } = ask.spec;
  if (request.isForNode || !kinds.has('shrink')) return [];
  trials.sweep();
  const disk = flavor.rootGb + flavor.ephemeralGb + Math.ceil(flavor.swapMb / 1024);
  const ofDisk = unitsOf(bench, ['DISK_GB']);
  // A resize cannot make a disk smaller, and a root disk of 0 would mean the image's own size.
  const leastRoot = Math.max(1, image.minDiskGb ?? 0, Math.ceil(image.bytes / GIB), present?.rootGb ?? 0);
  const sizes: [field: SizeField, least: number, units: typeof ofDisk, besides: number][] = [
    ['ram_mb', Math.max(1, image.minRamMb ?? 0), unitsOf(bench, ['MEMORY_MB']), 0],
    ['vcpus', 1, unitsOf(bench, ['VCPU', 'PCPU']), 0],
    ['root_gb', leastRoot, ofDisk, disk - flavor.rootGb],
    ['ephemeral_gb', present?.ephemeralGb ?? 0, ofDisk, disk - flavor.ephemeralGb],
    ['swap_mb', 0, [{ minUnit: 0, stepSize: 1024 }], 0],
  ];
  return sizes.flatMap(([field, least, units, besides]) =>
    units.flatMap(({ minUnit, stepSize: stride }): Lever[] => {
      const from = flavor[SIZE_KEYS[field]];
      const to = Math.ceil(Math.max(least + besides, minUnit) / stride) * stride - besides;
      return to < from ? [{ change: { kind: 'shrink', field, from, to }, stride }] : [];
    }),
  );
}

/** A larger one might be beyond the project's quota. A node comes whole, whatever its flavor says. */
function couldReplace(other: Flavor, { flavor, image }: RequestSpec, present: Flavor | undefined): boolean {
  if (other.id === flavor.id || isBareMetal(other) !== isBareMetal(flavor)) return false;
  if (!isBareMetal(flavor) && (other.vcpus > flavor.vcpus || other.ramMb > flavor.ramMb)) return false;
  if (other.rootGb !== 0 && other.rootGb * GIB < image.bytes) return false;
  try {
    if (present) requireResizable(present, other, image);
    else requireRoomForImage(other, image);
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

function flavorLevers({ ask: { spec }, flavors, present, kinds }: Bench): Lever[] {
  return (kinds.has('use-flavor') ? flavors : [])
    .filter((other) => couldReplace(other, spec, present))
    .map((other) => ({ other, distance: flavorDistance(spec.flavor, other) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MOST_FLAVORS)
    .map(({ other: { id, name } }, at) => ({
      change: { kind: 'use-flavor', id, name },
      mostParts: at < FLAVORS_IN_PAIRS ? 2 : 1,
    }));
}

/** Those that are quickest to try come first, so that a small budget finds something. */
export function leversOf(bench: Bench): Lever[] {
  const { count } = bench.ask;
  const fewer: Lever[] = count > 1 ? [{ change: { kind: 'lower-count', from: count, to: 1 }, stride: 1 }] : [];
  return [
    ...fewer,
    ...settingLevers(bench),
    ...placeLevers(bench),
    ...flavorLevers(bench),
    ...sizeLevers(bench),
  ].filter(({ change }) => bench.kinds.has(change.kind));
}
