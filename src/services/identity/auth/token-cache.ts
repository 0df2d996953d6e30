import type { Clock } from '../../../base/clock.ts';
import { sharingNextRun } from '../../../base/concurrency.ts';
import type { Database } from '../../../store/index.ts';
import { TOKENS_CHANGED, tokenRevision } from '../db/tokens.ts';
import { digestOf, readToken, type Token } from './tokens.ts';

const MAX_ENTRIES = 5_000;

/** Remembers valid tokens, which spares a request the reading of its user, project and roles. */
export class TokenCache {
  readonly #db: Database;
  readonly #clock: Clock;
  /** Another replica's notice can come late or never, so on PostgreSQL each use of an entry asks the database. */
  readonly #latestRevision: (() => Promise<number | undefined>) | undefined;
  #entries = new Map<string, { readonly token: Token; readonly revision: number | undefined }>();

  constructor(db: Database, clock: Clock) {
    this.#db = db;
    this.#clock = clock;
    this.#latestRevision = db.engine === 'sqlite' ? undefined : sharingNextRun(() => db.read(tokenRevision));
    db.listen(TOKENS_CHANGED, () => {
      this.#entries = new Map();
    });
  }

  /** Gives nothing unless the token is valid now. */
  async validate(secret: string): Promise<Token | undefined> {
    const digest = digestOf(secret);
    const now = this.#clock.now();
    // A change during the read replaces the map, so a stale answer goes into one that nobody will consult.
    const entries = this.#entries;
    const known = entries.get(digest);
    if (known && now < known.token.row.expires_at) {
      if (!this.#latestRevision || known.revision === (await this.#latestRevision())) return known.token;
    }

    const [token, revision] = await this.#db.read(
      async (tx) => [await readToken(tx, digest, now), await tokenRevision(tx)] as const,
    );
    entries.delete(digest);
    if (!token) return undefined;
    entries.set(digest, { token, revision });
    const [oldest] = entries.keys();
    if (entries.size > MAX_ENTRIES && oldest !== undefined) entries.delete(oldest);
    return token;
  }
}
