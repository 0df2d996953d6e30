// Which free-form keys a snapshot may keep. Everything else is copied field by field.

/** Nova's names for an image's platform from before its `hw_` and `img_` prefixes. */
const OLD_KEYS = 'architecture|hypervisor_type|hypervisor_version_requires|vm_mode|vmware_adaptertype';
const OS_KEYS = 'os_(type|distro|version|secure_boot|require_quiesce|shutdown_timeout)';
const IMG_KEYS = 'img_(hv_type|hv_requested_version|config_drive|hide_hypervisor_id|linked_clone)';

/** The image properties whose values are a vocabulary that the scheduler knows. */
export const SCHEDULING_PROPERTY = new RegExp(`^(hw_|trait:|(${OLD_KEYS}|${OS_KEYS}|${IMG_KEYS})$)`);

/** `hw:tpm_secret_security` names a policy, and is no secret. */
const SECRET =
  /pass(w|phrase)|secret(?!_security)|token|credential|(private|api|access|auth|ssh|encryption)[_-]?key|command_line/i;

/** A trait, an amount or a truth value is no secret, whatever it is called, and hosts are chosen by it. */
const isSecret = (key: string, value: unknown): boolean =>
  SECRET.test(key) && !/^(trait|resources)[^:]*:/.test(key) && !/^(<is> )?(true|false)$/i.test(String(value));

const HINTS = ['same_host', 'different_host'];

const POOL_FIGURES = new RegExp(
  `^(${[
    '(total|free|allocated|provisioned)_capacity_gb|reserved_\\w*percentage|max_over_subscription_ratio|\\w+_support',
    'driver_handles_share_servers|thin_provisioning|dedupe|compression|qos|replication_type|storage_protocol',
    'share_backend_name|vendor_name|driver_version|(filter|goodness)_function|simulated',
  ].join('|')})$`,
);

type Pairs<Value = unknown> = Readonly<Record<string, Value>>;

const keeping = <Value>(pairs: Pairs<Value>, isWanted: (key: string) => boolean): [string, Value][] =>
  Object.entries(pairs).filter(([key, value]) => isWanted(key) && !isSecret(key, value));

const textsOf = (entries: readonly (readonly [string, unknown])[]): Record<string, string> =>
  Object.fromEntries(
    entries.flatMap(([key, value]) =>
      typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
        ? [[key, String(value)]]
        : [],
    ),
  );

/** For extra specs and the metadata of aggregates, where any key may bear on scheduling. */
export const withoutSecrets = (pairs: Pairs): Record<string, string> => textsOf(keeping(pairs, () => true));

/** `named` are the further keys that the cloud's aggregates or options make the scheduler read. */
export const schedulingProperties = (properties: Pairs, named: ReadonlySet<string>): Record<string, string> =>
  textsOf(
    keeping(properties, (key) => SCHEDULING_PROPERTY.test(key) || named.has(key)).sort(([a], [b]) => (a < b ? -1 : 1)),
  );

export function schedulingHints(hints: Pairs): Record<string, string[]> | undefined {
  const kept = keeping(hints, (key) => HINTS.includes(key));
  const listOf = (value: unknown) => [value].flat().filter((id) => typeof id === 'string');
  return kept.length === 0 ? undefined : Object.fromEntries(kept.map(([key, value]) => [key, listOf(value)]));
}

/** `named` are the capabilities that share types ask about. */
export const poolCapabilities = (capabilities: Pairs, named: ReadonlySet<string>): [string, unknown][] =>
  keeping(capabilities, (key) => POOL_FIGURES.test(key) || named.has(key));
