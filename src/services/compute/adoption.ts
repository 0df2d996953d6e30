// Takes in what another cloud has, as it is: nothing is scheduled or booted, and no limit or policy refuses it.
import { groupBy } from '../../base/collections.ts';
import type { PlacedGuest } from '../../fleet/index.ts';
import { flag, type WriteTx } from '../../store/index.ts';
import type { Allocations, Placement } from '../placement/index.ts';
import { addMembers, adoptAggregates } from './db/aggregates.ts';
import type { Cells } from './db/cells.ts';
import { grantFlavor, insertFlavor } from './db/flavors.ts';
import { setCell, updateService } from './db/hosts.ts';
import { insertMapping } from './db/mappings.ts';
import { saveNodeGuest } from './db/node-guests.ts';
import { addUsage, type Owner } from './db/quota-tables.ts';
import { insertGroup, type ServerGroup } from './db/server-groups.ts';
import { insertServer } from './db/servers.ts';
import type { HostDirectory } from './hosts/host-directory.ts';
import type { LiveDirectory } from './hosts/live-directory.ts';
import type { Flavor } from './model/flavor.ts';
import type { Aggregate, ComputeHost } from './model/host.ts';
import type { RequestSpec } from './model/request-spec.ts';
import { POWER_STATES, atRest, guestOf, hostnameFor, powerOf, type Server } from './model/server.ts';
import { claimOf } from './scheduler/claims.ts';
import type { Scheduler } from './scheduler/index.ts';

export interface CopiedAggregate extends Aggregate {
  readonly hosts: readonly string[];
}

export type CopiedService = Pick<ComputeHost, 'name' | 'cell' | 'disabled' | 'up' | 'failedBuilds'>;

export interface CopiedServer {
  readonly id: string;
  readonly name: string;
  readonly spec: RequestSpec;
  /** A registered host. A server with none must have a fault. */
  readonly host: string | null;
  readonly isRunning: boolean;
  /** Puts it in ERROR. */
  readonly fault?: string | undefined;
  readonly allocations: Allocations;
  readonly createdAt: number;
}

export interface Adoption {
  /** Their hosts are registered. Placement is not told: its own aggregates come with the providers. */
  aggregates(tx: WriteTx, aggregates: readonly CopiedAggregate[]): Promise<void>;
  /** Of hosts and nodes that are registered. One that is not up is forced down. */
  services(tx: WriteTx, hosts: readonly CopiedService[]): Promise<void>;
  flavors(tx: WriteTx, flavors: readonly { flavor: Flavor; grantedTo: readonly string[] }[]): Promise<void>;
  groups(tx: WriteTx, groups: readonly ServerGroup[]): Promise<void>;
  /** Writes the records into their cells, and gives the guests that the hypervisors must have. Safe to repeat. */
  records(servers: readonly CopiedServer[]): Promise<PlacedGuest[]>;
  /** Counts them all in their projects' quotas. */
  charge(tx: WriteTx, servers: readonly CopiedServer[], groups: readonly ServerGroup[]): Promise<void>;
  /** Maps and claims for servers whose records have been written. */
  servers(tx: WriteTx, servers: readonly CopiedServer[]): Promise<void>;
}

interface Dependencies {
  readonly cells: Cells;
  readonly hosts: HostDirectory & Pick<LiveDirectory, 'publish'>;
  readonly placement: Pick<Placement, 'claim'>;
  readonly scheduler: Pick<Scheduler, 'noteMoved'>;
}

const reservationOf = (id: string): string => `r-${id.slice(-12)}`;

/** It follows from the copy alone, so a second try makes the same record and the same guest. */
function recordOf(copy: CopiedServer, zone: string | undefined): Server {
  const { id, name, spec, host, fault, createdAt: at } = copy;
  return {
    id,
    project_id: spec.projectId,
    user_id: spec.userId,
    reservation_id: reservationOf(id),
    launch_index: 0,
    name,
    hostname: hostnameFor(name, id),
    description: null,
    flavor_id: spec.flavor.id,
    flavor: spec.flavor,
    image_id: spec.image.id,
    image: spec.image,
    key_name: null,
    public_key: null,
    user_data: null,
    config_drive: 0,
    injected_files: [],
    metadata: {},
    tags: [],
    access_ipv4: null,
    access_ipv6: null,
    disk_config: 'MANUAL',
    zone: zone ?? spec.zone ?? null,
    host,
    ...atRest(copy.isRunning ? 'running' : 'stopped'),
    ...(fault !== undefined && { vm_state: 'error' }),
    ...(host === null && { power_state: POWER_STATES.none }),
    locked_by: null,
    locked_reason: null,
    fault: fault === undefined ? null : { message: fault, details: '', at },
    disk_id: id,
    boot_id: id,
    move_id: null,
    sealed: 0,
    fence: 0,
    created_at: at,
    updated_at: at,
    launched_at: host === null ? null : at,
    deleted_at: null,
  };
}

