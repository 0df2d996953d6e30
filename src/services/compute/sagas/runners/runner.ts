import type { GuestSpec, Power } from '../../../../protocol/guest.ts';
import type { StepContext } from '../../../../saga/index.ts';
import type { Keys, ReadTx } from '../../../../store/index.ts';
import type { HostDirectory } from '../../hosts/host-directory.ts';
import type { Server } from '../../model/server.ts';

/** The standing of a saga's step, or of a repair, to give orders. One that has been overtaken changes nothing. */
export type Authority = Pick<StepContext, 'fence' | 'signal' | 'write'>;

export interface Wanted {
  readonly server: Server;
  readonly power: Power;
  /** How long it gets to shut itself down. Without any, its power is cut. */
  readonly shutdownSeconds?: number;
}

/** Whatever runs servers on a host: a hypervisor's agent, or the bare-metal service. */
export interface Runner {
  /** Makes, restarts, starts or stops the guest as needed. Safe to repeat. Rejects with a `HostFailure`. */
  ensure(host: string, wanted: Wanted, authority: Authority): Promise<void>;
  /** Succeeds if the guest is already absent. Afterwards its room may be given to another. */
  ensureGone(host: string, serverId: string, authority: Authority): Promise<void>;
  /** Nothing if the guest should not exist on this host. */
  powerOf(host: string, serverId: string): Promise<Power | undefined>;
  /** Whether the host really has it. Rejects with a `HostFailure`. */
  has(host: string, serverId: string, signal: AbortSignal): Promise<boolean>;
  /** The guests that should exist for these servers. */
  guests(tx: ReadTx, serverIds: Keys): Promise<{ host: string; spec: GuestSpec }[]>;
}

/** One runner for all hosts, which hands each order to the one for its host. */
export function runnerByHost(
  hosts: HostDirectory,
  { hypervisors, nodes }: Record<'hypervisors' | 'nodes', Runner>,
): Runner {
  async function on(host: string): Promise<Runner> {
    // Another replica may have chosen a host that this one has not heard of yet.
    if (!hosts.named(host)) await hosts.catchUp();
    return hosts.named(host)?.node ? nodes : hypervisors;
  }
  return {
    ensure: async (host, ...rest) => (await on(host)).ensure(host, ...rest),
    ensureGone: async (host, ...rest) => (await on(host)).ensureGone(host, ...rest),
    powerOf: async (host, ...rest) => (await on(host)).powerOf(host, ...rest),
    has: async (host, ...rest) => (await on(host)).has(host, ...rest),
    guests: async (...given) => [...(await hypervisors.guests(...given)), ...(await nodes.guests(...given))],
  };
}
