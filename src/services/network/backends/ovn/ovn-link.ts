import type { Clock } from '../../../../base/clock.ts';
import type { Log } from '../../../../base/log.ts';
import { periodically, type Periodic } from '../../../../base/periodic.ts';
import { Replica, type ReplicaSettings, type RowChange } from '../../../../ovsdb/index.ts';
import type { Lane } from '../backend.ts';
import { everyOwner, type Cloud } from './desired.ts';
import { Heartbeats } from './heartbeats.ts';
import { allOwners, converge, markDrifted, type NorthboundWorld } from './northbound.ts';
import { OwnedRows } from './owned-rows.ts';
import { partsOf, type Owner } from './rows.ts';
import { reportBindings, reportHosts, sequenceIn, type SouthboundWorld } from './southbound.ts';
import { Suspects } from './suspects.ts';

/** Also keeps Berth from spinning if something undoes each of its repairs. */
const DRIFT_PAUSE_MS = 200;
const LONGEST_HOST_PAUSE_MS = 2_000;
/** Of `agent_down_time`, one part may pass before a heartbeat is sent, and the rest is the wait for its echo. */
const BEATS = 3;

export interface LinkWorld extends Pick<SouthboundWorld, 'db' | 'hosts' | 'fleet'> {
  readonly clock: Clock;
  readonly log: Log;
  readonly cloud: Cloud;
  readonly databases: Readonly<Record<'nb' | 'sb', ReplicaSettings>>;
  readonly downAfterMs: number;
}

/** Every replica keeps a copy of both databases, ready to lead. Only the lane's leader acts on what it sees. */
export class OvnLink {
  readonly #world: LinkWorld;
  readonly #north: NorthboundWorld & { replica: Replica };
  readonly #south: SouthboundWorld & { replica: Replica };
  readonly #drifted = new Suspects();
  readonly #rebound = new Suspects();
  readonly #northd: Heartbeats;
  readonly #loops: Partial<Record<'drift' | 'beat' | 'hosts' | 'bindings', Periodic>> = {};
  #isNorthdSilent = false;
  #hostsRecordedAt = -Infinity;

  constructor(world: LinkWorld) {
    const { cloud, databases, downAfterMs } = world;
    const patienceMs = downAfterMs - downAfterMs / BEATS;
    const [present, bindings, heartbeats] = [
      new OwnedRows(cloud.id),
      new OwnedRows(cloud.id),
      new Heartbeats(patienceMs),
    ];
    const troubled = () => this.#wake('drift', 'hosts', 'bindings');
    this.#world = world;
    this.#northd = new Heartbeats(patienceMs);
    const nb = new Replica(databases.nb, {
      troubled,
      reset: () => {
        present.clear();
        this.#northd.forget();
        this.#drifted.addEveryone();
      },
      changed: (changes) => this.#drifted.add(present.follow(changes)),
    });
    const sb = new Replica(databases.sb, {
      troubled,
      reset: () => {
        bindings.clear();
        heartbeats.forget();
        this.#northd.forget();
        this.#rebound.addEveryone();
      },
      changed: (changes) => this.#onSouthbound(changes),
    });
    this.#north = { ...world, replica: nb, present };
    this.#south = { ...world, replica: sb, bindings, heartbeats };
  }

