// The only way in which a snapshot talks to a cloud: with GET.
import { Type, type Static, type TSchema } from 'typebox';
import { Check, Compile } from 'typebox/schema';
import { OperatorError, Refusal, isRefusal } from '../../base/errors.ts';
import { printable, throwAsRefusal } from '../../client/cloud-error.ts';
import { PAUSES_MS, connectToPlacement, isTransient, retrying, type Connection } from '../../placement-client/index.ts';
import { CAUSE } from '../gaps.ts';

const PAGE = 1000;
const MAX_RECORDS = 2_000_000;
/** How often a list is begun, if what marked its place is deleted meanwhile. */
const MAX_STARTS = 4;
/** A service that has never answered is given up on sooner, since each try may wait for its time-out. */
const FIRST_CONTACT_PAUSES = 3;

/** A cloud that has been logged in to. */
export interface Cloud {
  readonly isBerth: boolean;
  has(service: string): boolean;
  urlOf(service: string): string;
  request(service: string, method: string, path: string, options: { version?: string }): Promise<unknown>;
}

export interface SurveyOptions {
  /** Requests under way at once. */
  readonly concurrency?: number;
  /** Between the tries of a request that fails in a way that may pass. */
  readonly pausesMs?: readonly number[];
  /** A list has no total until it ends. */
  readonly onProgress?: (task: string, done: number, total?: number) => void;
}

type Query = Readonly<Record<string, string | readonly string[]>>;

export interface Listing<S extends TSchema, T> {
  /** For progress. */
  readonly task: string;
  readonly path: string;
  /** The member of the reply that holds the list. */
  readonly key: string;
  readonly query?: Query;
  readonly item: S;
  readonly idOf: (item: Static<S>) => string;
  /** Copies what is wanted, so that the rest is let go with its page. */
  readonly keep: (item: Static<S>) => T;
  /** The default is `marker`. */
  readonly paging?: 'marker' | 'offset' | 'none';
}

export const text = Type.String();
export const whole = Type.Integer({ minimum: 0 });
export const anyPairs = Type.Record(text, Type.Unknown());
export const maybe = <S extends TSchema>(schema: S) => Type.Optional(Type.Union([schema, Type.Null()]));

class PlaceLost extends OperatorError {}

/** One service, at one microversion. */
export class Service {
  readonly #survey: Survey;
  readonly #type: string;
  readonly #prefix: string;
  readonly #version: string | undefined;

  constructor(survey: Survey, type: string, prefix: string, version?: string) {
    this.#survey = survey;
    this.#type = type;
    this.#prefix = prefix;
    this.#version = version;
  }

  at(version: string): Service {
    return new Service(this.#survey, this.#type, this.#prefix, version);
  }

  async get<S extends TSchema>(path: string, shape: S, query: Query = {}): Promise<Static<S>> {
    const terms = Object.entries(query).flatMap(([name, given]) =>
      [given].flat().map((value): [string, string] => [name, value]),
    );
    const search = new URLSearchParams(terms).toString();
    const body = await this.#survey.get(this.#type, this.#prefix + path + (search && `?${search}`), this.#version);
    if (Check(shape, body)) return body;
    throw this.#misshapen(path, 'it is not of the form expected');
  }

  /** All of a list, or a failure: never a part. */
  list<S extends TSchema, T>(listing: Listing<S, T>): Promise<T[]> {
    const noPauses = Array.from({ length: MAX_STARTS - 1 }, () => 0);
    return retrying(
      noPauses,
      (error) => error instanceof PlaceLost,
      () => this.#pages(listing),
    );
  }

  #misshapen(path: string, cause: string): OperatorError {
    return new OperatorError(`The ${this.#type} service's reply to ${path} cannot be read: ${cause}.`);
  }

