// What travels over HTTP between an agent and the control plane. Each side checks what the other sends.
import { Type, type Static, type TProperties, type TSchema } from 'typebox';
import { CAPABILITIES, DEVICE_PROPERTIES } from './device-models.ts';
import { CARRIED_DISKS } from './guest.ts';
import { CONSOLE_LOG_BYTES, FAILURE_KINDS, MAX_FAILURE_LENGTH, type ObjectKind } from './messages.ts';
import { BACKEND_NAME, BACKEND_NAME_RULE, HOST_NAME, HOST_NAME_RULE, ZONE_NAME, ZONE_NAME_RULE } from './names.ts';

/** Below `/berth`. */
export const AGENT_PATHS = {
  join: '/v1/agent/join',
  report: '/v1/agent/report',
  poll: '/v1/agent/poll',
  results: '/v1/agent/results',
  answers: '/v1/agent/answers',
  images: '/v1/agent/images',
} as const;

/** The formats in which a host may upload a disk. */
export const UPLOAD_FORMATS = ['qcow2', 'raw'] as const;

export type UploadFormat = (typeof UPLOAD_FORMATS)[number];

export const MAX_RESULTS = 50;
const MAX_OBJECTS = 5_000;

const exactly = <Properties extends TProperties>(properties: Properties) =>
  Type.Object(properties, { additionalProperties: false });

const each = <Key extends string, Value extends TSchema>(keys: readonly Key[], value: Value) =>
  exactly(Object.fromEntries(keys.map((key) => [key, value])) as Record<Key, Value>);

const count = (minimum: number) => Type.Integer({ minimum, maximum: 2 ** 31 - 1 });
const large = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
/** Safe as part of a file name. */
const word = Type.String({ pattern: '^\\w[\\w-]{0,63}$' });
const words = Type.Array(word, { maxItems: 100 });
const power = Type.Enum(['running', 'stopped']);
const message = Type.String({ maxLength: MAX_FAILURE_LENGTH + 3 });
const CLASSES = ['VCPU', 'MEMORY_MB', 'DISK_GB'] as const;

const backendName = Type.String({ pattern: BACKEND_NAME.source, description: BACKEND_NAME_RULE });
const zoneName = Type.String({ pattern: ZONE_NAME.source, description: ZONE_NAME_RULE });
const shareBackends = Type.Array(exactly({ name: backendName, zone: Type.Optional(zoneName) }), { maxItems: 100 });

const computeReport = exactly({
  vcpus: count(1),
  memoryMb: count(1),
  diskGb: count(1),
  allocationRatio: each(CLASSES, Type.Optional(Type.Number({ exclusiveMinimum: 0, maximum: 1e6 }))),
  reserved: each(CLASSES, Type.Optional(count(0))),
  capabilities: each(CAPABILITIES, words),
  imageFormats: words,
  traits: Type.Array(Type.String({ pattern: '^[A-Z0-9_]{1,255}$' }), { maxItems: 1_000 }),
  hypervisor: exactly({ type: word, version: count(0) }),
  gateway: Type.Boolean(),
  plugsGuests: Type.Optional(Type.Boolean()),
  shareBackends: Type.Optional(shareBackends),
});

const report = Type.Union([computeReport, exactly({ shareBackends })]);

const image = exactly({ id: word, format: word, bytes: large, sha512: Type.String({ pattern: '^[0-9a-f]{128}$' }) });

/** No part of the path starts with a dot, so it cannot lead out of the drive. */
const driveFile = exactly({ path: Type.String({ pattern: '^\\w[\\w.-]*(/\\w[\\w.-]*)*$' }), data: Type.String() });

const nic = exactly({ portId: word, mac: Type.String({ pattern: '^[0-9a-f]{2}(:[0-9a-f]{2}){5}$' }), mtu: count(1) });

const guestSpec = exactly({
  id: word,
  vcpus: count(1),
  memoryMb: count(1),
  rootGb: count(0),
  ephemeralGb: count(0),
  swapMb: count(0),
  image,
  devices: each(Object.keys(DEVICE_PROPERTIES), Type.Optional(word)),
  power,
  diskId: Type.String(),
  bootId: Type.String(),
  shutdownSeconds: Type.Number({ minimum: 0 }),
  configDrive: Type.Optional(Type.Array(driveFile)),
  nics: Type.Optional(Type.Array(nic)),
  disksFrom: Type.Optional(Type.Union([Type.Literal('host'), each(CARRIED_DISKS, Type.Optional(image))])),
  keptDiskId: Type.Optional(Type.String()),
  parked: Type.Optional(each(CARRIED_DISKS, Type.Optional(word))),
});

