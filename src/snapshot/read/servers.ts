// Nova's servers, brought into step with Placement's claims.
import { Type, type Static } from 'typebox';
import { forEachAtOnce } from '../../base/concurrency.ts';
import { readConsumer, unlessGone, type Connection, type Consumer } from '../../placement-client/index.ts';
import type { SnapshotFlavor } from '../format.ts';
import { schedulingHints, withoutSecrets } from '../privacy.ts';
import { size, type Nova } from './nova.ts';
import { anyPairs, maybe, text, whole, type Survey } from './survey.ts';

/** More than this is no longer a cloud that changed a little, and asking after each would burden it. */
const MOST_SECOND_LOOKS = 2000;

const serverReply = Type.Object({
  id: text,
  status: text,
  /** Absent while its cell is down. */
  name: maybe(text),
  tenant_id: maybe(text),
  flavor: maybe(
    Type.Object({
      original_name: maybe(text),
      vcpus: maybe(whole),
      ram: maybe(whole),
      disk: size,
      ephemeral: size,
      swap: size,
      extra_specs: maybe(anyPairs),
    }),
  ),
  image: maybe(Type.Union([Type.Object({ id: maybe(text), properties: maybe(anyPairs) }), Type.Literal('')])),
  'OS-EXT-SRV-ATTR:host': maybe(text),
  'OS-EXT-SRV-ATTR:hypervisor_hostname': maybe(text),
  'OS-EXT-AZ:availability_zone': maybe(text),
  'os-extended-volumes:volumes_attached': maybe(Type.Array(Type.Unknown())),
  pinned_availability_zone: maybe(text),
  scheduler_hints: maybe(anyPairs),
});

export type OwnFlavor = Omit<SnapshotFlavor, 'id' | 'is_public' | 'listed' | 'extra_specs'> & {
  /** Absent if policy hides them. */
  readonly extra_specs: SnapshotFlavor['extra_specs'] | undefined;
};

function serverOf(reply: Static<typeof serverReply>) {
  const { flavor } = reply;
  const image = reply.image || undefined;
  const own: OwnFlavor = {
    name: flavor?.original_name ?? 'unknown',
    vcpus: flavor?.vcpus ?? 0,
    ram_mb: flavor?.ram ?? 0,
    root_gb: flavor?.disk || 0,
    ephemeral_gb: flavor?.ephemeral || 0,
    swap_mb: flavor?.swap || 0,
    extra_specs: flavor?.extra_specs ? withoutSecrets(flavor.extra_specs) : undefined,
  };
  return {
    id: reply.id,
    name: reply.name ?? '',
    project: reply.tenant_id ?? '',
    status: reply.status,
    isInDownCell: reply.name === undefined,
    flavor: own,
    imageId: image?.id || undefined,
    imageProperties: image?.properties ?? undefined,
    /** Null if it has none, and absent if policy hides it. */
    service: reply['OS-EXT-SRV-ATTR:host'],
    hypervisor: reply['OS-EXT-SRV-ATTR:hypervisor_hostname'],
    presentZone: reply['OS-EXT-AZ:availability_zone'] || null,
    /** Absent if Nova is too old to say. */
    pinnedZone: reply.pinned_availability_zone,
    showsHints: reply.scheduler_hints !== undefined,
    hints: schedulingHints(reply.scheduler_hints ?? {}),
    hasVolumes: Boolean(reply['os-extended-volumes:volumes_attached']?.length),
  };
}

export type NovaServer = ReturnType<typeof serverOf>;

export async function readServers({ api }: Nova): Promise<Map<string, NovaServer>> {
  const servers = await api.list({
    task: 'servers',
    path: '/servers/detail',
    key: 'servers',
    query: { all_tenants: 'True' },
    item: serverReply,
    idOf: ({ id }) => id,
    keep: serverOf,
  });
  return new Map(servers.filter(({ isInDownCell }) => !isInDownCell).map((server) => [server.id, server]));
}

export interface Holdings {
  readonly servers: Map<string, NovaServer>;
  readonly consumers: Map<string, Consumer>;
}

/** A consumer with no type may be a server too. */
export const mayBeServer = ({ type }: Consumer): boolean => type === null || type === 'INSTANCE';

interface SecondLook extends Holdings {
  readonly nova: Nova;
  readonly placement: Connection;
  /** Whether a server is where its claims are. */
  readonly agrees: (server: NovaServer, consumer: Consumer | undefined) => boolean;
  /** Whether to ask would only be to wait for a cell that is down. */
  readonly isOutOfReach: (consumer: Consumer) => boolean;
}

/**
 * A paged list silently skips a cell that is down, and servers come, go and move while it is read. So each server and
 * claim that disagree are read again. Gives the consumers that are then known to be no servers.
 */
export async function lookAgain(survey: Survey, look: SecondLook): Promise<Set<string>> {
  const { nova, placement, servers, consumers } = look;
  const strangers = [...consumers.values()].filter(
    (consumer) => !servers.has(consumer.uuid) && mayBeServer(consumer) && !look.isOutOfReach(consumer),
  );
  const strays = [...servers.values()].filter((server) => !look.agrees(server, consumers.get(server.id)));
  const ids = [...strangers.map(({ uuid }) => uuid), ...strays.map(({ id }) => id)].slice(0, MOST_SECOND_LOOKS);
  const noServers = new Set<string>();
  let done = 0;
  await survey.orWithout('Some servers that disagree with their claims could not be read again.', () =>
    forEachAtOnce(ids, survey.concurrency, async (id) => {
      const shape = Type.Object({ server: serverReply });
      const reply = await nova.api.get(`/servers/${encodeURIComponent(id)}`, shape).catch(unlessGone);
      const consumer = await readConsumer(placement, id);
      if (consumer) consumers.set(id, consumer);
      else consumers.delete(id);
      const server = reply && serverOf(reply.server);
      if (!server) {
        servers.delete(id);
        noServers.add(id);
      } else if (!server.isInDownCell) servers.set(id, server);
      survey.progress('servers read again', ++done, ids.length);
    }),
  );
  return noServers;
}
