import { badRequest, conflict, forbidden, isRefusal } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { Caller } from '../../http/index.ts';
import { flag, type WriteTx } from '../../store/index.ts';
import { enforceCreate, enforceUse, maySee, ownerTarget, targetOn } from './access.ts';
import { findBootGroups, isFilteredOn, joinBootGroups } from './boot-groups.ts';
import { findPortNetwork } from './db/addresses.ts';
import { demandsOf } from './db/demands.ts';
import { nextSlot } from './db/device-ports.ts';
import { refuseChosenGroups, type PortGroup } from './db/port-groups.ts';
import { UNBOUND, createPort } from './db/ports.ts';
import { checkQuota, type Limits } from './db/quotas.ts';
import { newStandardRow, revised } from './db/standard.ts';
import { tables } from './db/tables.ts';
import { isOnBareMetal } from './model/filtering.ts';
import type { NicRequest, PortDemand } from './networks.ts';

interface Attachment {
  readonly device_id: string;
  readonly device_slot: number;
}

/** This and the next give whether a QoS policy applies to the port. */
async function attachNew(
  tx: WriteTx,
  caller: Caller,
  attachment: Attachment,
  { networkId, fixedIp }: Extract<NicRequest, { networkId: string }>,
  vnicType: string,
  baseMac: string,
  groups: readonly PortGroup[],
): Promise<boolean> {
  const network = await findPortNetwork(tx, networkId);
  if (!network || !maySee(caller, network)) throw badRequest(`Network ${clip(networkId)} could not be found.`);
  enforceUse(caller, network);
  const fixedIps = fixedIp === undefined ? undefined : [{ ip_address: fixedIp }];
  enforceCreate(caller, 'port', { fixed_ips: fixedIps }, targetOn(network, caller.projectId));
  if (network.subnets.length === 0) {
    throw badRequest(`Network ${networkId} requires a subnet in order to boot instances on.`);
  }
  const isFiltered = isFilteredOn(network, vnicType, groups);
  const standard = { ...newStandardRow(tx, caller.projectId), port_security_enabled: flag(isFiltered) };
  await createPort(tx, network, {
    columns: { ...standard, ...attachment, admin_state_up: 1, device_owner: '', ends_with_device: 1 },
    mac: { base: baseMac },
    binding: { ...UNBOUND, vnic_type: vnicType },
    fixedIps,
  });
  if (isFiltered) await joinBootGroups(tx, standard.id, caller.projectId, groups);
  return network.qos_policy_id !== null;
}

async function attachExisting(
  tx: WriteTx,
  caller: Caller,
  attachment: Attachment,
  id: string,
  vnicType: string,
): Promise<boolean> {
  const port = await tables(tx)
    .selectFrom('network_ports as p')
    .innerJoin('network_port_bindings as b', (join) => join.onRef('b.port_id', '=', 'p.id').on('b.active', '=', 1))
    .innerJoin('networks as n', 'n.id', 'p.network_id')
    .leftJoin('network_addresses as a', 'a.port_id', 'p.id')
    .select(['p.project_id', 'p.device_id', 'p.machine_id', 'b.vnic_type', 'a.address'])
    .select((eb) => eb.fn.coalesce('p.qos_policy_id', 'n.qos_policy_id').as('policy_id'))
    .where('p.id', '=', id)
    .executeTakeFirst();
  const own = port?.project_id === caller.projectId;
  if (!port || !(own || caller.isAdmin)) throw badRequest(`Port ${clip(id)} could not be found.`);
  if (!own) throw badRequest(`Port ${id} is not usable: it belongs to another project.`);
  caller.enforce('update_port', ownerTarget(port.project_id));
  if (port.device_id !== '' || port.machine_id !== null) throw conflict(`Port ${id} is still in use.`, 'PortInUse');
  if (port.address === null) throw badRequest(`Port ${id} requires a fixed IP in order to be used.`);
  const usable = [...new Set([UNBOUND.vnic_type, vnicType])];
  if (!usable.includes(port.vnic_type)) {
    throw badRequest(
      `Port ${id} has the vnic type ${port.vnic_type}, and this server supports only ${usable.join(' and ')}.`,
    );
  }
  if (isOnBareMetal({ vnic_type: vnicType })) await refuseChosenGroups(tx, id);
  await tables(tx)
    .updateTable('network_ports')
    .set({ ...revised(tx), ...attachment })
    .where('id', '=', id)
    .execute();
  return port.policy_id !== null;
}

export const portAttacher =
  (baseMac: string, quotas: Limits) =>
  async (
    tx: WriteTx,
    caller: Caller,
    deviceId: string,
    requests: readonly NicRequest[],
    vnicType: string = UNBOUND.vnic_type,
    groupReferences: readonly string[] = [],
  ): Promise<PortDemand[]> => {
    const groups = await findBootGroups(tx, caller.projectId, groupReferences);
    if (groups.length > 0 && requests.every((request) => 'portId' in request)) {
      throw badRequest('Security groups apply to the ports that are made for a server, and this one gets none.');
    }
    if (requests.length === 0) return [];
    const firstSlot = await nextSlot(tx, deviceId);
    let hasPolicy = false;
    for (const [at, request] of requests.entries()) {
      const attachment = { device_id: deviceId, device_slot: firstSlot + at };
      const attached =
        'portId' in request
          ? attachExisting(tx, caller, attachment, request.portId, vnicType)
          : attachNew(tx, caller, attachment, request, vnicType, baseMac, groups);
      if (await attached) hasPolicy = true;
    }
    if (requests.some((request) => 'networkId' in request)) {
      // Nova refuses with 403 where Neutron does with 409.
      await checkQuota(tx, quotas, 'port', caller.projectId).catch((error: unknown) => {
        throw isRefusal(error, 409) ? forbidden(error.message) : error;
      });
    }
    return hasPolicy ? demandsOf(tx, deviceId) : [];
  };
