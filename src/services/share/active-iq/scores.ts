const lowestOf = (values: Iterable<number>): number => [...values].reduce((a, b) => Math.min(a, b), Infinity);

/**
 * Each pool's score, from the scores of its members, and nothing for a pool with none. A FlexGroup spreads a share
 * evenly, so it gets the mean, in which a member without a score counts as the worst that has one.
 */
export function poolScores(pools: readonly (readonly (number | undefined)[])[]): (number | undefined)[] {
  const worst = lowestOf(pools.flat().filter((score) => score !== undefined));
  return pools.map((members) =>
    members.some((score) => score !== undefined)
      ? members.reduce<number>((sum, score) => sum + (score ?? worst), 0) / members.length
      : undefined,
  );
}

/**
 * Puts the pools without a score a third of the scale below the worst with one. A plain 0 would beat negative scores,
 * tie with a real 0, and squeeze large ones together until other weighers outvoted them.
 */
export function withUnscoredLast(scores: readonly (number | undefined)[]): number[] {
  const known = scores.filter((score) => score !== undefined);
  const low = lowestOf(known);
  const high = -lowestOf(known.map((score) => -score));
  const last = low - ((high - low) / 2 || Math.abs(low) || 1);
  return scores.map((score) => score ?? last);
}
