import { STATUS_CODES } from 'node:http';
import { OperatorError, Refusal, unavailable } from '../base/errors.ts';
import { clip } from '../base/text.ts';

/** A reply that was not a success. The message is the service's own. */
export class CloudError extends OperatorError {
  override name = 'CloudError';
  readonly status: number;
  /** Whether the reply had the form of an OpenStack error, as a proxy's page has not. */
  readonly fromService: boolean;

  constructor(status: number, message: string, fromService = false) {
    super(message);
    this.status = status;
    this.fromService = fromService;
  }
}

/** For `catch`: gives a failed exchange the status of its reply, or 503 if there was none. */
export function throwAsRefusal(error: unknown): never {
  if (error instanceof CloudError) throw new Refusal(error.status, error.message);
  // Only a request that got no reply has a cause.
  throw error instanceof OperatorError && error.cause ? unavailable(error.message, error.cause) : error;
}

/** Placement says `detail`, Ironic `faultstring`, and the rest `message`. */
const MESSAGE_KEYS = ['message', 'detail', 'faultstring'];
const MAX_DEPTH = 4;

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Each service wraps its message differently, and Ironic puts JSON inside a string. */
function messageIn(value: unknown, depth = 0): string | undefined {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return undefined;
  const fields = new Map<string, unknown>(Object.entries(value));
  const wrapped = fields.get('error_message') ?? fields.get('NeutronError');
  if (typeof wrapped === 'string') return messageIn(parseJson(wrapped), depth + 1) ?? wrapped;
  const direct = MESSAGE_KEYS.map((key) => fields.get(key));
  const inner = [...fields.values()].map((field) => messageIn(field, depth + 1));
  return [...direct, ...inner].find((text): text is string => typeof text === 'string' && text.trim() !== '');
}

/** One line, without the control characters that a terminal would obey. */
export const printable = (text: string): string => clip(text.replace(/<br \/>|[\s\p{Cc}]+/gu, ' ').trim(), 2000);

export function cloudErrorOf(url: string, status: number, body: string, location?: string): CloudError {
  const own = messageIn(parseJson(body));
  const summary = `${url} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (location !== undefined) return new CloudError(status, printable(`${summary}, and points to ${location}.`));
  // A proxy's page of HTML says no more than its status does.
  const text = body.trim() === '' || body.trimStart().startsWith('<') ? '.' : `: ${clip(body, 300)}`;
  return new CloudError(status, printable(own ?? summary + text), own !== undefined);
}
