/*
 * What a plan file holds. It is stored as it stands, so its keys are spelled for the wire, and a released key keeps its
 * meaning. Readers ignore keys that they do not know; a change that they must not ignore raises the version.
 */
import { Type, type Static, type TSchema } from 'typebox';

export const PLAN_FORMAT = 'berth-drain-plan';
export const PLAN_VERSION = 1;

const text = Type.String();
const whole = Type.Integer({ minimum: 0 });
const orNull = <Schema extends TSchema>(schema: Schema) => Type.Union([schema, Type.Null()]);

const host = Type.Object({
  name: text,
  /** The host of its compute service, which is what a migration and a change of status name. */
  service: text,
  /** The UUID of its root provider. No other cloud has it, but a twin does. */
  provider: text,
  cell: orNull(text),
  zone: text,
});

/** A server shows its flavor's name and sizes, but not its id. The id of one that is no longer listed is made up. */
const flavor = Type.Object({
  id: text,
  name: text,
  vcpus: whole,
  ram_mb: whole,
  root_gb: whole,
  ephemeral_gb: whole,
  swap_mb: whole,
});

const group = Type.Object({
  id: text,
  policy: Type.Enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']),
  max_per_host: Type.Integer({ minimum: 1 }),
});

const move = Type.Object({
  /** The server's id. No server moves twice, so it names the move too. */
  server: text,
  name: text,
  project: text,
  /** These four are as the server is expected to be. */
  status: Type.Enum(['ACTIVE', 'SHUTOFF']),
  source: text,
  flavor,
  group: orNull(group),
  target: text,
  /** With one, the move is a resize, and else a cold migration. */
  new_flavor: orNull(flavor),
  /** False if the request cannot name the target, so that the scheduler may choose another. */
  steered: Type.Boolean(),
  /** What the server will hold, by provider and then by resource class. */
  claims: Type.Record(text, Type.Record(text, whole)),
  /** The servers, all earlier in the list, whose moves must be confirmed before this one starts. */
  after: Type.Array(text),
});

/** Servers that stay, for one reason. */
const stranded = Type.Object({
  code: text,
  reason: text,
  /** Each was checked, and would let the first of these servers move once the plan has run. Least first. */
  fixes: Type.Array(Type.Object({ summary: text, changes: Type.Array(Type.Object({ kind: text })) })),
  /** What to do, where the scheduler has no say or no fix was found. */
  advice: orNull(text),
  servers: Type.Array(Type.Object({ id: text, name: text, host: text })),
});

export const planSchema = Type.Object({
  format: Type.Literal(PLAN_FORMAT),
  version: Type.Literal(PLAN_VERSION),
  /** The snapshot that the plan was made from. An anonymised one names nothing in the cloud that it was taken of. */
  snapshot: Type.Object({ taken_at: text, anonymised: Type.Boolean() }),
  /** What is emptied, for people: `cell cell1`. */
  scope: text,
  /** What was assumed, and what the cloud must allow, a sentence each. */
  notes: Type.Array(text),
  /** The hosts to empty. The plan counts on their being disabled before its first move. */
  sources: Type.Array(host),
  /** The hosts that moves go to. */
  targets: Type.Array(host),
  moves: Type.Array(move),
  stranded: Type.Array(stranded),
});

export type Plan = Static<typeof planSchema>;
export type PlanHost = Static<typeof host>;
export type PlanFlavor = Static<typeof flavor>;
export type PlannedMove = Static<typeof move>;
export type Stranded = Static<typeof stranded>;
