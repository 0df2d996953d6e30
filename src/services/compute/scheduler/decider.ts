import type { Deadline } from '../../../base/deadline.ts';
import { seededRandom } from '../../../base/random.ts';
import {
  Scales,
  consult,
  narrow,
  removeAll,
  type Destination,
  type Explanation,
  type Narrowed,
  type Weigher,
} from '../../../scheduling/index.ts';
import { isStandardResourceClass, isStandardTrait, type PlacementIndexView, type Way } from '../../placement/index.ts';
import { withAssumed, type Located } from '../model/affinity.ts';
import { GATE_ORIGINS } from '../model/cell-gates.ts';
import type { ComputeHost } from '../model/host.ts';
import type { RequestSpec } from '../model/request-spec.ts';
import { aggregateRequirements, capabilityRequirements } from './filters/extra-specs.ts';
import { filterSets, type FilterSets } from './filters/index.ts';
import { NO_PORT_RULES, notesOnNodes, type PortRules } from './filters/nodes.ts';
import { checkHints, readRequest, type BuiltInWeigher, type Context, type HostRequest } from './host-request.ts';
import type { HostEntry, HostState } from './host-state.ts';
import { HostTable, type HostListing } from './host-table.ts';
import type { ImageCensus } from './image-census.ts';
import type { SchedulerSettings } from './options.ts';
import type { SchedulerPlugin } from './plugins.ts';
import type { Choice } from './promised.ts';
import { judgeRebuild } from './rebuild.ts';
import { scopeAmong, scopeOf, shortlist } from './shortlist.ts';
import { bestWaysOn, fillingOf, hasWay } from './ways.ts';
import { builtInWeighers, withAggregateMultipliers } from './weighers.ts';

export interface DeciderDeps {
  readonly settings: SchedulerSettings;
  readonly index: PlacementIndexView;
  readonly hosts: HostListing;
  readonly plugin?: SchedulerPlugin;
  /** Without it, image properties are not weighed. */
  readonly census?: ImageCensus;
  /** The hosts of a cell that is not up are removed, with that reason. */
  readonly cellIsUp?: (cell: string) => boolean;
  /** Without them, a node's ports are planned in the legacy order. */
  readonly portRules?: PortRules;
}

/** What a decision must know beyond the index and the directory. */
export interface Situation {
  /** The group's members and the hinted servers that have a host. */
  readonly neighbours?: readonly Located[];
  /** Choices that have not committed, and that count as if they had. */
  readonly assumed?: readonly Choice[];
  /** How many servers of the request still need a host, this one included. */
  readonly remaining?: number;
  /**
   * For a rehearsal of Nova: the `offered` of the outcome for the request's first server. Hosts that have filled since
   * then cannot be chosen, but still set the weighers' scales.
   */
  readonly offered?: readonly HostEntry[] | undefined;
  /** The answers that `consult` gave. */
  readonly consulted?: readonly BuiltInWeigher[];
}

export interface Outcome {
  readonly explanation: Explanation;
  /** Absent when no host was left. */
  readonly found?: Way & {
    readonly host: ComputeHost;
    /** The hosts that passed Placement and the filters. */
    readonly offered: readonly HostEntry[];
    /** The best hosts that are not among `taken`, from one cell unless it is a move. Valid until the next decision. */
    alternatesIn(cell: string, taken: ReadonlySet<string>): string[];
  };
}

interface Layout {
  readonly table: HostTable;
  readonly weighers: readonly BuiltInWeigher[];
}

const RANKED_SHOWN = 3;
/** How many ways of fitting into one alternate's tree are tried. */
const MOST_WAYS = 8;

export const destinationAt = ({ name, cell, zone, simulated }: ComputeHost): Destination => ({
  name,
  cell,
  zone,
  simulated,
});

/** A plug-in's weigher is told the request spec and nothing more. */
const fromPlugin = (weigher: Weigher<RequestSpec, HostState>): BuiltInWeigher => ({
  name: weigher.name,
  multiplier: weigher.multiplier,
  fromZero: weigher.fromZero,
  prepare: ({ spec }) => weigher.prepare(spec),
});