  trouble(): string | undefined {
    const [north, south] = [this.#north.replica.trouble, this.#south.replica.trouble];
    if (north !== undefined) return `OVN's northbound database is out of reach (${north}).`;
    if (south !== undefined) return `OVN's southbound database is out of reach (${south}).`;
    return this.#isNorthdSilent ? 'ovn-northd is not passing changes on to the southbound database.' : undefined;
  }

  async converge(owners: readonly Owner[], signal: AbortSignal): Promise<Map<Owner, string>> {
    const { replica } = this.#north;
    await replica.settled();
    if (!replica.isLive) throw new Error(this.trouble() ?? "OVN's northbound database hung up.");
    // A move between drivers forgets where a router's gateway was, even if OVN leaves it there.
    this.#rebound.add(owners.filter((owner) => partsOf(owner).kind === 'router'));
    return converge(this.#north, owners, signal);
  }

  watchFor(lane: Lane): void {
    const beatMs = this.#world.downAfterMs / BEATS;
    const hostPauseMs = Math.min(beatMs / 2, LONGEST_HOST_PAUSE_MS);
    const asLeader = (name: string, pauseMs: number, work: () => Promise<void>) =>
      periodically(this.#world, name, pauseMs, async () => {
        if (lane.isLeading()) await work();
      });
    let wasLeading = false;
    this.#loops.drift = periodically(this.#world, 'looking for drift in OVN', DRIFT_PAUSE_MS, async () => {
      if (wasLeading !== lane.isLeading()) this.#startAfresh();
      wasLeading = lane.isLeading();
      if (wasLeading) await this.#lookForDrift();
    });
    this.#loops.beat = asLeader('sending a heartbeat through OVN', beatMs, () => this.#beat());
    this.#loops.hosts = asLeader("reading OVN's chassis", hostPauseMs, () => this.#lookAtHosts(lane, beatMs));
    this.#loops.bindings = asLeader("reading OVN's bindings", LONGEST_HOST_PAUSE_MS, () => this.#lookAtBindings());
  }

  async stop(): Promise<void> {
    const parts = [...Object.values(this.#loops), this.#north.replica, this.#south.replica];
    await Promise.all(parts.map((part) => part.stop()));
  }

  #wake(...names: readonly ('drift' | 'hosts' | 'bindings')[]): void {
    for (const name of names) this.#loops[name]?.wake();
  }

  /** A new leader cannot know what the last one had seen to. */
  #startAfresh(): void {
    this.#drifted.addEveryone();
    this.#rebound.addEveryone();
    this.#south.heartbeats.forget();
    this.#northd.forget();
    this.#wake('hosts', 'bindings');
  }

  #onSouthbound(changes: readonly RowChange[]): void {
    const rebound = this.#south.bindings.follow(changes.filter(({ row }) => row.table === 'Port_Binding'));
    const chassis = changes.filter(({ row }) => row.table === 'Chassis');
    this.#rebound.add(rebound);
    if (chassis.some(({ kind, columns }) => kind === 'changed' && columns.has('hostname'))) this.#rebound.addEveryone();
    if (chassis.length > 0) this.#wake('hosts');
    if (rebound.size > 0) this.#wake('bindings');
  }

  async #lookForDrift(): Promise<void> {
    const north = this.#north;
    if (!north.replica.isLive) return;
    await this.#drifted.examine(
      () => allOwners(north),
      (owners) => markDrifted(north, owners),
    );
  }

  async #beat(): Promise<void> {
    const { replica } = this.#north;
    if (!replica.isLive) return;
    await replica
      .transact([{ op: 'mutate', table: 'NB_Global', where: [], mutations: [['nb_cfg', '+=', 1]] }])
      .catch((error: unknown) => {
        // A lost connection is reported as trouble.
        if (replica.isLive) throw error;
      });
  }

  async #lookAtHosts(lane: Lane, beatMs: number): Promise<void> {
    const [nb, sb, now] = [this.#north.replica, this.#south.replica, this.#world.clock.now()];
    if (nb.isLive && sb.isLive) {
      const isAnswering = this.#northd.judge('', sequenceIn(nb, 'NB_Global'), sequenceIn(sb, 'SB_Global'), now);
      if (isAnswering !== undefined) this.#isNorthdSilent = !isAnswering;
    }
    await lane.reportTrouble(this.trouble());
    if (!sb.isLive) return;
    const everyone = now - this.#hostsRecordedAt >= beatMs && this.trouble() === undefined;
    const hasNewcomers = await reportHosts(this.#south, now, everyone);
    if (everyone) this.#hostsRecordedAt = now;
    if (!hasNewcomers) return;
    // A gateway could not be recorded on a host that was not yet known.
    this.#rebound.addEveryone();
    this.#wake('bindings');
  }

  async #lookAtBindings(): Promise<void> {
    const south = this.#south;
    if (!south.replica.isLive) return;
    await this.#rebound.examine(
      () => south.db.read(everyOwner),
      (owners) => reportBindings(south, owners),
    );
  }
}
