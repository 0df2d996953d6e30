import { setTimeout as delay } from 'node:timers/promises';
import { Type, type Static, type TSchema } from 'typebox';
import { Check } from 'typebox/schema';
import { OperatorError, Refusal, isRefusal } from '../base/errors.ts';

/** Minor microversions. */
export const SINCE = { consumerGenerations: 28, reparenting: 37, consumerTypes: 38 } as const;
const NEWEST = 39;

const TRANSIENT = new Set([408, 429, 500, 502, 503, 504]);
export const PAUSES_MS = [100, 250, 500, 1000, 2000, 4000, 8000];

export interface Endpoint {
  readonly url: string;
  /** Gives the parsed body. Rejects with a `Refusal` that has the reply's status, or 503 if there was no reply. */
  exchange(method: string, path: string, options: { body?: unknown; version?: string }): Promise<unknown>;
}

/** A Placement at an agreed microversion. Transient failures are retried, so a write may be made twice. */
export interface Connection {
  readonly url: string;
  /** The minor microversion: 39 for 1.39. */
  readonly version: number;
  get<S extends TSchema>(path: string, shape: S): Promise<Static<S>>;
  send(method: string, path: string, body?: unknown, version?: number): Promise<unknown>;
}

/** Tries again after each pause, for as long as `mayPass` accepts the failure. */
export async function retrying<T>(
  pausesMs: readonly number[],
  mayPass: (error: unknown) => boolean,
  attempt: () => Promise<T>,
): Promise<T> {
  for (const pause of pausesMs) {
    try {
      return await attempt();
    } catch (error) {
      if (!mayPass(error)) throw error;
      // Uneven, so that requests which collided do not collide again.
      await delay(pause * (0.5 + Math.random()));
    }
  }
  return attempt();
}

/** For `catch`: a 404 gives nothing. */
export function unlessGone(error: unknown): undefined {
  if (!isRefusal(error, 404)) throw error;
  return undefined;
}

export const isTransient = (error: unknown): boolean => isRefusal(error) && TRANSIENT.has(error.status);

const microversion = Type.String({ pattern: '^1\\.\\d{1,4}$' });
const versionDocument = Type.Object({ versions: Type.Array(Type.Object({ max_version: microversion })) });

async function agreeOnVersion(endpoint: Endpoint, pausesMs: readonly number[]): Promise<number> {
  // A wrong address should be told at once.
  const document = await retrying(pausesMs.slice(0, 2), isTransient, () => endpoint.exchange('GET', '/', {})).catch(
    unlessGone,
  );
  const offered = Check(versionDocument, document) ? document.versions[0]?.max_version : undefined;
  if (offered === undefined) {
    throw new OperatorError(`${endpoint.url} is not a Placement endpoint. In a whole Berth, it ends in /placement.`);
  }
  const minor = Number(offered.slice(2));
  if (minor >= SINCE.consumerGenerations) return Math.min(minor, NEWEST);
  throw new OperatorError(
    `${endpoint.url} stops at microversion ${offered}, and 1.${SINCE.consumerGenerations} (Rocky) is needed.`,
  );
}

export async function connectToPlacement(
  endpoint: Endpoint,
  pausesMs: readonly number[] = PAUSES_MS,
): Promise<Connection> {
  const { url } = endpoint;
  const agreed = await agreeOnVersion(endpoint, pausesMs);
  const send: Connection['send'] = (method, path, body, version = agreed) =>
    retrying(pausesMs, isTransient, () => endpoint.exchange(method, path, { body, version: `1.${version}` })).catch(
      (error: unknown) => {
        throw isRefusal(error) ? new Refusal(error.status, `${method} ${url}${path} failed: ${error.message}`) : error;
      },
    );
  return {
    url,
    version: agreed,
    send,
    async get(path, shape) {
      const body = await send('GET', path);
      if (Check(shape, body)) return body;
      throw new OperatorError(`${url}${path} did not answer as a Placement does.`);
    },
  };
}
