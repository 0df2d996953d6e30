import { sql } from 'kysely';
import { newUuid } from '../base/ids.ts';
import type { Answer, Question } from '../protocol/messages.ts';
import { purgeOf, type Database, type Purge, type ReadTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { HostFailure, hostDown } from './fleet.ts';
import { agentOfHost } from './objects.ts';
import { CHANNELS, tables } from './tables.ts';

/** The audit may wait twice for a silent host, and must still answer within a client's minute. */
const PATIENCE_MS = 15_000;

/** The agent may be polling any replica, so both the question and its answer go through a row. */
async function askThroughDatabase(
  { db, clock, presence, replies, stopping }: FleetContext,
  host: string,
  question: Question,
  signal: AbortSignal,
): Promise<Answer> {
  const id = newUuid();
  const watch = replies.watch(id, signal);
  try {
    await db.write(async (tx) => {
      const agentId = await agentOfHost(tx, host);
      if (agentId === undefined) throw hostDown(host);
      const row = { id, host, question: JSON.stringify(question), asked_at: tx.now };
      await tables(tx).insertInto('fleet_questions').values(row).execute();
      tx.notify(CHANNELS.work, agentId);
    });
    // The wait for the database is not the host's silence.
    const deadline = clock.now() + PATIENCE_MS;
    while (clock.now() < deadline) {
      stopping.throwIfAborted();
      if (!presence.isUp(host)) throw hostDown(host);
      await watch.next();
      const row = await db.read((tx) =>
        tables(tx).selectFrom('fleet_questions').select('answer').where('id', '=', id).executeTakeFirst(),
      );
      if (row?.answer) return JSON.parse(row.answer) as Answer;
    }
    throw new HostFailure('failed', `Host ${host} did not answer within ${PATIENCE_MS / 1000} s.`);
  } finally {
    watch.close();
    // A row that this misses goes with the other old ones.
    db.write((tx) => tables(tx).deleteFrom('fleet_questions').where('id', '=', id).execute()).catch(() => undefined);
  }
}

/** A replica that was paused may not know yet that it has lost a host, and would answer from what that held before. */
async function localPathTo({ db, presence, localAgents }: FleetContext, host: string) {
  const agentId = presence.agentOf(host) ?? '';
  if (!localAgents.has(agentId)) return undefined;
  const isStillOurs = db.engine === 'sqlite' || (await db.read((tx) => agentOfHost(tx, host))) === agentId;
  return isStillOurs ? localAgents.get(agentId) : undefined;
}

/** Rejects with a `HostFailure`. */
export async function ask(
  context: FleetContext,
  host: string,
  question: Question,
  signal: AbortSignal,
): Promise<Answer> {
  if (!context.presence.isUp(host)) throw hostDown(host);
  const local = await localPathTo(context, host);
  const answer = await (local ? local.answer(host, question) : askThroughDatabase(context, host, question, signal));
  if (answer.error !== undefined) throw new HostFailure('failed', answer.error);
  return answer;
}

export async function openQuestions(
  tx: ReadTx,
  agentId: string,
): Promise<{ id: string; host: string; question: Question }[]> {
  const rows = await tables(tx)
    .selectFrom('fleet_questions')
    .select(['id', 'host', 'question'])
    .where('answer', 'is', null)
    // As a subquery, so that the search starts from the few questions and not from a simulator's many hosts.
    .where(sql<boolean>`(select agent_id from fleet_hosts where name = host) = ${agentId}`)
    .execute();
  return rows.map((row) => ({ ...row, question: JSON.parse(row.question) as Question }));
}

export function recordAnswer({ db }: FleetContext, host: string, id: string, answer: Answer): Promise<void> {
  return db.write(async (tx) => {
    const update = tables(tx).updateTable('fleet_questions');
    await update
      .set({ answer: JSON.stringify(answer) })
      .where('id', '=', id)
      .where('host', '=', host)
      .execute();
    tx.notify(CHANNELS.replies, id);
  });
}

/** Those whose asker died before it could take them back. */
export const questionPurge = (db: Database): Purge =>
  purgeOf(db, 'fleet_questions', ({ now }) => sql`asked_at < ${now - 2 * PATIENCE_MS}`);
