import type { PlanFlavor, PlanHost, PlannedMove } from '../plan-format.ts';
import type { Amounts, Cloud, Migration, Server, Service, Sizes } from './cloud.ts';
import { isAfter, type Moment } from './mark.ts';

/** A planned move, with its hosts looked up. */
export interface Task {
  readonly move: PlannedMove;
  readonly source: PlanHost;
  /** Servers that are alike may exchange theirs. */
  slot: Slot;
}

/** Room that the plan has set aside for one server. */
export interface Slot {
  readonly host: PlanHost;
  readonly claims: PlannedMove['claims'];
}

/** What marks a migration as the drain's own. */
export interface Signature {
  readonly userId: string;
  readonly since: Moment;
}

const ENDED = new Set(['confirmed', 'reverted', 'error', 'failed', 'cancelled']);

export const isOpen = ({ status }: Migration): boolean => !ENDED.has(status);

export const isAtRest = ({ status, task }: Server): boolean => !task && (status === 'ACTIVE' || status === 'SHUTOFF');

export const isFlavor = (seen: Sizes | undefined, { name, vcpus, ram_mb, root_gb }: PlanFlavor): boolean =>
  seen?.name === name && seen.vcpus === vcpus && seen.ram === ram_mb && seen.disk === root_gb;

/** Whether the drain asked for this migration: its user did, since it began, and as the plan would have. */
export function isOurs({ move, source, slot }: Task, server: Server, record: Migration, by: Signature): boolean {
  if (record.user_id !== by.userId || !isAfter(record, by.since)) return false;
  const { new_flavor: resized, steered } = move;
  if (record.source_compute !== source.service)
    return resized !== null && record.migration_type === 'migration' && isFlavor(server.flavor, resized);
  // A server shows its new flavor only once it is on its new host.
  if (resized)
    return (
      record.migration_type === 'resize' && (server.status !== 'VERIFY_RESIZE' || isFlavor(server.flavor, resized))
    );
  return (
    record.migration_type === 'migration' &&
    (!steered || (record.dest_compute ?? slot.host.service) === slot.host.service)
  );
}

/** How a server that is still on a source differs from what the plan expects. */
export function changeIn({ move, source }: Task, server: Server): string | undefined {
  if (server.host !== source.service) return `it is on ${server.host ?? 'no host'}, and not on ${source.name}`;
  if (isFlavor(server.flavor, move.flavor)) return undefined;
  return `its flavor is no longer ${move.flavor.name} as the plan knew it`;
}

export function unfitnessOf({ name }: PlanHost, service: Service | undefined): string | undefined {
  if (!service) return `${name} is no longer in the cloud`;
  if (service.state !== 'up') return `${name} is down`;
  return service.status === 'enabled' ? undefined : `${name} is disabled`;
}

/** What these slots need, by provider. */
export function needsOf(slots: Iterable<Slot>): Map<string, Amounts> {
  const needs = new Map<string, Map<string, number>>();
  for (const { claims } of slots)
    for (const [provider, resources] of Object.entries(claims)) {
      const sums = needs.get(provider) ?? new Map<string, number>();
      needs.set(provider, sums);
      for (const [name, amount] of Object.entries(resources)) sums.set(name, (sums.get(name) ?? 0) + amount);
    }
  return needs;
}

/** What a host lacks for these slots of its own, in words. */
export async function shortfallOf(cloud: Cloud, host: PlanHost, slots: Iterable<Slot>): Promise<string | undefined> {
  for (const [provider, needs] of needsOf(slots)) {
    const room = await cloud.room(provider);
    for (const [name, needed] of needs) {
      const free = Math.max(0, room?.get(name) ?? 0);
      if (free < needed) return `${host.name} has ${free} ${name} free, and the plan needs ${needed}`;
    }
  }
  return undefined;
}
