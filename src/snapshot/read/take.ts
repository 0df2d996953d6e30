import { groupBy } from '../../base/collections.ts';
import { OperatorError } from '../../base/errors.ts';
import { readPlacement, type Consumer, type Provider } from '../../placement-client/index.ts';
import { withCells, type CellSource } from '../cells.ts';
import { checkConsistency } from '../consistency.ts';
import {
  SNAPSHOT_FORMAT,
  SNAPSHOT_VERSION,
  type Snapshot,
  type SnapshotHost,
  type SnapshotProvider,
} from '../format.ts';
import { CAUSE, gapAbout } from '../gaps.ts';
import { readBerth, readHeadStart, type BerthFacts } from './berth.ts';
import { ClaimMap } from './claims.ts';
import { entriesOf } from './entries.ts';
import { readImages } from './glance.ts';
import { hostsOf } from './hosts.ts';
import { readNodes } from './ironic.ts';
import { readShares } from './manila.ts';
import { readNetworks, readPortDemands } from './neutron.ts';
import {
  connectToNova,
  readAggregates,
  readFlavors,
  readGroups,
  readHypervisors,
  readServices,
  type Nova,
} from './nova.ts';
import { lookAgain, mayBeServer, readServers, type NovaServer } from './servers.ts';
import { Survey, type Cloud, type SurveyOptions } from './survey.ts';

export interface SnapshotOptions extends SurveyOptions {
  /** Without it, only Berth's hosts have cells. */
  readonly cells?: CellSource | undefined;
}

function providerOf({ uuid, name, parent, inventories, traits, aggregates }: Provider): SnapshotProvider {
  const copies = Object.entries(inventories).map(
    ([key, { total, reserved, min_unit, max_unit, step_size, allocation_ratio }]) =>
      [key, { total, reserved, min_unit, max_unit, step_size, allocation_ratio }] as const,
  );
  return {
    uuid,
    name,
    parent,
    inventories: Object.fromEntries(copies),
    traits: [...traits],
    aggregates: [...aggregates],
  };
}

/** Nova's aggregates hold services, and a snapshot's hold hosts. */
function withMembers(aggregates: Snapshot['aggregates'], hosts: readonly SnapshotHost[]): Snapshot['aggregates'] {
  const byService = groupBy(hosts, ({ service }) => service);
  return aggregates.map((aggregate) => {
    const members = aggregate.hosts.flatMap((service) => byService.get(service) ?? []);
    // For when the services could not be read, or do not say, as in a cell that is down.
    for (const host of members) host.zone = aggregate.metadata.availability_zone || host.zone;
    return { ...aggregate, hosts: members.map(({ name }) => name) };
  });
}

/** The image properties that this cloud's scheduler may read, beyond those that any does. */
function namedProperties(aggregates: Snapshot['aggregates'], berth: BerthFacts | undefined): Set<string> {
  const weights = berth?.options.filter_scheduler?.image_props_weight_setting?.split(',') ?? [];
  const keys = aggregates.flatMap(({ metadata }) => Object.keys(metadata));
  return new Set([...keys, ...weights.map((entry) => entry.replace(/=.*/s, '').trim())]);
}

/** Hosts, servers and claims, which must agree, and so are read close together. */
async function readFleet(survey: Survey, nova: Nova | undefined, nodes: ReadonlySet<string>) {
  const fromNova = async <T>(loss: string, read: (nova: Nova) => Promise<T>) =>
    nova && survey.orWithout(loss, () => read(nova));

  const listed = await fromNova('Servers are missing, though their claims count.', readServers);
  const placement = await survey.orWithout('Placement is missing, and with it every host and claim.', async () => {
    const connection = await survey.placement();
    const { concurrency, progress: onProgress } = survey;
    const own = survey.berth();
    const headStart = own && (await readHeadStart(own));
    return { connection, ...(await readPlacement(connection, { concurrency, onProgress, headStart })) };
  });
  const providers = placement?.providers ?? new Map<string, Provider>();
  const services = await fromNova('Compute services are missing, so a cell that is down may go unseen.', readServices);
  const hypervisors =
    placement &&
    (await fromNova("Hypervisors are missing, so the hosts are Placement's compute roots.", readHypervisors));
  const hosts = hostsOf({ providers, services, hypervisors, nodes });
  survey.gaps.push(...hosts.gaps);

  const claims = new ClaimMap(providers, hosts);
  const holdings = { servers: listed ?? new Map<string, NovaServer>(), consumers: new Map(placement?.consumers) };
  const isOutOfReach = (consumer: Consumer) => claims.hostsOf(consumer).some(({ name }) => hosts.inDownCells.has(name));
  const agrees = (server: NovaServer, consumer: Consumer | undefined) => claims.agrees(server, consumer);
  const noServers =
    nova && listed && placement
      ? await lookAgain(survey, { ...holdings, nova, placement: placement.connection, agrees, isOutOfReach })
      : undefined;

  const others = [...holdings.consumers.values()].filter(({ uuid }) => !holdings.servers.has(uuid));
  const unexplained = others.filter((consumer) => mayBeServer(consumer) && !noServers?.has(consumer.uuid));
  const doubtful = new Set(unexplained.flatMap((consumer) => claims.hostsOf(consumer).map(({ name }) => name)));
  for (const host of hosts.hosts) {
    if (doubtful.has(host.name) || hosts.inDownCells.has(host.name)) host.has_unlisted_servers = true;
  }
  const effect = 'Their claims count, but no plan can move them.';
  survey.gaps.push(...gapAbout('Hosts that may hold servers which are not listed', [...doubtful], effect));
  return { ...holdings, providers, hosts: hosts.hosts, claims, others, hasPlacement: placement !== undefined };
}

