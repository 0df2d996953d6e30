import { setImmediate as nextTurn } from 'node:timers/promises';
import { Agent, failureOf } from '../agent/agent.ts';
import type { ImageAccess } from '../agent/driver.ts';
import { SimulatedShares, volumeAsOrdered, type SimulatedVolume } from '../agent/drivers/simulated-shares.ts';
import { SimulatedHypervisor, guestAsOrdered } from '../agent/drivers/simulated.ts';
import type { Clock } from '../base/clock.ts';
import { groupBy } from '../base/collections.ts';
import { OperatorError, isRefusal } from '../base/errors.ts';
import { newUuid } from '../base/ids.ts';
import type { Log } from '../base/log.ts';
import { periodically } from '../base/periodic.ts';
import type { Fleet, FleetMember, Heir, ImageDepot, PlacedGuest } from '../fleet/index.ts';
import { ADOPTED, type ObjectSpec, type Order } from '../protocol/messages.ts';
import { DAY_MS, type RetentionSettings } from '../store/index.ts';
import type { SimulatedHost } from './simulated-hosts.ts';
import { withBackends, type SimulatedPool } from './simulated-pools.ts';
import { SimulatorState } from './simulator-state.ts';

/** Tidying reads every ledger, so it is done only this often in the life of a tombstone. */
const TIDIES_PER_LIFE = 7;
const TIDIED_AT_ONCE = 200;

export interface SimulatorDependencies {
  /** With its listener in place. */
  readonly fleet: Fleet;
  readonly images: ImageDepot;
  /** The data directory, which the store has locked. */
  readonly directory: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: RetentionSettings;
  /** All the simulated hosts and pools that there should be. With neither, those of the last start carry on. */
  readonly hosts?: readonly SimulatedHost[] | undefined;
  readonly pools?: readonly SimulatedPool[] | undefined;
}

export interface Simulator {
  /** Makes these all the hosts and pools that it has. */
  declare(hosts: readonly SimulatedHost[], pools: readonly SimulatedPool[]): Promise<void>;
  /** Puts guests on their hosts without booting them. The fleet must be told apart. Safe to repeat. */
  adoptGuests(guests: readonly PlacedGuest[]): void;
  /** Has a guest shut itself down, and resolves once the fleet has heard. */
  powerOffGuest(host: string, guestId: string): Promise<void>;
  /** Has a host fail each order that `fails` picks, and carry out the rest. With no `fails` it is mended. */
  breakHost(host: string, fails?: (order: Order) => boolean): void;
  /** What the simulated storage really holds for a share. */
  volumeOf(shareId: string): SimulatedVolume | undefined;
  /** Sets how much of a share is in use, as if clients had written to it. */
  fillShare(shareId: string, usedGb: number): void;
  /** Removes a share's volume behind Berth's back. */
  loseShare(shareId: string): void;
  /** Call before the fleet stops. */
  stop(): Promise<void>;
}

// A host's sections go by its UUID, so a new host with an old name starts empty.
const ledgerOf = ({ uuid }: FleetMember): string => `host/${uuid}/ledger`;
const guestsOf = ({ uuid }: FleetMember): string => `host/${uuid}/guests`;
const volumesOf = ({ uuid }: FleetMember): string => `host/${uuid}/volumes`;
const ownerOf = (section: string): string => /^host\/([^/]+)\//.exec(section)?.[1] ?? '';

const poolsIn = (state: SimulatorState) => state.section<SimulatedPool>('pools');

function identityOf(state: SimulatorState): string {
  const own = state.section<string>('simulator');
  const id = own.get('id') ?? newUuid();
  if (own.get('id') === undefined) own.set('id', id);
  return id;
}

/** The pools that there should be: those that were asked for, and any other that still has shares. */
async function poolsToKeep({ fleet, log, pools = [] }: SimulatorDependencies, state: SimulatorState) {
  const wanted = new Map(pools.map((pool) => [pool.name, pool]));
  for (const name of await fleet.simulation.poolsInUse()) {
    const known = poolsIn(state).get(name);
    if (!known || wanted.has(name)) continue;
    log.warn({ pool: name }, `simulated pool ${name} has left the fleet file, and stays for now: it has shares`);
    wanted.set(name, known);
  }
  return wanted;
}

