import type { Clock } from '../../../base/clock.ts';
import { unavailable } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { FILTER_FAILED, refusalMessage, type Explanation } from '../../../scheduling/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { neighboursOf } from '../db/host-assignments.ts';
import { hintedServers } from '../model/affinity.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import { LostRace, recordDecisions, type ClaimDeps } from './claims.ts';
import type { Decider } from './decider.ts';
import { InFlight } from './in-flight.ts';
import type { SchedulerSettings } from './options.ts';
import { plan, type Plan, type Planning, type Proposal } from './planner.ts';
import type { Choice } from './promised.ts';
import { NoValidHost, type Placed, type Transact } from './scheduler.ts';

export interface PlacerDeps extends ClaimDeps {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: SchedulerSettings;
  readonly decider: Decider;
  /** Brings the index and the directory up to all that any replica has committed. */
  readonly catchUp: () => Promise<void>;
}

/** Servers that need a host: new ones, or one that is moving. */
export interface Errand {
  readonly spec: RequestSpec;
  readonly serverIds: readonly string[];
  /** As its decisions name it. */
  readonly operation: string;
  stillWaiting(tx: ReadTx): Promise<readonly string[]>;
  /** Throws `LostRace` if the database no longer allows a proposal. */
  claim(tx: WriteTx, proposals: readonly Proposal[]): Promise<Placed[]>;
}

type Round = Omit<Planning, 'choices' | 'assumed'> & { readonly errand: Errand };

/** Each lost race is another request's gain, so this many in a row means a fault and not a busy cloud. */
const MOST_ROUNDS = 200;

/** Decides optimistically from memory, lets the database have the last word, and tries again when it loses. */
export class Placer {
  readonly #deps: PlacerDeps;
  readonly #inFlight = new InFlight();
  #batches: Promise<unknown> = Promise.resolve();

  constructor(deps: PlacerDeps) {
    this.#deps = deps;
  }

  async place(errand: Errand, transact: Transact): Promise<void> {
    const { spec, serverIds } = errand;
    const { db, clock, settings, decider, catchUp } = this.#deps;
    const isPlain = serverIds.length === 1 && !spec.group && hintedServers(spec).length === 0;
    let consulted: Round['consulted'];
    for (let count = 0; count < MOST_ROUNDS; count++) {
      const isCaughtUp = count > 0;
      // The usual boot reads nothing: its claim finds out whether the server is still wanted.
      const survey =
        isPlain && !isCaughtUp
          ? { serverIds }
          : await db.read(async (tx) => ({
              serverIds: await errand.stillWaiting(tx),
              neighbours: await neighboursOf(tx, spec),
            }));
      if (isCaughtUp) await catchUp();
      const request = decider.read(spec);
      const deadline = { clock, deadlineMs: settings.filter_scheduler.weigher_timeout_ms };
      if (!consulted?.length) consulted = await decider.consult(request, { ...survey, assumed: [] }, deadline);

      const round = { ...survey, request, consulted, errand };
      const outcome = await this.#attempt(round, transact);
      if (outcome === 'placed') return;
      if (outcome === 'no-host' && isCaughtUp) await this.#refuseOrWait(round);
    }
    throw unavailable(`The scheduler lost its claim to other requests ${MOST_ROUNDS} times in a row.`);
  }

  /** Stores why, and gives the error to throw. */
  async refusal(spec: RequestSpec, ids: readonly string[], operation: string, why: Explanation): Promise<NoValidHost> {
    this.#logFaults(why);
    const decided = ids.map((serverId) => ({ serverId, explanation: why }));
    await this.#deps.db.write((tx) => recordDecisions(this.#deps, tx, spec, operation, decided));
    return new NoValidHost(refusalMessage(why));
  }

  async #attempt(round: Round, transact: Transact): Promise<'placed' | 'no-host' | 'lost-race'> {
    const { choices, end } = this.#inFlight.begin();
    try {
      const planned = await this.#plan({ ...round, choices, assumed: () => this.#inFlight.choices() });
      if ('refusal' in planned) return 'no-host';
      await transact(async (tx) => {
        const placed = await round.errand.claim(tx, planned.proposals);
        // The index takes the claims in as they commit, and they must not count twice.
        tx.afterCommit(end);
        return placed;
      });
      if (planned.proposals[0]) this.#logFaults(planned.proposals[0].explanation);
      return 'placed';
    } catch (error) {
      if (error instanceof LostRace) return 'lost-race';
      throw error;
    } finally {
      end();
    }
  }

  /** Other requests' choices may yet roll back, so only committed state can justify a refusal. */
  async #refuseOrWait(round: Round): Promise<void> {
    const choices: Choice[] = [];
    const alone = await this.#plan({ ...round, choices, assumed: () => choices });
    if ('refusal' in alone)
      throw await this.refusal(round.request.spec, round.serverIds, round.errand.operation, alone.refusal);
    await this.#inFlight.settled();
  }

  /** Requests for several servers take turns, or two of them could each hold half of the room for ever. */
  #plan(planning: Planning): Promise<Plan> {
    if (planning.serverIds.length < 2) return plan(this.#deps, planning);
    const planned = this.#batches.then(() => plan(this.#deps, planning));
    this.#batches = planned.catch(() => undefined);
    return planned;
  }

  #logFaults({ steps, weighers = [] }: Explanation): void {
    const { log } = this.#deps;
    for (const { code, reason, detail } of steps) {
      if (code === FILTER_FAILED) log.warn({ cause: detail }, `hosts ${reason}`);
    }
    for (const weigher of weighers) {
      if ('skipped' in weigher) log.warn({ cause: weigher.skipped }, `the weigher ${weigher.name} was left out`);
    }
  }
}
