import { OperatorError, messageOf } from '../../../../base/errors.ts';
import { option, type Option, type OptionTable, type Values } from '../../../../base/options.ts';
import { clip, parseBoolean } from '../../../../base/text.ts';
import { faultOfExpression } from '../../model/expression/index.ts';
import { hostnameOption } from '../../netapp/rest.ts';

export const BACKEND_SECTION = 'share_backend:NAME';

const DRIVER = 'manila.share.drivers.netapp.common.NetAppDriver';
const SINGLE_SVM_DRIVER =
  'manila.share.drivers.netapp.dataontap.cluster_mode.drv_single_svm.NetAppCmodeSingleSvmShareDriver';

function reject(cause: string): never {
  throw new OperatorError(cause);
}

/** A part of `host@backend#pool`. */
const namePart = (text: string): string =>
  /^[\p{L}\p{M}\p{N}_.-]{1,64}$/u.test(text)
    ? text
    : reject(`"${clip(text)}" is not a name of 1 to 64 letters, digits, dots, - and _`);

/** An option with no default. */
const optional = <T>(base: Option<T>): Option<T | undefined> => ({
  ...base,
  default: undefined,
  parse: (text, directory) => (text === '' ? undefined : base.parse(text, directory)),
});

const percentage = (help: string) => option.integer(0, help, { min: 0, max: 100 });

const poolFunction = (help: string): Option<string | undefined> =>
  optional({
    type: 'expression',
    default: '',
    help,
    parse(text) {
      const fault = faultOfExpression(text);
      if (fault !== undefined) reject(fault);
      // It would fail for every pool, and so quietly take the backend out of use.
      if (/\b(capabilities|stats)\.utilization\b/.test(text)) reject('Berth does not measure utilization');
      return text;
    },
  });

const aggregatePattern: Option<string> = {
  type: 'regular expression',
  default: '(.*)',
  help: "Each of the SVM's aggregates whose name starts with a match is a pool.",
  parse(text) {
    try {
      new RegExp(text);
    } catch (error) {
      reject(clip(messageOf(error), 200));
    }
    // JavaScript would read these as plain letters.
    return /\\[AZ]/.test(text) ? reject('write ^ and $$ in place of \\A and \\Z') : text;
  },
};

export interface FlexGroupPool {
  readonly name: string;
  readonly aggregates: readonly string[];
}

const flexGroupPools: Option<readonly FlexGroupPool[]> = {
  type: 'POOL: AGGREGATE AGGREGATE ...',
  default: [],
  repeatable: true,
  help: 'A FlexGroup pool and its aggregates. With none, the pool flexgroup_auto has all the aggregates of the SVM.',
  parse(text, _directory, earlier = []) {
    const pools: FlexGroupPool[] = [];
    for (const entry of text.split(',').filter((each) => each.trim() !== '')) {
      const [, label, list] = /^([^:]*):([^:]*)$/.exec(entry) ?? [];
      const aggregates = list?.match(/\S+/g)?.sort();
      if (label === undefined || !aggregates) reject('expected POOL: AGGREGATE AGGREGATE ...');
      const name = namePart(label.trim());
      if (new Set(aggregates).size < aggregates.length) reject(`the pool ${name} has an aggregate twice`);
      if ([...earlier, ...pools].some((pool) => pool.name === name)) reject(`the pool ${name} is defined twice`);
      pools.push({ name, aggregates });
    }
    return pools;
  },
};