function storePools(state: SimulatorState, pools: ReadonlyMap<string, SimulatedPool>): void {
  const stored = poolsIn(state);
  for (const [name] of stored.entries()) if (!pools.has(name)) stored.set(name, undefined);
  for (const [name, pool] of pools) {
    if (JSON.stringify(stored.get(name)) !== JSON.stringify(pool)) stored.set(name, pool);
  }
}

async function declare(dependencies: SimulatorDependencies, state: SimulatorState, heir: Heir): Promise<void> {
  if (!dependencies.hosts && !dependencies.pools) return;
  const { fleet, log, hosts = [] } = dependencies;
  const pools = await poolsToKeep(dependencies, state);
  const kept = await fleet.simulation
    .declare(heir, withBackends(hosts, [...pools.values()]))
    .catch((error: unknown) => {
      if (!isRefusal(error) || error.status >= 500) throw error;
      throw new OperatorError(`The simulated hosts cannot be loaded, and are as they were. ${error.message}`);
    });
  for (const { name, reason } of kept) {
    log.warn({ host: name }, `simulated host ${name} has left the fleet file, and stays for now: ${reason}`);
  }
  storePools(state, pools);
  const delays = state.section<number>('delays');
  for (const { name, delayMs } of hosts) {
    if ((delays.get(name) ?? 0) !== delayMs) delays.set(name, delayMs || undefined);
  }
}

/** What is stored of the host is from an earlier turn with it, and out of date. */
function rebuild(state: SimulatorState, host: FleetMember, holdings: readonly ObjectSpec[]): void {
  state.atOnce(() => {
    for (const section of [ledgerOf, guestsOf, volumesOf]) state.clear(section(host));
    for (const spec of holdings) {
      if ('power' in spec) state.section(guestsOf(host)).set(spec.id, guestAsOrdered(spec));
      else state.section(volumesOf(host)).set(spec.id, volumeAsOrdered(spec));
    }
  });
}

const accessTo = (images: ImageDepot): ImageAccess => ({
  async *fetchImage(id) {
    yield* await images.openData(id);
  },
  storeImage: (id, { format, bytes, open }) => images.fillTemporary(id, { format, size: bytes, body: open() }),
});

