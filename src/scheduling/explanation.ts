/*
 * The format in which every kind of placement says why. It is stored and served as it stands, so its keys are spelled
 * for the wire, and a released key keeps its meaning.
 */

/** Who asked for a constraint. `operator` covers configuration, aggregates and the state of the hardware. */
export type Source =
  'flavor' | 'share-type' | 'image' | 'port' | 'zone' | 'group' | 'hint' | 'request' | 'operator' | 'plug-in';

/** Why a candidate was removed. Tenants read all but `detail`, so nothing else names a host, cell or aggregate. */
export interface Rejection {
  /** A stable name for programs, such as `missing-trait`. */
  readonly code: string;
  /** What follows "28 hosts", verb first: `lack COMPUTE_NET_VIF_MODEL_E1000`. */
  readonly reason: string;
  readonly source: Source;
  /** The setting behind it: `image property hw_vif_model=e1000`. */
  readonly origin?: string;
  /** For admins: the aggregates or rules concerned, or what a filter threw. */
  readonly detail?: string;
}

/** One constraint, and how many of the candidates that were still in the running it removed. */
export interface Step extends Rejection {
  readonly removed: number;
  /** For admins: the first few that it removed. */
  readonly examples?: readonly string[];
}

export interface Ranked {
  readonly name: string;
  readonly simulated: boolean;
  readonly total: number;
}

/** The lists of a weigher that ran have one entry for each entry of the ranking. */
export type WeigherReport =
  | { readonly name: string; readonly raw: readonly number[]; readonly points: readonly number[] }
  | { readonly name: string; readonly skipped: string };

export interface Destination {
  /** For admins. */
  readonly name?: string;
  /** What tenants may call it, where that is no secret. */
  readonly label?: string;
  /** For admins. */
  readonly cell?: string;
  readonly zone?: string;
  readonly simulated: boolean;
}

export interface Reschedule {
  /** For admins. */
  readonly from?: string;
  /** For admins, since a driver's words may name anything. */
  readonly cause?: string;
  /** Absent when no alternate was left. */
  readonly to?: Destination;
  /** For admins: the alternates that were no longer fit. */
  readonly passed_over?: readonly { readonly name: string; readonly reason: string }[];
}

export interface Explanation {
  /** What was chosen among, in the singular: `host`, `pool`. */
  readonly candidate_kind: string;
  /** How many there were before the first step. */
  readonly candidates: number;
  readonly steps: readonly Step[];
  /** Set when the search was given up: how many of those that are left were neither removed nor found to fit. */
  readonly undecided?: number;
  /** The first choice. Absent when no candidate was left. */
  readonly chosen?: Destination;
  /**
   * Why it beat the others that were left, where no weigher decided. With no candidates, what happened in place of a
   * choice. Tenants read it too.
   */
  readonly because?: string;
  /** For admins: the others that hold the resource together with the chosen one. */
  readonly companions?: readonly string[];
  /** For admins: the best few, and the chosen one if it is not among them. */
  readonly ranking?: readonly Ranked[];
  /** For admins. */
  readonly weighers?: readonly WeigherReport[];
  /** For admins. */
  readonly alternates?: readonly string[];
  /** For admins: what people call each bare-metal node that the rest names by its UUID. */
  readonly node_names?: Readonly<Record<string, string>>;
  readonly reschedules?: readonly Reschedule[];
  /** Set when a request for several was refused whole. The steps are those of the first that did not fit. */
  readonly batch?: { readonly requested: number; readonly fitted: number };
  /** Remarks on the request, which tenants read too. */
  readonly notes?: readonly string[];
  /** Breaks ties. */
  readonly seed?: number;
  /** Of the inventory that was consulted. */
  readonly revision?: number;
}

export interface Decision extends Explanation {
  /** Such as `server`. */
  readonly resource_type: string;
  readonly resource_id: string;
  /** Such as `create`. */
  readonly operation: string;
  readonly decided_at: string;
}

/** Why a query for allocation candidates has an answer, or has none. */
export interface QueryExplanation extends Explanation {
  readonly query: string;
  readonly microversion: string;
  readonly summary: string;
  /** How many are known to satisfy the whole query. */
  readonly fitting: number;
  /** The first few of them. */
  readonly fitting_examples: readonly string[];
}

/** A query that gave its caller no candidates. */
export interface EmptyQuery extends QueryExplanation {
  readonly asked_at: string;
  readonly request_id: string;
  /** The id of the request that the caller was itself serving, from `X-OpenStack-Request-ID`. */
  readonly global_request_id?: string;
  /** The error that the caller got, if it did not get an empty list. */
  readonly refusal?: string;
  /** How many requests with this same query are on record. */
  readonly occurrences: number;
}

/** How many examples a step keeps. */
export const EXAMPLES = 3;

export const survivorsOf = ({ candidates, steps }: Explanation): number =>
  steps.reduce((left, step) => left - step.removed, candidates);

/** Where the resource ended up after any reschedules, if anywhere. */
export const destinationOf = ({ chosen, reschedules = [] }: Explanation): Destination | undefined =>
  reschedules.length > 0 ? reschedules.at(-1)?.to : chosen;

export const OUTCOMES = ['placed', 'rescheduled', 'not-placed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export function outcomeOf(explanation: Explanation): Outcome {
  if (!destinationOf(explanation)) return 'not-placed';
  return explanation.reschedules?.length ? 'rescheduled' : 'placed';
}

/** Whether it left a server without a host, at its creation or in a move. A rebuild has no host to choose. */
export const wantsFixes = (decision: Pick<Decision, 'resource_type' | 'operation' | 'chosen'>): boolean =>
  decision.resource_type === 'server' && decision.operation !== 'rebuild' && !decision.chosen;

/** The steps as a tenant reads them. Those that differed only in their detail become one. */
export function withoutDetail(steps: readonly Step[]): Step[] {
  const plain = new Map<string | number, Step>();
  for (const [at, { code, reason, source, origin, removed, detail }] of steps.entries()) {
    const key = detail === undefined ? at : JSON.stringify([code, reason, origin]);
    plain.set(key, { code, reason, source, origin, removed: removed + (plain.get(key)?.removed ?? 0) });
  }
  return [...plain.values()];
}

/** Keeps at most `most` steps, at least 2, with the same total removed. The last step that removed any survives. */
export function condense(steps: readonly Step[], most: number): readonly Step[] {
  if (steps.length <= most) return steps;
  const effective = steps.filter((step) => step.removed > 0);
  if (effective.length <= most) return effective;
  const merged = effective.slice(most - 2, -1);
  const others: Step = {
    code: 'other',
    reason: `fail ${merged.length} other checks`,
    source: 'request',
    removed: merged.reduce((sum, step) => sum + step.removed, 0),
  };
  return [...effective.slice(0, most - 2), others, ...effective.slice(-1)];
}
