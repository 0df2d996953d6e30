import { isDeepStrictEqual } from 'node:util';
import { isRefusal } from '../../../base/errors.ts';
import { isStandardResourceClass, isStandardTrait, mapAmounts, type Allocations } from '../../placement/index.ts';
import { specOf } from '../db/mappings.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';
import { staysOnHost } from '../model/move.ts';
import { demandsOfPorts } from '../model/port-demands.ts';
import { demandsOf } from '../model/request-demands.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import { claimOf } from '../scheduler/claims.ts';
import { MIGRATION } from '../scheduler/move-claims.ts';
import { repairIf, type AuditWorld, type Case, type Check } from './case.ts';

export const totalOf = (held: Allocations, resourceClass: string): number =>
  Object.values(held).reduce((sum, amounts) => sum + (amounts[resourceClass] ?? 0), 0);

const isEmpty = (held: Allocations): boolean => Object.keys(held).length === 0;

/** A twin's server may have a flavor or an image that Berth would have refused, and then its needs are unknown. */
function knownDemandsOf(spec: RequestSpec) {
  try {
    return [demandsOf(spec, { isStandardTrait, isStandardResourceClass }), demandsOfPorts(spec.ports ?? [])];
  } catch (error) {
    if (isRefusal(error, 400)) return [];
    throw error;
  }
}

/** By resource class. */
export function needsOf(spec: RequestSpec): Map<string, number> {
  const needs = new Map<string, number>();
  for (const { resourceClass, amount } of knownDemandsOf(spec).flatMap(({ resources }) => resources))
    needs.set(resourceClass, (needs.get(resourceClass) ?? 0) + amount);
  return needs;
}

const namesByUuid = new WeakMap<HostDirectory, { revision: number; names: Map<string, string> }>();

/** Nothing for a provider that is in no host's tree, such as shared storage. */
function hostOf({ placement, hosts }: AuditWorld, provider: string): string | undefined {
  let known = namesByUuid.get(hosts);
  if (known?.revision !== hosts.revision) {
    known = { revision: hosts.revision, names: new Map(hosts.all().map(({ uuid, name }) => [uuid, name])) };
    namesByUuid.set(hosts, known);
  }
  return known.names.get(placement.index.rootOf(provider) ?? '');
}

/** Another program may keep claims in this Placement, on providers of its own. */
const release = (world: AuditWorld, isSafe: boolean, consumer: string, held: Allocations) =>
  Object.keys(held).some((provider) => hostOf(world, provider) !== undefined)
    ? repairIf(isSafe, { does: 'Release the claim.', inApi: (tx) => world.placement.release(tx, consumer) })
    : {
        advice: `It is on no host of this cloud. If nothing needs it: openstack resource provider allocation delete ${consumer}`,
      };

/** The claim with each wrong class put right on the host's root. Nothing if only the scheduler could say where one goes. */
function corrected(world: AuditWorld, root: string, near: Allocations, wrong: [string, number | undefined][]) {
  const { index } = world.placement;
  const slot = index.slotOf(root) ?? -1;
  const fixes: Record<string, number> = {};
  for (const [resourceClass, amount] of wrong) {
    if (amount === undefined || !index.column(resourceClass).total[slot]) return undefined;
    fixes[resourceClass] = amount;
  }
  const kept = mapAmounts(near, (amount, _provider, resourceClass) => (resourceClass in fixes ? 0 : amount));
  return { ...kept, [root]: { ...kept[root], ...fixes } };
}

async function claim(world: AuditWorld, ...given: Parameters<AuditWorld['placement']['claim']>): Promise<void> {
  if (!(await world.placement.claim(...given))) throw new Error('Placement refused the claim.');
}

