import { Type } from 'typebox';
import { groupBy } from '../../base/collections.ts';
import type { Snapshot, SnapshotServer } from '../format.ts';
import { maybe, text, whole, type Survey } from './survey.ts';

const PHYSICAL_NETWORK = 'provider:physical_network';
const segment = { [PHYSICAL_NETWORK]: maybe(text) };
const demand = { required: maybe(Type.Array(text)), resources: maybe(Type.Record(text, whole)) };

export const readNetworks = (survey: Survey): Promise<NonNullable<Snapshot['networks']>> =>
  survey.service('/v2.0', 'network').list({
    task: 'networks',
    path: '/networks',
    key: 'networks',
    item: Type.Object({
      id: text,
      name: maybe(text),
      tags: maybe(Type.Array(text)),
      ...segment,
      segments: maybe(Type.Array(Type.Object(segment))),
    }),
    idOf: ({ id }) => id,
    keep: (network) => ({
      id: network.id,
      name: network.name ?? null,
      tags: network.tags ?? [],
      physical_networks: [network, ...(network.segments ?? [])].flatMap((each) => each[PHYSICAL_NETWORK] ?? []),
    }),
  });

export type PortDemands = ReadonlyMap<string, SnapshotServer['ports']>;

/** By server. A port with several request groups gives an entry for each. */
export async function readPortDemands(survey: Survey): Promise<PortDemands> {
  const ports = await survey.service('/v2.0', 'network').list({
    task: 'ports',
    path: '/ports',
    key: 'ports',
    query: { fields: ['id', 'device_id', 'resource_request'] },
    item: Type.Object({
      id: text,
      device_id: maybe(text),
      // Without the extension `port-resource-request-groups`, the request is itself the one group.
      resource_request: maybe(Type.Object({ ...demand, request_groups: maybe(Type.Array(Type.Object(demand))) })),
    }),
    idOf: ({ id }) => id,
    keep: ({ id, device_id: server, resource_request: request }) =>
      (request?.request_groups ?? [request]).flatMap((group) =>
        server && group?.resources
          ? { server, port: { id, resources: group.resources, traits: group.required ?? [] } }
          : [],
      ),
  });
  const byServer = groupBy(ports.flat(), ({ server }) => server);
  return new Map([...byServer].map(([server, own]) => [server, own.map(({ port }) => port)]));
}