const byOwner = <T extends Owner>(items: readonly T[]) =>
  groupBy(items, ({ projectId, userId }) => `${projectId} ${userId}`).values() as Iterable<[T, ...T[]]>;

async function charge(tx: WriteTx, servers: readonly CopiedServer[], groups: readonly ServerGroup[]): Promise<void> {
  for (const owned of byOwner(servers.map(({ spec }) => spec))) {
    const total = (size: 'vcpus' | 'ramMb'): number => owned.reduce((sum, { flavor }) => sum + flavor[size], 0);
    await addUsage(tx, owned[0], { instances: owned.length, cores: total('vcpus'), ram: total('ramMb') });
  }
  for (const owned of byOwner(groups)) await addUsage(tx, owned[0], { server_groups: owned.length });
}

export function adoption({ cells, hosts, placement, scheduler }: Dependencies): Adoption {
  const hostOf = ({ host }: CopiedServer) => (host === null ? undefined : hosts.named(host));
  return {
    async aggregates(tx, aggregates) {
      await adoptAggregates(tx, aggregates);
      for (const aggregate of aggregates) await addMembers(tx, aggregate.id, aggregate.hosts);
      await hosts.publish(tx, { aggregates, hosts: [...new Set(aggregates.flatMap((each) => each.hosts))] });
    },

    async services(tx, all) {
      const isElsewhere = ({ name, cell }: CopiedService): boolean => hosts.named(name)?.cell !== cell;
      const unusual = all.filter((host) => host.disabled || !host.up || host.failedBuilds > 0 || isElsewhere(host));
      await cells.add(
        tx,
        unusual.map(({ cell }) => cell),
      );
      for (const { name, cell, disabled, up, failedBuilds } of unusual) {
        await updateService(tx, name, {
          disabled: flag(disabled),
          forced_down: flag(!up),
          failed_builds: failedBuilds,
        });
        await setCell(tx, name, cell);
      }
      await hosts.publish(tx, { hosts: unusual.map(({ name }) => name) });
    },

    async flavors(tx, flavors) {
      for (const { flavor, grantedTo } of flavors) {
        await insertFlavor(tx, flavor);
        for (const projectId of grantedTo) await grantFlavor(tx, flavor.id, projectId);
      }
    },

    async groups(tx, groups) {
      for (const group of groups) await insertGroup(tx, group);
    },

    async records(servers) {
      const guests: PlacedGuest[] = [];
      for (const [home, copies] of groupBy(servers, (copy) => hostOf(copy)?.cell ?? null)) {
        const records = copies.map((copy) => recordOf(copy, hostOf(copy)?.zone));
        await cells.write(home, (tx) => Promise.all(records.map((record) => insertServer(tx, record))));
        for (const record of records)
          if (record.host !== null && !hosts.named(record.host)?.node)
            guests.push({ host: record.host, spec: guestOf(record, powerOf(record), 0) });
      }
      return guests;
    },

    charge,

    async servers(tx, servers) {
      const claims = servers.map(({ id, spec, allocations }) => ({ ...claimOf(spec, id, allocations), isInUse: true }));
      await placement.claim(tx, ...claims);
      for (const copy of servers) {
        const host = hostOf(copy);
        if (!host?.node) continue;
        const record = recordOf(copy, host.zone);
        await saveNodeGuest(tx, {
          host: host.name,
          spec: guestOf(record, powerOf(record), 0),
          isDeployed: true,
          pending: null,
        });
      }
      await Promise.all(
        servers.map((copy) => {
          const { id, name, spec, host, createdAt } = copy;
          const cell = hostOf(copy)?.cell ?? null;
          if (host !== null) scheduler.noteMoved(tx, spec, id, undefined, host);
          const server = { id, name, reservation_id: reservationOf(id), created_at: createdAt };
          return insertMapping(tx, server, spec, { home: cell, cell, host });
        }),
      );
    },
  };
}
