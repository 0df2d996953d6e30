import { own } from '../../../base/collections.ts';
import { parseBoolean, plural } from '../../../base/text.ts';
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
import type { RequestSpec } from './request-spec.ts';

type Asked = Pick<RequestSpec, 'flavor' | 'image'>;

interface Written {
  readonly flavor: Pick<Asked['flavor'], 'extraSpecs'>;
  readonly image: Pick<Asked['image'], 'properties'>;
}

/** The trait that a value needs, `null` for one that needs nothing, and nothing for one that is not valid. */
type TraitOf = (value: string) => string | null | undefined;

const choice =
  (traits: Readonly<Record<string, string | null>>): TraitOf =>
  (value) =>
    own(traits, value);

const whenTrue =
  (trait: string): TraitOf =>
  (value) => {
    const on = parseBoolean(value);
    return on ? trait : on === false ? null : undefined;
  };

/**
 * Features that Berth's drivers do not provide, by extra spec; the image property has `_` for the `:`. Each demands
 * the trait that Nova uses, or a custom one where Nova has none. So a request for one finds no host, with the reason,
 * instead of a guest that quietly lacks it.
 */
const FEATURES: Readonly<Record<string, TraitOf>> = {
  'os:secure_boot': choice({ required: 'COMPUTE_SECURITY_UEFI_SECURE_BOOT', optional: null, disabled: null }),
  'hw:tpm_version': choice({ '1.2': 'COMPUTE_SECURITY_TPM_1_2', '2.0': 'COMPUTE_SECURITY_TPM_2_0' }),
  'hw:tpm_model': choice({ 'tpm-tis': 'COMPUTE_SECURITY_TPM_TIS', 'tpm-crb': 'COMPUTE_SECURITY_TPM_CRB' }),
  'hw:maxphysaddr_mode': choice({
    emulate: 'COMPUTE_ADDRESS_SPACE_EMULATED',
    passthrough: 'COMPUTE_ADDRESS_SPACE_PASSTHROUGH',
  }),
  'hw:pci_numa_affinity_policy': (value) => (value === 'socket' ? 'COMPUTE_SOCKET_PCI_NUMA_AFFINITY' : null),
  'hw:firmware_stateless': whenTrue('COMPUTE_SECURITY_STATELESS_FIRMWARE'),
  'hw:virtio_packed_ring': whenTrue('COMPUTE_NET_VIRTIO_PACKED'),
  'hw:ephemeral_encryption': whenTrue('COMPUTE_EPHEMERAL_ENCRYPTION'),
  'hw:sound_model': (value) => (value === 'virtio' ? 'COMPUTE_SOUND_MODEL_VIRTIO' : null),
  'accel:device_profile': () => 'COMPUTE_ACCELERATORS',
  'hw:firmware_type': choice({ uefi: 'CUSTOM_COMPUTE_FIRMWARE_UEFI', bios: null }),
  'hw:numa_nodes': () => 'CUSTOM_COMPUTE_NUMA_TOPOLOGY',
  'hw:mem_page_size': (value) => (value === 'small' || value === 'any' ? null : 'CUSTOM_COMPUTE_HUGE_PAGES'),
  'hw:cpu_realtime': whenTrue('CUSTOM_COMPUTE_REALTIME'),
  'hw:pmem': () => 'CUSTOM_COMPUTE_PMEM',
  'pci_passthrough:alias': () => 'CUSTOM_COMPUTE_PCI_PASSTHROUGH',
};

/** What the flavor, and then the image, say of one feature. */
function settingsOf({ flavor, image }: Written, key: string): Setting[] {
  const property = key.replace(':', '_');
  const ofFlavor = own(flavor.extraSpecs, key);
  const ofImage = own(image.properties, property);
  return [
    ...(ofFlavor === undefined ? [] : [extraSpec(key, ofFlavor)]),
    ...(ofImage === undefined ? [] : [imageProperty(property, ofImage)]),
  ];
}