async function run(dependencies: SimulatorDependencies, state: SimulatorState): Promise<Simulator> {
  const { fleet, clock } = dependencies;
  const id = identityOf(state);
  await declare(dependencies, state, { id, inherit: (host, holdings) => rebuild(state, host, holdings) });
  const readHosts = async () => new Map((await fleet.simulation.hosts(id)).map((host) => [host.name, host]));
  let hosts = await readHosts();

  const readPools = () => groupBy(new Map(poolsIn(state).entries()).values(), (pool) => pool.host);
  let pools = readPools();

  function machineFor(host: FleetMember) {
    const guest =
      host.report.hypervisor &&
      new SimulatedHypervisor({
        ...accessTo(dependencies.images),
        report: host.report,
        delayMs: state.section<number>('delays').get(host.name) ?? 0,
        guests: state.section(guestsOf(host)),
        clock,
      });
    const filer = { pools: pools.get(host.name) ?? [], clock };
    const share = new SimulatedShares({ ...filer, volumes: state.section(volumesOf(host)) });
    return { guest, share, agent: new Agent({ guest, share }, state.section(ledgerOf(host)), clock) };
  }

  // Made for each use: a host that nothing is asked of costs only its entry in `hosts`.
  const machines = new Map<string, ReturnType<typeof machineFor>>();
  function machineNamed(name: string) {
    const host = hosts.get(name);
    if (host && !machines.has(name)) machines.set(name, machineFor(host));
    return machines.get(name);
  }

  /** One with pools stays, because it counts their space. */
  function release(name: string): void {
    if (!pools.has(name) && machines.get(name)?.agent.isIdle) machines.delete(name);
  }

  function inherit(host: FleetMember, holdings: readonly ObjectSpec[]): void {
    void machines.get(host.name)?.agent.stop();
    machines.delete(host.name);
    rebuild(state, host, holdings);
    hosts.set(host.name, host);
  }

  const declared = new Set(dependencies.hosts?.map(({ name }) => name));
  const storageWith = (shareId: string): SimulatedShares | undefined =>
    [...pools.keys()].map((name) => machineNamed(name)?.share).find((storage) => storage?.volume(shareId));

  const faults = new Map<string, Parameters<Simulator['breakHost']>[1]>();
  const unknown = (name: string): string => `There is no simulated host named ${name} in this process.`;
  const link = await fleet.simulation.attach({
    id,
    inherit,
    canRun: (name) => hosts.has(name) || declared.has(name) || pools.has(name),
    async apply(name, order) {
      if (faults.get(name)?.(order)) return failureOf(order, `The simulated host ${name} has been broken on purpose.`);
      const result = await machineNamed(name)?.agent.apply(order);
      release(name);
      return result ?? failureOf(order, unknown(name));
    },
    async answer(name, question) {
      const answer = await machineNamed(name)?.agent.answer(question);
      release(name);
      return answer ?? { error: unknown(name) };
    },
  });
  const keptMs = dependencies.settings.retention.tombstone_days * DAY_MS;
  let isStopping = false;
  /** Forgets old tombstones, and all of the hosts that have been removed. */
  async function tidy(): Promise<void> {
    let byUuid = new Map<string, FleetMember>();
    for (const sections of state.sectionsInParts(TIDIED_AT_ONCE)) {
      const owned = sections.filter((section) => ownerOf(section) !== '');
      // A host may have come since the last part.
      if (owned.some((section) => !byUuid.has(ownerOf(section))))
        byUuid = new Map([...hosts.values()].map((host) => [host.uuid, host]));
      for (const section of owned) {
        const host = byUuid.get(ownerOf(section));
        if (!host) state.clear(section);
        else if (section === ledgerOf(host)) {
          machineNamed(host.name)?.agent.forgetOldTombstones(keptMs);
          release(host.name);
        }
      }
      await nextTurn();
      if (isStopping) return;
    }
  }
  const tidying = periodically(
    dependencies,
    'tidying simulated hosts',
    Math.min(DAY_MS, keptMs / TIDIES_PER_LIFE),
    tidy,
  );

  function hypervisorOf(host: string): SimulatedHypervisor {
    const hypervisor = machineNamed(host)?.guest;
    if (!hypervisor) throw new Error(unknown(host));
    return hypervisor;
  }

  return {
    async declare(wantedHosts, wantedPools) {
      await declare({ ...dependencies, hosts: wantedHosts, pools: wantedPools }, state, { id, inherit });
      [hosts, pools] = [await readHosts(), readPools()];
    },
    adoptGuests(guests) {
      state.atOnce(() => {
        for (const { host, spec } of guests) {
          hypervisorOf(host).adopt(spec);
          machineNamed(host)?.agent.adopt({ ...ADOPTED, kind: 'guest', id: spec.id }, { power: spec.power });
        }
      });
      for (const { host } of guests) release(host);
    },
    async powerOffGuest(host, guestId) {
      hypervisorOf(host).powerOff(guestId);
      await link.recheck({ host, kind: 'guest', id: guestId });
    },
    breakHost: (host, fails) => void faults.set(host, fails),
    volumeOf: (shareId) => storageWith(shareId)?.volume(shareId),
    fillShare(shareId, usedGb) {
      const storage = storageWith(shareId);
      if (!storage) throw new Error(`No simulated pool in this process has share ${shareId}.`);
      storage.fill(shareId, usedGb);
    },
    loseShare: (shareId) => storageWith(shareId)?.lose(shareId),
    async stop() {
      isStopping = true;
      await Promise.all([link.detach(), tidying.stop()]);
      await Promise.all([...machines.values()].map(({ agent }) => agent.stop()));
      state.close();
    },
  };
}

/** Runs simulated hosts in this process, each under the same agent core as a real one. */
export async function startSimulator(dependencies: SimulatorDependencies): Promise<Simulator> {
  const state = new SimulatorState(dependencies.directory);
  try {
    return await run(dependencies, state);
  } catch (error) {
    state.close();
    throw error;
  }
}
