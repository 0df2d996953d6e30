import type { Clock } from '../../../base/clock.ts';
import { sharingNextRun } from '../../../base/concurrency.ts';
import type { Log } from '../../../base/log.ts';
import { periodically } from '../../../base/periodic.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import { isEmpty, type Change, type Snapshot } from '../model/change.ts';
import { ProviderIndex } from '../model/provider-index.ts';
import { logChange, raiseRevision, readSince, readSnapshot, type LoggedChange } from './change-log.ts';

const CHANNEL = 'placement';
/** A notice can be lost, so a replica also looks for itself this often. */
const POLL_MS = 2_000;

/** Keeps an index in step with the database. */
export interface IndexFeed {
  readonly index: ProviderIndex;
  /** The last thing that a write does. */
  publish(tx: WriteTx, change: Change): Promise<void>;
  /** Makes one write of its own, and publishes the change that it returns. */
  commit(write: (tx: WriteTx) => Promise<Change>): Promise<Change>;
  /** Afterwards the index holds all that was committed before the call. */
  catchUp(): Promise<void>;
  stop(): Promise<void>;
}

type EngineFeed = Omit<IndexFeed, 'commit'>;

interface Dependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
}

/** A change that is not the next one is left to the catch-up, which has it or will fetch it. */
function applyInOrder(index: ProviderIndex, revision: number, change: Change): void {
  if (revision === index.revision + 1) index.apply(revision, change);
}

/** Takes in what `readSince` found, less whatever has arrived meanwhile. */
export function absorb(index: ProviderIndex, found: LoggedChange[] | Snapshot): void {
  if (Array.isArray(found)) for (const { revision, change } of found) applyInOrder(index, revision, change);
  else if (found.revision > index.revision) index.load(found);
}

/** Only this process writes, so there is nobody to log for and nothing to catch up with. */
function soleFeed(index: ProviderIndex): EngineFeed {
  return {
    index,
    async publish(tx, change) {
      if (isEmpty(change)) return;
      const revision = await raiseRevision(tx);
      tx.afterCommit(() => index.apply(revision, change));
    },
    catchUp: () => Promise.resolve(),
    stop: () => Promise.resolve(),
  };
}

function replicaFeed(index: ProviderIndex, { db, clock, log }: Dependencies, logSize: number): EngineFeed {
  const catchUp = sharingNextRun(async () => absorb(index, await db.read((tx) => readSince(tx, index.revision))));
  const follower = periodically({ clock, log }, 'Following placement changes', POLL_MS, catchUp);
  const stopListening = db.listen(CHANNEL, (revision) => {
    if (Number(revision) > index.revision) follower.wake();
  });
  return {
    index,
    catchUp,
    async publish(tx, change) {
      if (isEmpty(change)) return;
      const revision = await logChange(tx, change, logSize);
      tx.afterCommit(() => applyInOrder(index, revision, change));
      tx.notify(CHANNEL, String(revision));
    },
    async stop() {
      stopListening();
      await follower.stop();
    },
  };
}

export async function startIndexFeed(dependencies: Dependencies, logSize: number): Promise<IndexFeed> {
  const index = new ProviderIndex();
  const { db } = dependencies;
  index.load(await db.read(readSnapshot));
  const feed = db.engine === 'sqlite' ? soleFeed(index) : replicaFeed(index, dependencies, logSize);
  return {
    ...feed,
    commit: (write) =>
      db.write(async (tx) => {
        const change = await write(tx);
        await feed.publish(tx, change);
        return change;
      }),
  };
}
