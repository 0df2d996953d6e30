import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../../base/clock.ts';
import { chunks, groupBy, own } from '../../../base/collections.ts';
import { namedUuid } from '../../../base/ids.ts';
import type { Log } from '../../../base/log.ts';
import { periodically, type Periodic } from '../../../base/periodic.ts';
import type { HostPart, HostReport, HostResourceClass } from '../../../protocol/host-report.ts';
import type { Database, WriteTx } from '../../../store/index.ts';
import { isStandardTrait, type Placement, type ProviderReport, type TreeReport } from '../../placement/index.ts';
import { aggregatesByHost } from '../db/aggregates.ts';
import { hostRows, nodeFactsOf } from '../db/hosts.ts';
import { isFree, type NodeFacts } from '../model/bare-metal.ts';
import { DISABLED_TRAIT, traitsOfHost } from '../model/host-traits.ts';
import type { ComputeHost } from '../model/host.ts';
import type { HostDirectory } from './host-directory.ts';

const EVERY_MS = 60_000;

type Facts = Pick<ProviderReport, 'inventories' | 'traits'>;

/** Hosts that report the same share one report, so this is worked out once for each kind. */
const knownFacts = new WeakMap<HostReport, Facts>();

function factsOf(report: HostReport): Facts {
  const { vcpus, memoryMb, diskGb, reserved, allocationRatio } = report;
  const of = (name: HostResourceClass, total: number) => ({
    total,
    reserved: reserved[name] ?? 0,
    allocationRatio: allocationRatio[name] ?? 1,
  });
  const facts = knownFacts.get(report) ?? {
    inventories: { VCPU: of('VCPU', vcpus), MEMORY_MB: of('MEMORY_MB', memoryMb), DISK_GB: of('DISK_GB', diskGb) },
    traits: traitsOfHost(report, isStandardTrait),
  };
  knownFacts.set(report, facts);
  return facts;
}

/** One unit of its class, wholly reserved while it can take no instance. */
function factsOfNode(node: NodeFacts): Facts {
  const inventory = { total: 1, reserved: isFree(node) ? 0 : 1, allocationRatio: 1 };
  return { inventories: node.resourceClass === null ? {} : { [node.resourceClass]: inventory }, traits: node.traits };
}

type Reporter = Pick<ComputeHost, 'uuid' | 'name' | 'report' | 'node'>;

function providerOfPart(host: Reporter, { name, parent, resources, traits }: HostPart) {
  const inventories = Object.entries(resources).map(([resourceClass, total]) => {
    const allocationRatio = own<number>(host.report.allocationRatio, resourceClass) ?? 1;
    return [resourceClass, { total, reserved: 0, allocationRatio }] as const;
  });
  return {
    uuid: namedUuid(host.uuid, name),
    name: `${host.name}:${name}`,
    parentUuid: parent === undefined ? host.uuid : namedUuid(host.uuid, parent),
    inventories: Object.fromEntries(inventories),
    traits,
  };
}

/** What Placement is told of a host. */
export const providerOf = (host: Reporter): TreeReport => ({
  uuid: host.uuid,
  name: host.name,
  ...(host.node ? factsOfNode(host.node) : factsOf(host.report)),
  descendants: host.report.parts?.map((part) => providerOfPart(host, part)),
});

interface Dependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly directory: Pick<HostDirectory, 'all' | 'catchUp'>;
  readonly placement: Pick<Placement, 'index' | 'catchUp' | 'reportProviders' | 'setTrait' | 'setAggregate'>;
}

function hasAll(index: Placement['index'], { uuid, inventories, traits }: ProviderReport): boolean {
  const slot = index.slotOf(uuid);
  if (slot === undefined) return false;
  const held = new Set(index.traitsOf(slot));
  return (
    traits.every((trait) => held.has(trait)) &&
    Object.entries(inventories).every(([name, { total }]) => total === 0 || index.column(name).total[slot] === total)
  );
}

function isIntact(host: ComputeHost, index: Placement['index']): boolean {
  const slot = index.slotOf(host.uuid);
  if (slot === undefined) return false;
  const [root, memberOf] = [providerOf(host), index.aggregatesOf(slot)];
  return (
    [root, ...(root.descendants ?? [])].every((provider) => hasAll(index, provider)) &&
    (!host.disabled || index.traitsOf(slot).includes(DISABLED_TRAIT)) &&
    host.aggregates.every((aggregate) => memberOf.includes(aggregate.uuid))
  );
}

/** Reads the hosts afresh, since another replica may have changed them a moment ago. */
async function restore(tx: WriteTx, placement: Dependencies['placement'], names: readonly string[]): Promise<void> {
  const hosts = (await hostRows(tx, names)).map((row) => ({
    ...row,
    report: JSON.parse(row.report) as HostReport,
    node: nodeFactsOf(row),
  }));
  const aggregates = await aggregatesByHost(tx, names);
  await placement.reportProviders(tx, hosts.map(providerOf));
  for (const { uuid, disabled } of hosts) if (disabled) await placement.setTrait(tx, uuid, DISABLED_TRAIT, true);
  const memberships = hosts.flatMap((host) =>
    (aggregates.get(host.name) ?? []).map(({ uuid }) => ({ aggregate: uuid, host })),
  );
  for (const [aggregate, members] of groupBy(memberships, (each) => each.aggregate)) {
    const providers = members.map(({ host }) => host.uuid);
    await placement.setAggregate(tx, aggregate, providers, true);
  }
}

/**
 * Placement's API replaces whole lists, so an operator who adds a trait or an aggregate easily wipes the host's own.
 * A host reports only when it changes, and so would never put them back.
 */
export function keepProvidersIntact({ db, clock, log, directory, placement }: Dependencies): Periodic {
  return periodically({ clock, log }, "restoring the hosts' providers", EVERY_MS, async () => {
    await Promise.all([directory.catchUp(), placement.catchUp()]);
    for (const hosts of chunks(directory.all())) {
      const damaged = hosts.filter((host) => !host.report.isCopy && !isIntact(host, placement.index));
      const names = damaged.map(({ name }) => name);
      if (names.length === 0) {
        await nextTurn();
        continue;
      }
      await db.write((tx) => restore(tx, placement, names));
      log.info({ hosts: names }, "restored what these hosts' resource providers had lost");
    }
  });
}
