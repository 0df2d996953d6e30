import type { Readable } from 'node:stream';
import type { Finding } from '../audit/index.ts';
import type { Route } from '../http/index.ts';
import type { GuestSpec, GuestState, Power } from '../protocol/guest.ts';
import type { AgentReport, HostReport } from '../protocol/host-report.ts';
import type { Answer, Failure, ObjectKind, ObjectSpec, Order, Question, Result } from '../protocol/messages.ts';
import type { PoolReport, ShareSpec, ShareState, ShareVolume } from '../protocol/share.ts';
import type { Keys, Purge, ReadTx, WriteTx } from '../store/index.ts';

export interface FleetMember {
  readonly name: string;
  /** Fixed when the host first joins. Also the id of its root resource provider and its hypervisor. */
  readonly uuid: string;
  readonly cell: string;
  /** As the fleet file or the join token gave it. */
  readonly zone: string | undefined;
  readonly simulated: boolean;
  readonly report: AgentReport;
}

/** A member that has a hypervisor. */
export interface FleetHost extends FleetMember {
  readonly report: HostReport;
}

export interface FleetShareBackend {
  readonly host: string;
  readonly name: string;
  readonly zone: string | undefined;
  readonly simulated: boolean;
}

/** A host did not do as it was asked, or did not answer. The message may name hosts and paths, so it is for admins. */
export class HostFailure extends Error {
  override name = 'HostFailure';
  /** With `unsupported-hardware` the message speaks only of the image, and a tenant may see it. */
  readonly kind: Failure['kind'] | 'host-down' | 'timed-out';

