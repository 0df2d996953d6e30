// Giving an order and waiting for its end. results.ts is the other half: what a host's reply does to the same row.
import type { ObjectKind, ObjectSpec } from '../protocol/messages.ts';
import type { WriteTx } from '../store/index.ts';
import type { Watch } from '../base/bell.ts';
import type { FleetContext } from './context.ts';
import { HostFailure, hostDown, type Fenced } from './fleet.ts';
import { agentOfHost, findObject, objectKey, publish, type Address } from './objects.ts';
import { fallBack, type StoredFailure } from './results.ts';
import type { ObjectRow } from './tables.ts';

async function store(
  context: FleetContext,
  tx: WriteTx,
  address: Address,
  spec: string | null,
  fence: number,
): Promise<ObjectRow | undefined> {
  const agentId = await agentOfHost(tx, address.host);
  if (agentId === undefined) return undefined;
  if (context.presence.agentOf(address.host) !== agentId) await context.presence.load(tx, agentId);
  const before = await findObject(tx, address);
  if (before && fence < before.fence) {
    const what = `${address.kind} ${address.id} on ${address.host}`;
    throw new HostFailure('failed', `The order for ${what} has fence ${fence}, and ${before.fence} came before it.`);
  }
  if (before?.status === 'pending' && before.fence === fence && before.spec === spec) return before;

  const lastReached = before?.status === 'reached' ? before.spec : (before?.fallback ?? null);
  const changes = {
    fence,
    // From the time, so that it still rises once a tombstone has been purged: after a restore, hosts go by it alone.
    revision: (before?.revision ?? tx.now) + 1,
    spec,
    status: 'pending',
    fallback: spec === null ? null : lastReached,
    failed_revision: null,
    failure: null,
    state: before?.state ?? null,
    updated_at: tx.now,
  } as const;
  const row = { ...address, ...changes };
  await publish(context, tx, row, { isNew: !before, agentId });
  return row;
}

/** Whether `row` shows that an order has succeeded. Throws if it shows that it never will. */
function hasSucceeded(order: ObjectRow, row: ObjectRow | undefined): boolean {
  if (!row) {
    if (order.spec === null) return true;
    throw new HostFailure('host-down', `Host ${order.host} has been removed.`);
  }
  if (row.failed_revision === order.revision && row.failure !== null) {
    const { kind, message } = JSON.parse(row.failure) as StoredFailure;
    throw new HostFailure(kind, message);
  }
  if (row.revision === order.revision || (row.spec === order.spec && row.failure === null)) {
    return row.status === 'reached';
  }
  throw new HostFailure('failed', `A later order for ${order.kind} ${order.id} on ${order.host} replaced this one.`);
}

/** Takes back an order that a silent host has not finished, so that it does not take effect on the host's return. */
async function withdraw(context: FleetContext, order: ObjectRow): Promise<ObjectRow> {
  const failure = hostDown(order.host);
  const reached = await context.db.write(async (tx) => {
    const row = await findObject(tx, order);
    if (row && hasSucceeded(order, row)) return row;
    if (row && row.spec !== row.fallback) await fallBack(context, tx, row, failure);
    return undefined;
  });
  if (!reached) throw failure;
  return reached;
}

async function outcome(
  context: FleetContext,
  order: ObjectRow,
  watch: Watch<ObjectRow>,
): Promise<ObjectRow | undefined> {
  while (context.presence.isUp(order.host)) {
    context.stopping.throwIfAborted();
    const row = (await watch.next()) ?? (await context.db.read((tx) => findObject(tx, order)));
    if (hasSucceeded(order, row)) return row;
  }
  // A tombstone stands, for the host to catch up with.
  return order.spec === null ? undefined : withdraw(context, order);
}

/** Stores the desired state of an object, waits for its host, and gives its row as the host left it. */
export async function ensure(
  context: FleetContext,
  address: { host: string; kind: ObjectKind; id: string },
  spec: ObjectSpec | null,
  { fence, signal }: Fenced,
): Promise<ObjectRow | undefined> {
  const text = spec && JSON.stringify(spec);
  let watch: Watch<ObjectRow> | undefined;
  try {
    const order = await context.db.write((tx) => {
      signal.throwIfAborted();
      // From the commit on, so that a result in the same group of writes is not missed.
      tx.afterCommit(() => (watch = context.replies.watch(objectKey(address), signal)));
      return store(context, tx, address, text, fence);
    });
    if (!order || !watch) {
      if (spec) throw new HostFailure('host-down', `There is no host named ${address.host}.`);
      return undefined;
    }
    return await outcome(context, order, watch);
  } finally {
    watch?.close();
  }
}
