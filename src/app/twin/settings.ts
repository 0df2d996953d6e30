import { OperatorError } from '../../base/errors.ts';
import type { SchedulerSettings } from '../../services/compute/index.ts';
import type { Configuration, Presets } from '../config/index.ts';
import type { allOptions } from '../tables.ts';

type Options = typeof allOptions;

const UNLIMITED = -1;
const QUOTAS = ['instances', 'cores', 'ram', 'server_groups', 'server_group_members', 'shares', 'gigabytes'] as const;

/** A snapshot holds no quotas, and its projects are often over the default ones. */
export const presetsFor = (scheduler: SchedulerSettings, defaultZone: string | undefined): Presets<Options> => ({
  ...scheduler,
  DEFAULT: { default_availability_zone: defaultZone },
  quota: Object.fromEntries(QUOTAS.map((name) => [name, UNLIMITED])),
});

export function refuseRealBackends(configuration: Configuration<Options>): void {
  const { settings } = configuration;
  const cause = 'a twin is simulated, and may not use a real backend. Leave this out, or leave out --snapshot';
  for (const name of ['ovn_nb_connection', 'ovn_sb_connection'] as const)
    if (settings.ovn[name]) configuration.fail('ovn', name, cause);
  if (settings.DEFAULT.enabled_share_backends.length > 0)
    configuration.fail('DEFAULT', 'enabled_share_backends', cause);
  if (settings.netapp_active_iq.aiq_hostname) configuration.fail('netapp_active_iq', 'aiq_hostname', cause);
  if (settings.glance_store.filesystem_store_datadir)
    configuration.fail('glance_store', 'filesystem_store_datadir', cause);
  if (settings.glance_store.default_store === 's3') configuration.fail('glance_store', 'default_store', cause);
  // Its clouds.yaml and its catalog would send a rehearsal to the cloud whose file this is.
  if (settings.DEFAULT.public_endpoint)
    configuration.fail('DEFAULT', 'public_endpoint', "this may be a real cloud's address. Leave it out for a twin");
  // A driver's module may call anything.
  if (configuration.sourceOf('service_providers', 'service_provider'))
    configuration.fail('service_providers', 'service_provider', cause);
  // Whoever listens would take the twin's servers for the real ones, whose ids they have.
  if (settings.oslo_messaging_notifications.driver.some((driver) => driver.startsWith('messaging')))
    configuration.fail('oslo_messaging_notifications', 'driver', cause);
  // A twin has no use for a broker, so a file that names one is a real service's, and so is the database in it.
  if (settings.DEFAULT.transport_url && settings.database.connection) {
    const advice = 'Give a file with only the [scheduler] and [filter_scheduler] sections of a nova.conf';
    configuration.fail('database', 'connection', `beside a transport_url, this is taken for a real cloud's. ${advice}`);
  }
  for (const kind of ['webhook', 'switch', 'share_backend'] as const) {
    for (const name of settings[`${kind}:NAME`].keys()) throw new OperatorError(`[${kind}:${name}]: ${cause}`);
  }
}

/** What the twin goes by where a snapshot says nothing. */
export function describeSettings(configuration: Configuration<Options>, hasOwnOptions: boolean): string[] {
  const limits = configuration.givenIn('quota').filter((name) => configuration.settings.quota[name] !== UNLIMITED);
  const changed = [...configuration.givenIn('scheduler'), ...configuration.givenIn('filter_scheduler')];
  const base = hasOwnOptions ? "the snapshot's own options" : 'the default options, as the snapshot has none';
  return [
    `The scheduler has ${base}${changed.length > 0 ? `, but for ${changed.join(', ')}` : '. Change them with --config'}.`,
    `Moves between cells are allowed${configuration.settings.oslo_policy.policy_file ? ', unless the policy file forbids them' : ''}.`,
    `Quotas are off${limits.length > 0 ? `, but for ${limits.join(', ')}` : ''}.`,
  ];
}
