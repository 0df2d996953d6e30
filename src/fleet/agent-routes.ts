import { badRequest, unauthorized } from '../base/errors.ts';
import { openRoute, type OpenRequest, type Route } from '../http/index.ts';
import { PROTOCOL_VERSION, ticketKey } from '../protocol/messages.ts';
import {
  AGENT_PATHS,
  answerRequest,
  joinRequest,
  pollRequest,
  reportRequest,
  resultsRequest,
  type Membership,
  type PollReply,
} from '../protocol/wire.ts';
import type { ReadTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { hostWithCredential, join, updateReport } from './enrolment.ts';
import { orderOf, ordersFor } from './objects.ts';
import { openQuestions, recordAnswer } from './questions.ts';
import { sinceRestore } from './restores.ts';
import { recordResult } from './results.ts';
import type { HostRow } from './tables.ts';

type AgentRequest = Pick<OpenRequest, 'headers' | 'signal'> & { readonly body?: unknown };

export const open = 'An agent shows the credential of its host.';

const membershipOf = ({ name, uuid, cell, zone }: HostRow): Membership => ({
  name,
  uuid,
  cell,
  zone: zone ?? undefined,
});

function checkProtocol({ protocol }: { protocol: number }): void {
  if (protocol <= PROTOCOL_VERSION) return;
  throw badRequest(`The agent speaks protocol ${protocol}, and this Berth only ${PROTOCOL_VERSION}. Upgrade it first.`);
}

export async function identify(tx: ReadTx, { headers }: AgentRequest): Promise<HostRow> {
  const credential = /^Bearer (\S+)$/.exec(headers.authorization ?? '')?.[1];
  const host = credential === undefined ? undefined : await hostWithCredential(tx, credential);
  if (!host) throw unauthorized('No host has this credential.');
  return host;
}

/** Holds the request until there is work, or until it is time for the next heartbeat. */
async function poll(
  { db, clock, presence, work, stopping }: FleetContext,
  request: AgentRequest,
  { everything, holding }: { everything: boolean; holding: readonly string[] },
): Promise<PollReply> {
  stopping.throwIfAborted();
  const { name, agent_id: agentId } = await db.read((tx) => identify(tx, request));
  await db.write((tx) => presence.beat(tx, agentId));

  const held = new Set(holding);
  const look = (): Promise<PollReply> =>
    db.read(async (tx) => ({
      orders: await sinceRestore(
        tx,
        name,
        (await ordersFor(tx, agentId, everything)).filter((row) => !held.has(ticketKey(row))).map(orderOf),
      ),
      questions: (await openQuestions(tx, agentId))
        .filter(({ id }) => !held.has(id))
        .map(({ id, question }) => ({ id, question })),
    }));

  const over = new AbortController();
  const end = (): void => over.abort();
  clock.sleep(presence.beatMs, request.signal()).then(end, end);
  const watch = work.watch(agentId, over.signal);
  try {
    for (;;) {
      const reply = await look();
      if (everything || reply.orders.length + reply.questions.length > 0 || stopping.aborted) return reply;
      await watch.next().catch(() => undefined);
      if (over.signal.aborted) return reply;
    }
  } finally {
    watch.close();
  }
}

export function agentRoutes(context: FleetContext): Route[] {
  const { db } = context;
  return [
    openRoute({
      method: 'POST',
      path: AGENT_PATHS.join,
      summary: 'Join the cloud as a host',
      open: 'The body holds a join token.',
      body: joinRequest,
      async handle({ body }) {
        checkProtocol(body);
        const host = await db.write((tx) => join(context, tx, body));
        context.log.info({ host: host.name, cell: host.cell }, 'a host joined');
        return membershipOf(host);
      },
    }),

    openRoute({
      method: 'POST',
      path: AGENT_PATHS.report,
      summary: 'Report what a host offers',
      open,
      body: reportRequest,
      handle: (request) =>
        db.write(async (tx) => {
          checkProtocol(request.body);
          const host = await identify(tx, request);
          await updateReport(context, tx, host, request.body);
          return membershipOf(host);
        }),
    }),

    openRoute({
      method: 'POST',
      path: AGENT_PATHS.poll,
      summary: 'Wait for orders and questions',
      open,
      routine: 'long-poll',
      body: pollRequest,
      handle(request) {
        checkProtocol(request.body);
        return poll(context, request, request.body);
      },
    }),

    openRoute({
      method: 'POST',
      path: AGENT_PATHS.results,
      summary: 'Report how orders ended',
      open,
      routine: 'call',
      body: resultsRequest,
      async handle(request) {
        checkProtocol(request.body);
        const { name } = await db.read((tx) => identify(tx, request));
        await Promise.all(request.body.results.map((result) => recordResult(context, name, result)));
      },
    }),

    openRoute({
      method: 'POST',
      path: AGENT_PATHS.answers,
      summary: 'Answer a question',
      open,
      routine: 'call',
      body: answerRequest,
      async handle(request) {
        checkProtocol(request.body);
        const { name } = await db.read((tx) => identify(tx, request));
        await recordAnswer(context, name, request.body.id, request.body.answer);
      },
    }),
  ];
}
