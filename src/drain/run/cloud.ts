import { Type, type Static, type TSchema } from 'typebox';
import { Compile } from 'typebox/schema';
import { OperatorError } from '../../base/errors.ts';
import { throwAsRefusal } from '../../client/cloud-error.ts';
import { inventoriesReply, isTransient, retrying, unlessGone } from '../../placement-client/index.ts';

/** A login to a cloud, as the commands make one. */
export interface Login {
  request(
    service: string,
    method: string,
    path: string,
    options: { body?: unknown; version: string },
  ): Promise<unknown>;
}

/** Train's, the first at which a migration says who asked for it. */
const VERSIONS = { compute: '2.80', placement: '1.14' };
const EVENT_DETAILS = '2.84';

const text = Type.String();
const maybeText = Type.Optional(Type.Union([text, Type.Null()]));
const amount = Type.Number();

// A server or a service of a cell that is down has little more than the status UNKNOWN.
const server = Type.Object({
  id: text,
  name: Type.Optional(text),
  status: text,
  'OS-EXT-SRV-ATTR:host': maybeText,
  'OS-EXT-STS:task_state': maybeText,
  'OS-EXT-STS:power_state': Type.Optional(amount),
  flavor: Type.Optional(Type.Object({ original_name: text, vcpus: amount, ram: amount, disk: amount })),
});
const migration = Type.Object({
  id: amount,
  uuid: text,
  instance_uuid: text,
  status: text,
  migration_type: maybeText,
  source_compute: maybeText,
  dest_compute: maybeText,
  user_id: maybeText,
  created_at: text,
});
const service = Type.Object({
  id: Type.Optional(text),
  host: text,
  status: text,
  state: Type.Optional(text),
  disabled_reason: maybeText,
});
const event = Type.Object({ result: maybeText, details: maybeText, traceback: maybeText });

const shaped = <S extends TSchema>(schema: S) => {
  const compiled = Compile(schema);
  return (value: unknown): value is Static<S> => compiled.Check(value);
};
const replies = {
  server: shaped(Type.Object({ server })),
  servers: shaped(Type.Object({ servers: Type.Array(server), servers_links: Type.Optional(Type.Unknown()) })),
  migrations: shaped(
    Type.Object({ migrations: Type.Array(migration), migrations_links: Type.Optional(Type.Unknown()) }),
  ),
  services: shaped(Type.Object({ services: Type.Array(service) })),
  hypervisor: shaped(Type.Object({ hypervisor: Type.Object({ hypervisor_type: text }) })),
  flavor: shaped(Type.Object({ flavor: Type.Object({ name: text, vcpus: amount, ram: amount, disk: amount }) })),
  actions: shaped(Type.Object({ instanceActions: Type.Array(Type.Object({ request_id: text })) })),
  action: shaped(Type.Object({ instanceAction: Type.Object({ events: Type.Optional(Type.Array(event)) }) })),
  inventories: shaped(inventoriesReply),
  holders: shaped(Type.Object({ allocations: Type.Record(text, Type.Unknown()) })),
  usages: shaped(Type.Object({ usages: Type.Record(text, amount) })),
};

export type Migration = Static<typeof migration>;
export type Service = Static<typeof service>;
export type Amounts = ReadonlyMap<string, number>;

export interface Sizes {
  readonly name: string;
  readonly vcpus: number;
  readonly ram: number;
  readonly disk: number;
}

export interface Server {
  readonly id: string;
  readonly name: string;
  readonly status: string;
  /** That of its compute service. */
  readonly host: string | undefined;
  readonly task: string | undefined;
  readonly power: number | undefined;
  readonly flavor: Sizes | undefined;
}

const serverOf = ({ id, name = id, status, flavor, ...view }: Static<typeof server>): Server => ({
  id,
  name,
  status,
  host: view['OS-EXT-SRV-ATTR:host'] ?? undefined,
  task: view['OS-EXT-STS:task_state'] ?? undefined,
  power: view['OS-EXT-STS:power_state'],
  flavor: flavor && { ...flavor, name: flavor.original_name },
});

const part = encodeURIComponent;

export type Cloud = ReturnType<typeof cloudOf>;

