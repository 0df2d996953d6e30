import type { Flavor, HostRequest, RequestSpec } from '../../services/compute/index.ts';
import { Rehearsal } from '../rehearsal.ts';
import { ALL_KINDS, KINDS_FOR_A_MOVE, askAfter, subjectOf, weightOf } from './changes.ts';
import { CloudChanges, type Pause } from './cloud-changes.ts';
import { isCloudChange, type Change, type CloudChange, type FixOptions, type FixSearch } from './fix.ts';
import { leversOf, type Bench, type Lever } from './levers.ts';
import { OutOfSteps, Trials, type Scene, type Verdict } from './trials.ts';
import { sentenceOf } from './wording.ts';

export interface SearchOptions extends FixOptions {
  /** What a server that is to move has now. A rehearsal knows that itself. */
  readonly presentFlavor?: Flavor | undefined;
}

const MOST_PARTS = 3;
const USUAL_LIMIT = 5;
const USUAL_BUDGET = 4000;

type Combination = readonly Lever[];
type Tried = Verdict & { readonly request?: HostRequest; readonly count: number };

const changesOf = (levers: Combination): Change[] => levers.map(({ change }) => change);
const isFlavorSwap = ({ kind }: Change): boolean => kind === 'use-flavor';
const editsFlavor = ({ kind }: Change): boolean => kind === 'shrink' || kind === 'drop-extra-spec';

const clash = (one: Change, other: Change): boolean =>
  subjectOf(one) === subjectOf(other) || ([one, other].some(isFlavorSwap) && [one, other].some(editsFlavor));

/** Tries single changes, then pairs, then threes, and stops at the first size at which something works. */
class Search {
  readonly found: (readonly Change[])[] = [];
  readonly #bench: Bench;
  readonly #cloud: CloudChanges | undefined;
  readonly #tried = new Map<string, Tried>();

  constructor(bench: Bench, cloud: CloudChanges | undefined) {
    this.#bench = bench;
    this.#cloud = cloud;
  }

  works(changes: readonly Change[]): boolean {
    const { room, count } = this.#try(changes);
    return room === count;
  }

  *run(): Generator<Pause, void> {
    const levers = leversOf(this.#bench);
    /** By their size: the combinations of changes to the request that were not enough. */
    const failed: Combination[][] = [[[]]];
    // Another flavor is several changes in one, so it does not end the search for the few that matter.
    for (let parts = 1; parts <= MOST_PARTS && this.found.every((fix) => fix.some(isFlavorSwap)); parts++) {
      failed.push(yield* this.#extend(failed[parts - 1] ?? [], levers));
      for (const combination of failed.slice(0, parts).flat()) yield* this.#changeCloud(combination, parts);
    }
  }

  /** Tries each combination with one more lever, and gives those that still fail. */
  *#extend(combinations: readonly Combination[], levers: readonly Lever[]): Generator<Pause, Combination[]> {
    const failed: Combination[] = [];
    const seen = new Set<string>();
    for (const combination of combinations) {
      for (const lever of this.#nextLevers(combination, levers)) {
        const longer = levers.filter((each) => each === lever || combination.includes(each));
        const key = JSON.stringify(longer);
        if (seen.has(key) || !this.#isOpen(longer, longer.length)) continue;
        seen.add(key);
        yield;
        if (!(yield* this.#offer(longer, []))) failed.push(longer);
      }
    }
    return failed;
  }

  #nextLevers(combination: Combination, levers: readonly Lever[]): Lever[] {
    if (!this.#isOpen(combination, combination.length + 1)) return [];
    const { request, steps } = this.#try(changesOf(combination));
    const free = levers.filter(({ change }) => !combination.some((lever) => clash(lever.change, change)));
    // A host that is disabled or full is counted under that, which hides what else it lacks.
    const hidden = request && free.some((lever) => lever.isBlamedBy) ? this.#cloud?.lastingSteps(request) : undefined;
    const blaming = [...steps, ...(hidden ?? [])].filter(({ removed }) => removed > 0);
    return free.filter(({ isBlamedBy }) => !isBlamedBy || blaming.some(isBlamedBy));
  }

  /** Whether a fix of so many parts with these levers could be news. Levers are in order of merit, but for amounts. */
  #isOpen(combination: Combination, parts: number): boolean {
    if (combination.some(({ mostParts = MOST_PARTS }) => mostParts < parts)) return false;
    const subjects = combination.flatMap(({ change, stride }) => (stride === undefined ? subjectOf(change) : []));
    return !this.found.some((fix) => fix.every((change) => subjects.includes(subjectOf(change))));
  }

  *#changeCloud(combination: Combination, parts: number): Generator<Pause, void> {
    if (!this.#cloud || !this.#isOpen(combination, parts)) return;
    const { request, count, room } = this.#try(changesOf(combination));
    if (!request || room === count) return;
    yield;
    const offer = (changes: readonly CloudChange[]) => this.#offer(combination, changes);
    yield* this.#cloud.search({ request, count, room }, parts - combination.length, offer);
  }

  /** Keeps the changes if they work, with each amount as high as it can be, and if none of them is needless. */
  *#offer(combination: Combination, ofCloud: readonly CloudChange[]): Generator<Pause, boolean> {
    let changes = [...changesOf(combination), ...ofCloud];
    if (!this.works(changes)) return false;
    for (const [at, { stride }] of combination.entries())
      if (stride !== undefined) changes = yield* this.#raise(changes, at, stride);
    for (const at of changes.keys()) {
      yield;
      if (this.works(changes.toSpliced(at, 1))) return false;
    }
    this.found.push(changes);
    return true;
  }

  *#raise(changes: Change[], at: number, stride: number): Generator<Pause, Change[]> {
    const change = changes[at];
    if (change?.kind !== 'shrink' && change?.kind !== 'lower-count') return changes;
    const raised = (strides: number): Change[] => changes.with(at, { ...change, to: change.to + strides * stride });
    if (change.kind === 'lower-count') {
      // It is known how many found a host, unless they had to share one.
      const { room } = this.#try(changes.toSpliced(at, 1));
      if (room > 0 && this.works(raised(room - change.to))) return raised(room - change.to);
    }
    let [fits, fails] = [0, Math.ceil((change.from - change.to) / stride)];
    while (fails - fits > 1) {
      const middle = Math.floor((fits + fails) / 2);
      yield;
      if (this.works(raised(middle))) fits = middle;
      else fails = middle;
    }
    return raised(fits);
  }

  #try(changes: readonly Change[]): Tried {
    const key = JSON.stringify(changes);
    const tried = this.#tried.get(key) ?? this.#schedule(changes);
    this.#tried.set(key, tried);
    return tried;
  }

