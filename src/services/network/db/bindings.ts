import type { ReadTx, WriteTx } from '../../../store/index.ts';
import type { HostBinding, InactiveBinding, PortProviders } from '../networks.ts';
import { markBound } from './device-ports.ts';
import { portChanged } from './port-status.ts';
import { vifTypeOn } from './ports.ts';
import { tables } from './tables.ts';

const portsOf = (tx: ReadTx, deviceId: string) =>
  tables(tx)
    .selectFrom('network_ports')
    .select('id')
    .where('device_id', '=', deviceId)
    .where('device_slot', 'is not', null);

const activeBindings = (tx: ReadTx, deviceId: string) =>
  tables(tx)
    .selectFrom('network_ports as p')
    .innerJoin('network_port_bindings as b', (join) => join.onRef('b.port_id', '=', 'p.id').on('b.active', '=', 1))
    .selectAll('b')
    .select('p.device_slot as slot')
    .where('p.device_id', '=', deviceId)
    .where('p.device_slot', 'is not', null)
    .$narrowType<{ slot: number }>()
    .execute();

export async function portProviders(tx: ReadTx, deviceId: string): Promise<PortProviders> {
  const bindings = await activeBindings(tx, deviceId);
  return Object.fromEntries(bindings.flatMap(({ slot, provider }) => (provider === null ? [] : [[slot, provider]])));
}

export async function setPortProviders(tx: WriteTx, deviceId: string, providers: PortProviders): Promise<void> {
  for (const { port_id, host, slot, provider: present } of await activeBindings(tx, deviceId)) {
    const provider = providers[slot] ?? null;
    if (provider === present) continue;
    await tables(tx)
      .updateTable('network_port_bindings')
      .set({ provider })
      .where((eb) => eb.and({ port_id, host }))
      .execute();
  }
}

/** Gives how many ports the device has. An active binding to that host keeps its provider, which is still in use. */
export async function addBindings(tx: WriteTx, deviceId: string, binding: HostBinding): Promise<number> {
  const { host, portProviders: providers = {} } = binding;
  const active = await activeBindings(tx, deviceId);
  if (active.length === 0) return 0;
  const inactive = { host, active: 0, vif_type: vifTypeOn(host) } as const;
  await tables(tx)
    .insertInto('network_port_bindings')
    .values(active.map(({ slot, ...copied }) => ({ ...copied, ...inactive, provider: providers[slot] ?? null })))
    .onConflict((existing) =>
      existing
        .columns(['port_id', 'host'])
        .doUpdateSet((eb) => ({ provider: eb.ref('excluded.provider') }))
        .where('network_port_bindings.active', '=', 0),
    )
    .execute();
  for (const { port_id } of active) await portChanged(tx, port_id);
  return active.length;
}

export async function activateBindings(tx: WriteTx, deviceId: string, binding: HostBinding): Promise<void> {
  // An admin may have deleted the inactive binding, and a port must never be left with no active one.
  if ((await addBindings(tx, deviceId, binding)) === 0) return;
  await tables(tx)
    .updateTable('network_port_bindings')
    .set((eb) => ({ active: eb.case().when('host', '=', binding.host).then(eb.lit(1)).else(eb.lit(0)).end() }))
    .where('port_id', 'in', portsOf(tx, deviceId))
    .execute();
  // Both ends of a resize on one host share a binding, but may have different providers.
  if (binding.portProviders) await setPortProviders(tx, deviceId, binding.portProviders);
  for (const { id } of await markBound(tx, deviceId, binding.zone)) await portChanged(tx, id);
}

export async function dropInactiveBindings(tx: WriteTx, deviceId: string): Promise<void> {
  await tables(tx)
    .deleteFrom('network_port_bindings')
    .where('port_id', 'in', portsOf(tx, deviceId))
    .where('active', '=', 0)
    .execute();
}

export const inactiveBindings = (tx: ReadTx): Promise<InactiveBinding[]> =>
  tables(tx)
    .selectFrom('network_port_bindings as b')
    .innerJoin('network_ports as p', 'p.id', 'b.port_id')
    .select(['p.id as portId', 'p.device_id as deviceId', 'b.host'])
    .where('b.active', '=', 0)
    .where('p.device_slot', 'is not', null)
    .orderBy('p.device_id')
    .orderBy('p.device_slot')
    .orderBy('b.host')
    .execute();