function choicesOf(asked: Asked, key: string, values: readonly string[]): Setting[] {
  const settings = settingsOf(asked, key);
  const wrong = settings.find(({ value }) => !values.includes(value));
  if (wrong) throw invalid(wrong, `it must be one of ${values.join(', ')}.`);
  return settings;
}

export function featureDemands(asked: Written): Demands {
  const traits = Object.entries(FEATURES).flatMap(([key, traitOf]) =>
    settingsOf(asked, key).flatMap((from): TraitDemand[] => {
      const trait = traitOf(from.value);
      if (trait === undefined) throw invalid(from, 'it is not one of the values that this key takes.');
      return trait === null ? [] : [{ trait, forbidden: false, from }];
    }),
  );
  const from = settingsOf(asked, 'hw:mem_encryption').find((setting) => {
    const on = parseBoolean(setting.value);
    if (on === undefined) throw invalid(setting, 'it must be true or false.');
    return on;
  });
  return { traits, resources: from ? [{ group: '', resourceClass: 'MEM_ENCRYPTION_CONTEXT', amount: 1, from }] : [] };
}

/** The flavor's CPU policy stands, and an image may not ask for a stricter one. */
function cpuPolicyOf(asked: Asked): Setting | undefined {
  const byStrictness = ['shared', 'mixed', 'dedicated'];
  const [policy, ofImage] = choicesOf(asked, 'hw:cpu_policy', byStrictness);
  if (policy && ofImage && byStrictness.indexOf(ofImage.value) > byStrictness.indexOf(policy.value)) {
    throw clash(ofImage, policy);
  }
  if (policy?.value === 'mixed') throw invalid(policy, 'Berth does not support the mixed CPU policy.');
  return policy;
}

function threadDemands(asked: Asked, named: Demands, pinned: boolean): TraitDemand[] {
  const policies = choicesOf(asked, 'hw:cpu_thread_policy', ['prefer', 'require', 'isolate']);
  const [any] = policies;
  if (!any) return [];
  const trait = 'HW_CPU_HYPERTHREADING';
  const direct = named.traits.find((demand) => demand.trait === trait);
  if (direct) throw clash(direct.from, any);
  if (!pinned) throw invalid(any, 'a thread policy needs dedicated CPUs.');
  return policies
    .filter(({ value }) => value !== 'prefer')
    .map((from) => ({ group: '', trait, forbidden: from.value === 'isolate', from }));
}

/** The CPUs that a server needs beyond those that its flavor names in `resources:` keys. */
export function cpuDemands(asked: Asked, named: Demands): Demands {
  const naming = (name: string): ResourceDemand[] => named.resources.filter((each) => each.resourceClass === name);
  const [shared] = naming('VCPU').filter(({ amount }) => amount > 0);
  const dedicated = naming('PCPU').filter(({ amount }) => amount > 0);
  const policy = cpuPolicyOf(asked);
  const direct = shared ?? dedicated[0];
  if (shared && dedicated[0]) throw clash(shared.from, dedicated[0].from);
  if (direct && policy) throw clash(direct.from, policy);

  const pinned = policy?.value === 'dedicated' || dedicated.length > 0;
  const [emulator] = choicesOf(asked, 'hw:emulator_threads_policy', ['share', 'isolate']);
  const ownThread = emulator?.value === 'isolate';
  if (ownThread && !pinned) throw invalid(emulator, 'isolated emulator threads need dedicated CPUs.');
  const amount = asked.flavor.vcpus + (ownThread ? 1 : 0);
  if (dedicated[0] && dedicated.reduce((sum, each) => sum + each.amount, 0) !== amount) {
    throw clash(dedicated[0].from, { source: 'flavor', origin: `${plural(amount, 'CPU')} that the flavor needs` });
  }

  const traits = threadDemands(asked, named, pinned);
  if (policy && pinned) return { traits, resources: [{ group: '', resourceClass: 'PCPU', amount, from: policy }] };
  if (pinned || naming('VCPU').length > 0) return { traits, resources: [] };
  return { traits, resources: [{ group: '', resourceClass: 'VCPU', amount, from: { source: 'flavor' } }] };
}
