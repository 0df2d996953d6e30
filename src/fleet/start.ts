import { Registry } from 'prom-client';
import type { Clock } from '../base/clock.ts';
import { unavailable } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { option, type OptionTable, type Settings } from '../base/options.ts';
import { periodically } from '../base/periodic.ts';
import { migrate, type Database } from '../store/index.ts';
import { agentImageRoutes } from './agent-image-routes.ts';
import { agentRoutes } from './agent-routes.ts';
import { auditGuests, hasGuest } from './audit.ts';
import { Bell } from '../base/bell.ts';
import type { FleetContext } from './context.ts';
import { joinTokenPurge } from './enrolment.ts';
import type { Fleet, FleetListener, ImageDepot } from './fleet.ts';
import { hostRoutes } from './host-routes.ts';
import { attach } from './local-link.ts';
import { addFleetGauges } from './metrics.ts';
import { adoptGuests, desiredSpecs, findObject, specOf, tombstonePurge } from './objects.ts';
import { ensure } from './orders.ts';
import { Presence } from './presence.ts';
import { ask, questionPurge } from './questions.ts';
import { hypervisorHosts, membersOf, selectHosts } from './registry.ts';
import { auditHeld, fleetSchemas } from './restores.ts';
import { fleetShares } from './shares.ts';
import { declareSimulatedHosts } from './simulators.ts';
import { CHANNELS } from './tables.ts';

/** How long a caller waits before looking for itself, in case a wake-up was lost. */
const LOOK_AGAIN_MS = 1_000;

export const fleetOptions = {
  DEFAULT: {
    service_down_time: option.integer(60, 'Seconds of silence after which a host is marked down.', { min: 1 }),
  },
} satisfies OptionTable;

export interface FleetDependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings<typeof fleetOptions>;
  readonly images: ImageDepot;
  readonly metrics?: Registry;
}

/** Starts what runs without being asked, and returns the function that ends it. */
function startBackground(context: FleetContext): () => Promise<void> {
  const { db, log, presence, localAgents, replies, work } = context;
  const loops = [
    periodically(context, 'checking heartbeats', presence.beatMs, () => presence.sweep([...localAgents.keys()])),
    periodically(context, 'waking callers', LOOK_AGAIN_MS, () => {
      replies.ringAll();
      return Promise.resolve();
    }),
  ];
  const subscriptions = [
    db.listen(CHANNELS.replies, (key) => replies.ring(key)),
    db.listen(CHANNELS.work, (agentId) => work.ring(agentId)),
    db.listen(CHANNELS.shareBackends, () => {
      for (const listener of context.listeners) listener.shareBackendsChanged?.();
    }),
    db.listen(CHANNELS.agents, (agentId) => {
      db.write((tx) => presence.load(tx, agentId)).catch((err: unknown) => {
        log.debug({ err }, 'news of an agent must wait for the next check of heartbeats');
      });
    }),
  ];
  return async () => {
    for (const unsubscribe of subscriptions) unsubscribe();
    await Promise.all(loops.map((loop) => loop.stop()));
  };
}

export async function startFleet(deps: FleetDependencies): Promise<Fleet> {
  const { db, clock, log, settings, images, metrics = new Registry() } = deps;
  for (const schema of fleetSchemas) await migrate(db, schema);
  const presence = new Presence({ db, clock, log }, settings.DEFAULT.service_down_time * 1000);
  await db.write((tx) => presence.load(tx));

  const listeners: Partial<FleetListener>[] = [];
  const stopping = new AbortController();
  const context: FleetContext = {
    db,
    clock,
    log,
    presence,
    listeners,
    localAgents: new Map(),
    replies: new Bell(),
    work: new Bell(),
    stopping: stopping.signal,
  };
  presence.onChange((_host, up) => {
    if (!up) context.replies.ringAll();
  });
  addFleetGauges(metrics, context);
  const stopBackground = startBackground(context);

  return {
    berthRoutes: [...hostRoutes(context), ...agentRoutes(context), ...agentImageRoutes(context, images)],
    simulation: {
      declare: (heir, hosts) => declareSimulatedHosts(context, heir, hosts),
      hosts: async (agentId) =>
        membersOf(await db.read((tx) => selectHosts(tx).where('agent_id', '=', agentId).execute())),
      adoptGuests,
      async poolsInUse() {
        const shares = await db.read((tx) => desiredSpecs(tx, 'share'));
        return new Set(shares.map(({ host, spec }) => `${host}@${spec.backend}#${spec.pool}`));
      },
      attach: (agent) => attach(context, agent),
    },
    shares: fleetShares(context),
    listen(listener) {
      listeners.push(listener);
    },
    hosts: hypervisorHosts,
    isUp: (host) => presence.isUp(host),
    hearOf: (hosts) => presence.hearOf(hosts),
    lastSeenAt: (host) => presence.lastSeenAt(host),
    onLivenessChange: (hear) => presence.onChange(hear),
    async ensureGuest(host, guest, order) {
      const reached = await ensure(context, { host, kind: 'guest', id: guest.id }, guest, order);
      return { power: (specOf<'guest'>(reached?.spec ?? null) ?? guest).power };
    },
    async ensureGuestGone(host, id, order) {
      await ensure(context, { host, kind: 'guest', id }, null, order);
    },
    consoleLog: async (host, guestId, signal) =>
      (await ask(context, host, { type: 'console-log', guestId }, signal)).text ?? '',
    desiredGuests: (tx, id) => desiredSpecs(tx, 'guest', { id }),
    hasGuest: (host, id, signal) => hasGuest(context, host, id, signal),
    desiredPower: async (tx, host, id) =>
      specOf<'guest'>((await findObject(tx, { host, kind: 'guest', id }))?.spec ?? null)?.power,
    purges: [tombstonePurge(db), questionPurge(db), joinTokenPurge(db)],
    audit: async () => [...(await db.read(auditHeld)), ...(await auditGuests(context))],
    stop() {
      stopping.abort(unavailable('Berth is shutting down.'));
      context.replies.ringAll();
      context.work.ringAll();
      return stopBackground();
    },
  };
}
