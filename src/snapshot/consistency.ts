import { clip } from '../base/text.ts';
import type { Snapshot, SnapshotProvider, SnapshotServer } from './format.ts';

type Fail = (cause: string) => never;

const quoted = (name: string): string => JSON.stringify(clip(name));

/** `get` fails for a key that the list lacks. */
function indexed<T>(noun: string, items: readonly T[], keyOf: (item: T) => string, fail: Fail) {
  const byKey = new Map<string, T>();
  for (const item of items) {
    const before = byKey.size;
    if (byKey.set(keyOf(item), item).size === before) fail(`it holds the ${noun} ${quoted(keyOf(item))} twice`);
  }
  return (key: string, ownerNoun: string, owner: string): T =>
    byKey.get(key) ?? fail(`the ${ownerNoun} ${quoted(owner)} names the ${noun} ${quoted(key)}, which it lacks`);
}

/** Placement itself sets no limit, but real trees have three or four levels. */
const MAX_TREE_DEPTH = 64;

/** Calls `fail` with the first thing that one part names and another lacks, or that is there twice. */
export function checkConsistency(snapshot: Snapshot, fail: Fail): void {
  const byId = ({ id }: { id: string }): string => id;
  const provider = indexed('provider', snapshot.providers, ({ uuid }) => uuid, fail);
  const host = indexed('host', snapshot.hosts, ({ name }) => name, fail);
  const flavor = indexed('flavor', snapshot.flavors, byId, fail);
  const image = indexed('image', snapshot.images, byId, fail);
  const group = indexed('server group', snapshot.groups, byId, fail);
  indexed('server', snapshot.servers, byId, fail);
  indexed('node', snapshot.nodes ?? [], ({ uuid }) => uuid, fail);
  indexed('aggregate', snapshot.aggregates, ({ uuid }) => uuid, fail);
  indexed('aggregate id', snapshot.aggregates, ({ id }) => String(id), fail);
  indexed('aggregate name', snapshot.aggregates, ({ name }) => name, fail);
  indexed('host with provider', snapshot.hosts, (each) => each.provider, fail);

  for (const leaf of snapshot.providers) {
    let each: SnapshotProvider = leaf;
    for (let depth = 0; each.parent !== null; depth++) {
      if (depth === MAX_TREE_DEPTH) {
        fail(`the parents of the provider ${quoted(leaf.uuid)} form a circle, or are over ${MAX_TREE_DEPTH} deep`);
      }
      each = provider(each.parent, 'provider', each.uuid);
    }
  }
  for (const { name, provider: root } of snapshot.hosts) {
    if (provider(root, 'host', name).parent !== null) fail(`the provider of the host ${quoted(name)} is not a root`);
  }
  for (const { name, hosts } of snapshot.aggregates) for (const member of hosts) host(member, 'aggregate', name);

  function checkClaims(noun: string, id: string, allocations: SnapshotServer['allocations']): void {
    for (const uuid in allocations) {
      const { inventories } = provider(uuid, noun, id);
      for (const name in allocations[uuid]) {
        if (Object.hasOwn(inventories, name)) continue;
        fail(`the ${noun} ${quoted(id)} holds ${quoted(name)} of the provider ${quoted(uuid)}, which has none`);
      }
    }
  }
  for (const { consumer, allocations } of snapshot.other_claims) checkClaims('consumer', consumer, allocations);
  for (const server of snapshot.servers) {
    flavor(server.flavor, 'server', server.id);
    if (server.host !== null) host(server.host, 'server', server.id);
    if (server.other_host !== undefined) host(server.other_host, 'server', server.id);
    if (server.image !== null) image(server.image, 'server', server.id);
    if (server.group !== null) group(server.group, 'server', server.id);
    checkClaims('server', server.id, server.allocations);
  }
}
