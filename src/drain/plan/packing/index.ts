import { Board, NOWHERE, type Problem } from './board.ts';
import { Repair } from './repair.ts';
import { spread } from './spread.ts';

export type { Item, Kind, Problem, Tally } from './board.ts';

/** In hosts and items looked at: a few seconds at the most. */
const MOST_EFFORT = 1e8;
const EFFORT_PER_ITEM = 1e5;

/** The items that have a place, hardest first. `effort` scales the work that is spent on dead ends. */
export function pack(problem: Problem, effort = 1): { item: number; host: number }[] {
  const board = new Board(problem);
  const order = spread(board);
  new Repair(board, effort * Math.min(MOST_EFFORT, EFFORT_PER_ITEM * order.length)).run();
  return order.map((item) => ({ item, host: board.hostOf[item] as number })).filter(({ host }) => host !== NOWHERE);
}