/** What a drain asks of a cloud. A failure is a `Refusal`, and all but `act` try again after a passing one. */
export function cloudOf(login: Login, retryPausesMs: readonly number[]) {
  type Api = keyof typeof VERSIONS;
  const once = (api: Api, method: string, path: string, body?: unknown, version = VERSIONS[api]) =>
    login.request(api, method, path, { body, version }).catch(throwAsRefusal);
  const send: typeof once = (...request) => retrying(retryPausesMs, isTransient, () => once(...request));

  async function get<T>(api: Api, path: string, fits: (reply: unknown) => reply is T, version?: string): Promise<T> {
    const reply = await send(api, 'GET', path, undefined, version);
    if (fits(reply)) return reply;
    throw new OperatorError(`The ${api} service's answer to GET ${path} is not in the form of its API.`);
  }

  return {
    async server(id: string): Promise<Server | undefined> {
      const reply = await get('compute', `/servers/${part(id)}`, replies.server).catch(unlessGone);
      return reply && serverOf(reply.server);
    },

    async serversOn(host: string): Promise<Server[]> {
      const found: Server[] = [];
      for (let marker = ''; ;) {
        const page = await get('compute', `/servers/detail?all_tenants=1&host=${part(host)}${marker}`, replies.servers);
        found.push(...page.servers.map(serverOf));
        const last = page.servers.at(-1);
        if (!last || page.servers_links === undefined) return found;
        marker = `&marker=${part(last.id)}`;
      }
    },

    /** Of one server, or of the whole cloud. */
    async newestMigration(serverId?: string): Promise<Migration | undefined> {
      // Nova drops the hidden copy of a move between cells after it has applied the limit, so 1 could give none.
      const query = `limit=5${serverId === undefined ? '' : `&instance_uuid=${part(serverId)}`}`;
      return (await get('compute', `/os-migrations?${query}`, replies.migrations)).migrations[0];
    },

    async migrationsIn(status: string): Promise<Migration[]> {
      const found: Migration[] = [];
      for (let marker = ''; ;) {
        const page = await get('compute', `/os-migrations?status=${status}${marker}`, replies.migrations);
        found.push(...page.migrations);
        const last = page.migrations.at(-1);
        if (!last || page.migrations_links === undefined) return found;
        marker = `&marker=${part(last.uuid)}`;
      }
    },

    async services(host?: string): Promise<Service[]> {
      const query = `binary=nova-compute${host === undefined ? '' : `&host=${part(host)}`}`;
      return (await get('compute', `/os-services?${query}`, replies.services)).services;
    },

    /** Berth says so in the type of the hypervisor, which has its provider's UUID. */
    async isSimulated(provider: string): Promise<boolean> {
      const reply = await get('compute', `/os-hypervisors/${part(provider)}`, replies.hypervisor).catch(unlessGone);
      return /simulated/i.test(reply?.hypervisor.hypervisor_type ?? '');
    },

    disable: (serviceId: string, reason: string) =>
      send('compute', 'PUT', `/os-services/${part(serviceId)}`, { status: 'disabled', disabled_reason: reason }),

    flavor: async (id: string): Promise<Sizes | undefined> =>
      (await get('compute', `/flavors/${part(id)}`, replies.flavor).catch(unlessGone))?.flavor,

    /** What a provider has left, by resource class. Absent if there is no such provider. */
    async room(provider: string): Promise<Amounts | undefined> {
      const path = `/resource_providers/${part(provider)}`;
      const both = await Promise.all([
        get('placement', `${path}/inventories`, replies.inventories),
        get('placement', `${path}/usages`, replies.usages),
      ]).catch(unlessGone);
      if (!both) return undefined;
      const [{ inventories }, { usages }] = both;
      return new Map(
        Object.entries(inventories).map(([name, { total, reserved, allocation_ratio }]) => [
          name,
          Math.floor((total - reserved) * allocation_ratio) - (usages[name] ?? 0),
        ]),
      );
    },

    /** The consumers that have a claim on a provider. */
    async holders(provider: string): Promise<string[]> {
      const path = `/resource_providers/${part(provider)}/allocations`;
      return Object.keys((await get('placement', path, replies.holders).catch(unlessGone))?.allocations ?? {});
    },

    act: (id: string, body: object) => once('compute', 'POST', `/servers/${part(id)}/action`, body),

    /** Why the server's last action failed, if the cloud says. */
    async lastFault(id: string): Promise<string | undefined> {
      const path = `/servers/${part(id)}/os-instance-actions`;
      const [last] = (await get('compute', `${path}?limit=1`, replies.actions)).instanceActions;
      if (!last) return undefined;
      const { instanceAction } = await get(
        'compute',
        `${path}/${part(last.request_id)}`,
        replies.action,
        EVENT_DETAILS,
      );
      return instanceAction.events?.find(({ result, details }) => result === 'Error' && details)?.details ?? undefined;
    },
  };
}
