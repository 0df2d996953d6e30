/*
 * A run keeps no state of its own. What it must remember is in the reason for which it disables the source hosts: which
 * plan is draining them, which run has the last word, and which migration was the cloud's newest before the first run.
 */
import { createHash } from 'node:crypto';
import { parseIsoTime } from '../../base/clock.ts';
import type { Plan } from '../plan-format.ts';
import type { Migration } from './cloud.ts';

const MAX_REASON_LENGTH = 255;
const MARK = /(?:; )?berth drain: plan (\w+), run (\w+), after (\d+)\/(\d+)$/;

/** A place in the order in which a cloud lists migrations. It is on the cloud's clock, and so needs none of ours. */
export type Moment = readonly [createdAt: number, id: number];

export interface Mark {
  readonly plan: string;
  readonly run: string;
  readonly since: Moment;
}

export const planIdOf = (plan: Plan): string =>
  createHash('sha256').update(JSON.stringify(plan)).digest('hex').slice(0, 12);

export const momentOf = (migration: Migration | undefined): Moment =>
  migration ? [parseIsoTime(migration.created_at) ?? 0, migration.id] : [0, 0];

/** Each of Nova's cells numbers its own migrations, so within one second only the marked one is known to be older. */
export function isAfter(migration: Migration, [since, sinceId]: Moment): boolean {
  const [at, id] = momentOf(migration);
  return at > since || (at === since && id !== sinceId);
}

export function markIn(reason: string | null | undefined): Mark | undefined {
  const [, plan, run, at, id] = MARK.exec(reason ?? '') ?? [];
  return plan && run ? { plan, run, since: [Number(at), Number(id)] } : undefined;
}

/** Keeps what an operator had written. */
export function withMark(reason: string | null | undefined, { plan, run, since }: Mark): string {
  const mark = `berth drain: plan ${plan}, run ${run}, after ${since.join('/')}`;
  const kept = (reason ?? '').replace(MARK, '').slice(0, MAX_REASON_LENGTH - mark.length - 2);
  return kept === '' ? mark : `${kept.toWellFormed()}; ${mark}`;
}
