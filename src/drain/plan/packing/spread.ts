import { groupBy } from '../../../base/collections.ts';
import { NOWHERE, type Board, type Item } from './board.ts';

/** Gives the position in `costs` of the item's best host. */
export function cheapest(board: Board, item: Item, costs: Float64Array): number {
  const { hosts } = item.kind;
  // Company only adds to a cost, unless it is wanted.
  const mayGain = item.tallies.some(({ aversion }) => aversion < 0);
  let [best, least] = [NOWHERE, Infinity];
  for (let at = 0; at < hosts.length; at++) {
    if ((costs[at] as number) >= least && !mayGain) continue;
    const cost = (costs[at] as number) + board.companyCostOn(item, hosts[at] as number);
    if (cost >= least) continue;
    best = at;
    least = cost;
  }
  return best;
}

/** Puts each item on its least loaded host, hardest first, and gives the items in that order. */
export function spread(board: Board): number[] {
  const { items, cells } = board.problem;
  const rulesOf = (item: number): number => board.item(item).tallies.length;
  const kinds = [...groupBy(items.keys(), (item) => board.item(item).kind)]
    .map(([kind, like]) => ({ kind, like: like.sort((a, b) => rulesOf(b) - rulesOf(a)), ...board.measuresOf(kind) }))
    .sort((a, b) => b.hardness - a.hardness);
  const costs = new Float64Array(cells.length);
  for (const { kind, like, stakes } of kinds) {
    const { hosts } = kind;
    for (let at = 0; at < hosts.length; at++) costs[at] = board.costOn(kind, stakes, hosts[at] as number);
    for (const item of like) {
      const at = cheapest(board, board.item(item), costs);
      if (at === NOWHERE) continue;
      board.put(item, hosts[at] as number);
      costs[at] = board.costOn(kind, stakes, hosts[at] as number);
    }
  }
  return kinds.flatMap(({ like }) => like);
}