export const checkClaim: Check = function* (found, world) {
  const { id, mapping, claim: held = {} } = found;
  if (!mapping?.host) {
    const message = `Consumer ${id} holds resources, but no server of that id has a host.`;
    if (!isEmpty(held)) yield { kind: 'leaked-claim', message, ...release(world, found.needsNothing, id, held) };
    return;
  }
  const { host } = mapping;
  const spec = specOf(mapping);
  const root = world.hosts.named(host)?.uuid ?? '';
  const isOwn = (provider: string): boolean => world.placement.index.rootOf(provider) === root;
  const isFar = (provider: string): boolean => !isOwn(provider) && hostOf(world, provider) !== undefined;
  const near = mapAmounts(held, (amount, provider) => (isFar(provider) ? 0 : amount));
  const needs = needsOf(spec);
  const far = Object.keys(held).filter(isFar);
  const wrong = [...needs].filter(([resourceClass, amount]) => totalOf(near, resourceClass) !== amount);
  if (far.length === 0 && wrong.length === 0) return;

  const farClasses = far.flatMap((provider) => Object.keys(held[provider] ?? {}));
  const unneeded = farClasses.filter((name) => !needs.has(name) && totalOf(near, name) === 0);
  const right = corrected(world, root, near, [
    ...wrong,
    ...unneeded.map((name): [string, undefined] => [name, undefined]),
  ]);
  const remedy = right
    ? repairIf(found.isAnchored, {
        does: `Claim what its flavor needs on host ${host}, and nothing on any other.`,
        inApi: (tx) => claim(world, tx, { ...claimOf(spec, id, right), isInUse: true }),
      })
    : { advice: 'Migrate the server, which claims afresh, or use: openstack resource provider allocation set' };

  if (far.length > 0) {
    const others = [...new Set(far.map((provider) => hostOf(world, provider)))].sort().join(', ');
    yield {
      kind: 'misplaced-claim',
      message: `Server ${id} is on host ${host}, and holds resources on ${others}.`,
      ...remedy,
    };
  } else if (!Object.keys(held).some(isOwn)) {
    yield { kind: 'missing-claim', message: `Server ${id} holds no resources on its host ${host}.`, ...remedy };
  } else {
    const amounts = wrong.map(([name, amount]) => `${totalOf(near, name)} ${name} and needs ${amount}`).join('; ');
    yield { kind: 'wrong-claim-size', message: `Server ${id} holds ${amounts}.`, ...remedy };
  }
};

/** On its own host, a migration holds only what the server's new claim lacks. */
function sourceClaimOf({ move, claim: held = {} }: Case): Allocations {
  const reused = move && staysOnHost(move) ? held : {};
  return mapAmounts(move?.formerClaim ?? {}, (amount, provider, name) => amount - (reused[provider]?.[name] ?? 0));
}

export const checkMoveClaims: Check = function* (found, world) {
  const { id, mapping, move } = found;
  for (const [consumer, held] of found.moveClaims) {
    if (consumer === move?.id) continue;
    // The room stays taken for as long as a guest may be in it.
    const isVacant =
      (found.isAnchored && found.guests.length === (move && !staysOnHost(move) ? 2 : 1)) || found.needsNothing;
    yield {
      kind: 'leaked-migration-claim',
      message: `Migration ${consumer} holds resources, but no server is moving under it.`,
      ...release(world, isVacant, consumer, held),
    };
  }
  if (!mapping || !move?.formerClaim) return;
  const right = sourceClaimOf(found);
  const held = mapAmounts(found.moveClaims.get(move.id) ?? {}, (amount) => amount);
  if (isDeepStrictEqual(held, right)) return;
  const ofMigration = { ...claimOf(specOf(mapping), move.id, right), consumerType: MIGRATION, isInUse: true };
  yield {
    kind: isEmpty(held) ? 'missing-source-claim' : 'wrong-source-claim',
    message: `Migration ${move.id} does not hold what server ${id} would need back on host ${move.source.host}.`,
    ...repairIf(found.isAnchored, {
      does: 'Give the migration the claim that the server had there.',
      inApi: (tx) => claim(world, tx, ofMigration),
    }),
  };
};

/** The larger of a move's two flavors is charged until it ends. */
export const checkCharge: Check = function* ({ id, mapping, move, isUndisputed }, { quotas }) {
  if (!mapping || !isUndisputed) return;
  const { flavor } = specOf(mapping);
  const former = move?.source.flavor ?? flavor;
  const size = { vcpus: Math.max(flavor.vcpus, former.vcpus), ramMb: Math.max(flavor.ramMb, former.ramMb) };
  if (mapping.vcpus === size.vcpus && mapping.ram_mb === size.ramMb) return;
  yield {
    kind: 'wrong-charge',
    message: `Server ${id} counts as ${mapping.vcpus} cores and ${mapping.ram_mb} MB in its project's quota.`,
    repair: {
      does: `Count it as ${size.vcpus} cores and ${size.ramMb} MB.`,
      inApi: (tx) => quotas.recharge(tx, mapping, size),
    },
  };
};
