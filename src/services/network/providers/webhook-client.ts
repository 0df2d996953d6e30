import { Agent, request, type Dispatcher } from 'undici';
import type { Clock } from '../../../base/clock.ts';
import { withDeadline } from '../../../base/deadline.ts';
import { isUntrusted, messageOf, systemCodeOf } from '../../../base/errors.ts';
import { readAuthorities } from '../../../client/authorities.ts';
import { printable } from '../../../client/cloud-error.ts';
import type { WebhookSettings } from './options.ts';

const MAX_REPLY_BYTES = 64 * 1024;
const FIRST_PAUSE_MS = 100;

export interface ApplianceReply {
  readonly status: number;
  /** The start of the body, without the token. */
  readonly text: string;
}

export interface ApplianceCall {
  readonly method: 'PUT' | 'DELETE';
  readonly url: string;
  readonly body?: string;
}

/** Gives the last reply, whatever its status. Rejects if there was none. */
export type CallAppliance = (call: ApplianceCall, signal: AbortSignal) => Promise<ApplianceReply>;

const mayPass = (status: number): boolean => status >= 500 || status === 408 || status === 429;

async function startOf(body: Dispatcher.ResponseData['body']): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of body) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length >= MAX_REPLY_BYTES) break;
  }
  return bytes.toString('utf8', 0, MAX_REPLY_BYTES);
}

function causeOf(error: unknown): string {
  const code = systemCodeOf(error) ?? '';
  const message = printable(messageOf(error)) || code;
  if (!isUntrusted(error)) return message;
  return `its certificate is not trusted (${message}); name its authority with ca_file`;
}

/** No redirect is followed, since it would carry the token elsewhere. */
export function applianceCaller(settings: WebhookSettings & { readonly token: string }, clock: Clock): CallAppliance {
  const { token, ca_file, timeout, retries } = settings;
  const deadlineMs = Math.ceil(timeout * 1000);
  // The signal does not reach a connection that is still being made, so that has a time-out of its own.
  const dispatcher = new Agent({
    connect: { ca: ca_file && readAuthorities(ca_file), rejectUnauthorized: true, timeout: deadlineMs },
  });
  // An appliance may echo the request in its error, as it came or inside JSON.
  const withoutToken = (text: string): string =>
    text.replaceAll(token, '***').replaceAll(JSON.stringify(token).slice(1, -1), '***');

  async function exchange({ method, url, body }: ApplianceCall, signal: AbortSignal): Promise<ApplianceReply> {
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'berth',
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    const reply = await request(url, { dispatcher, signal, method, headers, body });
    return { status: reply.statusCode, text: withoutToken(await startOf(reply.body)) };
  }

  return async (call, cancel) => {
    const outcomes: (ApplianceReply | Error)[] = [];
    async function persist(signal: AbortSignal): Promise<void> {
      for (let attempt = 0; ; attempt++) {
        const outcome = await exchange(call, signal).catch((error: unknown) => new Error(causeOf(error)));
        signal.throwIfAborted();
        outcomes.push(outcome);
        if (attempt === retries || !(outcome instanceof Error || mayPass(outcome.status))) return;
        await clock.sleep(FIRST_PAUSE_MS * 2 ** attempt, signal);
      }
    }
    // At the deadline, what the last whole try came to says more than that time ran out.
    await withDeadline({ clock, deadlineMs }, persist, cancel).catch(() => cancel.throwIfAborted());
    const last = outcomes.at(-1) ?? new Error(`there was no answer within ${timeout} s`);
    if (last instanceof Error) throw new Error(`Cannot reach ${new URL(call.url).origin}: ${last.message}.`);
    return last;
  };
}
