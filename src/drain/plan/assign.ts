// Gives each mover a target. The packer proposes, and the real scheduler checks every step in its order.
import { orRefusal, stepTo, takeStep, type Drain, type Mover, type Step } from './mover.ts';
import { pack } from './packing/index.ts';
import { partiesOf, problemOf, type Party } from './problem.ts';
import type { Ties } from './ties.ts';

/** After this many, only a plug-in's filter or an odd tree of providers is still surprising the packer. */
const MOST_ROUNDS = 8;
/** Resizes times hosts. It takes some seconds. */
const MOST_WEIGHED = 3e7;

/** Whether the scheduler would by itself send the resizes where the plan has them. */
export type Following = 'follows' | 'differs' | 'unknown';

export interface Assignment {
  readonly steps: readonly Step[];
  readonly following: Following;
}

const hasResize = (party: Party): boolean => party.some(({ newFlavor }) => newFlavor);

/** Takes the steps that the scheduler allows. Resizes go last, since one that strays takes room meant for others. */
function packRound(drain: Drain, ties: Ties, parties: readonly Party[], effort: number) {
  const { problem, hosts } = problemOf(drain, ties, parties);
  const proposals = pack(problem, effort)
    .map(({ item, host }) => ({ party: parties[item] as Party, target: hosts[host] as string }))
    .sort((a, b) => Number(hasResize(a.party)) - Number(hasResize(b.party)));
  const steps: Step[] = [];
  for (const { party, target } of proposals) {
    for (const mover of party) {
      const step = party.length === 1 || ties.allows(mover.guest, target) ? stepTo(drain, mover, target) : undefined;
      if (!step) continue;
      takeStep(drain, step);
      steps.push(step);
    }
  }
  return { steps, proposed: proposals.length };
}

/** Takes the step that the scheduler would choose, if there is one. */
function scheduledStep(drain: Drain, ties: Ties, mover: Mover): Step | undefined {
  const { rehearsal, sources } = drain;
  const found = orRefusal(() => rehearsal.decide(rehearsal.read(mover.spec)).found);
  if (typeof found !== 'object') return undefined;
  const { name, up } = found.host;
  return up && !sources.has(name) && ties.allows(mover.guest, name)
    ? { mover, target: name, claims: found.allocations }
    : undefined;
}

function packedSteps(drain: Drain, ties: Ties, movers: readonly Mover[]): Step[] {
  const { rehearsal, sources } = drain;
  const isLeft = ({ guest }: Mover): boolean => sources.has(rehearsal.guest(guest.id)?.host ?? '');
  const steps: Step[] = [];
  let [left, isSettled] = [movers, false];
  for (let round = 0; round < MOST_ROUNDS && left.length > 0 && !isSettled; round++) {
    // A party that found no host is split up.
    const parties = round === 0 ? partiesOf(drain, left) : left.map((mover): Party => [mover]);
    const taken = packRound(drain, ties, parties, 4 ** -round);
    for (const step of taken.steps) steps.push(step);
    left = left.filter(isLeft);
    // A step may open the way for another: it frees shared room, or brings a server that another must join.
    isSettled = round > 0 && taken.proposed === 0;
    if (round > 0 && taken.steps.length === 0) break;
  }
  for (const mover of isSettled ? [] : left) {
    const step = scheduledStep(drain, ties, mover);
    if (!step) continue;
    takeStep(drain, step);
    steps.push(step);
  }
  return steps;
}

/** The same moves with each resize left to the scheduler, unless that would strand a server. */
function followedSteps(drain: Drain, ties: Ties, packed: readonly Step[]): Step[] | undefined {
  const steps: Step[] = [];
  for (const { mover, target } of packed) {
    const kept = !mover.newFlavor && ties.allows(mover.guest, target) ? stepTo(drain, mover, target) : undefined;
    const step = kept ?? scheduledStep(drain, ties, mover);
    if (!step) return undefined;
    takeStep(drain, step);
    steps.push(step);
  }
  return steps;
}

/** Leaves the rehearsal as it is once every step has been confirmed. */
export function assign(drain: Drain, ties: Ties, movers: readonly Mover[]): Assignment {
  const { rehearsal, snapshot } = drain;
  const resizes = movers.filter(({ newFlavor }) => newFlavor).length;
  if (resizes === 0 || resizes * snapshot.hosts.length > MOST_WEIGHED) {
    return { steps: packedSteps(drain, ties, movers), following: 'unknown' };
  }
  const packed = rehearsal.attempt(() => packedSteps(drain, ties, movers));
  const followed = rehearsal.attempt(() => followedSteps(drain, ties, packed));
  const steps = followed ?? packed;
  for (const step of steps) takeStep(drain, step);
  if (!followed) return { steps, following: 'differs' };
  // The scheduler's choices may have left room that the packer's did not.
  const moved = new Set(steps.map(({ mover }) => mover));
  const more = packedSteps(
    drain,
    ties,
    movers.filter((mover) => !moved.has(mover)),
  );
  return { steps: [...steps, ...more], following: 'follows' };
}
