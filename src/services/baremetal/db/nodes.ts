import { conflict, notFound, type Refusal } from '../../../base/errors.ts';
import { isUuid, newUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { tablesOf, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { HistoryEntry, Node } from '../model/node.ts';
import type { Wiring } from '../model/port.ts';
import { attachments, history, nodes, portGroups, ports } from './tables.ts';

/** Ironic's default for `node_history_max_entries`. */
const HISTORY_KEPT = 300;
const LONGEST_EVENT = 4_000;

export const noSuchNode = (ident: string): Refusal => notFound(`Node ${clip(ident)} could not be found.`);

/** By UUID or by name. */
export async function getNode(tx: ReadTx, ident: string): Promise<Node> {
  const node = await nodes.find(tx, isUuid(ident) ? { uuid: ident.toLowerCase() } : { name: ident });
  if (!node) throw noSuchNode(ident);
  return node;
}

/** By UUID, without reading the rest of each node. */
export async function nodeNames(tx: ReadTx): Promise<Map<string, string | null>> {
  const tables = tablesOf<{ baremetal_nodes: Pick<Node, 'uuid' | 'name'> }>();
  const rows = await tables(tx).selectFrom('baremetal_nodes').select(['uuid', 'name']).execute();
  return new Map(rows.map(({ uuid, name }) => [uuid, name]));
}

/** For a change that must not cross an operation. */
export async function getIdleNode(tx: WriteTx, ident: string): Promise<Node> {
  const node = await getNode(tx, ident);
  if (node.reservation === null) return node;
  throw conflict(
    `Node ${node.uuid} is locked by host ${node.reservation}, please retry after the current operation is completed.`,
  );
}

export async function wiringOf(tx: ReadTx, nodeUuid: string): Promise<Wiring> {
  const match = { node_uuid: nodeUuid };
  const [own, groups, attached] = await Promise.all([
    ports.all(tx, match),
    portGroups.all(tx, match),
    attachments.all(tx, match),
  ]);
  return { ports: own, groups, attachments: attached };
}

const classTables = tablesOf<{ baremetal_nodes: Pick<Node, 'resource_class'> }>();

/** How many nodes each resource class has. */
export async function countByClass(tx: ReadTx): Promise<{ name: string | null; count: number }[]> {
  const rows = await classTables(tx)
    .selectFrom('baremetal_nodes')
    .select(({ fn }) => ['resource_class as name', fn.countAll().as('count')])
    .groupBy('resource_class')
    .execute();
  return rows.map(({ name, count }) => ({ name, count: Number(count) }));
}

export async function recordHistory(
  tx: WriteTx,
  entry: Omit<HistoryEntry, 'id' | 'uuid' | 'created_at'>,
): Promise<void> {
  await history.insert(tx, { ...entry, event: clip(entry.event, LONGEST_EVENT), uuid: newUuid(), created_at: tx.now });
  const surplus = await history.search(tx, (all) =>
    all.where('node_uuid', '=', entry.node_uuid).orderBy('id', 'desc').limit(HISTORY_KEPT).offset(HISTORY_KEPT),
  );
  for (const { id } of surplus) await history.remove(tx, { id });
}
