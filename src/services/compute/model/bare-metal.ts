// Which requests are for a bare-metal node, and what the compute service knows of one.
import { own } from '../../../base/collections.ts';
import { conflict } from '../../../base/errors.ts';
import type { Machine, NodeDefaults } from '../../../port-rules/index.ts';
import { CAPABILITIES, type Capabilities } from '../../../protocol/device-models.ts';
import { extraSpec, imageProperty, type Setting } from './demand.ts';
import type { Flavor } from './flavor.ts';
import { plainValueOf } from './image-devices.ts';
import type { RequestSpec } from './request-spec.ts';
import type { Server } from './server.ts';

/** All that scheduling needs of a node. It holds no secret. */
export interface NodeFacts {
  /** What people call it. As a host it is named by its UUID. */
  readonly name?: string | undefined;
  /** As Placement spells it. */
  readonly resourceClass: string | null;
  readonly traits: readonly string[];
  readonly hasInstance: boolean;
  /** Why it could take no instance even without one: `in maintenance`, `provision state manageable`. */
  readonly hindrance: string | null;
  readonly isProtected: boolean;
  readonly machine: Machine;
  readonly defaults: NodeDefaults;
}

export const isFree = ({ hasInstance, hindrance }: NodeFacts): boolean => !hasInstance && hindrance === null;

export function hindranceOf(node: { maintenance: boolean; provision_state: string }, hasVifs: boolean): string | null {
  if (node.maintenance) return 'in maintenance';
  if (node.provision_state !== 'available') return `provision state ${node.provision_state}`;
  return hasVifs ? 'a VIF is attached' : null;
}

/** `written` is the `cpu_arch` of its properties. */
export function capabilitiesOfNode(written: unknown): Capabilities {
  const architecture = typeof written === 'string' ? plainValueOf('hw_architecture', written) : undefined;
  const capabilities = {
    ...Object.fromEntries(CAPABILITIES.map((name) => [name, []])),
    architectures: architecture === 'x86_64' ? [architecture, 'i686'] : [architecture ?? []].flat(),
    hypervisor_types: ['baremetal', 'ironic'],
    vm_modes: ['hvm'],
  };
  return capabilities as unknown as Capabilities;
}

/** As Nova does it: `baremetal.with-GPU` is `CUSTOM_BAREMETAL_WITH_GPU`. */
export const placementClassOf = (resourceClass: string): string =>
  `CUSTOM_${resourceClass.replace(/[^0-9A-Za-z]+/g, '_').toUpperCase()}`;

const isZero = (amount: string | undefined): boolean => amount !== undefined && /^0+$/.test(amount.trim());

/** The classes of which a flavor's extra specs ask for some. */
export const namedClassesOf = ({ extraSpecs }: Flavor): string[] =>
  Object.entries(extraSpecs).flatMap(([key, amount]) =>
    isZero(amount) ? [] : (/^resources[^:]*:(.*)$/s.exec(key)?.[1] ?? []),
  );

/** A bare-metal flavor sets its CPUs, memory and disk to 0, and asks for custom classes alone. */
export function isBareMetal(flavor: Flavor): boolean {
  const waives = (resourceClass: string): boolean => isZero(own(flavor.extraSpecs, `resources:${resourceClass}`));
  return (
    waives('VCPU') &&
    waives('MEMORY_MB') &&
    (waives('DISK_GB') || flavor.rootGb + flavor.ephemeralGb + flavor.swapMb === 0) &&
    namedClassesOf(flavor).every((name) => name.startsWith('CUSTOM_'))
  );
}

/** The traits that go into a node's `instance_info`, each with the setting that requires it. */
export function instanceTraitsOf({ flavor, image }: Pick<RequestSpec, 'flavor' | 'image'>): Map<string, Setting> {
  const required = (settings: Readonly<Record<string, string>>, settingOf: typeof extraSpec) =>
    Object.entries(settings)
      .filter(([key, value]) => key.startsWith('trait:') && value === 'required')
      .map(([key, value]) => [key.slice('trait:'.length), settingOf(key, value)] as const);
  return new Map([...required(image.properties, imageProperty), ...required(flavor.extraSpecs, extraSpec)]);
}

/** What an image says of the machine to emulate. Its demands for security are not among these, and bind a node too. */
export const describesVirtualMachine = (property: string): boolean =>
  property.startsWith('hw_') && !/encryption|tpm|stateless/.test(property);

const NEEDS_A_HYPERVISOR = {
  resize: 'Create a server with the other flavor instead.',
  migrate: 'Its disks cannot leave the machine.',
  rebuild: "Berth does not write images to a node's disk.",
  'read the console log of': "Use the machine's own management controller.",
};

export function requireVirtual({ id, flavor }: Server, action: keyof typeof NEEDS_A_HYPERVISOR): void {
  if (isBareMetal(flavor))
    throw conflict(`Cannot ${action} instance ${id}: it is a bare-metal server. ${NEEDS_A_HYPERVISOR[action]}`);
}
