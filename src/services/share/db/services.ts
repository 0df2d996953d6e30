import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { revisePools } from './pools.ts';
import { tables, type ServiceRow } from './tables.ts';

const services = (tx: ReadTx) => tables(tx).selectFrom('share_services').selectAll();

/** Those that are in the configuration or the fleet. */
export const listServices = (tx: ReadTx): Promise<ServiceRow[]> =>
  services(tx).where('present', '=', 1).orderBy('id').execute();

export const findService = (tx: ReadTx, name: string): Promise<ServiceRow | undefined> =>
  services(tx).where('name', '=', name).executeTakeFirst();

async function setService(tx: WriteTx, name: string, columns: Partial<ServiceRow>): Promise<void> {
  await tables(tx).updateTable('share_services').set(columns).where('name', '=', name).execute();
}

export async function setDisabled(tx: WriteTx, name: string, disabled: boolean, reason: string | null): Promise<void> {
  await setService(tx, name, { disabled: flag(disabled), disabled_reason: disabled ? reason : null });
  await revisePools(tx, name);
}

/** Records that a backend has answered or, with a `fault`, that it has not. */
export async function saveService(
  tx: WriteTx,
  { name, zone, simulated, fault }: Pick<ServiceRow, 'name' | 'zone' | 'simulated' | 'fault'>,
): Promise<void> {
  const columns = { zone, simulated, fault, present: 1, up: flag(fault === null) } as const;
  const before = await findService(tx, name);
  if (!before) {
    const last = await services(tx).orderBy('id', 'desc').limit(1).executeTakeFirst();
    const fresh = { name, id: (last?.id ?? 0) + 1, disabled: 0, disabled_reason: null, updated_at: tx.now } as const;
    await tables(tx)
      .insertInto('share_services')
      .values({ ...fresh, ...columns })
      .execute();
    return;
  }
  await setService(tx, name, { ...columns, updated_at: fault === null ? tx.now : before.updated_at });
  if (before.zone !== zone || before.simulated !== simulated || before.up !== columns.up) await revisePools(tx, name);
}

/** Its rows stay, for its shares and for its return. */
export async function retireService(tx: WriteTx, name: string): Promise<void> {
  await setService(tx, name, { present: 0, up: 0 });
  await revisePools(tx, name, { present: 0 });
}
