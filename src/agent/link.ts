import { setMaxListeners } from 'node:events';
import { Check } from 'typebox/schema';
import type { Clock } from '../base/clock.ts';
import { OperatorError, isRefusal } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { periodically } from '../base/periodic.ts';
import { ticketKey, ticketOf, type Order, type Result } from '../protocol/messages.ts';
import { AGENT_PATHS, SPEC_SCHEMAS, pollReply, type PollReply } from '../protocol/wire.ts';
import { failureOf, type Agent } from './agent.ts';
import type { ControlPlane } from './control-plane.ts';

export interface LinkSettings {
  readonly agent: Agent;
  readonly plane: ControlPlane;
  /** How often to look for objects that have changed by themselves. */
  readonly checkMs: number;
  readonly clock: Clock;
  readonly log: Log;
}

/** Once a host has joined, only the loss of its credential is a reason to give up. */
const unlessDisowned = (error: unknown): boolean => !isRefusal(error, 401);

const isWellFormed = (order: PollReply['orders'][number]): order is Order =>
  order.spec === null || (Check(SPEC_SCHEMAS[order.kind], order.spec) && order.spec.id === order.id);

/** Takes orders and questions from the control plane until `stop` aborts. What the host holds outlives it. */
export async function runLink(settings: LinkSettings, stop: AbortSignal): Promise<void> {
  const { agent, plane, checkMs, log } = settings;
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const holding = new Set<string>();
  let wantsEverything = true;
  let awaitsEverything = false;
  let poll = new AbortController();

  function end(): void {
    ending.abort();
    poll.abort();
  }

  /** Keeps the key from being sent again until the reply has been delivered. */
  function hold(key: string, path: string, work: () => Promise<object>): void {
    if (holding.has(key)) return;
    holding.add(key);
    work()
      .then((message) => plane.persist(() => plane.send(path, message, signal), signal, unlessDisowned))
      // The link is ending, or its next poll will end it.
      .catch(() => undefined)
      .finally(() => holding.delete(key));
  }

  async function carryOut(order: PollReply['orders'][number]): Promise<Result> {
    const result = isWellFormed(order)
      ? await agent.apply(order)
      : failureOf(order, 'The agent does not understand this order. It may be older than the control plane.');
    signal.throwIfAborted();
    if ('failure' in result) log.warn({ ...ticketOf(order), cause: result.failure.message }, 'an order failed');
    else log.info({ ...ticketOf(order), ...(result.state ?? { gone: true }) }, 'carried out an order');
    return result;
  }

  async function pollOnce(): Promise<void> {
    const everything = wantsEverything;
    wantsEverything = false;
    awaitsEverything = everything;
    poll = new AbortController();
    try {
      signal.throwIfAborted();
      const message = { everything, holding: [...holding] };
      const { orders, questions } = await plane.call(AGENT_PATHS.poll, message, pollReply, poll.signal);
      for (const order of orders) {
        hold(ticketKey(order), AGENT_PATHS.results, async () => ({ results: [await carryOut(order)] }));
      }
      for (const { id, question } of questions) {
        hold(id, AGENT_PATHS.answers, async () => ({ id, answer: await agent.answer(question) }));
      }
    } catch (error) {
      wantsEverything = true;
      if (!poll.signal.aborted) throw error;
    }
  }

  const checking = periodically(settings, 'checking the guests and shares', checkMs, async () => {
    agent.forgetOldTombstones();
    // Cutting short a poll for everything would starve it, if the control plane were slower than these checks.
    if (!(await agent.hasDrifted()) || awaitsEverything) return;
    wantsEverything = true;
    poll.abort();
  });
  stop.addEventListener('abort', end);
  try {
    while (!stop.aborted) await plane.persist(pollOnce, signal, unlessDisowned);
  } catch (error) {
    if (stop.aborted) return;
    if (unlessDisowned(error)) throw error;
    throw new OperatorError('This host has been removed from the cloud, or another agent has joined in its name.');
  } finally {
    stop.removeEventListener('abort', end);
    end();
    await Promise.all([checking.stop(), agent.stop()]);
  }
}