  #schedule(changes: readonly Change[]): Tried {
    const { ask, flavors, trials } = this.#bench;
    const { spec, count } = askAfter(ask, changes, flavors);
    const request = trials.read(spec);
    const refused = { room: 0, steps: [], count };
    // A virtual server is no answer to a request for a machine, nor the other way round.
    if (request?.isForNode !== this.#bench.request.isForNode) return refused;
    const schedule = (): Tried => ({ ...trials.schedule(request, count), request, count });
    const ofCloud = changes.filter(isCloudChange);
    return ofCloud.length === 0 ? schedule() : (this.#cloud?.with(ofCloud, schedule) ?? refused);
  }
}

function ranked(found: Search['found'], { ask, flavors }: Bench, limit: number): FixSearch['fixes'] {
  const best = new Map<string, readonly Change[]>();
  const weight = (changes: readonly Change[]): number => weightOf(changes, ask.spec, flavors);
  for (const changes of found.toSorted((a, b) => weight(a) - weight(b))) {
    const subjects = changes.map(subjectOf).join();
    if (!best.has(subjects)) best.set(subjects, changes);
  }
  const all = [...best.values()];
  // A flavor that exists may be the only advice that its reader can follow, so it is never crowded out.
  const swap = all.find((changes) => changes.some(isFlavorSwap));
  const shown = swap && limit > 1 && all.indexOf(swap) >= limit ? [...all.slice(0, limit - 1), swap] : all;
  return shown.slice(0, limit).map((changes) => ({ changes, summary: sentenceOf(changes) }));
}

/**
 * The search, in slices. Only a rehearsal gets changes to the cloud, and it is as it was at each pause. Throws a 400
 * refusal for a request that is not valid.
 */
export function* fixSearch(scene: Scene, spec: RequestSpec, options: SearchOptions): Generator<Pause, FixSearch> {
  const { count = 1, flavors = [], limit = USUAL_LIMIT, acrossCells = false } = options;
  const rehearsal = scene instanceof Rehearsal ? scene : undefined;
  const trials = new Trials(scene, options.budget ?? USUAL_BUDGET + count, options.excludedHosts);
  const kinds = new Set(options.kinds ?? (spec.departure ? KINDS_FOR_A_MOVE : ALL_KINDS));
  const present = spec.departure && (options.presentFlavor ?? rehearsal?.guest(spec.departure.serverId)?.spec.flavor);
  const bench = { scene, trials, kinds, flavors, present, ask: { spec, count }, request: scene.decider.read(spec) };
  const mayChangeCloud = kinds.has('enable-host') || kinds.has('bring-back-host') || kinds.has('move-server');
  const cloud = rehearsal && mayChangeCloud ? new CloudChanges(rehearsal, trials, kinds, acrossCells) : undefined;
  const search = new Search(bench, cloud);
  let cutShort;
  try {
    if (search.works([])) return { fits: true, fixes: [], cutShort: false };
    yield* search.run();
    cutShort = cloud?.isPartial ?? false;
  } catch (error) {
    if (!(error instanceof OutOfSteps)) throw error;
    cutShort = true;
  }
  return { fits: false, fixes: ranked(search.found, bench, limit), cutShort };
}