  /**
   * Goes on until a page has nothing new. A short page proves nothing, since Nova and Glance drop entries after they
   * have cut it. Links are not followed: behind a proxy they often name another host, which must not get the token.
   */
  async #pages<S extends TSchema, T>(listing: Listing<S, T>): Promise<T[]> {
    const { task, path, key, query, paging = 'marker' } = listing;
    const validator = Compile(listing.item);
    const found = new Map<string, T>();
    let place: Query = {};
    let [offset, overlaps] = [0, false];
    for (;;) {
      const asked = paging === 'none' ? query : { ...query, limit: String(PAGE), ...place };
      const reply: Record<string, unknown> = await this.get(path, anyPairs, asked).catch((error: unknown) => {
        const isMarkerGone = 'marker' in place && (isRefusal(error, 400) || isRefusal(error, 404));
        throw isMarkerGone ? new PlaceLost(error.message) : error;
      });
      const page = reply[key];
      if (!Array.isArray(page)) throw this.#misshapen(path, `it has no ${key}`);
      const before = found.size;
      let marker = '';
      for (const item of page as unknown[]) {
        if (!validator.Check(item)) {
          const [fault] = validator.Errors(item)[1];
          throw this.#misshapen(path, `${key}${fault?.instancePath ?? ''} ${fault?.message ?? 'is not valid'}`);
        }
        marker = listing.idOf(item);
        found.set(marker, listing.keep(item));
      }
      const fresh = found.size - before;
      if (overlaps && fresh === page.length) throw new PlaceLost(`The ${task} keep changing while they are listed.`);
      if (found.size > MAX_RECORDS) throw this.#misshapen(path, `it has over ${MAX_RECORDS} entries`);
      if (paging === 'none' || fresh === 0) {
        // A service that does not page gives everything again, but then promises no more.
        if (paging === 'marker' && page.length > 0 && promisesMore(reply, key)) {
          throw this.#misshapen(path, 'its pages go round in a circle');
        }
        this.#survey.progress(task, found.size, found.size);
        return [...found.values()];
      }
      this.#survey.progress(task, found.size);
      // A deletion shifts every offset, so each page repeats an entry to show that none was skipped.
      overlaps = paging === 'offset' && page.length > 1;
      offset += page.length - Number(overlaps);
      place = paging === 'offset' ? { offset: String(offset) } : { marker };
    }
  }
}

const links = Type.Array(Type.Object({ rel: text }));

function promisesMore(reply: Record<string, unknown>, key: string): boolean {
  const given = reply[`${key}_links`];
  return Boolean(reply.next) || (Check(links, given) && given.some(({ rel }) => rel === 'next'));
}

/** One reading of a cloud, and what it had to do without. */
export class Survey {
  readonly gaps: string[] = [];
  readonly concurrency: number;
  readonly progress: NonNullable<SurveyOptions['onProgress']>;
  readonly #cloud: Cloud;
  readonly #pausesMs: readonly number[];
  readonly #haveAnswered = new Set<string>();

  constructor(cloud: Cloud, { concurrency = 8, pausesMs = PAUSES_MS, onProgress = () => undefined }: SurveyOptions) {
    this.#cloud = cloud;
    this.#pausesMs = pausesMs;
    this.concurrency = concurrency;
    this.progress = onProgress;
  }

  async get(type: string, path: string, version?: string): Promise<unknown> {
    const pauses = this.#haveAnswered.has(type) ? this.#pausesMs : this.#pausesMs.slice(0, FIRST_CONTACT_PAUSES);
    const body = await retrying(pauses, isTransient, () => this.#once(type, path, version));
    this.#haveAnswered.add(type);
    return body;
  }

  /** `root` is such as `/v2`, which a catalog may give or leave out. `types` are the names that it may go by. */
  service(root: string, ...types: [string, ...string[]]): Service {
    const type = types.find((each) => this.#cloud.has(each));
    if (type === undefined) throw new OperatorError(`The catalog has no ${types[0]} service.`);
    const isVersioned = /\/v\d[\d.]*(\/[^/]+)?$/.test(new URL(this.#cloud.urlOf(type)).pathname);
    return new Service(this, type, isVersioned ? '' : root);
  }

  berth(): Service | undefined {
    return this.#cloud.isBerth ? new Service(this, 'berth', '/v1') : undefined;
  }

  placement(): Promise<Connection> {
    const exchange = (_method: string, path: string, { version }: { version?: string }) =>
      this.#once('placement', path, version);
    return connectToPlacement({ url: this.#cloud.urlOf('placement'), exchange }, this.#pausesMs);
  }

  /** Gives nothing if the cloud fails `read`, and records `loss`, a sentence, with the cause. */
  async orWithout<T>(loss: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof OperatorError || error instanceof Refusal)) throw error;
      this.gaps.push(loss + CAUSE + printable(error.message));
      return undefined;
    }
  }

  #once(type: string, path: string, version: string | undefined): Promise<unknown> {
    return this.#cloud.request(type, 'GET', path, version === undefined ? {} : { version }).catch(throwAsRefusal);
  }
}
