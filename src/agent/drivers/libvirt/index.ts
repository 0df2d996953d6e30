import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../../base/clock.ts';
import { OperatorError, messageOf } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { elementsAt, textsAt } from '../../../base/xml.ts';
import type { GuestSpec, GuestState } from '../../../protocol/guest.ts';
import { unsupportedHardware } from '../../../protocol/late-check.ts';
import { tapNameOf, type Chassis } from '../../chassis.ts';
import { UnsupportedHardware, disksMissing, type Hypervisor, type ImageAccess, type Observed } from '../../driver.ts';
import { configDiskIn, writeConfigDrive } from './config-drive.ts';
import { readConsoleLog, trimConsoleLog } from './console-log.ts';
import { discover, type Acceleration, type HostFacts } from './discovery.ts';
import { GuestFiles, makeReachableDirectory, shortHash, sizesOf, type DiskSet } from './disks.ts';
import { chooseHardware, domainXml, isCd, type Card, type Platform } from './domain.ts';
import { ImageCache } from './image-cache.ts';
import { carriedDisks, freshDisks } from './new-disks.ts';
import { Scratch } from './scratch.ts';
import { forgetUploads, uploadDisks } from './uploads.ts';
import { Virsh } from './virsh.ts';

const SHUTDOWN_POLL_MS = 500;
/** A guest that is still booting misses the power button. */
const PRESS_AGAIN_MS = 10_000;

export interface LibvirtSettings extends ImageAccess {
  readonly uri: string;
  readonly directory: string;
  readonly virtType: Acceleration;
  readonly spareImageBytes: number;
  /** Without one, a guest with NICs is refused. */
  readonly chassis?: Chassis | undefined;
  readonly clock: Clock;
  readonly log: Log;
}

const consolePathIn = (folder: string): string => join(folder, 'console.log');

/** Changes when the guest must be started afresh. */
function markOf({ diskId, bootId, vcpus, memoryMb, devices }: GuestSpec): string {
  const boot = JSON.stringify([diskId, bootId, vcpus, memoryMb, Object.entries(devices).sort()]);
  return `Managed by berth agent. Boot ${shortHash(boot)}.`;
}

/** Real guests under QEMU. All of its state is in libvirt and in its directory, so any step can be taken again. */
export class LibvirtHypervisor implements Hypervisor {
  readonly facts: HostFacts;
  readonly platform: Platform;
  readonly #virsh: Virsh;
  readonly #prefix: string;
  readonly #files: GuestFiles;
  readonly #images: ImageCache;
  readonly #scratch: Scratch;
  readonly #settings: LibvirtSettings;

  static async open(settings: LibvirtSettings): Promise<LibvirtHypervisor> {
    const { uri, virtType, clock, log } = settings;
    if (!/^qemu(\+unix)?:\/\/\/(system|session)(\?|$)/.test(uri)) {
      throw new OperatorError('The libvirt URI must be of QEMU on this machine, such as qemu:///system.');
    }
    for (const folder of ['', 'guests', 'images']) makeReachableDirectory(join(settings.directory, folder));
    const directory = realpathSync(settings.directory);
    // Domains are ours by their names, which start with a mark of the directory that holds their disks.
    const owner = `berth-${shortHash(directory).slice(0, 8)}`;
    const virsh = new Virsh(uri);
    const found = await discover({ virsh, directory, owner, virtType, clock, log });
    const driver = new LibvirtHypervisor({ ...settings, directory }, virsh, owner, found);
    await driver.#files.sweep();
    return driver;
  }