const shareSpec = exactly({
  id: word,
  backend: backendName,
  pool: backendName,
  sizeGb: count(1),
  thin: Type.Boolean(),
  clients: Type.Array(
    exactly({ address: Type.String({ pattern: '^[0-9a-f.:]{2,45}(/\\d{1,3})?$' }), level: Type.Enum(['rw', 'ro']) }),
  ),
  mustExist: Type.Optional(Type.Boolean()),
});

export const SPEC_SCHEMAS = { guest: guestSpec, share: shareSpec } satisfies Record<ObjectKind, TSchema>;

const shareState = exactly({ exportLocations: Type.Array(Type.String({ maxLength: 1_024 }), { maxItems: 100 }) });

const gigabytes = Type.Union([Type.Number({ minimum: 0 }), Type.Null()]);
const capability = Type.Union([Type.String({ maxLength: 4_096 }), Type.Number(), Type.Boolean(), Type.Null()]);
const pool = exactly({
  name: backendName,
  totalGb: gigabytes,
  freeGb: gigabytes,
  capabilities: Type.Record(Type.String(), Type.Union([capability, Type.Array(capability, { maxItems: 100 })]), {
    maxProperties: 200,
  }),
});

const ticket = { kind: Type.Enum(['guest', 'share']), id: word, fence: large, revision: large };
const protocol = count(1);

export const joinRequest = exactly({
  protocol,
  token: Type.String({ maxLength: 200 }),
  /** The agent chooses it and stores it first, so that a lost reply does not waste the token. */
  credential: Type.String({ pattern: '^[\\w-]{43}$', description: '32 random bytes in base64url' }),
  name: Type.String({ pattern: HOST_NAME.source, description: HOST_NAME_RULE }),
  report,
});

export const reportRequest = exactly({ protocol, report });

/** The reply to a join and to a report. */
export const membership = Type.Object({
  name: Type.String(),
  uuid: word,
  cell: Type.String(),
  zone: Type.Optional(Type.String()),
});

export const pollRequest = exactly({
  protocol,
  /** Asks for the whole desired state, at once, and not only for what is still to do. */
  everything: Type.Boolean(),
  /** The ticket keys and question ids that the agent is already working on. */
  holding: Type.Array(Type.String({ maxLength: 200 }), { maxItems: MAX_OBJECTS }),
});

export const pollReply = Type.Object({
  // Each spec is checked apart, so that a bad one fails its own order and no other.
  orders: Type.Array(
    Type.Object({
      ...ticket,
      spec: Type.Unknown(),
      restore: Type.Optional(Type.Object({ id: word, revision: large })),
    }),
  ),
  questions: Type.Array(
    Type.Object({
      id: word,
      question: Type.Union([
        exactly({ type: Type.Literal('console-log'), guestId: word }),
        exactly({ type: Type.Literal('guests') }),
        exactly({ type: Type.Enum(['pools', 'volumes']), backend: backendName }),
      ]),
    }),
  ),
});

export const resultsRequest = exactly({
  protocol,
  results: Type.Array(
    Type.Union([
      exactly({ ...ticket, kind: Type.Literal('guest'), state: Type.Union([exactly({ power }), Type.Null()]) }),
      exactly({ ...ticket, kind: Type.Literal('share'), state: Type.Union([shareState, Type.Null()]) }),
      exactly({ ...ticket, failure: exactly({ kind: Type.Enum(FAILURE_KINDS), message }) }),
    ]),
    { maxItems: MAX_RESULTS },
  ),
});

export const answerRequest = exactly({
  protocol,
  id: word,
  answer: exactly({
    text: Type.Optional(Type.String({ maxLength: CONSOLE_LOG_BYTES })),
    guests: Type.Optional(Type.Array(exactly({ id: word, power }), { maxItems: MAX_OBJECTS })),
    pools: Type.Optional(Type.Array(pool, { maxItems: MAX_OBJECTS })),
    volumes: Type.Optional(Type.Array(exactly({ id: word, pool: backendName }), { maxItems: MAX_OBJECTS })),
    error: Type.Optional(message),
  }),
});

export type Membership = Static<typeof membership>;
export type PollReply = Static<typeof pollReply>;
