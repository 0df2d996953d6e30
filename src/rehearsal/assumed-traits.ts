// Berth asks for some features by custom traits, which the hosts of another cloud have never heard of.
import { isRefusal } from '../base/errors.ts';
import { DEVICE_PROPERTIES } from '../protocol/device-models.ts';
import { deviceSettings, deviceTrait, featureDemands } from '../services/compute/index.ts';
import { isStandardTrait, type IndexedProvider } from '../services/placement/index.ts';
import type { Snapshot, SnapshotHost } from '../snapshot/index.ts';

interface Assumed {
  readonly trait: string;
  /** What asks for it. Absent for a device with no standard trait, which Nova's prefilter passes over too. */
  readonly origin?: string | undefined;
}

type Pairs = Readonly<Record<string, string>>;

/** Only Berth tells a host's capabilities. */
const isForeign = ({ capabilities }: SnapshotHost): boolean => capabilities === undefined;

function impliedBy(extraSpecs: Pairs, properties: Pairs): Assumed[] {
  try {
    const { traits } = featureDemands({ flavor: { extraSpecs }, image: { properties } });
    return [
      ...traits.map(({ trait, from }) => ({ trait, origin: from.origin })),
      ...deviceSettings(properties).map(({ property, value }) => ({
        trait: deviceTrait(DEVICE_PROPERTIES[property], value, isStandardTrait),
      })),
    ];
  } catch (error) {
    // The scheduler will refuse it, and say why.
    if (isRefusal(error, 400)) return [];
    throw error;
  }
}

/** Those that the snapshot's flavors and images imply. Without them, such a flavor or image would fit nowhere. */
export function assumedTraits({ hosts, flavors, images }: Snapshot): Assumed[] {
  if (!hosts.some(isForeign)) return [];
  const implied = [
    ...flavors.flatMap(({ extra_specs }) => impliedBy(extra_specs, {})),
    ...images.flatMap(({ properties }) => impliedBy({}, properties)),
  ].filter(({ trait }) => !isStandardTrait(trait));
  return [...new Map(implied.map((each) => [each.trait, each])).values()];
}

export function withAssumedTraits(
  snapshot: Snapshot,
  providers: readonly IndexedProvider[],
): readonly IndexedProvider[] {
  const assumed = assumedTraits(snapshot).map(({ trait }) => trait);
  if (assumed.length === 0) return providers;
  const roots = new Set(snapshot.hosts.filter(isForeign).map(({ provider }) => provider));
  return providers.map((each) =>
    roots.has(each.uuid) ? { ...each, traits: [...new Set([...each.traits, ...assumed])].sort() } : each,
  );
}
