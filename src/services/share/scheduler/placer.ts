import type { Deadline } from '../../../base/deadline.ts';
import { newUuid } from '../../../base/ids.ts';
import { newSeed } from '../../../base/random.ts';
import type { Decisions } from '../../../decisions/index.ts';
import {
  Scales,
  consult,
  describeStep,
  narrow,
  type AsyncWeigher,
  type Destination,
  type Explanation,
} from '../../../scheduling/index.ts';
import { flag, type Database, type WriteTx } from '../../../store/index.ts';
import { addClaim } from '../db/claims.ts';
import { requestOf, setShare } from '../db/shares.ts';
import type { ClaimRow, ShareRow } from '../db/tables.ts';
import type { Pool } from '../model/pool.ts';
import type { ShareRequest } from '../model/share.ts';
import { isThin } from './capacity.ts';
import type { PoolFilter } from './filters.ts';
import type { PoolDirectory } from './pool-directory.ts';
import type { PoolWeigher } from './weighers.ts';

const MOST_RANKED = 5;
/** Beyond the attempts that are allowed, since some alternates will have filled up. */
const SPARE_ALTERNATES = 4;

export interface PlacerDeps {
  readonly db: Database;
  readonly decisions: Pick<Decisions, 'record' | 'addReschedule' | 'timed'>;
  readonly pools: PoolDirectory;
  readonly filters: Readonly<Record<'create' | 'extend', readonly PoolFilter[]>>;
  readonly weighers: readonly PoolWeigher[];
  readonly adviser?: (Deadline & { readonly weigher: AsyncWeigher<ShareRequest, Pool> }) | undefined;
  readonly maxAttempts: number;
}

interface Retries {
  /** How many more pools may be tried. */
  readonly attempts: number;
  readonly pools: readonly string[];
}

const destinationOf = ({ name, zone, simulated }: Pool): Destination => ({ name, zone, simulated });

/** Decides in the transaction that claims, on the pools as they then are, so that no pool is promised twice. */
export class Placer {
  readonly #deps: PlacerDeps;
  readonly #scales = new Scales();

  constructor(deps: PlacerDeps) {
    this.#deps = deps;
  }

  /** Asks the weigher that is outside the process, ahead of the decision and outside any transaction. Never rejects for it. */
  async advice(share: ShareRow): Promise<PoolWeigher[]> {
    const { db, pools, filters, adviser } = this.#deps;
    if (!adviser) return [];
    const request = await db.read((tx) => requestOf(tx, share));
    const { survivors } = narrow(filters.create, request, await pools.current());
    return survivors.length > 1 ? [await consult(adviser.weigher, request, survivors, adviser)] : [];
  }

  decide(request: ShareRequest, pools: readonly Pool[], advice: readonly PoolWeigher[], seed: number) {
    const { filters, weighers, maxAttempts } = this.#deps;
    const { survivors, steps } = narrow(filters.create, request, pools);
    const ranking = this.#scales.weigh([...weighers, ...advice], request, survivors, seed);
    const best = ranking.best(maxAttempts + SPARE_ALTERNATES);
    const [chosen, ...others] = best;
    const alternates = maxAttempts > 1 ? others.map(({ name }) => name) : [];
    const outcome = chosen && {
      chosen: destinationOf(chosen),
      alternates,
      ...ranking.report(best.slice(0, MOST_RANKED)),
    };
    const explanation: Explanation = { candidate_kind: 'pool', candidates: pools.length, steps, seed, ...outcome };
    return { chosen, alternates, explanation };
  }

  /** Gives the share a pool and claims its space, if any pool fits. Records why either way. */
  async place(tx: WriteTx, share: ShareRow, advice: readonly PoolWeigher[]): Promise<Explanation> {
    const request = await requestOf(tx, share);
    const pools = await this.#deps.pools.within(tx);
    const { chosen, alternates, explanation } = this.#deps.decisions.timed('share', () =>
      this.decide(request, pools, advice, newSeed()),
    );
    await this.#record(tx, share, 'create', explanation);
    const retries = { attempts: this.#deps.maxAttempts - 1, pools: alternates };
    if (chosen) await this.#claim(tx, request, share.id, chosen, retries);
    return explanation;
  }

  /** For a share whose claim has been abandoned: takes the next alternate that still fits. Gives whether there was one. */
  async retry(tx: WriteTx, share: ShareRow, cause: string): Promise<boolean> {
    const { attempts, pools: names } = JSON.parse(share.alternates) as Retries;
    const [request, pools] = [await requestOf(tx, share), await this.#deps.pools.within(tx)];
    const passed_over: { name: string; reason: string }[] = [];
    let next: Pool | undefined;
    for (const name of attempts > 0 ? names : []) {
      const { survivors, steps } = narrow(
        this.#deps.filters.create,
        request,
        pools.filter((pool) => pool.name === name),
      );
      [next] = survivors;
      if (next) break;
      passed_over.push({ name, reason: steps[0] ? describeStep(steps[0]) : 'is gone' });
    }
    const to = next && destinationOf(next);
    await this.#deps.decisions.addReschedule(tx, share.id, { from: share.pool ?? undefined, cause, to, passed_over });
    if (!next) return false;
    await this.#claim(tx, request, newUuid(), next, {
      attempts: attempts - 1,
      pools: names.slice(passed_over.length + 1),
    });
    return true;
  }

  /** Whether the share's own pool can let it grow. Only a refusal is recorded, so that `explain` still says why it is there. */
  async refusalToExtend(
    tx: WriteTx,
    share: ShareRow,
    claim: ClaimRow,
    sizeGb: number,
  ): Promise<Explanation | undefined> {
    const held = { gb: claim.size_gb, thin: claim.thin === 1 };
    const request = { ...(await requestOf(tx, share)), sizeGb, held };
    const own = (await this.#deps.pools.within(tx)).filter(({ name }) => name === claim.pool);
    const { survivors, steps } = narrow(this.#deps.filters.extend, request, own);
    if (survivors.length > 0) return undefined;
    const explanation = { candidate_kind: 'pool', candidates: own.length, steps };
    await this.#record(tx, share, 'extend', explanation);
    return explanation;
  }

  async #claim(tx: WriteTx, request: ShareRequest, volume_id: string, pool: Pool, retries: Retries): Promise<void> {
    const thin = flag(isThin(pool, request.extraSpecs));
    await addClaim(tx, { volume_id, share_id: request.id, pool: pool.name, thin, size_gb: request.sizeGb });
    await setShare(tx, request.id, { pool: pool.name, alternates: JSON.stringify(retries) });
  }

  #record(tx: WriteTx, { id, name, project_id }: ShareRow, operation: string, explanation: Explanation): Promise<void> {
    const subject = { resourceType: 'share', resourceId: id, resourceName: name, projectId: project_id };
    return this.#deps.decisions.record(tx, [{ ...subject, operation, explanation }]);
  }
}
