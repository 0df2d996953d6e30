import type { Generated } from 'kysely';
import { own } from '../base/collections.ts';
import { destinationOf, outcomeOf, type Explanation, type Outcome } from '../scheduling/index.ts';
import { prepared, tablesOf, type Schema, type WriteTx } from '../store/index.ts';

export interface DecisionRow {
  id: Generated<number>;
  resource_type: string;
  resource_id: string;
  resource_name: string | null;
  project_id: string;
  operation: string;
  /** A JSON `Explanation`. */
  explanation: string;
  created_at: number;
  /** The rest are for searching, and follow from the above. */
  candidate_kind: string;
  outcome: Outcome;
  name_key: string;
  destination_key: string;
}

export const decisionTables = tablesOf<{ decisions: DecisionRow }>();

/** Two of these fit in an entry of a PostgreSQL index. */
const LONGEST_KEY = 300;
const BATCH = 1000;

/** Folds case here, since the engines do so only for ASCII. Upper case, as lower case depends on the next letter. */
export const searchKey = (text: string): string => text.toUpperCase().normalize().slice(0, LONGEST_KEY).toWellFormed();

export function searchColumnsOf(explanation: Explanation) {
  const name = destinationOf(explanation)?.name ?? '';
  return {
    candidate_kind: explanation.candidate_kind,
    outcome: outcomeOf(explanation),
    destination_key: searchKey(`${name} ${own(explanation.node_names ?? {}, name) ?? ''}`),
  };
}

const setSearchColumns = prepared((tx, { id, ...columns }: ReturnType<typeof searchColumnsOf> & { id: number }) =>
  decisionTables(tx).updateTable('decisions').set(columns).where('id', '=', id),
);

async function fillSearchColumns(tx: WriteTx): Promise<void> {
  const batch = decisionTables(tx).selectFrom('decisions').select(['id', 'explanation']).orderBy('id').limit(BATCH);
  for (let last: number | undefined = 0; last !== undefined;) {
    const rows: { id: number; explanation: string }[] = await batch.where('id', '>', last).execute();
    for (const { id, explanation } of rows)
      await setSearchColumns(tx, { id, ...searchColumnsOf(JSON.parse(explanation) as Explanation) });
    last = rows.at(-1)?.id;
  }
}

export const decisionSchema: Schema = {
  owner: 'decisions',
  migrations: [
    ({ serial }) => `create table decisions (
      id ${serial},
      resource_type ctext not null,
      resource_id ctext not null,
      project_id ctext not null,
      operation ctext not null,
      explanation ctext not null,
      created_at bigint not null
    );
    create index decisions_by_resource on decisions (resource_id, id);`,
    `alter table decisions add column resource_name ctext;
    alter table decisions add column candidate_kind ctext not null default '';
    alter table decisions add column outcome ctext not null default '';
    alter table decisions add column name_key ctext not null default '';
    alter table decisions add column destination_key ctext not null default '';`,
    (_, tx) => fillSearchColumns(tx),
    // Each holds all that a search asks about, so that it need not read the explanations.
    `create index decisions_to_search on decisions
      (id, resource_type, candidate_kind, outcome, resource_id, name_key, destination_key);
    create index decisions_by_project on decisions
      (project_id, id, resource_type, candidate_kind, outcome, resource_id, name_key, destination_key);`,
  ],
};
