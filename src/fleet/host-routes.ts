import { Type } from 'typebox';
import { isoSeconds } from '../base/clock.ts';
import { notFound } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { closed, route, type Route, type RuleTable } from '../http/index.ts';
import { CELL_NAME_RULE, HOST_NAME, HOST_NAME_RULE, ZONE_NAME, ZONE_NAME_RULE } from '../protocol/names.ts';
import { CELL_NAME, type ReadTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { issueJoinToken } from './enrolment.ts';
import type { FleetMember } from './fleet.ts';
import type { Presence } from './presence.ts';
import { membersOf, removeHosts, selectHosts } from './registry.ts';
import { release } from './restores.ts';
import type { HostRow } from './tables.ts';

const TOKEN_SECONDS = { usual: 3_600, most: 7 * 24 * 3_600 };

export const fleetRules: RuleTable = {
  'berth:hosts:list': 'rule:context_is_admin',
  'berth:hosts:show': 'rule:context_is_admin',
  'berth:hosts:delete': 'rule:context_is_admin',
  'berth:holds:delete': 'rule:context_is_admin',
  'berth:join_tokens:create': 'rule:context_is_admin',
};

function summary(presence: Presence, { name, uuid, cell, zone, simulated, report }: FleetMember) {
  const compute = report.hypervisor && report;
  const lastSeenAt = presence.lastSeenAt(name);
  return {
    name,
    uuid,
    cell,
    zone: zone ?? null,
    simulated,
    state: presence.isUp(name) ? 'up' : 'down',
    last_seen_at: lastSeenAt === undefined ? null : isoSeconds(lastSeenAt),
    hypervisor_type: compute?.hypervisor.type ?? null,
    hypervisor_version: compute?.hypervisor.version ?? null,
    vcpus: compute?.vcpus ?? null,
    memory_mb: compute?.memoryMb ?? null,
    disk_gb: compute?.diskGb ?? null,
    share_backends: report.shareBackends?.map((backend) => backend.name) ?? [],
  };
}

export type HostSummary = ReturnType<typeof summary>;

const detail = (presence: Presence, host: FleetMember) => ({
  ...summary(presence, host),
  ...(host.report.hypervisor && {
    allocation_ratio: host.report.allocationRatio,
    reserved: host.report.reserved,
    ...host.report.capabilities,
    image_formats: host.report.imageFormats,
    traits: host.report.traits,
    gateway: host.report.gateway,
    plugs_guests: host.report.plugsGuests ?? false,
  }),
});

async function hostNamed(tx: ReadTx, name: string): Promise<HostRow[]> {
  const rows = await selectHosts(tx).where('name', '=', name).execute();
  if (rows.length === 0) throw notFound(`There is no host named ${clip(name)}.`);
  return rows;
}

const optionalName = (pattern: RegExp, description: string) =>
  Type.Optional(Type.String({ pattern: pattern.source, description }));

export function hostRoutes(context: FleetContext): Route[] {
  const { db, presence } = context;
  return [
    route({
      method: 'GET',
      path: '/v1/hosts',
      summary: 'List the hosts',
      policy: 'berth:hosts:list',
      query: [],
      async handle() {
        const rows = await db.read((tx) => selectHosts(tx).orderBy('name').execute());
        await presence.hearOf(rows.map(({ name }) => name));
        return { hosts: membersOf(rows).map((host) => summary(presence, host)) };
      },
    }),

    route({
      method: 'GET',
      path: '/v1/hosts/:name',
      summary: 'Show a host',
      policy: 'berth:hosts:show',
      query: [],
      async handle({ params }) {
        const rows = await db.read((tx) => hostNamed(tx, params.name));
        await presence.hearOf([params.name]);
        return { host: membersOf(rows).map((host) => detail(presence, host))[0] };
      },
    }),

    route({
      method: 'DELETE',
      path: '/v1/hosts/:name',
      summary: 'Remove a host, and revoke its credential',
      policy: 'berth:hosts:delete',
      query: [],
      handle: ({ params }) => db.write(async (tx) => removeHosts(context, tx, await hostNamed(tx, params.name))),
    }),

    route({
      method: 'DELETE',
      path: '/v1/holds/:id',
      summary: 'Release what a restore left on hold',
      policy: 'berth:holds:delete',
      query: [],
      status: 200,
      handle: async ({ params }) => ({ hosts: await db.write((tx) => release(context, tx, params.id)) }),
    }),

    route({
      method: 'POST',
      path: '/v1/join-tokens',
      summary: 'Make a token with which one agent can join',
      policy: 'berth:join_tokens:create',
      query: [],
      status: 201,
      body: closed({
        join_token: closed({
          cell: optionalName(CELL_NAME, CELL_NAME_RULE),
          zone: optionalName(ZONE_NAME, ZONE_NAME_RULE),
          host: optionalName(HOST_NAME, HOST_NAME_RULE),
          expires_in: Type.Optional(Type.Integer({ minimum: 1, maximum: TOKEN_SECONDS.most })),
        }),
      }),
      async handle({ body }) {
        const { expires_in: seconds = TOKEN_SECONDS.usual, ...terms } = body.join_token;
        const issued = await db.write((tx) => issueJoinToken(tx, { ...terms, seconds }));
        return { join_token: { ...issued, expires_at: isoSeconds(issued.expires_at) } };
      },
    }),
  ];
}
