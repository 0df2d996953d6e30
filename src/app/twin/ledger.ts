// Which snapshot a twin was made from, and how far its loading has come.
import { createHash } from 'node:crypto';
import { OperatorError, messageOf } from '../../base/errors.ts';
import { printable } from '../../client/cloud-error.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { migrate, tablesOf, type Database, type Schema, type WriteTx } from '../../store/index.ts';

const tables = tablesOf<{ twin_origin: { fingerprint: string }; twin_steps: { name: string } }>();

export const twinSchema: Schema = {
  owner: 'twin',
  migrations: [
    `create table twin_origin (fingerprint ctext primary key);
     create table twin_steps (name ctext primary key);`,
  ],
};

/** Of the contents, so that packing the file or changing its line ends makes no other snapshot of it. */
export function fingerprintOf(snapshot: Snapshot): string {
  const hash = createHash('sha256');
  for (const [key, value] of Object.entries<unknown>(snapshot)) {
    hash.update(key);
    for (const entry of [value ?? null].flat()) hash.update(JSON.stringify(entry));
  }
  return hash.digest('hex');
}

export async function claimFor(db: Database, fingerprint: string): Promise<void> {
  await migrate(db, twinSchema);
  await db.write(async (tx) => {
    const origin = await tables(tx).selectFrom('twin_origin').selectAll().executeTakeFirst();
    if (!origin) await tables(tx).insertInto('twin_origin').values({ fingerprint }).execute();
    else if (origin.fingerprint !== fingerprint) {
      const elsewhere = db.engine === 'sqlite' ? 'data directory with --data' : 'database';
      throw new OperatorError(
        `This data belongs to the twin of another snapshot. Give that one, or choose another ${elsewhere}.`,
      );
    }
  });
}

export interface Step {
  /** Stored. */
  readonly name: string;
  /** Safe to repeat. It may give a write, which commits together with the mark that the step is done. */
  run(): Promise<((tx: WriteTx) => Promise<unknown>) | undefined>;
}

async function take(db: Database, step: Step): Promise<void> {
  const write = await step.run();
  await db.write(async (tx) => {
    await write?.(tx);
    await tables(tx).insertInto('twin_steps').values({ name: step.name }).execute();
  });
}

/** Runs those that are not done yet, and gives how many they were. */
export async function takeSteps(db: Database, steps: readonly Step[]): Promise<number> {
  const marks = await db.read((tx) => tables(tx).selectFrom('twin_steps').select('name').execute());
  const done = new Set(marks.map(({ name }) => name));
  const left = steps.filter(({ name }) => !done.has(name));
  for (const step of left) {
    await take(db, step).catch((cause: unknown) => {
      const advice = 'If the fault is in the snapshot, mend it and start afresh on new data.';
      throw new OperatorError(
        `Loading the twin stopped at its ${step.name}: ${printable(messageOf(cause))}\n${advice}`,
      );
    });
  }
  return left.length;
}
