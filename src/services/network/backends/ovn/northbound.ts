import { chunks } from '../../../../base/collections.ts';
import { messageOf } from '../../../../base/errors.ts';
import { TransactionError, type Replica } from '../../../../ovsdb/index.ts';
import type { Database, ReadTx } from '../../../../store/index.ts';
import { mark } from '../../db/marks.ts';
import { everyOwner, readDesired, type Cloud } from './desired.ts';
import { operationsFor } from './differ.ts';
import type { OwnedRows } from './owned-rows.ts';
import { TABLES, partsOf, refsIn, type Owner, type WantedRow } from './rows.ts';

export const NORTHBOUND_COLUMNS = Object.fromEntries(
  Object.entries(TABLES).map(([table, { columns, holds }]) => [table, [...columns, ...holds, 'external_ids']]),
);

/** The most owners in one transaction. */
export const BATCH = 200;
/** A row that was counted on may be deleted under a transaction. */
const MOST_TRIES = 3;

export interface NorthboundWorld {
  readonly db: Database;
  readonly cloud: Cloud;
  readonly replica: Pick<Replica, 'transact'>;
  readonly present: OwnedRows;
}

/** One resource cannot be put into OVN's terms. */
class Untranslatable extends Error {}

function translated(owner: Owner, translate: () => WantedRow[]): WantedRow[] {
  try {
    return translate();
  } catch (error) {
    throw new Untranslatable(`${owner} cannot be translated: ${messageOf(error)}`);
  }
}

/** Their rows, and those of any owner that they need and OVN lacks, so that marks may come in any order. */
async function withDependencies(tx: ReadTx, { cloud, present }: NorthboundWorld, owners: readonly Owner[]) {
  const rows = new Map<Owner, WantedRow[]>();
  const asked = new Set<Owner>();
  for (let next = owners; next.length > 0;) {
    for (const owner of next) asked.add(owner);
    for (const [owner, translate] of await readDesired(tx, cloud, next)) rows.set(owner, translated(owner, translate));
    const refs = next.flatMap((owner) => rows.get(owner) ?? []).flatMap(refsIn);
    const lacking = refs.filter((ref) => !asked.has(ref.owner) && !present.find(present.idOf(ref)));
    next = [...new Set(lacking.map(({ owner }) => owner))];
  }
  return rows;
}

async function write(world: NorthboundWorld, owners: readonly Owner[], signal: AbortSignal): Promise<void> {
  for (let tries = 1; ; tries++) {
    const desired = await world.db.read((tx) => withDependencies(tx, world, owners));
    const operations = operationsFor(world.present, desired);
    signal.throwIfAborted();
    try {
      if (operations.length > 0) await world.replica.transact(operations);
      return;
    } catch (error) {
      if (!(error instanceof TransactionError && error.isStale) || tries === MOST_TRIES) throw error;
    }
  }
}

/** Gives why, for each owner that OVN would not take. A batch that fails is halved until the culprits are alone. */
export async function converge(
  world: NorthboundWorld,
  owners: readonly Owner[],
  signal: AbortSignal,
): Promise<Map<Owner, string>> {
  try {
    await write(world, owners, signal);
    return new Map();
  } catch (error) {
    if (!(error instanceof TransactionError || error instanceof Untranslatable)) throw error;
    if (owners.length <= 1) return new Map(owners.map((owner) => [owner, error.message]));
    const faults = new Map<Owner, string>();
    for (const half of chunks(owners, Math.ceil(owners.length / 2))) {
      for (const [owner, fault] of await converge(world, half, signal)) faults.set(owner, fault);
    }
    return faults;
  }
}

function differs(present: OwnedRows, owner: Owner, translate: () => WantedRow[]): boolean {
  try {
    return operationsFor(present, new Map([[owner, translate()]])).length > 0;
  } catch {
    // Its mark will carry the fault.
    return true;
  }
}

/** Marks those of these owners whose rows are not as they should be. */
export async function markDrifted({ db, cloud, present }: NorthboundWorld, owners: readonly Owner[]): Promise<void> {
  for (const batch of chunks(owners, BATCH)) {
    const desired = await db.read((tx) => readDesired(tx, cloud, batch));
    const drifted = [...desired].filter(([owner, translate]) => differs(present, owner, translate));
    if (drifted.length === 0) continue;
    await db.write(async (tx) => {
      for (const { kind, id } of drifted.map(([owner]) => partsOf(owner))) await mark(tx, kind, id);
    });
  }
}

/** All that Berth has, and all that OVN has of Berth's. */
export const allOwners = async ({ db, present }: NorthboundWorld): Promise<Owner[]> => [
  ...new Set([...(await db.read(everyOwner)), ...present.owners()]),
];
