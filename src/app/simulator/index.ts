import { setImmediate as nextTurn } from 'node:timers/promises';
import { Agent, failureOf } from '../../agent/agent.ts';
import type { ImageAccess } from '../../agent/driver.ts';
import { SimulatedShares, type SimulatedVolume } from '../../agent/drivers/simulated-shares.ts';
import { SimulatedHypervisor } from '../../agent/drivers/simulated.ts';
import type { Clock } from '../../base/clock.ts';
import { groupBy } from '../../base/collections.ts';
import { periodically } from '../../base/periodic.ts';
import type { FleetMember, ImageDepot, PlacedGuest } from '../../fleet/index.ts';
import { ADOPTED, type ObjectSpec, type Order } from '../../protocol/messages.ts';
import { DAY_MS, type RetentionSettings } from '../../store/index.ts';
import { declare, type Declaration } from './declaration.ts';
import type { SimulatedHost } from './hosts.ts';
import type { SimulatedPool } from './pools.ts';
import { guestsOf, identityOf, ledgerOf, ownerOf, poolsIn, rebuild, volumesOf } from './sections.ts';
import { SimulatorState } from './state.ts';

/** Tidying reads every ledger, so it is done only this often in the life of a tombstone. */
const TIDIES_PER_LIFE = 7;
const TIDIED_AT_ONCE = 200;

export interface SimulatorDependencies extends Declaration {
  readonly images: ImageDepot;
  /** The data directory, which the store has locked. */
  readonly directory: string;
  readonly clock: Clock;
  readonly settings: RetentionSettings;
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
