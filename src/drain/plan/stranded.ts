// Says why servers stay, and what would let them move. Like cases are judged once.
import { groupBy } from '../../base/collections.ts';
import { flavorOf, smallestFixes } from '../../rehearsal/index.ts';
import { refusalMessage, type Step } from '../../scheduling/index.ts';
import type { RequestSpec } from '../../services/compute/index.ts';
import type { Stranded } from '../plan-format.ts';
import { aloneSpec, orRefusal, type Drain, type Mover } from './mover.ts';
import type { Obstacle } from './obstacles.ts';

/** In the steps that `smallestFixes` counts: for one case, and for all. */
const FIX_BUDGET = { one: 1000, all: 20_000, least: 100 };
const FIXES_SHOWN = 3;

const NO_HOST: Omit<Obstacle, 'reason'> = { code: 'no-host', advice: 'Add a host that could take it.' };
const KEPT_APART: Obstacle = {
  code: 'kept-apart',
  reason: 'Each host with room is down, or may hold a server that must not share a host with it.',
  advice: 'End the moves that are under way, or add a host that could take it.',
};

interface Case extends Obstacle {
  readonly mover: Mover;
  /** Whether it is for the scheduler to find fixes. */
  readonly isScheduled?: boolean;
}

/** Gives nothing if some host would take it. */
function refusalOf({ rehearsal, staysInCell }: Drain, spec: RequestSpec): Omit<Case, 'mover'> | undefined {
  const outcome = orRefusal(() => rehearsal.decide(rehearsal.read(spec)));
  if (typeof outcome === 'string') {
    return { code: 'refused', reason: outcome, advice: 'Map its flavor to one that the scheduler accepts.' };
  }
  if (outcome.found) return undefined;
  const gate = staysInCell ? '--stay-in-cell' : 'Nova keeps a server whose ports claim resources in its cell';
  const reworded = (step: Step): Step => (step.code.startsWith('cell-gate') ? { ...step, origin: gate } : step);
  const steps = outcome.explanation.steps.map(reworded);
  const reason = `Flavor ${spec.flavor.name}: ${refusalMessage({ ...outcome.explanation, steps })}`;
  return { ...NO_HOST, reason, isScheduled: true };
}

function casesOf(drain: Drain, unplaced: readonly Mover[]): Case[] {
  const tiesOf = ({ spec: { group, hints } }: Mover): string => JSON.stringify([group?.id, hints]);
  return [...groupBy(unplaced, ({ likeness }) => likeness).values()].flatMap((like) => {
    const common = refusalOf(drain, aloneSpec(like[0] as Mover));
    return (common ? [like] : [...groupBy(like, tiesOf).values()]).flatMap((same) => {
      const refusal = common ?? refusalOf(drain, (same[0] as Mover).spec) ?? KEPT_APART;
      return same.map((mover) => ({ ...refusal, mover }));
    });
  });
}

/** The rehearsal must be as the plan leaves it. The largest groups come first. */
export function strandedOf(
  drain: Drain,
  held: readonly (Obstacle & { mover: Mover })[],
  unplaced: readonly Mover[],
): Stranded[] {
  const cases: Case[] = [...held, ...casesOf(drain, unplaced)];
  const groups = [...groupBy(cases, ({ reason, advice }) => reason + advice).values()].sort(
    (a, b) => b.length - a.length,
  );
  const scheduled = groups.filter(([first]) => first?.isScheduled).length;
  const budget = Math.max(FIX_BUDGET.least, Math.min(FIX_BUDGET.one, FIX_BUDGET.all / scheduled));
  const flavors = drain.snapshot.flavors.filter(({ listed, is_public }) => listed && is_public).map(flavorOf);
  let searches = FIX_BUDGET.all / budget;
  return groups.map((group) => {
    const { code, reason, advice, mover, isScheduled } = group[0] as Case;
    const options = { flavors, excludedHosts: drain.sources, budget, limit: FIXES_SHOWN };
    const found = isScheduled && searches-- > 0 ? smallestFixes(drain.rehearsal, mover.spec, options) : [];
    const fixes = found.map(({ summary, changes }) => ({ summary, changes: [...changes] }));
    const servers = group.map(({ mover: { guest } }) => ({ id: guest.id, name: guest.name, host: guest.host }));
    return { code, reason, fixes, advice: fixes.length > 0 ? null : advice, servers };
  });
}
