import { OperatorError, isRefusal } from '../../../../base/errors.ts';
import { option, type OptionTable, type Settings } from '../../../../base/options.ts';
import { addressesOption } from '../../../../ovsdb/index.ts';
import { canonicalAddress } from '../../model/address.ts';

function nameServer(text: string): string {
  try {
    return canonicalAddress(text);
  } catch (error) {
    throw isRefusal(error) ? new OperatorError('expected IP addresses, with commas between them') : error;
  }
}

const FORMS = 'as unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT. For a cluster, list every member.';

export const ovnOptions = {
  DEFAULT: {
    agent_down_time: option.integer(75, 'Seconds without a heartbeat after which an OVN chassis counts as dead.', {
      min: 1,
      max: 86_400,
    }),
  },
  ovn: {
    ovn_nb_connection: addressesOption(`OVN's northbound database, ${FORMS} Without it, networks are simulated.`),
    ovn_nb_private_key: option.path('The PEM key for an ssl: address of the northbound database.'),
    ovn_nb_certificate: option.path('The PEM certificate of ovn_nb_private_key.'),
    ovn_nb_ca_cert: option.path("The PEM certificate of the authority that signed the northbound database's."),
    ovn_sb_connection: addressesOption(`OVN's southbound database, ${FORMS}`),
    ovn_sb_private_key: option.path('The PEM key for an ssl: address of the southbound database.'),
    ovn_sb_certificate: option.path('The PEM certificate of ovn_sb_private_key.'),
    ovn_sb_ca_cert: option.path("The PEM certificate of the authority that signed the southbound database's."),
    ovsdb_connection_timeout: option.integer(180, 'Seconds that a database may take to answer one request.', {
      min: 1,
      max: 86_400,
    }),
    ovsdb_probe_interval: option.integer(
      60_000,
      'Milliseconds of silence after which a database is probed, and then given up. 0 for no probes.',
      { min: 0, max: 86_400_000 },
    ),
    dns_servers: option.list([], 'The name servers that guests are given on a subnet that names none.', nameServer),
    dhcp_default_lease_time: option.integer(43_200, 'Seconds that a DHCP lease lasts.', { min: 1, max: 2 ** 32 - 1 }),
  },
} satisfies OptionTable;

export type OvnSettings = Settings<typeof ovnOptions>;