/** Chooses hosts from memory. It claims nothing and stores nothing, so a rehearsal can use it as the scheduler does. */
export class Decider {
  readonly #deps: DeciderDeps;
  readonly #filters: FilterSets;
  readonly #weighers: readonly BuiltInWeigher[];
  readonly #scales = new Scales();
  /** By whether it is that of the nodes. */
  readonly #layouts = new Map<boolean, Layout>();

  constructor(deps: DeciderDeps) {
    const { settings, plugin: { filters = [], weighers = [] } = {}, cellIsUp = () => true } = deps;
    this.#deps = deps;
    const added = filters.map((filter) => ({
      name: filter.name,
      prepare: ({ spec }: Context) => filter.prepare(spec),
    }));
    this.#filters = filterSets(settings, added, cellIsUp, deps.portRules ?? NO_PORT_RULES);
    this.#weighers = [
      ...builtInWeighers(settings),
      ...weighers.flatMap((weigher) => ('prepare' in weigher ? fromPlugin(weigher) : [])),
    ];
  }

  /** Throws a 400 refusal for a request that no host could ever take. */
  read(spec: RequestSpec): HostRequest {
    const { settings, hosts } = this.#deps;
    return readRequest(spec, settings, { isStandardTrait, isStandardResourceClass }, () => hosts.aggregates());
  }

  /** As `read`, and also refuses the hints and extra specs that the filters could not honour. */
  validate(spec: RequestSpec): void {
    this.read(spec);
    checkHints(spec, this.#deps.plugin?.hints ?? []);
    const isOn = (filter: string): boolean => this.#filters.usual.some(({ name }) => name === filter);
    if (isOn('ComputeCapabilitiesFilter')) capabilityRequirements(spec.flavor);
    if (isOn('AggregateInstanceExtraSpecsFilter')) aggregateRequirements(spec.flavor);
  }

  /** Asks the asynchronous weighers about the hosts that fit now. Never rejects on their account. */
  async consult(request: HostRequest, situation: Situation, deadline: Deadline): Promise<BuiltInWeigher[]> {
    const weighers = (this.#deps.plugin?.weighers ?? []).filter((weigher) => 'consult' in weigher);
    if (weighers.length === 0) return [];
    const context = this.#contextOf(request, situation);
    const scope = scopeOf(context.table, request);
    const { survivors } = this.#crediting(request, () => shortlist(scope, this.#filtersFor(request), context));
    if (survivors.length < 2) return [];
    const answers = await Promise.all(weighers.map((weigher) => consult(weigher, request.spec, survivors, deadline)));
    return answers.map(fromPlugin);
  }

  /** Filters and weighs every host. The same state and seed give the same outcome. */
  decide(request: HostRequest, seed: number, situation: Situation = {}): Outcome {
    return this.#crediting(request, () => this.#decide(request, seed, situation));
  }

  /** Every host that passes Placement and the filters, unweighed. */
  fitting(request: HostRequest, situation: Situation): ComputeHost[] {
    const context = this.#contextOf(request, situation);
    const scope = scopeOf(context.table, request);
    const { survivors } = this.#crediting(request, () => shortlist(scope, this.#filtersFor(request), context));
    return survivors.map(({ host }) => host);
  }

  /** The first few ways in which one host could take the server now, or why it cannot. */
  tryHost(
    request: HostRequest,
    name: string,
    situation: Situation,
  ): { host: ComputeHost; ways: Way[] } | { reason: string } {
    return this.#crediting(request, () => {
      const context = this.#contextOf(request, situation);
      const entry = context.table.named(name);
      if (!entry) return { reason: 'are gone' };
      const { steps } = shortlist(scopeAmong([entry], request.spec), this.#filtersFor(request), context);
      const refusal = steps.find(({ removed }) => removed > 0);
      if (refusal) return refusal;
      return { host: entry.host, ways: bestWaysOn(entry, context, MOST_WAYS) };
    });
  }

  /** Whether a server's present host can run the request's image. */
  judgeRebuild(request: HostRequest, name: string): Narrowed<HostEntry> {
    const context = this.#contextOf(request, {});
    const entry = context.table.named(name);
    return entry ? judgeRebuild(entry, this.#filters.rebuild, context) : { survivors: [], steps: [] };
  }

  /** A server that stays on its host needs only what it does not hold there already. */
  #crediting<T>({ spec }: HostRequest, work: () => T): T {
    const reusable = spec.departure?.reusable;
    return reusable ? this.#deps.index.without(reusable, work) : work();
  }

  #decide(request: HostRequest, seed: number, situation: Situation): Outcome {
    const context = this.#contextOf(request, situation);
    const { table } = context;
    const { survivors, steps } = shortlist(scopeOf(table, request), this.#filtersFor(request), context);
    const gate = request.spec.departure?.gate;
    const notes = [
      ...(gate ? [`The move stays inside its cell: ${GATE_ORIGINS[gate]}.`] : []),
      ...request.demands.notes,
      ...(survivors.length === 0 ? notesOnNodes(request.spec, this.#deps.hosts.all()) : []),
    ];
    const common = {
      candidate_kind: request.isForNode ? 'node' : 'host',
      candidates: table.entries.length,
      steps,
      notes: notes.length > 0 ? notes : undefined,
      seed,
      revision: table.index.revision,
    };
    if (survivors.length === 0) return { explanation: common };

    const { scheduler, filter_scheduler: options } = this.#deps.settings;
    const consulted = (situation.consulted ?? []).map((weigher) => withAggregateMultipliers(weigher, table));
    const weighers = [...this.#currentLayout(request).weighers, ...consulted];
    const filled = this.#filledAmong(situation.offered ?? [], survivors, context);
    const weighed = filled.size > 0 ? [...survivors, ...filled] : survivors;
    const ranking = this.#scales.weigh(weighers, context, weighed, seed);
    // The index has already answered for a host on which nothing is promised.
    const hasRoom = (entry: HostEntry): boolean =>
      !filled.has(entry) && ((entry.incoming === 0 && !table.promisedBeyondRoots) || hasWay(entry, context));
    const best = ranking.best(Math.max(RANKED_SHOWN, options.host_subset_size), hasRoom);
    const chosen = best[Math.floor(seededRandom(seed)() * Math.min(best.length, options.host_subset_size))];
    const way = chosen && bestWaysOn(chosen, context, 1)[0];
    if (!chosen || !way) {
      return { explanation: { ...common, steps: [...steps, removeAll(fillingOf(survivors, context), survivors)] } };
    }

    const shown = [...new Set([...best.slice(0, RANKED_SHOWN), chosen])];
    // A new server's record is in its cell by the time that a host fails. A moving one's is copied last.
    const isMove = request.spec.departure !== undefined;
    const alternatesIn = (cell: string, taken: ReadonlySet<string>): string[] =>
      ranking
        .best(
          scheduler.max_attempts - 1,
          (entry) => (entry.host.cell === cell || isMove) && !taken.has(entry.name) && hasRoom(entry),
        )
        .map(({ name }) => name);
    return {
      explanation: { ...common, chosen: destinationAt(chosen.host), ...ranking.report(shown) },
      found: { ...way, host: chosen.host, offered: survivors, alternatesIn },
    };
  }

  /** Those of `offered` that the filters still pass, and that Placement does not. */
  #filledAmong(offered: readonly HostEntry[], survivors: readonly HostEntry[], context: Context): Set<HostEntry> {
    if (offered.length === 0) return new Set();
    const survives = new Uint8Array(context.table.entries.length);
    for (const { position } of survivors) survives[position] = 1;
    const gone = offered.filter(({ position }) => survives[position] === 0);
    return new Set(narrow(this.#filtersFor(context), context, gone).survivors);
  }

  #filtersFor({ spec }: HostRequest): FilterSets['usual'] {
    return spec.host?.forced ? this.#filters.forced : this.#filters.usual;
  }

  #contextOf(request: HostRequest, { neighbours = [], assumed = [], remaining = 1 }: Situation): Context {
    const { table } = this.#currentLayout(request);
    table.assume(assumed);
    const others = withAssumed(request.spec, neighbours, assumed);
    return { ...request, table, others, assumed, census: this.#deps.census, remaining };
  }

  #currentLayout({ isForNode }: HostRequest): Layout {
    let layout = this.#layouts.get(isForNode);
    if (!layout?.table.isCurrent) {
      const table = new HostTable(this.#deps.hosts, this.#deps.index, isForNode);
      layout = { table, weighers: this.#weighers.map((weigher) => withAggregateMultipliers(weigher, table)) };
      this.#layouts.set(isForNode, layout);
    }
    return layout;
  }
}
