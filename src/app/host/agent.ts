import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import type { ImageAccess } from '../../agent/driver.ts';
import { GANESHA_BACKEND } from '../../agent/drivers/ganesha/index.ts';
import { makeReachableDirectory } from '../../agent/drivers/libvirt/disks.ts';
import type { Acceleration } from '../../agent/drivers/libvirt/discovery.ts';
import { LibvirtHypervisor } from '../../agent/drivers/libvirt/index.ts';
import { runHost, type HostSettings } from '../../agent/host.ts';
import { readIdentity, type Identity } from '../../agent/identity.ts';
import { systemClock as clock } from '../../base/clock.ts';
import { OperatorError, messageOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { periodically } from '../../base/periodic.ts';
import { readAuthorities } from '../../client/authorities.ts';
import type { OvsdbAddress } from '../../ovsdb/index.ts';
import type { AgentReport, HostReport } from '../../protocol/host-report.ts';
import type { Membership } from '../../protocol/wire.ts';
import { lockDirectory } from '../../store/directory-lock.ts';
import { findChassis } from './chassis.ts';
import { serveShares, type ShareOptions } from './shares.ts';

const TIDY_MS = 10_000;
/** Nova's. */
const USUAL = { allocationRatio: { VCPU: 4 }, reserved: { MEMORY_MB: 512 } };

export interface HostAgentOptions extends ShareOptions {
  /** False for a host that only serves shares. */
  readonly guests: boolean;
  readonly name?: string;
  readonly cell?: string;
  readonly zone?: string;
  readonly stateDir?: string;
  readonly libvirtUri?: string;
  readonly virtType: Acceleration;
  readonly ovsdb?: OvsdbAddress | 'none';
  readonly imageCacheGb: number;
  readonly allocationRatio?: HostReport['allocationRatio'];
  readonly reserved?: HostReport['reserved'];
  readonly cacert?: string;
}

/** Where the cloud is and how to join it, given what the state directory remembers. */
export type FindCloud = (stored: Identity | undefined) => Promise<Pick<HostSettings, 'url' | 'joinToken' | 'cacert'>>;

/** Root uses the system's libvirt, whose QEMU cannot enter a home directory. Anyone else uses their own. */
function defaults(): { stateDir: string; libvirtUri: string } {
  if (process.getuid?.() === 0) return { stateDir: '/var/lib/berth-agent', libvirtUri: 'qemu:///system' };
  const state = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  return { stateDir: join(state, 'berth-agent'), libvirtUri: 'qemu:///session' };
}

function claim(directory: string): () => void {
  try {
    makeReachableDirectory(directory);
  } catch (error) {
    throw new OperatorError(`Cannot use ${directory}: ${messageOf(error)}. Choose another with --state-dir.`);
  }
  return lockDirectory(directory, '--state-dir');
}

function checkPlace(host: Membership, options: HostAgentOptions): void {
  for (const key of ['cell', 'zone'] as const) {
    if (options[key] === undefined || options[key] === host[key]) continue;
    const place = host[key] === undefined ? `with no ${key}` : `in ${key} ${host[key]}`;
    throw new OperatorError(`Host ${host.name} has joined ${place}, and --${key} cannot move it.`);
  }
}

/** Runs `berth agent` until `stop` aborts. */
export async function runHostAgent(
  options: HostAgentOptions,
  { findCloud, log, print }: { findCloud: FindCloud; log: Log; print: (text: string) => void },
  stop: AbortSignal,
): Promise<void> {
  const { stateDir, libvirtUri: uri, virtType, imageCacheGb } = { ...defaults(), ...options };
  const directory = resolve(stateDir);
  const undos: (() => Promise<void> | void)[] = [claim(directory)];

  async function openHypervisor(name: string, images: ImageAccess): Promise<[LibvirtHypervisor, HostReport]> {
    const canMakeTaps = !uri.includes(':///session');
    const chassis = await findChassis({ given: options.ovsdb, directory, name, canMakeTaps, log });
    const spareImageBytes = imageCacheGb * 2 ** 30;
    const machine = { uri, directory, virtType, spareImageBytes, chassis };
    const guest = await LibvirtHypervisor.open({ ...machine, ...images, clock, log });
    const tidying = periodically({ clock, log }, 'tidying the state directory', TIDY_MS, () =>
      Promise.resolve().then(() => guest.tidy()),
    );
    undos.push(() => tidying.stop());
    const allocationRatio = { ...USUAL.allocationRatio, ...options.allocationRatio };
    const reserved = { ...USUAL.reserved, ...options.reserved };
    return [guest, { ...guest.facts, allocationRatio, reserved, traits: [], gateway: false }];
  }

  async function openDrivers(name: string, images: ImageAccess): ReturnType<HostSettings['openDrivers']> {
    // First, so that shares come back after a reboot even if libvirt does not.
    const share = await serveShares(options, { directory, clock, log }, (undo) => undos.push(undo));
    const storage = { shareBackends: [{ name: GANESHA_BACKEND }] };
    if (!options.guests) return { drivers: { share }, report: storage };
    const [guest, report] = await openHypervisor(name, images);
    return { drivers: share ? { guest, share } : { guest }, report: { ...report, ...(share && storage) } };
  }

  function onMember(host: Membership, report: AgentReport): void {
    checkPlace(host, options);
    if (report.hypervisor) {
      const { vcpus, memoryMb, diskGb, capabilities, plugsGuests } = report;
      const engine = capabilities.hypervisor_types.includes('kvm') ? 'KVM' : 'software emulation';
      print(`Host ${host.name} is ready in cell ${host.cell}: ${vcpus} CPUs, ${memoryMb} MB, ${diskGb} GB, ${engine}.`);
      if (plugsGuests) print('Its guests get their network from OVN.');
    } else {
      print(`Host ${host.name} is ready, and runs no guests.`);
    }
    for (const [pool, parent] of options.sharePool ?? []) {
      print(`It serves pool ${host.name}@${GANESHA_BACKEND}#${pool} from ${parent}.`);
    }
  }

  try {
    const stored = readIdentity(directory);
    const name = options.name ?? (stored?.joined ? stored.name : hostname());
    const cloud = await findCloud(stored);
    const named = options.cacert ?? cloud.cacert ?? (cloud.url === stored?.url ? stored.cacert : undefined);
    const cacert = named ? resolve(named) : undefined;
    const ca = cacert && cloud.url.startsWith('https:') ? readAuthorities(cacert) : undefined;
    const host = { ...cloud, directory, name, cacert, ca, onMember, clock, log };
    await runHost({ ...host, openDrivers: (images) => openDrivers(name, images) }, stop);
  } finally {
    for (const undo of undos.reverse()) await undo();
  }
}
