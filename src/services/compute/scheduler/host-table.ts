import type { HostReport } from '../../../protocol/host-report.ts';
import type { Check, Rejection } from '../../../scheduling/index.ts';
import type { PlacementIndexView } from '../../placement/index.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';
import type { Aggregate, ComputeHost } from '../model/host.ts';
import { HostEntry, NO_SLOT, type Profile, type Usage } from './host-state.ts';
import { Promised, type Choice } from './promised.ts';

/** The part of the directory that a decision reads. */
export type HostListing = Pick<HostDirectory, 'revision' | 'all' | 'aggregates'>;

const hardwareKeys = new WeakMap<HostReport, string>();

function hardwareKeyOf(report: HostReport): string {
  const key = hardwareKeys.get(report) ?? JSON.stringify([report.capabilities, report.hypervisor, report.plugsGuests]);
  hardwareKeys.set(report, key);
  return key;
}

const keyIn = <K, V>(map: Map<K, V>, key: K, make: () => V): V => {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as V;
};

function metadataOf(aggregates: readonly Aggregate[]): Map<string, Set<string>> {
  const metadata = new Map<string, Set<string>>();
  for (const [key, values] of aggregates.flatMap((aggregate) => Object.entries(aggregate.metadata))) {
    for (const value of values.split(',')) keyIn(metadata, key, () => new Set()).add(value.trim());
  }
  return metadata;
}

/**
 * The hypervisors, or else the bare-metal nodes, joined to the index and laid out for loops. No request sees both
 * kinds. It is made again when the directory or the index changes shape.
 */
export class HostTable implements Usage {
  readonly index: PlacementIndexView;
  /** By name, so that a seed breaks ties alike on every replica. */
  readonly entries: readonly HostEntry[];
  readonly profiles: readonly Profile[];
  readonly cells: readonly string[];
  /** The host of each choice that has not committed. */
  awaiting: readonly HostEntry[] = [];
  promised = new Promised([]);
  /** Whether something is promised on a child or a sharing provider, which a host's `incoming` does not tell. */
  promisedBeyondRoots = false;
  readonly #hosts: HostListing;
  readonly #revisions: readonly [number, number];
  readonly #byName = new Map<string, HostEntry>();
  readonly #bySlot: readonly HostEntry[];

  constructor(hosts: HostListing, index: PlacementIndexView, ofNodes = false) {
    this.index = index;
    this.#hosts = hosts;
    this.#revisions = [hosts.revision, index.layoutRevision];
    const hardware = new Map<string, number>();
    const profiles = new Map<string, Profile>();
    function profileOf(sample: ComputeHost): Profile {
      const kind = keyIn(hardware, hardwareKeyOf(sample.report), () => hardware.size);
      const key = `${kind}/${sample.aggregates.map(({ id }) => id).join()}/${sample.cell}/${sample.zone}`;
      return keyIn(profiles, key, () => ({ position: profiles.size, sample, metadata: metadataOf(sample.aggregates) }));
    }
    const sorted = hosts
      .all()
      .filter(({ node }) => (node !== undefined) === ofNodes)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    this.entries = sorted.map((host, position) => new HostEntry(host, position, profileOf(host), this));
    this.profiles = [...profiles.values()];
    this.cells = [...new Set(this.profiles.map(({ sample }) => sample.cell))];

    const bySlot = new Array<HostEntry>(this.entries.reduce((most, { slot }) => Math.max(most, slot + 1), 0));
    for (const entry of this.entries) {
      this.#byName.set(entry.name, entry);
      if (entry.slot !== NO_SLOT) bySlot[entry.slot] = entry;
    }
    this.#bySlot = bySlot;
  }

  get isCurrent(): boolean {
    return this.#hosts.revision === this.#revisions[0] && this.index.layoutRevision === this.#revisions[1];
  }

  named(name: string): HostEntry | undefined {
    return this.#byName.get(name);
  }

  at(slots: ArrayLike<number>): HostEntry[] {
    const entries = new Array<HostEntry>(slots.length);
    for (let at = 0; at < slots.length; at++) entries[at] = this.#bySlot[slots[at] as number] as HostEntry;
    return entries;
  }

  /** Makes the hosts' figures count these choices, in place of those given last time. */
  assume(choices: readonly Choice[]): void {
    for (const entry of this.awaiting) entry.incoming = 0;
    this.promised = new Promised(choices);
    this.awaiting = choices.flatMap(({ host }) => this.named(host) ?? []);
    let roots = 0;
    for (const entry of this.awaiting) if (entry.incoming++ === 0 && this.promised.has(entry.host.uuid)) roots++;
    this.promisedBeyondRoots = this.promised.providerCount > roots;
  }

  /** Lays counts out by each entry's position. */
  spread(byName: ReadonlyMap<string, number>): Int32Array {
    const counts = new Int32Array(this.entries.length);
    for (const [name, count] of byName) {
      const entry = this.named(name);
      if (entry) counts[entry.position] = count;
    }
    return counts;
  }

  /** A check that judges each profile once. Gives nothing when all pass. */
  byProfile(judge: (profile: Profile) => Rejection | undefined): Check<HostEntry> | undefined {
    const verdicts = this.profiles.map(judge);
    return verdicts.some(Boolean) ? (entry) => verdicts[entry.profile.position] : undefined;
  }
}
