import { setImmediate as nextTurn } from 'node:timers/promises';
import { newSeed } from '../../../base/random.ts';
import type { Decisions } from '../../../decisions/index.ts';
import type { Explanation } from '../../../scheduling/index.ts';
import { portProvidersIn } from '../model/port-demands.ts';
import type { Decider, Outcome, Situation } from './decider.ts';
import type { HostRequest } from './host-request.ts';
import type { Choice } from './promised.ts';
import type { Placed } from './scheduler.ts';

export interface Proposal extends Placed, Choice {
  readonly explanation: Explanation;
}

/** A host for every server, or why there is none for one of them. */
export type Plan = { readonly proposals: readonly Proposal[] } | { readonly refusal: Explanation };

export interface Planning extends Pick<Situation, 'neighbours' | 'consulted'> {
  readonly request: HostRequest;
  readonly serverIds: readonly string[];
  /** Each choice is added here as it is made. */
  readonly choices: Choice[];
  /** The uncommitted choices to reckon with, which must include those in `choices`. */
  readonly assumed: () => readonly Choice[];
}

/** A request for many servers lets other work in after this long. */
const SLICE_MS = 10;

interface PlannerDeps {
  readonly decider: Decider;
  readonly decisions: Pick<Decisions, 'timed'>;
}

/** Decides for each server in turn, with the earlier ones counted. For one server it never yields. */
export async function plan({ decider, decisions }: PlannerDeps, planning: Planning): Promise<Plan> {
  const { request, serverIds, choices, assumed, neighbours, consulted } = planning;
  const made: Omit<Proposal, 'alternates'>[] = [];
  let last: Outcome['found'];
  let sliceEnd = performance.now() + SLICE_MS;
  for (const serverId of serverIds) {
    if (made.length > 0 && performance.now() > sliceEnd) {
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    const situation = { neighbours, consulted, assumed: assumed(), remaining: serverIds.length - made.length };
    const { explanation, found } = decisions.timed('server', () => decider.decide(request, newSeed(), situation));
    if (!found) {
      const batch = serverIds.length > 1 ? { requested: serverIds.length, fitted: made.length } : undefined;
      return { refusal: { ...explanation, batch } };
    }
    const { host, allocations } = (last = found);
    const { group, image, ports } = request.spec;
    const choice = { serverId, host: host.name, groupId: group?.id, allocations, image };
    choices.push(choice);
    made.push({
      ...choice,
      cell: host.cell,
      zone: host.zone,
      portProviders: portProvidersIn(found, ports),
      explanation,
    });
  }

  // An alternate is never a host that this request has been given, so they are picked from the last ranking.
  const taken = new Set(made.map(({ host }) => host));
  const cells = new Set(made.map(({ cell }) => cell));
  const byCell = new Map([...cells].map((cell) => [cell, last?.alternatesIn(cell, taken)]));
  return {
    proposals: made.map((proposal) => {
      const alternates = byCell.get(proposal.cell) ?? [];
      return { ...proposal, alternates, explanation: { ...proposal.explanation, alternates } };
    }),
  };
}
