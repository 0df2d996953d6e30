/*
 * What a snapshot file holds. It is stored as it stands, so its keys are spelled for the wire, and a released key keeps
 * its meaning. Readers ignore keys that they do not know; a change that they must not ignore raises the version.
 */
import { Type, type Static, type TSchema } from 'typebox';
import { CAPABILITIES } from '../protocol/device-models.ts';

export const SNAPSHOT_FORMAT = 'berth-snapshot';
export const SNAPSHOT_VERSION = 1;

const text = Type.String();
const texts = Type.Array(text);
const whole = Type.Integer({ minimum: 0 });
const yesOrNo = Type.Boolean();
const pairs = Type.Record(text, text);
const orNull = <Schema extends TSchema>(schema: Schema) => Type.Union([schema, Type.Null()]);
const resources = Type.Record(text, whole);
/** By provider, and then by resource class. */
const allocations = Type.Record(text, resources);

const inventory = Type.Object({
  total: whole,
  reserved: whole,
  min_unit: whole,
  max_unit: whole,
  step_size: Type.Integer({ minimum: 1 }),
  allocation_ratio: Type.Number({ minimum: 0 }),
});

const provider = Type.Object({
  uuid: text,
  name: text,
  parent: orNull(text),
  inventories: Type.Record(text, inventory),
  traits: texts,
  aggregates: texts,
});

/** One for each hypervisor. A service that manages several, as for bare metal, gives several. */
const host = Type.Object({
  /** Unique. It is the service's host if that has one hypervisor, and else the hypervisor's own name. */
  name: text,
  /** The host of its compute service, which is what a migration and a change of status name. */
  service: text,
  /** The UUID of its root provider. */
  provider: text,
  cell: orNull(text),
  zone: text,
  disabled: yesOrNo,
  up: yesOrNo,
  simulated: yesOrNo,
  hypervisor: Type.Object({ type: text, version: whole }),
  /** Only Berth tells these two. Without them, they follow from the provider's traits. */
  capabilities: Type.Optional(Type.Record(Type.Enum(CAPABILITIES), texts)),
  image_formats: Type.Optional(texts),
  /** Only Berth tells these three. */
  failed_builds: Type.Optional(whole),
  io_ops: Type.Optional(whole),
  plugs_guests: Type.Optional(yesOrNo),
  /** How far Nova's `disk_available_least` is below its `free_disk_gb`. Its scheduler weighs the lesser. */
  disk_shortfall_gb: Type.Optional(whole),
  /** It may hold servers that could not be listed, so nothing may take it for empty. Their claims are `other_claims`. */
  has_unlisted_servers: Type.Optional(yesOrNo),
});

const aggregate = Type.Object({ id: whole, uuid: text, name: text, metadata: pairs, hosts: texts });

const flavor = Type.Object({
  id: text,
  name: text,
  vcpus: whole,
  ram_mb: whole,
  root_gb: whole,
  ephemeral_gb: whole,
  swap_mb: whole,
  is_public: yesOrNo,
  extra_specs: pairs,
  /** False for one that only servers still have, because it has been changed or deleted since. Its id is then made up. */
  listed: yesOrNo,
});

const image = Type.Object({
  id: text,
  name: orNull(text),
  disk_format: text,
  min_ram_mb: whole,
  min_disk_gb: whole,
  /** Only those that bear on scheduling. */
  properties: pairs,
  /** False for one that only servers still have. */
  listed: yesOrNo,
});

const group = Type.Object({
  id: text,
  policy: Type.Enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']),
  max_per_host: Type.Integer({ minimum: 1 }),
  project: text,
});

/** A server with one of these may have a claim on two hosts. */
export const MOVING_STATUSES = new Set(['RESIZE', 'VERIFY_RESIZE', 'REVERT_RESIZE', 'MIGRATING']);

const server = Type.Object({
  id: text,
  name: text,
  project: text,
  status: text,
  /** These four name entries of the snapshot's own lists. A server that boots from a volume has no image. */
  host: orNull(text),
  flavor: text,
  image: orNull(text),
  group: orNull(text),
  /** The zone that it may not leave. */
  zone: orNull(text),
  hints: Type.Optional(Type.Record(text, texts)),
  /** What its ports need of a provider, such as a minimum bandwidth. */
  ports: Type.Optional(Type.Array(Type.Object({ id: text, resources, traits: texts }))),
  allocations,
  /** Only Berth tells these two: its ports carry real packets, and the other end of its move. */
  needs_plugging: Type.Optional(yesOrNo),
  other_host: Type.Optional(text),
});

const carrier = { id: text, physical_network: orNull(text), category: orNull(text) };

/** A bare-metal node. Its host, if it has one, is that whose provider has the same UUID. */
const node = Type.Object({
  uuid: text,
  name: orNull(text),
  resource_class: orNull(text),
  traits: texts,
  architecture: orNull(text),
  provision_state: text,
  maintenance: yesOrNo,
  protected: yesOrNo,
  has_instance: yesOrNo,
  has_vifs: yesOrNo,
  ports: Type.Array(
    Type.Object({
      ...carrier,
      vendor: orNull(text),
      group: orNull(text),
      pxe_enabled: yesOrNo,
      may_bond: yesOrNo,
      cabled: yesOrNo,
    }),
  ),
  /** Only static ones. */
  port_groups: Type.Array(Type.Object({ ...carrier, standalone_ports_supported: yesOrNo })),
});

const network = Type.Object({ id: text, name: orNull(text), tags: texts, physical_networks: texts });

const shareType = Type.Object({ id: text, name: text, is_public: yesOrNo, extra_specs: pairs });

const scalar = Type.Union([text, Type.Number(), yesOrNo]);
export const poolCapability = Type.Union([scalar, Type.Array(scalar)]);
const pool = Type.Object({ name: text, capabilities: Type.Record(text, poolCapability) });

export const snapshotSchema = Type.Object({
  format: Type.Literal(SNAPSHOT_FORMAT),
  version: Type.Literal(SNAPSHOT_VERSION),
  taken_at: text,
  anonymised: yesOrNo,
  /** What could not be read or had to be assumed, a sentence each. Every answer from the snapshot repeats them. */
  gaps: texts,
  providers: Type.Array(provider),
  /** What others than the servers hold: moves under way, and claims that have leaked. */
  other_claims: Type.Array(Type.Object({ consumer: text, allocations })),
  hosts: Type.Array(host),
  aggregates: Type.Array(aggregate),
  flavors: Type.Array(flavor),
  images: Type.Array(image),
  groups: Type.Array(group),
  servers: Type.Array(server),
  /** These four are absent when their service could not be read. */
  nodes: Type.Optional(Type.Array(node)),
  networks: Type.Optional(Type.Array(network)),
  share_types: Type.Optional(Type.Array(shareType)),
  pools: Type.Optional(Type.Array(pool)),
  /** Only Berth tells it: a new server with a port would need a host that plugs guests. */
  real_networks: Type.Optional(yesOrNo),
  /** Only Berth tells them: by section and name, each as its configuration file would spell it. */
  scheduler_options: Type.Optional(Type.Record(text, pairs)),
});

export type Snapshot = Static<typeof snapshotSchema>;
export type SnapshotProvider = Static<typeof provider>;
export type SnapshotHost = Static<typeof host>;
export type SnapshotFlavor = Static<typeof flavor>;
export type SnapshotImage = Static<typeof image>;
export type SnapshotNode = Static<typeof node>;
export type SnapshotServer = Static<typeof server>;