  private constructor(
    settings: LibvirtSettings,
    virsh: Virsh,
    owner: string,
    { platform, facts }: { platform: Platform; facts: HostFacts },
  ) {
    const { directory, spareImageBytes, fetchImage, clock } = settings;
    this.facts = { ...facts, plugsGuests: settings.chassis !== undefined };
    this.platform = platform;
    this.#virsh = virsh;
    this.#prefix = `${owner}-`;
    this.#settings = settings;
    this.#files = new GuestFiles(join(directory, 'guests'));
    this.#scratch = new Scratch(join(directory, 'scratch'));
    this.#images = new ImageCache({
      directory: join(directory, 'images'),
      spareBytes: spareImageBytes,
      fetchImage,
      inUse: () => this.#files.pathsInUse(),
      clock,
    });
  }

  async ensure(spec: GuestSpec, signal: AbortSignal): Promise<GuestState> {
    try {
      signal.throwIfAborted();
      return await (spec.parked ? this.#park(spec, signal) : this.#putInService(spec, signal));
    } catch (error) {
      if (!/no space left on device|quota exceeded/i.test(messageOf(error))) throw error;
      throw new Error(`The host's disk is full at ${this.#settings.directory}. ${messageOf(error)}`, { cause: error });
    }
  }

  async ensureGone(id: string): Promise<void> {
    await this.#removeDomain(this.#prefix + id);
    await this.#files.discard(id);
    this.#images.evict();
  }

  async observe(): Promise<ReadonlyMap<string, Observed<GuestState>>> {
    // A guest is marked before its domain goes and has one again before the mark goes, so these looks miss none.
    const parked = this.#files.parkedGuests();
    const domains = await this.#virsh.states();
    const observed = new Map<string, Observed<GuestState>>();
    for (const id of [...parked, ...this.#files.parkedGuests()]) {
      observed.set(id, { state: { power: 'stopped' }, interrupted: false });
    }
    for (const [name, { active, unexplained }] of domains) {
      if (!name.startsWith(this.#prefix)) continue;
      const state = { power: active ? 'running' : 'stopped' } as const;
      observed.set(name.slice(this.#prefix.length), { state, interrupted: unexplained });
    }
    return observed;
  }

  async consoleLog(id: string): Promise<string> {
    const parkedIn = this.#files.parkedIn(id);
    if (parkedIn !== undefined) return readConsoleLog(consolePathIn(parkedIn));
    const domain = await this.#virsh.xml('dumpxml', '--domain', this.#prefix + id).catch(async (error: unknown) => {
      throw (await this.observe()).has(id) ? error : new Error(`There is no guest ${id} on this host.`);
    });
    const path = elementsAt(domain, 'devices/serial/source')[0]?.getAttribute('path');
    return path ? readConsoleLog(path) : '';
  }

  /** Keeps the console logs and the image cache within their bounds. */
  tidy(): void {
    for (const folder of this.#files.folders()) trimConsoleLog(consolePathIn(folder));
    this.#images.evict();
  }

  async #isActive(name: string): Promise<boolean> {
    return (await this.#virsh.states()).get(name)?.active ?? false;
  }

  async #removeDomain(name: string): Promise<void> {
    await this.#virsh.remove(name);
    await this.#settings.chassis?.unplug(name);
  }

  async #putInService(spec: GuestSpec, signal: AbortSignal): Promise<GuestState> {
    const { id, power, keptDiskId, configDrive, nics = [] } = spec;
    const name = this.#prefix + id;
    const folder = this.#files.folderOf(spec);
    // New disks are made while the guest still runs on its old ones, which stay until it has started on the new.
    const set = this.#files.find(folder) ?? (await this.#makeDisks(spec, signal));
    if (!isDeepStrictEqual(set.sizes, sizesOf(spec))) {
      throw new Error('The disks of a guest cannot change size, unless they are made afresh.');
    }

    const active = await this.#isActive(name);
    const upToDate =
      active &&
      power === 'running' &&
      textsAt(await this.#virsh.xml('dumpxml', '--domain', name), 'description')[0] === markOf(spec);
    if (!upToDate) {
      const definition = this.#writeDefinition(spec, set);
      // A guest that is still running keeps the drive that it has open.
      if (configDrive) await writeConfigDrive(this.#scratch, folder, configDrive);
      if (active) await this.#shutDown(name, spec.shutdownSeconds, signal);
      signal.throwIfAborted();
      forgetUploads(folder);
      // Each start gets new ports, because a userspace datapath goes on listening to a tap that has gone.
      await this.#settings.chassis?.unplug(name);
      await this.#virsh.run('define', '--file', definition);
      if (power === 'running') await this.#virsh.run('start', '--domain', name);
    }
    // Only now has libvirt finished with the taps. An earlier try may have ended just before this.
    await this.#settings.chassis?.plug(name, id, nics);
    this.#files.unpark(id);
    const kept = keptDiskId === undefined ? [] : [this.#files.folderOf({ id, diskId: keptDiskId })];
    await this.#files.discard(id, [folder, ...kept]);
    return { power };
  }

  /** With no domain, nobody starts the guest by hand, and another agent on this libvirtd may use its UUID. */
  async #park(spec: GuestSpec, signal: AbortSignal): Promise<GuestState> {
    const name = this.#prefix + spec.id;
    const folder = this.#files.folderOf(spec);
    const set = this.#files.find(folder);
    if (!set) throw disksMissing(spec.id);
    if (await this.#isActive(name)) await this.#shutDown(name, spec.shutdownSeconds, signal);
    this.#files.park(spec);
    await this.#removeDomain(name);
    const { storeImage } = this.#settings;
    await uploadDisks({ scratch: this.#scratch, storeImage }, folder, set, spec.parked ?? {}, signal);
    return { power: 'stopped' };
  }

  async #makeDisks(spec: GuestSpec, signal: AbortSignal): Promise<DiskSet> {
    const { image, disksFrom } = spec;
    const miss = unsupportedHardware(this.facts, spec);
    if (miss !== undefined) throw new UnsupportedHardware(miss);
    // Devices that the host has, but not in one machine, are also refused before any download.
    chooseHardware(this.platform, spec.devices, image.format === 'iso' || spec.configDrive !== undefined);
    if (disksFrom === 'host') throw disksMissing(spec.id);
    const { fetchImage } = this.#settings;
    if (disksFrom) return this.#files.make(spec, (draft) => carriedDisks(draft, spec, disksFrom, fetchImage, signal));
    return this.#images.borrow(image, signal, (cached) =>
      this.#files.make(spec, (draft) => freshDisks(draft, spec, cached)),
    );
  }

  #cardsOf({ nics = [], devices }: GuestSpec): Card[] {
    const { chassis } = this.#settings;
    if (nics.length > 0 && !chassis) throw new Error('The host has no switch to plug the guest into.');
    const kind = { model: devices.hw_vif_model ?? 'virtio', offloads: !chassis?.isUserspace };
    return nics.map((nic) => ({ tap: tapNameOf(nic), mac: nic.mac, mtu: nic.mtu, ...kind }));
  }

  #writeDefinition(spec: GuestSpec, set: DiskSet): string {
    const { id, vcpus, memoryMb, devices } = spec;
    const folder = this.#files.folderOf(spec);
    const consolePath = consolePathIn(folder);
    // Made here so that it is ours to read: virtlogd would make it root's.
    if (!existsSync(consolePath)) writeFileSync(consolePath, '', { mode: 0o600 });
    const disks = [...set.disks, ...(spec.configDrive ? [configDiskIn(folder)] : [])];
    const xml = domainXml({
      name: this.#prefix + id,
      uuid: id,
      mark: markOf(spec),
      virtType: this.platform.virtType,
      vcpus,
      memoryMb,
      hardware: chooseHardware(this.platform, devices, disks.some(isCd)),
      disks,
      cards: this.#cardsOf(spec),
      consolePath,
    });
    const path = join(folder, 'domain.xml');
    writeFileSync(path, xml, { mode: 0o600 });
    return path;
  }

  async #shutDown(name: string, seconds: number, signal: AbortSignal): Promise<void> {
    const { clock } = this.#settings;
    const deadline = clock.now() + seconds * 1000;
    let nextPress = 0;
    while (clock.now() < deadline) {
      if (clock.now() >= nextPress) {
        nextPress = clock.now() + PRESS_AGAIN_MS;
        // libvirt refuses this for a paused guest, which then waits out the deadline like any that does not listen.
        await this.#virsh.run('shutdown', '--domain', name).catch(() => undefined);
      }
      await clock.sleep(SHUTDOWN_POLL_MS, signal);
      if (!(await this.#isActive(name))) return;
    }
    await this.#virsh.destroy(name);
  }
}
