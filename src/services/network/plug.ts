// Ports on bare-metal machines. A plugged port remembers its own MAC and vnic type, and gets them back.
import { badRequest, conflict } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { WriteTx } from '../../store/index.ts';
import { ownerTarget } from './access.ts';
import { findPortNetwork, type PortNetwork } from './db/addresses.ts';
import { findNetwork } from './db/facts.ts';
import { refuseChosenGroups } from './db/port-groups.ts';
import {
  UNBOUND,
  boundPorts,
  changePort,
  createPort,
  deletePort,
  dropInactive,
  readdress,
  setActiveBinding,
} from './db/ports.ts';
import { newStandardRow, selectByIds } from './db/standard.ts';
import { tables, type PortRow } from './db/tables.ts';
import type { MachinePorts, Plug } from './machine-ports.ts';
import { randomMac } from './model/mac.ts';

const VNIC_TYPE = 'baremetal';

type BoundPort = Awaited<ReturnType<ReturnType<typeof boundPorts>['execute']>>[number];

const checkUse: MachinePorts['checkUse'] = async (tx, caller, id, machine) => {
  const port = await boundPorts(tx).where('p.id', '=', id).executeTakeFirst();
  if (!port || !(caller.isAdmin || port.project_id === caller.credentials.project?.id)) {
    throw badRequest(`Port ${clip(id)} could not be found.`);
  }
  caller.enforce('update_port', ownerTarget(port.project_id));
  if (port.machine_id !== null) throw conflict(`VIF ${id} is already attached to node ${port.machine_id}.`);
  // A detach leaves a bare-metal server's port unbound, and its node may take it again.
  const isDetached = port.host === '' && port.vnic_type === VNIC_TYPE;
  const runsElsewhere = port.device_slot !== null && port.host !== machine.id && !isDetached;
  if (runsElsewhere || ![machine.id, machine.instanceId, ''].includes(port.device_id)) {
    throw conflict(`Port ${id} is in use by device ${port.device_id}.`);
  }
  await refuseChosenGroups(tx, id);
};

async function createOwn(tx: WriteTx, machineId: string, networkId: string, name: string, base: string) {
  const network = await findPortNetwork(tx, networkId);
  if (!network) throw badRequest(`Network ${networkId} could not be found.`);
  const standard = newStandardRow(tx, network.network_project_id, { name });
  const device = {
    device_id: machineId,
    device_owner: 'baremetal:none',
    machine_id: machineId,
    ends_with_device: 1,
  } as const;
  await createPort(tx, network, {
    columns: { ...standard, ...device, admin_state_up: 1 },
    mac: { base },
    binding: UNBOUND,
    fixedIps: undefined,
  });
  return standard.id;
}

async function setMac(tx: WriteTx, port: PortRow, mac: string, ownMac: string | null): Promise<void> {
  await readdress(tx, (await findPortNetwork(tx, port.network_id)) as PortNetwork, port, mac, undefined);
  await changePort(tx, port.id, { own_mac: ownMac });
}

/** Gives the MAC that the port then has: a new one, if another port has taken its own in the meantime. */
async function restoreMac(tx: WriteTx, port: PortRow, ownMac: string, base: string): Promise<string> {
  const others = tables(tx)
    .selectFrom('network_ports')
    .select('id')
    .where('network_id', '=', port.network_id)
    .where('id', '!=', port.id);
  let mac = ownMac;
  while (await others.where('mac_address', '=', mac).executeTakeFirst()) mac = randomMac(base);
  await setMac(tx, port, mac, null);
  return mac;
}

async function unplug(tx: WriteTx, port: BoundPort, base: string): Promise<void> {
  if (port.ends_with_device === 1 && port.device_slot === null) return deletePort(tx, port.id);
  if (port.own_mac !== null) await restoreMac(tx, port, port.own_mac, base);
  await setActiveBinding(tx, port.id, { ...UNBOUND, vnic_type: port.own_vnic_type ?? UNBOUND.vnic_type });
  await changePort(tx, port.id, { machine_id: null, own_vnic_type: null, status: 'DOWN' });
}

async function bind(tx: WriteTx, port: BoundPort, machineId: string, plug: Plug): Promise<void> {
  const [host, profile] = [plug.isBound ? machineId : '', JSON.stringify(plug.profile ?? {})];
  const status = plug.profile && port.admin_state_up === 1 ? 'ACTIVE' : 'DOWN';
  const isPlugged = port.machine_id === machineId && port.vnic_type === VNIC_TYPE;
  if (isPlugged && port.host === host && port.profile === profile && port.status === status) return;
  await dropInactive(tx, port.id);
  await setActiveBinding(tx, port.id, { host, profile, vnic_type: VNIC_TYPE });
  await changePort(tx, port.id, { machine_id: machineId, own_vnic_type: port.own_vnic_type ?? port.vnic_type, status });
}

async function setPlugs(tx: WriteTx, machineId: string, plugs: readonly Plug[], base: string): Promise<void> {
  const ids = plugs.map(({ portId }) => portId);
  for (const port of await boundPorts(tx).where('p.machine_id', '=', machineId).execute()) {
    if (!ids.includes(port.id)) await unplug(tx, port, base);
  }
  const ports = await selectByIds(ids, (batch) => boundPorts(tx).where('p.id', 'in', batch).execute());
  const given = new Set<string>();
  const wanted = plugs.flatMap((plug) => {
    const port = ports.find(({ id }) => id === plug.portId);
    if (!port) return [];
    const key = `${port.network_id} ${plug.mac ?? ''}`;
    const mac = given.has(key) ? null : plug.mac;
    given.add(key);
    return { port, plug, mac };
  });
  // Two ports may be swapping NICs, so each lets go of its old MAC before any takes a new one.
  for (const { port, mac } of wanted) {
    if (port.own_mac === null || port.mac_address === mac) continue;
    port.mac_address = await restoreMac(tx, port, port.own_mac, base);
  }
  for (const { port, plug, mac } of wanted) {
    if (mac !== null && mac !== port.mac_address) await setMac(tx, port, mac, port.mac_address);
    await bind(tx, port, machineId, plug);
  }
}

export const machinePorts = (baseMac: string): MachinePorts => ({
  findNetwork,
  checkUse,
  createOwn: (tx, machineId, networkId, name) => createOwn(tx, machineId, networkId, name, baseMac),
  setPlugs: (tx, machineId, plugs) => setPlugs(tx, machineId, plugs, baseMac),
  plugged: (tx) =>
    tables(tx)
      .selectFrom('network_ports')
      .select(['id as portId', 'machine_id as machineId'])
      .where('machine_id', 'is not', null)
      .$narrowType<{ machineId: string }>()
      .execute(),
});