/**
 * Reads with GET alone. What cannot be read becomes a gap, and only a cloud that shows nothing of its hardware is
 * refused. What servers name is read after them, so that it is there.
 */
export async function takeSnapshot(cloud: Cloud, options: SnapshotOptions = {}): Promise<Snapshot> {
  const takenAt = new Date().toISOString();
  const survey = new Survey(cloud, options);
  const nodes = await survey.orWithout('Bare-metal nodes are missing.', () => readNodes(survey));
  const nova = await survey.orWithout(
    "Compute is missing, and with it servers, flavors, zones and aggregates. The hosts are Placement's compute roots.",
    () => connectToNova(survey),
  );
  const fleet = await readFleet(survey, nova, new Set(nodes?.map(({ uuid }) => uuid)));
  const own = nova && survey.berth();
  const berth = own && (await survey.orWithout("What only Berth's own API tells is missing.", () => readBerth(own)));
  for (const host of fleet.hosts) Object.assign(host, berth?.hosts.get(host.name));

  const ofNova = async <T>(loss: string, read: (nova: Nova) => Promise<T[]>) =>
    (nova && (await survey.orWithout(loss, () => read(nova)))) ?? [];
  const aggregates = withMembers(await ofNova('Host aggregates are missing.', readAggregates), fleet.hosts);
  const groups = await ofNova('Server groups are missing, so their policies are not kept.', readGroups);
  const flavors = await ofNova('Flavors that no server has are missing.', (api) =>
    readFlavors(api, survey.concurrency),
  );
  const named = namedProperties(aggregates, berth);
  const images = (await survey.orWithout('Images are missing.', () => readImages(survey, named))) ?? [];
  const networks = await survey.orWithout('Networks are missing.', () => readNetworks(survey));
  // Ports are many, and can ask for nothing unless some provider offers it.
  const offersBandwidth = [...fleet.providers.values()].some(({ inventories }) =>
    Object.keys(inventories).some((name) => name.startsWith('NET_')),
  );
  const ports = offersBandwidth
    ? await survey.orWithout("What servers' ports ask of a host is missing.", () => readPortDemands(survey))
    : undefined;
  const shares = await survey.orWithout('Share types and pools are missing.', () => readShares(survey));

  if (!fleet.hasPlacement && !nodes?.length && !shares?.pools?.length) {
    const cause = survey.gaps.find((gap) => gap.startsWith('Placement'))?.split(CAUSE)[1] ?? '';
    throw new OperatorError(`None of the cloud's hardware could be read, which takes an admin and Placement. ${cause}`);
  }

  const hostNames = new Set(fleet.hosts.map(({ name }) => name));
  const entries = entriesOf({ ...fleet, hostNames, flavors, images, namedProperties: named, groups, ports, berth });
  const snapshot: Snapshot = {
    format: SNAPSHOT_FORMAT,
    version: SNAPSHOT_VERSION,
    taken_at: takenAt,
    anonymised: false,
    gaps: [...survey.gaps, ...entries.gaps],
    ...(berth && { scheduler_options: berth.options, real_networks: berth.real_networks }),
    providers: [...fleet.providers.values()].map(providerOf),
    other_claims: fleet.others.map((each) => ({ consumer: each.uuid, allocations: fleet.claims.allocationsOf(each) })),
    hosts: fleet.hosts,
    aggregates,
    flavors: entries.flavors,
    images: entries.images,
    groups: groups.map(({ id, policy, max_per_host, project }) => ({ id, policy, max_per_host, project })),
    servers: entries.servers,
    ...(nodes && { nodes }),
    ...(networks && { networks }),
    ...shares,
  };
  checkConsistency(snapshot, (cause) => {
    throw new OperatorError(`What the cloud told is not consistent, so try again: ${cause}.`);
  });
  return options.cells ? withCells(snapshot, options.cells) : snapshot;
}
