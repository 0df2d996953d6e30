/** A request that Berth will not or cannot carry out. Its message is written for the caller, who will see it. */
export class Refusal extends Error {
  readonly status: number;
  /** The machine-readable name, in services that have one: Neutron's `type`, Placement's `code`. */
  readonly code: string | undefined;

  constructor(status: number, message: string, code?: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'Refusal';
    this.status = status;
    this.code = code;
  }
}

const refusal = (status: number) => (message: string, code?: string) => new Refusal(status, message, code);

export const badRequest = refusal(400);
export const unauthorized = refusal(401);
export const forbidden = refusal(403);
export const notFound = refusal(404);
export const conflict = refusal(409);
export const tooLarge = refusal(413);
export const unsupportedMediaType = refusal(415);

export class TooManyRequests extends Refusal {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterSeconds = 1) {
    super(429, message);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Something that Berth depends on is out of reach, and the same request may work later. */
export const unavailable = (message: string, cause?: unknown) => new Refusal(503, message, undefined, { cause });

export function isRefusal(error: unknown, status?: number): error is Refusal {
  return error instanceof Refusal && (status === undefined || error.status === status);
}

/** A mistake that the operator can mend. Commands print the message alone, with no stack. */
export class OperatorError extends Error {
  override name = 'OperatorError';
}

/** Both count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** A mistake at a known place in a file that a person wrote. */
export class FileError extends OperatorError {
  readonly line: number | undefined;
  readonly column: number | undefined;
  /** The message without the place. */
  readonly text: string;

  constructor(file: string, place: number | Position | undefined, text: string) {
    const { line, column } = typeof place === 'object' ? place : { line: place, column: undefined };
    super(`${[file, line, column].filter((part) => part !== undefined).join(':')}: ${text}`);
    this.line = line;
    this.column = column;
    this.text = text;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The message and its causes, for operators. */
export function fullMessageOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  const [message, detail] = [messageOf(error), cause ? fullMessageOf(cause) || (systemCodeOf(cause) ?? '') : ''];
  return message.includes(detail) ? message : `${message} ${detail}`;
}

/** The `code` that Node and the database drivers put on their errors. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Whether a connection failed because no known authority signed the server's certificate. */
export const isUntrusted = (error: unknown): boolean =>
  /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(systemCodeOf(error) ?? '');
