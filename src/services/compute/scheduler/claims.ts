import type { DecisionRecord, Decisions } from '../../../decisions/index.ts';
import { clip } from '../../../base/text.ts';
import { agree, type Explanation } from '../../../scheduling/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { Networks } from '../../network/index.ts';
import type { Allocations, Placement, Way } from '../../placement/index.ts';
import { assignFirstHost, assignmentOf, neighboursOf, reassign } from '../db/host-assignments.ts';
import { hostRows, nodeFactsOf } from '../db/hosts.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';
import { mappedName } from '../db/mappings.ts';
import { affinityRules, type Located } from '../model/affinity.ts';
import { portProvidersIn } from '../model/port-demands.ts';
import type { ImageMeta, RequestSpec } from '../model/request-spec.ts';
import { destinationAt, type Decider } from './decider.ts';
import { stillSuits, type PortRules } from './filters/nodes.ts';
import type { ImageCensus } from './image-census.ts';
import type { Proposal } from './planner.ts';
import type { Placed } from './scheduler.ts';

export interface ClaimDeps {
  readonly placement: Pick<Placement, 'index' | 'claim' | 'heldBy' | 'release'>;
  readonly hosts: Pick<HostDirectory, 'named' | 'countServer'>;
  readonly decisions: Pick<Decisions, 'record' | 'addReschedule' | 'timed'>;
  readonly networks: Pick<Networks, 'portProviders' | 'setPortProviders'>;
  readonly census: ImageCensus | undefined;
  readonly portRules: PortRules;
}

/** The database no longer agrees with what the decision saw. Throwing it undoes the whole claim. */
export class LostRace extends Error {
  override name = 'LostRace';
}

function withNodeNames(hosts: ClaimDeps['hosts'], explanation: Explanation): Explanation {
  if (explanation.candidate_kind !== 'node') return explanation;
  const { steps, ranking = [], alternates = [] } = explanation;
  const uuids = [...steps.flatMap(({ examples = [] }) => examples), ...ranking.map(({ name }) => name), ...alternates];
  const names = uuids.map((uuid) => [uuid, hosts.named(uuid)?.node?.name ?? uuid] as const);
  return { ...explanation, node_names: Object.fromEntries(names) };
}

export async function recordDecisions(
  { decisions, hosts }: Pick<ClaimDeps, 'decisions' | 'hosts'>,
  tx: WriteTx,
  { projectId }: RequestSpec,
  operation: string,
  decided: readonly { readonly serverId: string; readonly explanation: Explanation }[],
): Promise<void> {
  const records: DecisionRecord[] = [];
  for (const { serverId: resourceId, explanation: given } of decided) {
    const explanation = withNodeNames(hosts, given);
    const resourceName = await mappedName(tx, resourceId);
    records.push({ resourceType: 'server', resourceId, resourceName, projectId, operation, explanation });
  }
  await decisions.record(tx, records);
}

export const claimOf = ({ projectId, userId }: RequestSpec, consumer: string, allocations: Allocations) => ({
  consumer,
  consumerType: 'INSTANCE',
  projectId,
  userId,
  allocations,
});

export function recheckAffinity(spec: RequestSpec, neighbours: readonly Located[], host: string): void {
  const broken = affinityRules(spec, neighbours).find(({ allows, counts }) => !allows(counts.get(host) ?? 0));
  if (broken) throw new LostRace(`The host now ${agree(broken.rejection.reason, 1)}.`);
}

async function recheckNode({ portRules }: ClaimDeps, tx: WriteTx, spec: RequestSpec, host: string): Promise<void> {
  const [node] = (await hostRows(tx, [host])).map(nodeFactsOf);
  if (!node || !stillSuits(node, spec, portRules)) throw new LostRace('The node or its ports have changed.');
}

/** Keeps the counts in memory in step with a mapping that gains, changes or loses its host. */
export function recount(
  { hosts, census }: ClaimDeps,
  tx: WriteTx,
  serverId: string,
  from: string | undefined,
  to?: { host: string; image: ImageMeta },
): void {
  if (from !== undefined) hosts.countServer(tx, from, -1);
  if (to) hosts.countServer(tx, to.host, 1);
  if (census) tx.afterCommit(() => census.note(serverId, to));
}

