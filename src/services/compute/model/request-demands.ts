import { own } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { describesVirtualMachine, isBareMetal } from './bare-metal.ts';
import {
  clash,
  extraSpec,
  imageProperty,
  invalid,
  type Demands,
  type ResourceDemand,
  type Setting,
  type TraitDemand,
} from './demand.ts';
import type { Flavor } from './flavor.ts';
import { cpuDemands, featureDemands } from './implied-demands.ts';
import type { RequestSpec } from './request-spec.ts';

export interface Vocabulary {
  readonly isStandardTrait: (name: string) => boolean;
  readonly isStandardResourceClass: (name: string) => boolean;
}

/** All that a flavor and an image ask of Placement. Every amount is above 0. */
export interface RequestDemands extends Demands {
  readonly groupPolicy: 'none' | 'isolate';
  /** What was understood, and has no effect. */
  readonly notes: readonly string[];
}

const GROUPED_KEY = /^(resources|trait)([a-zA-Z0-9_-]{1,64})?:(.*)$/s;
const CUSTOM_NAME = /^CUSTOM_[A-Z0-9_]{1,248}$/;
const MAX_AMOUNT = 2 ** 31 - 1;

function checkName(setting: Setting, name: string, kind: string, isStandard: (name: string) => boolean): string {
  if (isStandard(name) || CUSTOM_NAME.test(name)) return name;
  const custom = 'CUSTOM_ followed by capitals, digits and underscores';
  throw invalid(setting, `'${clip(name)}' is neither a standard ${kind} nor ${custom}.`);
}

function amountOf(setting: Setting): number {
  const amount = /^\d+$/.test(setting.value.trim()) ? Number(setting.value) : NaN;
  if (amount <= MAX_AMOUNT) return amount;
  throw invalid(setting, `the amount must be a whole number from 0 to ${MAX_AMOUNT}.`);
}

/** Reads `resources<S>:CLASS=n` and `trait<S>:NAME=required|forbidden`. */
function namedByFlavor({ extraSpecs }: Flavor, vocabulary: Vocabulary): Demands {
  const resources: ResourceDemand[] = [];
  const traits: TraitDemand[] = [];
  for (const [key, value] of Object.entries(extraSpecs)) {
    const [, kind, group = '', name = ''] = GROUPED_KEY.exec(key) ?? [];
    if (kind === undefined) continue;
    const from = extraSpec(key, value);
    if (kind === 'resources') {
      const resourceClass = checkName(from, name, 'resource class', vocabulary.isStandardResourceClass);
      resources.push({ group, resourceClass, amount: amountOf(from), from });
    } else {
      if (value !== 'required' && value !== 'forbidden') throw invalid(from, 'it must be required or forbidden.');
      const trait = checkName(from, name, 'trait', vocabulary.isStandardTrait);
      traits.push({ group, trait, forbidden: value === 'forbidden', from });
    }
  }
  return { resources, traits };
}

function namedByImage({ properties }: RequestSpec['image'], vocabulary: Vocabulary) {
  const traits: TraitDemand[] = [];
  const notes: string[] = [];
  for (const [key, value] of Object.entries(properties)) {
    const [, kind, group, name = ''] = GROUPED_KEY.exec(key) ?? [];
    if (kind === undefined) continue;
    const from = imageProperty(key, value);
    if (kind === 'trait' && group === undefined && value === 'required') {
      const trait = checkName(from, name, 'trait', vocabulary.isStandardTrait);
      traits.push({ group: '', trait, forbidden: false, from });
    } else notes.push(`The ${from.origin} has no effect: an image can only set trait:NAME=required.`);
  }
  return { traits, notes };
}

function sizeOf({ flavor, rootOnVolume }: Asked): ResourceDemand[] {
  const { ramMb, ephemeralGb, swapMb } = flavor;
  const rootGb = rootOnVolume ? 0 : flavor.rootGb;
  const from = { source: 'flavor' } as const;
  return [
    { group: '', resourceClass: 'MEMORY_MB', amount: ramMb, from },
    { group: '', resourceClass: 'DISK_GB', amount: rootGb + ephemeralGb + Math.ceil(swapMb / 1024), from },
  ];
}

function groupPolicyOf({ extraSpecs }: Flavor, resources: readonly ResourceDemand[]): RequestDemands['groupPolicy'] {
  const policy = own(extraSpecs, 'group_policy');
  if (policy === 'none' || policy === 'isolate') return policy;
  if (policy !== undefined) throw invalid(extraSpec('group_policy', policy), 'it must be none or isolate.');
  if (new Set(resources.map(({ group }) => group).filter((group) => group !== '')).size < 2) return 'none';
  throw badRequest('A flavor with several numbered request groups needs the extra spec group_policy: none or isolate.');
}

/** Throws a 400 refusal when one trait is both required and forbidden. The root counts as the unnumbered group. */
export function refuseContradictions(traits: readonly TraitDemand[]): void {
  const keyOf = ({ group = '', trait }: TraitDemand): string => `${group}:${trait}`;
  const banned = new Map(traits.filter(({ forbidden }) => forbidden).map((demand) => [keyOf(demand), demand]));
  for (const demand of banned.size > 0 ? traits : []) {
    const ban = demand.forbidden ? undefined : banned.get(keyOf(demand));
    if (ban) throw clash(demand.from, ban.from);
  }
}

/** Traits are met by the providers of their group's resources, so a group with none needs another home for them. */
function anchored(demand: TraitDemand, resources: readonly ResourceDemand[]): TraitDemand {
  const { group, ...onRoot } = demand;
  if (group === undefined || resources.some((resource) => resource.group === group)) return demand;
  if (group === '') return onRoot;
  throw badRequest(`The ${demand.from.origin ?? 'trait'} is in a group that asks for nothing: add resources${group}.`);
}

type Asked = Pick<RequestSpec, 'flavor' | 'image' | 'rootOnVolume'>;

/** One image serves both kinds of server, so what it says of emulated hardware must not keep it off a node. */
function forNode({ flavor, image }: Asked): Asked {
  const kept = Object.entries(image.properties).filter(([key]) => !describesVirtualMachine(key));
  return { flavor, image: { ...image, properties: Object.fromEntries(kept) } };
}

/** Throws a 400 refusal for a flavor and image that are invalid or cannot go together. */
export function demandsOf(given: Asked, vocabulary: Vocabulary): RequestDemands {
  const asked = isBareMetal(given.flavor) ? forNode(given) : given;
  const ofFlavor = namedByFlavor(asked.flavor, vocabulary);
  const ofImage = namedByImage(asked.image, vocabulary);
  const named = { resources: ofFlavor.resources, traits: [...ofFlavor.traits, ...ofImage.traits] };
  const cpus = cpuDemands(asked, named);
  const features = featureDemands(asked);

  const unnamed = [...sizeOf(asked), ...features.resources].filter(
    ({ resourceClass }) => !named.resources.some((demand) => demand.resourceClass === resourceClass),
  );
  const resources = [...cpus.resources, ...unnamed, ...named.resources].filter(({ amount }) => amount > 0);
  if (resources.length === 0) throw badRequest('The flavor asks for no resources: its extra specs set all to 0.');
  const traits = [...named.traits, ...cpus.traits, ...features.traits].map((demand) => anchored(demand, resources));
  refuseContradictions(traits);
  return { resources, traits, groupPolicy: groupPolicyOf(asked.flavor, resources), notes: ofImage.notes };
}