  constructor(kind: HostFailure['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

export const hostDown = (host: string): HostFailure => new HostFailure('host-down', `Host ${host} is down.`);

export interface Fenced {
  /** Rises over a resource's life. A command with a lower fence than one already seen is refused. */
  readonly fence: number;
  /** An abort rejects with the signal's reason. It ends the wait and not the order, which the caller must undo. */
  readonly signal: AbortSignal;
}

/** How the fleet tells the services above it what hosts have said. A call with a `tx` shares the fleet's own. */
export interface FleetListener {
  /** These hosts are new, or their report, cell or zone has changed. Throwing refuses the change. */
  hostsReported(tx: WriteTx, hosts: readonly FleetHost[]): Promise<void>;
  /** These hosts are leaving, or no longer have a hypervisor. A `Refusal` keeps them, as when one still has servers. */
  hostsRemoved(tx: WriteTx, hosts: readonly FleetHost[]): Promise<void>;
  /** A guest changed its own power state, as by shutting itself down. Its desired state now follows it. */
  guestPowerChanged(tx: WriteTx, change: { host: string; guestId: string; power: Power; fence: number }): Promise<void>;
  /** A host serves a share's volume at other locations than before, as after a change of its address. */
  shareLocationsChanged(tx: WriteTx, change: ShareState & { volumeId: string }): Promise<void>;
  /** A host that has or had share backends has reported or left. Heard after the commit, on every replica. */
  shareBackendsChanged(): void;
}

/** Where agents get image data, and put the disks of guests that move. */
export interface ImageDepot {
  openData(imageId: string): Promise<Readable>;
  fillTemporary(imageId: string, data: { format: string; size: number | undefined; body: Readable }): Promise<void>;
}

/** A `uuid` counts only for a new host. */
export type HostDeclaration = Pick<FleetMember, 'name' | 'cell' | 'zone' | 'report'> & { readonly uuid?: string };

export interface PlacedGuest {
  readonly host: string;
  readonly spec: GuestSpec;
}

/** A simulated host that should have gone, and the listener's reason for keeping it. */
export interface KeptHost {
  readonly name: string;
  readonly reason: string;
}

/** A simulator, as one that may take hosts over from another. */
export interface Heir {
  readonly id: string;
  /** Replaces all that it knows of a host with what that had reached. The handover may yet fail to commit. */
  readonly inherit: (host: FleetMember, holdings: readonly ObjectSpec[]) => void;
}

/** An agent in this process, which answers for any number of simulated hosts. No function rejects. */
export interface LocalAgent extends Heir {
  /** Whether it would take this host over from a simulator that has fallen silent. */
  readonly canRun: (host: string) => boolean;
  readonly apply: (host: string, order: Order) => Promise<Result>;
  readonly answer: (host: string, question: Question) => Promise<Answer>;
}

export interface LocalLink {
  /** Applies an object's order again, which reports any change that the object has made by itself. */
  recheck(address: { host: string; kind: ObjectKind; id: string }): Promise<void>;
  /** Results that come after this are dropped, and their orders stand. */
  detach(): Promise<void>;
}

/** What a simulator needs of the fleet. */
export interface Simulation {
  /** Changes only what differs. Takes over any host of the same name from another simulator. */
  declare(simulator: Heir, hosts: readonly HostDeclaration[]): Promise<KeptHost[]>;
  hosts(agentId: string): Promise<FleetMember[]>;
  /** Stores guests that their hosts have already, so no order is sent. */
  adoptGuests(tx: WriteTx, guests: readonly PlacedGuest[]): Promise<void>;
  /** As `host@backend#pool`. */
  poolsInUse(): Promise<Set<string>>;
  /** Sends the agent its whole desired state, and from then on each new order. */
  attach(agent: LocalAgent): Promise<LocalLink>;
}

/** The shares that agents serve. Whatever asks something of a host rejects with a `HostFailure`. */
export interface FleetShares {
  backends(tx: ReadTx): Promise<FleetShareBackend[]>;
  /** Nothing if the share should not exist on this host. */
  desired(host: string, shareId: string): Promise<ShareSpec | undefined>;
  /** As `ensureGuest`. Once the host has the share, its desired state says that it must exist. */
  ensure(host: string, share: ShareSpec, order: Fenced): Promise<ShareState>;
  /** As `ensureGuestGone`. */
  ensureGone(host: string, share: Pick<ShareSpec, 'id' | 'backend' | 'pool'>, order: Fenced): Promise<void>;
  pools(host: string, backend: string, signal: AbortSignal): Promise<PoolReport[]>;
  volumes(host: string, backend: string, signal: AbortSignal): Promise<ShareVolume[]>;
}

/** The hosts, real and simulated, and what each should be running. */
export interface Fleet {
  /** Below `/berth`. */
  readonly berthRoutes: readonly Route[];
  readonly simulation: Simulation;
  readonly shares: FleetShares;
  /** Call before any host can report. Listeners are told in this order. */
  listen(listener: Partial<FleetListener>): void;
  /** Those with a hypervisor, of all or of these. */
  hosts(tx: ReadTx, names?: readonly string[]): Promise<FleetHost[]>;
  /** From memory. False once a host has been silent for `[DEFAULT] service_down_time`. */
  isUp(host: string): boolean;
  /** Makes `isUp` right for hosts that may have just joined through another replica. */
  hearOf(hosts: readonly string[]): Promise<void>;
  lastSeenAt(host: string): number | undefined;
  /** Hears of each host that goes down or comes up. */
  onLivenessChange(listener: (host: string, up: boolean) => void): void;
  /**
   * Stores the desired state and waits for the host to reach it. Safe to repeat. Rejects with a `HostFailure`, and the
   * desired state then goes back to the last one that the host reached, or to absence if there was none.
   */
  ensureGuest(host: string, guest: GuestSpec, order: Fenced): Promise<GuestState>;
  /** Succeeds if the guest is already absent. Does not wait for a host that is down, which catches up on return. */
  ensureGuestGone(host: string, guestId: string, order: Fenced): Promise<void>;
  /** The end of the guest's serial output. Rejects with a `HostFailure`. */
  consoleLog(host: string, guestId: string, signal: AbortSignal): Promise<string>;
  /** Every guest that should exist, or those with these ids. */
  desiredGuests(tx: ReadTx, guestIds?: Keys): Promise<PlacedGuest[]>;
  /** Asks the host itself. Rejects with a `HostFailure`. */
  hasGuest(host: string, guestId: string, signal: AbortSignal): Promise<boolean>;
  /** Nothing if the guest should not exist on this host. */
  desiredPower(tx: ReadTx, host: string, guestId: string): Promise<Power | undefined>;
  /** Asks each host that is up what it really runs, and compares that with what it should. */
  audit(): Promise<Finding[]>;
  readonly purges: readonly Purge[];
  stop(): Promise<void>;
}