/** Makes proposals real, after rechecking capacity, affinity and a node's port plan against the database. */
export async function claimProposals(
  deps: ClaimDeps,
  tx: WriteTx,
  spec: RequestSpec,
  proposals: readonly Proposal[],
): Promise<Placed[]> {
  const neighbours = await neighboursOf(tx, spec);
  const claimed: Proposal[] = [];
  for (const proposal of proposals) {
    const { serverId, host, allocations, portProviders } = proposal;
    if (!(await assignFirstHost(tx, serverId, proposal))) continue;
    recheckAffinity(spec, neighbours, host);
    if (spec.networks) await recheckNode(deps, tx, spec, host);
    if (!(await deps.placement.claim(tx, claimOf(spec, serverId, allocations))))
      throw new LostRace('The host is now full.');
    if (portProviders) await deps.networks.setPortProviders(tx, serverId, portProviders);
    recount(deps, tx, serverId, undefined, { host, image: spec.image });
    neighbours.push(proposal);
    claimed.push(proposal);
  }
  await recordDecisions(deps, tx, spec, 'create', claimed);
  return claimed.map(({ serverId, host, cell, zone, alternates }) => ({ serverId, host, cell, zone, alternates }));
}

export interface Setback {
  readonly spec: RequestSpec;
  readonly serverId: string;
  /** The host that failed, and why. */
  readonly from: string;
  readonly cause: string;
  readonly alternates: readonly string[];
}

/** Claims the first alternate that is still fit, and adds the outcome to the server's decision. */
export async function firstFitAlternate(
  { decisions }: ClaimDeps,
  decider: Decider,
  tx: WriteTx,
  { spec, serverId, from, cause, alternates }: Setback,
  claim: (host: string, allocations: Allocations) => Promise<boolean>,
): Promise<Placed | undefined> {
  const request = decider.read(spec);
  const neighbours = (await neighboursOf(tx, spec)).filter((other) => other.serverId !== serverId);
  const passed: { name: string; reason: string }[] = [];
  const failure = { from, cause: clip(cause, 300), passed_over: passed };

  async function claimAny(host: string, ways: readonly Way[]): Promise<Way | undefined> {
    for (const way of ways) if (await claim(host, way.allocations)) return way;
    return undefined;
  }

  for (const [at, name] of alternates.entries()) {
    const fit = decider.tryHost(request, name, { neighbours });
    const way = 'ways' in fit ? await claimAny(name, fit.ways) : undefined;
    if ('reason' in fit || !way) {
      passed.push({ name, reason: agree('reason' in fit ? fit.reason : 'have no room left', 1) });
      continue;
    }
    await decisions.addReschedule(tx, serverId, { ...failure, to: destinationAt(fit.host) });
    const { cell, zone } = fit.host;
    const portProviders = portProvidersIn(way, spec.ports);
    return { serverId, host: name, cell, zone, portProviders, alternates: alternates.slice(at + 1) };
  }
  await decisions.addReschedule(tx, serverId, failure);
  return undefined;
}

export async function claimAlternate(
  deps: ClaimDeps,
  decider: Decider,
  tx: WriteTx,
  { spec, serverId, cause }: Pick<Setback, 'spec' | 'serverId' | 'cause'>,
): Promise<Placed | undefined> {
  const present = await assignmentOf(tx, serverId);
  if (!present) return undefined;
  const setback = { spec, serverId, cause, from: present.host, alternates: present.alternates };
  const placed = await firstFitAlternate(deps, decider, tx, setback, (_host, way) =>
    deps.placement.claim(tx, claimOf(spec, serverId, way)),
  );
  if (!placed) return undefined;
  await reassign(tx, serverId, placed);
  if (placed.portProviders) await deps.networks.setPortProviders(tx, serverId, placed.portProviders);
  recount(deps, tx, serverId, present.host, { host: placed.host, image: spec.image });
  return placed;
}

export async function releaseClaim(deps: ClaimDeps, tx: WriteTx, serverId: string): Promise<void> {
  await deps.placement.release(tx, serverId);
  const present = await assignmentOf(tx, serverId);
  if (!present) return;
  await reassign(tx, serverId, undefined);
  recount(deps, tx, serverId, present.host);
}
