import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { Clock } from '../../base/clock.ts';
import type { GuestSpec, GuestState, Power } from '../../protocol/guest.ts';
import type { HostReport } from '../../protocol/host-report.ts';
import { unsupportedHardware } from '../../protocol/late-check.ts';
import { UnsupportedHardware, disksMissing, type Hypervisor, type ImageAccess, type Observed } from '../driver.ts';
import type { Records } from '../journal.ts';

const BOOTS_SHOWN = 100;

/** All that a simulated disk holds. It travels between hosts as JSON. */
interface Contents {
  readonly imageId: string;
  /** Since the disk was made from its image. */
  readonly boots: number;
}

interface Disks extends Contents {
  readonly diskId: string;
}

export interface SimulatedGuest extends Disks {
  readonly bootId: string;
  readonly power: Power;
  /** A second set of disks. */
  readonly kept?: Disks | undefined;
  /** The image that the root disk has gone to since the guest last ran. */
  readonly uploadedTo?: string | undefined;
}

function disksOf(guest: SimulatedGuest | undefined, diskId: string | undefined): Disks | undefined {
  const found = [guest, guest?.kept].find((disks) => disks && disks.diskId === diskId);
  return found && { diskId: found.diskId, imageId: found.imageId, boots: found.boots };
}

/** What a host that has carried out this order holds, as far as the order says: it has no count of boots. */
export function guestAsOrdered({ diskId, keptDiskId, bootId, power, image, parked }: GuestSpec): SimulatedGuest {
  const contents = { imageId: image.id, boots: 1 };
  const kept = keptDiskId === undefined ? undefined : { ...contents, diskId: keptDiskId };
  return { ...contents, diskId, bootId, power, kept, uploadedTo: parked?.root };
}

export interface SimulatedMachine extends ImageAccess {
  readonly report: HostReport;
  readonly delayMs: number;
  readonly guests: Records<SimulatedGuest>;
  readonly clock: Clock;
}

/** A hypervisor that only keeps a record of each guest. */
export class SimulatedHypervisor implements Hypervisor {
  readonly #machine: SimulatedMachine;

  constructor(machine: SimulatedMachine) {
    this.#machine = machine;
  }

  async ensure(spec: GuestSpec, signal: AbortSignal): Promise<GuestState> {
    const { guests } = this.#machine;
    await this.#takeTime(signal);
    if (spec.parked) return this.#park(spec, signal);
    const { diskId, bootId, power } = spec;
    const disks = disksOf(guests.get(spec.id), diskId) ?? (await this.#makeDisks(spec, signal));
    const found = guests.get(spec.id);
    const isUpToDate = found?.diskId === diskId && found.power === 'running' && found.bootId === bootId;
    const boots = disks.boots + Number(power === 'running' && !isUpToDate);
    guests.set(spec.id, { ...disks, boots, bootId, power, kept: disksOf(found, spec.keptDiskId) });
    return { power };
  }

  async ensureGone(id: string, signal: AbortSignal): Promise<void> {
    await this.#takeTime(signal);
    if (this.#machine.guests.get(id)) this.#machine.guests.set(id, undefined);
  }

  observe(id?: string): Promise<ReadonlyMap<string, Observed<GuestState>>> {
    const { guests } = this.#machine;
    const observed = new Map<string, Observed<GuestState>>();
    for (const [key, guest] of id === undefined ? guests.entries() : [[id, guests.get(id)] as const]) {
      if (guest) observed.set(key, { state: { power: guest.power }, interrupted: false });
    }
    return Promise.resolve(observed);
  }

  consoleLog(id: string): Promise<string> {
    const guest = this.#machine.guests.get(id);
    if (!guest) return Promise.reject(new Error(`There is no guest ${id} on this host.`));
    const shown = Math.min(guest.boots, BOOTS_SHOWN);
    const boots = Array.from({ length: shown }, (_, at) => guest.boots - shown + at + 1);
    const lines = boots.map((boot) => `Simulated boot ${boot} from image ${guest.imageId}\n`);
    return Promise.resolve(`This server is on a simulated host, so no operating system runs.\n${lines.join('')}`);
  }

  /** As if the host had always had this guest, whether or not it could make such a one. */
  adopt(spec: GuestSpec): void {
    this.#machine.guests.set(spec.id, guestAsOrdered(spec));
  }

  /** As if the guest had shut itself down. */
  powerOff(id: string): void {
    const guest = this.#machine.guests.get(id);
    if (!guest) throw new Error(`There is no guest ${id} on this host.`);
    this.#machine.guests.set(id, { ...guest, power: 'stopped' });
  }

  async #makeDisks(spec: GuestSpec, signal: AbortSignal): Promise<Disks> {
    const { report, fetchImage } = this.#machine;
    const { id, diskId, disksFrom } = spec;
    const miss = unsupportedHardware(report, spec);
    if (miss !== undefined) throw new UnsupportedHardware(miss);
    if (!disksFrom) return { diskId, imageId: spec.image.id, boots: 0 };
    if (disksFrom === 'host' || !disksFrom.root) throw disksMissing(id);
    if (disksFrom.root.format !== 'raw') throw new Error('A simulated host cannot take the disks of a real guest.');
    return { ...((await json(fetchImage(disksFrom.root.id, signal))) as Contents), diskId };
  }

  async #park({ id, diskId, parked = {} }: GuestSpec, signal: AbortSignal): Promise<GuestState> {
    const { guests, storeImage } = this.#machine;
    const found = guests.get(id);
    const disks = disksOf(found, diskId);
    if (!found || !disks) throw disksMissing(id);
    const stopped = { ...found, power: 'stopped' } as const;
    guests.set(id, stopped);
    if (parked.root !== undefined && parked.root !== found.uploadedTo) {
      const data = Buffer.from(JSON.stringify({ imageId: disks.imageId, boots: disks.boots } satisfies Contents));
      for (const imageId of Object.values(parked)) {
        await storeImage(imageId, { format: 'raw', bytes: data.length, open: () => Readable.from([data]) }, signal);
      }
      guests.set(id, { ...stopped, uploadedTo: parked.root });
    }
    return { power: 'stopped' };
  }

  async #takeTime(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#machine.delayMs > 0) await this.#machine.clock.sleep(this.#machine.delayMs, signal);
  }
}
