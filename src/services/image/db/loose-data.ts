import type { ReadTx, WriteTx } from '../../../store/index.ts';
import { tables } from './schema.ts';

const LEASE_MS = 60_000;

export interface LooseData {
  readonly data_key: string;
  readonly image_id: string;
}

/** With no writer, it is free to be removed at once. */
export async function recordLoose(tx: WriteTx, data: LooseData, writer: string | null): Promise<void> {
  const lease_until = writer === null ? 0 : tx.now + LEASE_MS;
  await tables(tx)
    .insertInto('image_loose_data')
    .values({ ...data, writer, lease_until })
    .execute();
}

export async function forgetLoose(tx: WriteTx, key: string): Promise<void> {
  await tables(tx).deleteFrom('image_loose_data').where('data_key', '=', key).execute();
}

export const listLoose = (tx: ReadTx) => tables(tx).selectFrom('image_loose_data').selectAll().execute();

export async function expireLeasesOf(tx: WriteTx, writer: string): Promise<void> {
  await tables(tx).updateTable('image_loose_data').set({ lease_until: 0 }).where('writer', '=', writer).execute();
}

export async function renewLease(tx: WriteTx, key: string): Promise<void> {
  await tables(tx)
    .updateTable('image_loose_data')
    .set({ lease_until: tx.now + LEASE_MS })
    .where('data_key', '=', key)
    .execute();
}

/** Every image that has data, or is getting it. */
export const listOwnedData = (tx: ReadTx) =>
  tables(tx)
    .selectFrom('images')
    .select(['id', 'data_key', 'size'])
    .where('data_key', 'is not', null)
    .$narrowType<{ data_key: string }>()
    .execute();

/** For a backup, which reads the database from outside. A size is recorded once the data is whole. */
export const STORED_DATA = 'select id, data_key, size from images where data_key is not null and size is not null';

export interface StoredData {
  readonly id: string;
  readonly data_key: string;
  readonly size: number;
}
