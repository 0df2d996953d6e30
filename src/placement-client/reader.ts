import type { Static } from 'typebox';
import { own } from '../base/collections.ts';
import { forEachAtOnce } from '../base/concurrency.ts';
import { unlessGone, type Connection } from './connection.ts';
import { byUuid, claimsOf, type Consumer, type Contents, type Provider } from './contents.ts';
import * as replies from './replies.ts';

const MAX_ROUNDS = 3;

/** What was read in another way, the providers before the consumers. Only what has changed since is read again. */
export interface HeadStart {
  readonly providers: readonly Provider[];
  readonly consumers: readonly Consumer[];
}

export interface ReadOptions {
  readonly headStart?: HeadStart | undefined;
  /** Requests under way at once. */
  readonly concurrency: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: (what: 'providers' | 'consumers', done: number, total: number) => void;
}

type Listed = Static<typeof replies.providerReply>;

interface Details extends Pick<Provider, 'generation' | 'inventories' | 'traits' | 'aggregates'> {
  /** The generation of each consumer that holds something here. */
  readonly holders: readonly (readonly [uuid: string, generation: number])[];
}

/** OpenStack keeps some UUIDs as they were written. */
function canonical(uuid: string): string {
  const digits = uuid.toLowerCase().replace(/^urn:uuid:|[{}-]/g, '');
  return /^[0-9a-f]{32}$/.test(digits) ? digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') : uuid;
}

async function readDetails(placement: Connection, uuid: string): Promise<Details> {
  const path = `/resource_providers/${encodeURIComponent(uuid)}`;
  // The first generation is kept, so that a change during the later requests shows in the next listing.
  const first = await placement.get(`${path}/inventories`, replies.inventoriesReply);
  const { traits } = await placement.get(`${path}/traits`, replies.traitsReply);
  const { aggregates } = await placement.get(`${path}/aggregates`, replies.aggregatesReply);
  const { allocations } = await placement.get(`${path}/allocations`, replies.holdersReply);
  return {
    generation: first.resource_provider_generation,
    inventories: first.inventories,
    traits: traits.toSorted(),
    aggregates: [...new Set(aggregates.map(canonical))].sort(),
    holders: Object.entries(allocations).map(([consumer, held]) => [consumer, held.consumer_generation]),
  };
}

function detailsIn({ providers, consumers }: HeadStart): Map<string, Details> {
  const details = byUuid(providers.map((provider) => ({ ...provider, holders: [] as Details['holders'][number][] })));
  for (const { uuid, generation, allocations } of consumers)
    for (const provider of Object.keys(allocations)) details.get(provider)?.holders.push([uuid, generation]);
  return details;
}

export async function readConsumer(placement: Connection, uuid: string): Promise<Consumer | undefined> {
  const reply = await placement.get(`/allocations/${encodeURIComponent(uuid)}`, replies.consumerReply);
  if (!('project_id' in reply)) return undefined;
  return {
    uuid: canonical(uuid),
    project: reply.project_id,
    user: reply.user_id,
    // No real type is in lower case.
    type: reply.consumer_type === 'unknown' ? null : (reply.consumer_type ?? null),
    generation: reply.consumer_generation,
    allocations: Object.fromEntries(
      Object.entries(reply.allocations).map(([provider, { resources }]) => [canonical(provider), resources]),
    ),
  };
}

function providerOf({ uuid, name, generation, parent_provider_uuid: parent }: Listed, details?: Details): Provider {
  return {
    uuid: canonical(uuid),
    name,
    parent: parent && canonical(parent),
    generation: details?.generation ?? generation,
    inventories: details?.inventories ?? {},
    traits: details?.traits ?? [],
    aggregates: details?.aggregates ?? [],
  };
}

/**
 * Reads everything, with GET alone. The API has no snapshot, so providers that change meanwhile are read again, a few
 * times. Of a Placement that never rests, the result is whole but may be of no single moment, and lack a consumer.
 */
export async function readPlacement(placement: Connection, options: ReadOptions): Promise<Contents> {
  const { headStart = { providers: [], consumers: [] } } = options;
  const details = new Map<string, Details | undefined>(detailsIn(headStart));
  const consumers = new Map<string, Consumer | undefined>(byUuid(headStart.consumers));

  async function readEach<T>(
    what: 'providers' | 'consumers',
    uuids: readonly string[],
    into: Map<string, T>,
    read: (uuid: string) => Promise<T>,
  ): Promise<void> {
    let done = 0;
    await forEachAtOnce(uuids, options.concurrency, async (uuid) => {
      options.signal?.throwIfAborted();
      into.set(uuid, await read(uuid));
      options.onProgress?.(what, ++done, uuids.length);
    });
  }

  let listed: readonly Listed[] = [];
  let holders = new Map<string, number>();
  for (let round = 1; round <= MAX_ROUNDS; round++) {
    listed = (await placement.get('/resource_providers', replies.providersReply)).resource_providers;
    const changed = listed.filter(({ uuid, generation }) => details.get(uuid)?.generation !== generation);
    // A consumer that has left a changed provider may be gone, and one that was never seen may have come.
    const before = new Set(changed.flatMap(({ uuid }) => details.get(uuid)?.holders.map(([holder]) => holder) ?? []));
    const uuids = changed.map(({ uuid }) => uuid);
    await readEach('providers', uuids, details, (uuid) => readDetails(placement, uuid).catch(unlessGone));
    holders = new Map(listed.flatMap(({ uuid }) => details.get(uuid)?.holders ?? []));
    const now = new Map(uuids.flatMap((uuid) => details.get(uuid)?.holders ?? []));
    const stale = [...new Set([...before, ...now.keys()])].filter(
      (uuid) => consumers.get(uuid)?.generation !== now.get(uuid),
    );
    await readEach('consumers', stale, consumers, (uuid) => readConsumer(placement, uuid));
    if (changed.length === 0) break;
  }

  const providers = listed.map((each) => providerOf(each, details.get(each.uuid)));
  const known = byUuid(providers);
  const isWhole = (consumer: Consumer): boolean =>
    claimsOf(consumer).every(({ provider, resourceClass }) =>
      own(known.get(provider)?.inventories ?? {}, resourceClass),
    );
  const { resource_classes: classes } = await placement.get('/resource_classes', replies.classesReply);
  const { traits } = await placement.get('/traits', replies.traitsReply);
  return {
    classes: new Set([...classes.map(({ name }) => name), ...providers.flatMap((p) => Object.keys(p.inventories))]),
    traits: new Set([...traits, ...providers.flatMap((provider) => provider.traits)]),
    providers: known,
    consumers: byUuid([...holders.keys()].flatMap((uuid) => consumers.get(uuid) ?? []).filter(isWhole)),
  };
}
