import { isDeepStrictEqual } from 'node:util';
import { RESTORE_ADVICE, type Finding } from '../../../audit/index.ts';
import { chunks } from '../../../base/collections.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import type { Provider } from '../model/provider.ts';
import type { ProviderIndex } from '../model/provider-index.ts';
import { readRevision, readSince } from './change-log.ts';
import { absorb } from './index-feed.ts';
import { findProviders } from './provider-rows.ts';
import { tables } from './tables.ts';

const ATTEMPTS = 5;
const PROVIDERS_AT_ONCE = 200;
const RESTART = 'Restart Berth, which rebuilds the index.';

async function allocatedByProvider(tx: ReadTx, uuids: readonly string[]): Promise<Map<string, Record<string, number>>> {
  const sums = await tables(tx)
    .selectFrom('placement_allocations')
    .select(({ fn }) => ['provider_uuid', 'resource_class', fn.sum<number>('amount').as('amount')])
    .where('provider_uuid', 'in', uuids)
    .groupBy(['provider_uuid', 'resource_class'])
    .execute();
  const allocated = new Map<string, Record<string, number>>();
  for (const { provider_uuid: uuid, resource_class, amount } of sums) {
    allocated.set(uuid, { ...allocated.get(uuid), [resource_class]: amount });
  }
  return allocated;
}

function* usageFindings({ uuid, name, usage, inventories }: Provider, allocated: Record<string, number>) {
  for (const resourceClass of new Set([...Object.keys(usage), ...Object.keys(allocated)])) {
    const [counted, summed] = [usage[resourceClass] ?? 0, allocated[resourceClass] ?? 0];
    if (counted !== summed) {
      const message = `Provider ${name} counts ${counted} ${resourceClass} as used, but its allocations total ${summed}.`;
      yield { kind: 'usage-drift', resource: uuid, message, advice: RESTORE_ADVICE };
    }
    if (summed > 0 && !(resourceClass in inventories)) {
      const message = `Provider ${name} has allocations of ${resourceClass} but no inventory of it.`;
      yield {
        kind: 'allocation-without-inventory',
        resource: uuid,
        message,
        advice: 'Give the provider that inventory, or delete the allocations.',
      };
    }
  }
}

function* indexFindings(
  index: ProviderIndex,
  uuids: readonly string[],
  providers: readonly Provider[],
): Generator<Finding> {
  const drift = ({ uuid, name }: Provider, how: string): Finding => ({
    kind: 'index-drift',
    resource: uuid,
    message: `Provider ${name} ${how}.`,
    advice: RESTART,
  });
  for (const provider of providers) {
    const slot = index.slotOf(provider.uuid);
    const agrees =
      slot !== undefined &&
      isDeepStrictEqual(index.records[slot], provider) &&
      Object.keys(provider.inventories).every((name) => index.column(name).used[slot] === (provider.usage[name] ?? 0));
    if (!agrees) yield drift(provider, 'differs between the index and the database');
  }
  const stored = new Set(providers.map(({ uuid }) => uuid));
  for (const provider of uuids.flatMap((uuid) => index.provider(uuid) ?? [])) {
    if (!stored.has(provider.uuid)) yield drift(provider, 'is in the index but not in the database');
  }
}

/**
 * Reads as a writer, and compares as that turn commits, which is when a busy index stands at the revision that was
 * read. Gives nothing if the index had moved past it even then.
 */
async function compare(db: Database, index: ProviderIndex, uuids: readonly string[]): Promise<Finding[] | undefined> {
  let findings: Finding[] | undefined;
  await db.write(async (tx) => {
    const missed = await readSince(tx, index.revision);
    const revision = await readRevision(tx);
    const providers = [...(await findProviders(tx, uuids)).values()].map(({ provider }) => provider);
    const allocated = await allocatedByProvider(tx, uuids);
    tx.afterCommit(() => {
      absorb(index, missed);
      if (index.revision > revision) return;
      findings = [
        ...providers.flatMap((provider) => [...usageFindings(provider, allocated.get(provider.uuid) ?? {})]),
        ...indexFindings(index, uuids, providers),
      ];
    });
  });
  return findings;
}

export async function auditPlacement(db: Database, index: ProviderIndex): Promise<Finding[]> {
  const stored = await db.read((tx) => tables(tx).selectFrom('placement_providers').select('uuid').execute());
  const uuids = new Set([...stored, ...index.records].flatMap((provider) => provider?.uuid ?? []));
  const findings: Finding[] = [];
  for (const some of chunks([...uuids], PROVIDERS_AT_ONCE)) {
    let found: Finding[] | undefined;
    // Another replica's write can overtake one comparison, but hardly every one.
    for (let attempt = 0; attempt < ATTEMPTS && !found; attempt++) found = await compare(db, index, some);
    if (!found) {
      const message = 'The index is ahead of the database, as after a restore from a backup.';
      return [{ kind: 'index-drift', resource: 'placement', message, advice: RESTART }];
    }
    findings.push(...found);
  }
  return findings;
}
