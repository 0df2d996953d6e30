// What only Berth's own API tells.
import { Type } from 'typebox';
import { isRefusal } from '../../base/errors.ts';
import { inventoriesReply, type HeadStart } from '../../placement-client/index.ts';
import { CAPABILITIES } from '../../protocol/device-models.ts';
import { schedulingHints } from '../privacy.ts';
import { anyPairs, text, whole, type Service } from './survey.ts';

const texts = Type.Array(text);
const textOrNull = Type.Union([text, Type.Null()]);

const provider = Type.Object({
  uuid: text,
  name: text,
  parent: textOrNull,
  generation: whole,
  inventories: inventoriesReply.properties.inventories,
  traits: texts,
  aggregates: texts,
});
const consumer = Type.Object({
  uuid: text,
  project: text,
  user: text,
  type: textOrNull,
  generation: whole,
  allocations: Type.Record(text, Type.Record(text, whole)),
});

/** Placement in pages. Without the routes, or leave to use them, it is read in the long way. */
export async function readHeadStart(api: Service): Promise<HeadStart | undefined> {
  const listing = (key: string) => ({
    key,
    task: key,
    path: `/placement/${key}`,
    idOf: ({ uuid }: { uuid: string }) => uuid,
  });
  try {
    const providers = await api.list({ ...listing('providers'), item: provider, keep: (each) => each });
    return { providers, consumers: await api.list({ ...listing('consumers'), item: consumer, keep: (each) => each }) };
  } catch (error) {
    if (isRefusal(error, 403) || isRefusal(error, 404)) return undefined;
    throw error;
  }
}

export async function readBerth(api: Service) {
  const options = Type.Record(text, Type.Record(text, text));
  const shape = Type.Object({ scheduler: Type.Object({ options, real_networks: Type.Boolean() }) });
  const { scheduler } = await api.get('/scheduler', shape);
  const hosts = await api.list({
    task: "hosts' capabilities",
    path: '/scheduler/hosts',
    key: 'hosts',
    item: Type.Object({
      name: text,
      cell: text,
      simulated: Type.Boolean(),
      hypervisor: Type.Object({ type: text, version: whole }),
      capabilities: Type.Record(Type.Enum(CAPABILITIES), texts),
      image_formats: texts,
      plugs_guests: Type.Boolean(),
      failed_builds: whole,
      io_ops: whole,
    }),
    idOf: ({ name }) => name,
    keep: ({ name, cell, simulated, hypervisor, capabilities, image_formats, plugs_guests, failed_builds, io_ops }) =>
      [
        name,
        { cell, simulated, hypervisor, capabilities, image_formats, plugs_guests, failed_builds, io_ops },
      ] as const,
  });
  const servers = await api.list({
    task: "servers' requests",
    path: '/scheduler/servers',
    key: 'servers',
    item: Type.Object({
      id: text,
      zone: textOrNull,
      hints: anyPairs,
      image: Type.Object({ disk_format: text, min_ram_mb: whole, min_disk_gb: whole, properties: anyPairs }),
      needs_plugging: Type.Boolean(),
      other_host: textOrNull,
    }),
    idOf: ({ id }) => id,
    keep: (each) => [each.id, { ...each, hints: schedulingHints(each.hints) }] as const,
  });
  return { ...scheduler, hosts: new Map(hosts), servers: new Map(servers) };
}

export type BerthFacts = Awaited<ReturnType<typeof readBerth>>;
