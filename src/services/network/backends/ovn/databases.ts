import { OperatorError, messageOf } from '../../../../base/errors.ts';
import { readCredentials, type ReplicaSettings } from '../../../../ovsdb/index.ts';
import { NORTHBOUND_COLUMNS } from './northbound.ts';
import type { OvnSettings } from './options.ts';
import { SOUTHBOUND_COLUMNS } from './southbound.ts';

type Section = OvnSettings['ovn'];

const DATABASES = {
  nb: { database: 'OVN_Northbound', columns: { ...NORTHBOUND_COLUMNS, NB_Global: ['nb_cfg'] }, followsLeader: true },
  // Berth only reads this one, which any member serves.
  sb: { database: 'OVN_Southbound', columns: SOUTHBOUND_COLUMNS, followsLeader: false },
};

function credentialsFor(ovn: Section, side: 'nb' | 'sb') {
  function required(file: 'private_key' | 'certificate' | 'ca_cert'): string {
    const path = ovn[`ovn_${side}_${file}`];
    if (path === undefined) throw new OperatorError(`ovn_${side}_${file} must be set for an ssl: address`);
    return path;
  }
  try {
    return readCredentials({ key: required('private_key'), cert: required('certificate'), ca: required('ca_cert') });
  } catch (error) {
    throw new OperatorError(`[ovn] ovn_${side}_connection: ${messageOf(error)}.`);
  }
}

/** Throws an `OperatorError` for options that could never work. */
export function replicaSettings(ovn: Section, side: 'nb' | 'sb'): ReplicaSettings {
  const addresses = ovn[`ovn_${side}_connection`];
  if (!addresses) throw new OperatorError(`[ovn] ovn_${side}_connection is not set, and OVN needs both its databases.`);
  return {
    ...DATABASES[side],
    addresses,
    credentials: addresses.some(({ method }) => method === 'ssl') ? credentialsFor(ovn, side) : undefined,
    timeoutMs: ovn.ovsdb_connection_timeout * 1000,
    probeMs: ovn.ovsdb_probe_interval && Math.max(ovn.ovsdb_probe_interval, 1000),
  };
}
