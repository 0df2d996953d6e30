import { sql } from 'kysely';
import type { Outcome } from '../scheduling/index.ts';
import type { ReadTx } from '../store/index.ts';
import { storedDecisionOf, type StoredDecision } from './decision-table.ts';
import { decisionTables, searchKey } from './schema.ts';

/** A `node` decision is one for a bare-metal server, and counts as a `server` one too. */
export const DECISION_TYPES = ['server', 'share', 'router', 'node'] as const;

export interface DecisionSearch {
  readonly projectId: string | undefined;
  readonly type: (typeof DECISION_TYPES)[number] | undefined;
  readonly outcome: Outcome | undefined;
  /** A part of a name, or the start of an id. */
  readonly text: string;
  /** Whether the text may also be a part of the destination's name. */
  readonly inDestinations: boolean;
  readonly before: number | undefined;
  readonly limit: number;
}

/** Any shorter, and a name such as `db` would find ids. */
const START_OF_ID = /^[\da-f]{8}[\da-f-]*$/i;

function matching({ text, inDestinations }: DecisionSearch) {
  const part = `%${searchKey(text).replaceAll(/[!%_]/g, '!$&')}%`;
  const ways = [
    sql`name_key like ${part} escape '!'`,
    ...(inDestinations ? [sql`destination_key like ${part} escape '!'`] : []),
    ...(START_OF_ID.test(text) ? [sql`resource_id like ${`${text.toLowerCase()}%`}`] : []),
  ];
  return sql<boolean>`(${sql.join(ways, sql` or `)})`;
}

/** Newest first. */
export async function searchDecisions(tx: ReadTx, search: DecisionSearch): Promise<StoredDecision[]> {
  const { projectId, type, outcome, text, before, limit } = search;
  const all = decisionTables(tx).selectFrom('decisions').orderBy('id', 'desc');
  let ids = all.select('id').limit(limit);
  if (projectId !== undefined) ids = ids.where('project_id', '=', projectId);
  if (type) ids = ids.where(type === 'node' ? 'candidate_kind' : 'resource_type', '=', type);
  if (outcome) ids = ids.where('outcome', '=', outcome);
  if (text !== '') ids = ids.where(matching(search));
  if (before !== undefined) ids = ids.where('id', '<', before);
  return (await all.selectAll().where('id', 'in', ids).execute()).map(storedDecisionOf);
}
