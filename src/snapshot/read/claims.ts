import { own } from '../../base/collections.ts';
import { claimsOf, type Consumer, type Provider } from '../../placement-client/index.ts';
import type { SnapshotHost, SnapshotServer } from '../format.ts';
import { rootOf, type Hosts } from './hosts.ts';
import type { NovaServer } from './servers.ts';

export const amountOf = (consumer: Consumer | undefined, name: string): number =>
  Object.values(consumer?.allocations ?? {}).reduce((sum, resources) => sum + (own(resources, name) ?? 0), 0);

/** Where claims lie. */
export class ClaimMap {
  readonly #providers: ReadonlyMap<string, Provider>;
  readonly #hosts: Hosts;
  /** By every provider of its tree. */
  readonly #owners = new Map<string, SnapshotHost>();

  constructor(providers: ReadonlyMap<string, Provider>, hosts: Hosts) {
    this.#providers = providers;
    this.#hosts = hosts;
    const byRoot = new Map(hosts.hosts.map((host) => [host.provider, host]));
    for (const { uuid } of providers.values()) {
      const host = byRoot.get(rootOf(providers, uuid));
      if (host) this.#owners.set(uuid, host);
    }
  }

  hostsOf(consumer: Consumer | undefined): SnapshotHost[] {
    return Object.keys(consumer?.allocations ?? {}).flatMap((uuid) => this.#owners.get(uuid) ?? []);
  }

  /** Where Nova says that it is. Failing that, as while it is being built, where its claims are. */
  hostOf({ service, hypervisor }: NovaServer, consumer: Consumer | undefined): SnapshotHost | undefined {
    return (service ? this.#hosts.find(service, hypervisor) : undefined) ?? this.hostsOf(consumer)[0];
  }

  /** False for a server that came, went, moved or was resized between the reading of it and of its claims. */
  agrees(server: NovaServer, consumer: Consumer | undefined): boolean {
    if (!consumer) return !server.service;
    const [host, memory] = [this.hostOf(server, consumer), amountOf(consumer, 'MEMORY_MB')];
    const isOverridden = server.flavor.extra_specs?.['resources:MEMORY_MB'] !== undefined;
    const isThere = !host || this.hostsOf(consumer).includes(host);
    return server.service !== null && isThere && (isOverridden || memory === server.flavor.ram_mb);
  }

  /** Without what lies on an inventory that was made after the providers were read. */
  allocationsOf(consumer: Consumer | undefined): SnapshotServer['allocations'] {
    const allocations: SnapshotServer['allocations'] = {};
    for (const { provider, resourceClass, amount } of consumer ? claimsOf(consumer) : []) {
      if (!own(this.#providers.get(provider)?.inventories ?? {}, resourceClass)) continue;
      (allocations[provider] ??= {})[resourceClass] = amount;
    }
    return allocations;
  }
}
