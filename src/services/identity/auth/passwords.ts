import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { TooManyRequests } from '../../../base/errors.ts';

export const MAX_PASSWORD_LENGTH = 4096;

/**
 * 32 MiB for each hash. At this size glibc maps the memory and gives it back; at 16 MiB every thread of the pool
 * would keep its block for good.
 */
export const DEFAULT_ROUNDS = 15;

/** Leaves a core for requests, and half of Node's four pool threads for files and name look-ups. */
const MAX_RUNNING = availableParallelism() > 2 ? 2 : 1;
const MAX_WAITING = 1000;
const MAX_WAITING_OF_A_SENDER = 100;
const KEY_BYTES = 32;
const STORED = /^\$scrypt\$ln=(\d+),r=(\d+),p=(\d+)\$([^$]+)\$([^$]+)$/;

interface Recipe {
  /** The base 2 logarithm of scrypt's N. */
  readonly ln: number;
  readonly r: number;
  readonly p: number;
  readonly salt: Buffer;
}

function derive(password: string, { ln, r, p, salt }: Recipe): Promise<Buffer> {
  const cost = { N: 2 ** ln, r, p, maxmem: 256 * r * (2 ** ln + p) };
  return new Promise((resolve, reject) => {
    // Keyboards differ in how they compose an accented letter.
    scrypt(password.normalize('NFC'), salt, KEY_BYTES, cost, (error, key) => {
      if (error) reject(error);
      else resolve(key);
    });
  });
}

function parse(stored: string): Recipe & { readonly key: Buffer } {
  const [, ln, r, p, salt, key] = STORED.exec(stored) ?? [];
  if (salt === undefined || key === undefined) throw new Error('A stored password hash is damaged.');
  return {
    ln: Number(ln),
    r: Number(r),
    p: Number(p),
    salt: Buffer.from(salt, 'base64'),
    key: Buffer.from(key, 'base64'),
  };
}

const unpadded = (bytes: Buffer): string => bytes.toString('base64').replaceAll('=', '');

/** For whom a hash is made. */
export interface Sender {
  readonly address: string;
  /** Called when the hash is about to start. What it throws saves the work. */
  readonly admit?: () => void;
}

const OURSELVES: Sender = { address: '' };

/**
 * Hashes passwords off the event loop, a few at a time. Senders take turns, so a flood from one delays another by one
 * hash. When too many wait, it rejects with a 429 refusal.
 */
export class Passwords {
  readonly #rounds: number;
  /** By address. The one whose turn is next comes first. */
  readonly #waiting = new Map<string, (() => void)[]>();
  #running = 0;

  constructor(rounds: number) {
    this.#rounds = rounds;
  }

  /** Gives a PHC string, which holds its own cost, so older hashes stay valid when the cost changes. */
  async hash(password: string, sender = OURSELVES): Promise<string> {
    const recipe = this.#newRecipe();
    const key = await this.#deriveInTurn(password, recipe, sender);
    return `$scrypt$ln=${recipe.ln},r=${recipe.r},p=${recipe.p}$${unpadded(recipe.salt)}$${unpadded(key)}`;
  }

  /** Does the same work when there is no hash, so that timing does not tell which users exist. */
  async matches(password: string, stored: string | null | undefined, sender = OURSELVES): Promise<boolean> {
    const known = typeof stored === 'string' ? parse(stored) : undefined;
    const key = await this.#deriveInTurn(password, known ?? this.#newRecipe(), sender);
    return known !== undefined && timingSafeEqual(key, known.key);
  }

  #newRecipe(): Recipe {
    return { ln: this.#rounds, r: 8, p: 3, salt: randomBytes(16) };
  }

  async #deriveInTurn(password: string, recipe: Recipe, { address, admit }: Sender): Promise<Buffer> {
    if (this.#running < MAX_RUNNING) this.#running++;
    else await this.#turnOf(address);
    try {
      admit?.();
      return await derive(password, recipe);
    } finally {
      this.#passTurnOn();
    }
  }

  #turnOf(address: string): Promise<void> {
    const own = this.#waiting.get(address) ?? [];
    const all = [...this.#waiting.values()].reduce((sum, { length }) => sum + length, 0);
    // Those who have filled the queue must not keep a newcomer out of it.
    if (own.length >= MAX_WAITING_OF_A_SENDER || (own.length > 0 ? all : this.#waiting.size) >= MAX_WAITING)
      throw new TooManyRequests('Too many passwords are waiting to be checked. Try again shortly.');
    this.#waiting.set(address, own);
    return new Promise((resume) => own.push(resume));
  }

  #passTurnOn(): void {
    const [next] = this.#waiting;
    if (!next) {
      this.#running--;
      return;
    }
    const [address, own] = next;
    this.#waiting.delete(address);
    own.shift()?.();
    if (own.length > 0) this.#waiting.set(address, own);
  }
}