export const ontapOptions = {
  DEFAULT: {
    enabled_share_backends: {
      ...option.list(
        [],
        'The sections that describe ONTAP backends. [NAME] is read as [share_backend:NAME].',
        namePart,
      ),
      namesSectionsOf: BACKEND_SECTION,
    },
  },
  [BACKEND_SECTION]: {
    share_driver: optional({
      ...option.text('', `Required, and only ${DRIVER}.`),
      parse: (text) =>
        [DRIVER, SINGLE_SVM_DRIVER].includes(text) ? text : reject(`the only driver for a section is ${DRIVER}`),
    }),
    driver_handles_share_servers: {
      ...option.boolean(false, 'Only false: shares are made in an SVM that exists.'),
      parse: (text) => (parseBoolean(text) === false ? false : reject('expected false, as Berth makes no SVMs')),
    },
    share_backend_name: option.optionalText(
      "What a share type's share_backend_name must be. Unset, the section's name.",
    ),
    backend_host: {
      ...option.text('ontap', 'The host in the names of its pools, HOST@SECTION#POOL. Shares remember it.'),
      parse: namePart,
    },
    backend_availability_zone: option.optionalText('The zone of its pools. Unset, the default zone of shares.'),
    reserved_share_percentage: percentage('The part of each pool that new shares may not take.'),
    reserved_share_extend_percentage: optional(
      percentage('The part of each pool that extending a share may not take. Unset, reserved_share_percentage.'),
    ),
    max_over_subscription_ratio: option.number(20, 'How many times its size a pool may promise to thin shares.', {
      min: 1,
    }),
    filter_function: poolFunction('A pool takes a share only if this is true.'),
    goodness_function: poolFunction('How good a pool is for a share, from 0 to 100.'),

    netapp_storage_family: option.choice(['ontap_cluster'], 'ontap_cluster', 'The kind of storage system.'),
    netapp_server_hostname: hostnameOption('Required. The management address of the cluster or the SVM.'),
    netapp_server_port: optional(option.integer(0, 'Unset, 443, or 80 for http.', { min: 1, max: 65535 })),
    netapp_transport_type: option.choice(['https', 'http'], 'https', 'With http, the password travels in the clear.'),
    netapp_ssl_cert_verify: option.boolean(true, "Whether to check the filer's certificate."),
    netapp_ssl_cert_path: option.path(
      "The authorities to trust for the filer's certificate, in PEM, in place of Node's own.",
    ),
    netapp_login: optional({
      ...option.text('', 'Required. An account of the cluster or of the SVM that may use the REST API.'),
      parse: (text) => (text.includes(':') ? reject('a login cannot have a colon') : text),
    }),
    netapp_password: { ...option.optionalText("Required. The account's password."), secret: true },
    netapp_vserver: option.optionalText('Required. The SVM that serves the shares.'),
    netapp_cluster_name: option.optionalText(
      "The cluster's name for Active IQ, where an SVM's account cannot read it.",
    ),
    netapp_aggregate_name_search_pattern: aggregatePattern,
    netapp_volume_snapshot_reserve_percent: option.integer(5, 'The part of a new volume that is kept for snapshots.', {
      min: 0,
      max: 90,
    }),
    netapp_rest_operation_timeout: option.number(60, 'The seconds that one request, or one job, may take.', {
      min: 0.1,
      max: 600,
    }),
    netapp_enable_flexgroup: option.boolean(false, 'Whether to offer FlexGroup pools.'),
    netapp_flexgroup_pools: flexGroupPools,
    netapp_flexgroup_pool_only: option.boolean(false, 'Whether to offer the FlexGroup pools alone.'),
    netapp_flexgroup_volume_online_timeout: option.number(360, 'The seconds that making a FlexGroup may take.', {
      min: 0.1,
      max: 600,
    }),
  },
} satisfies OptionTable;

type Section = Values<(typeof ontapOptions)[typeof BACKEND_SECTION]>;

const REQUIRED = [
  'share_driver',
  'netapp_server_hostname',
  'netapp_login',
  'netapp_password',
  'netapp_vserver',
] as const;

export type BackendSettings = Section & Readonly<Record<(typeof REQUIRED)[number], string>>;

/** Refuses what no single line shows to be wrong. */
export function checkedSection(name: string, section: Section | undefined): BackendSettings {
  const missing = REQUIRED.filter((required) => section?.[required] === undefined);
  if (!section || missing.length > 0) {
    reject(`[${name}] is in enabled_share_backends, and lacks ${missing.join(', ')}`);
  }
  if (!section.netapp_enable_flexgroup) {
    const needs = (dependent: string) => reject(`[${name}] ${dependent} needs netapp_enable_flexgroup = true`);
    if (section.netapp_flexgroup_pools.length > 0) needs('netapp_flexgroup_pools');
    if (section.netapp_flexgroup_pool_only) needs('netapp_flexgroup_pool_only');
  }
  return section as BackendSettings;
}
