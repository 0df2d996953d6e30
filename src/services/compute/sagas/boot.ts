import type { HostFailure } from '../../../fleet/index.ts';
import type { SagaDefinition, Step, StepContext } from '../../../saga/index.ts';
import type { Networks } from '../../network/index.ts';
import type { MappingRow } from '../db/mapping-table.ts';
import { findMapping, specOf, updateMapping } from '../db/mappings.ts';
import { buryServer, isOvertaken } from '../db/server-copies.ts';
import { recordAction, recordEvent, type Action } from '../db/server-history.ts';
import { changeServer, eraseServer, insertServer } from '../db/servers.ts';
import { atRest } from '../model/server.ts';
import { buildFailed } from '../notifications/lifecycle.ts';
import { NoValidHost, type Scheduler } from '../scheduler/scheduler.ts';
import { faultOfHost, hostFailureOf } from './faults.ts';
import { SCHEDULE_EVENT, placeStep, type BootInput } from './place.ts';
import { mappingOf, recordOf, type ServerWorld } from './world.ts';

const BUILD_EVENT = 'compute__do_build_and_run_instance';

export interface BootWorld extends ServerWorld {
  readonly scheduler: Scheduler;
  readonly networks: Networks;
}

/** The record moves into its cell before a guest exists, so that no guest is ever without one. */
export const bootSaga = (world: BootWorld): SagaDefinition<BootInput> => ({
  name: 'server.boot',
  version: 1,
  steps: [placeStep(world), enterCell(world), spawn(world), activate(world)],
  pointOfNoReturn: 'activate',
});

type PlacedMapping = MappingRow & { host: string; cell: string };

async function placedMapping(world: BootWorld, { serverId }: Action): Promise<PlacedMapping> {
  const mapping = await mappingOf(world, serverId);
  const { host, cell } = mapping;
  if (host === null || cell === null) throw new Error(`Server ${serverId} has no host.`);
  return { ...mapping, host, cell };
}

/** Another replica may have chosen a host that this one has not heard of yet. */
async function zoneOf({ hosts }: BootWorld, host: string): Promise<string> {
  if (!hosts.named(host)) await hosts.catchUp();
  const known = hosts.named(host);
  if (!known) throw new Error(`Host ${host} is not registered.`);
  return known.zone;
}

const enterCell = (world: BootWorld): Step<BootInput> => ({
  name: 'enter-cell',

  async run({ fence, finish }, { action }) {
    const mapping = await placedMapping(world, action);
    const { id, host, cell } = mapping;
    if (mapping.home !== null) return;
    const [server, zone] = await Promise.all([recordOf(world, mapping), zoneOf(world, host)]);
    const at = world.clock.now();
    await world.cells.write(cell, async (tx) => {
      if (await isOvertaken(tx, id, fence)) throw new Error(`The boot of ${id} has gone on without this step.`);
      if (!(await insertServer(tx, { ...server, host, zone, task_state: 'spawning', fence, updated_at: at }))) return;
      await recordAction(tx, action);
      await recordEvent(tx, action, { name: SCHEDULE_EVENT, at, outcome: 'success' });
      await recordEvent(tx, action, { name: BUILD_EVENT, host, at });
    });
    await finish(async (tx) => {
      await updateMapping(tx, id, { home: cell });
      await eraseServer(tx, id);
      await world.networks.bindPorts(tx, id, { host, zone });
    });
  },

  // Once the mapping points at the cell, the record stays there, and goes to ERROR in place.
  async undo({ fence }, { action }) {
    const { id, home, cell } = await mappingOf(world, action.serverId);
    if (home === null && cell !== null) await world.cells.write(cell, (tx) => buryServer(tx, id, fence));
  },
});

/** Cleans up after a host that failed, and moves the claim and the ports to an alternate. */
async function reschedule(
  world: BootWorld,
  context: StepContext,
  action: Action,
  mapping: PlacedMapping,
  failure: HostFailure,
) {
  const { cells, clock, runner, hosts, networks, scheduler } = world;
  const { id, host, cell } = mapping;
  const fault = faultOfHost(failure, clock.now());
  await runner.ensureGone(host, id, context);
  await cells.write(cell, async (tx) => {
    if (!(await changeServer(tx, id, context.fence, { updated_at: fault.at }))) return;
    await recordEvent(tx, action, { name: BUILD_EVENT, host, at: fault.at, outcome: fault });
  });
  const announce = await world.herald.prepare(action);
  const next = await context.write(async (tx) => {
    await hosts.recordBuild(tx, host, 'failed');
    // The ports' demands may have changed during the build.
    const latest = (await findMapping(tx, id)) ?? mapping;
    const placed = await scheduler.reschedule(tx, specOf(latest), id, fault.details);
    if (placed) await networks.bindPorts(tx, id, placed);
    await announce(tx, buildFailed(mapping, fault, Boolean(placed)));
    return placed;
  });
  if (!next) {
    const cause = 'Exceeded maximum number of retries: each host that was tried failed to build the server.';
    throw new NoValidHost(`No valid host was found. ${cause} The last said: ${fault.message}`);
  }
  await cells.write(cell, async (tx) => {
    if (!(await changeServer(tx, id, context.fence, { host: next.host, zone: next.zone }))) return;
    await recordEvent(tx, action, { name: BUILD_EVENT, host: next.host, at: clock.now() });
  });
}

const spawn = (world: BootWorld): Step<BootInput> => ({
  name: 'spawn',
  timeoutMs: world.hostTimeoutMs,

  // The mapping says which host is being tried, so after a crash this carries on with the same one.
  async run(context, { action }) {
    for (;;) {
      const mapping = await placedMapping(world, action);
      const wanted = { server: await recordOf(world, mapping), power: 'running' } as const;
      const endIo = world.hosts.beginIo(mapping.host);
      const failure = await hostFailureOf(world.runner.ensure(mapping.host, wanted, context)).finally(endIo);
      if (!failure) return context.finish((tx) => world.hosts.recordBuild(tx, mapping.host, 'succeeded'));
      await reschedule(world, context, action, mapping, failure);
    }
  },

  async undo(context, { action }) {
    const { id, host } = await mappingOf(world, action.serverId);
    if (host !== null) await world.runner.ensureGone(host, id, context);
  },
});

const activate = (world: BootWorld): Step<BootInput> => ({
  name: 'activate',

  async run({ fence }, { action }) {
    const { id, host, cell } = await placedMapping(world, action);
    const zone = await zoneOf(world, host);
    const at = world.clock.now();
    await world.cells.write(cell, async (tx) => {
      if (!(await changeServer(tx, id, fence, { ...atRest('running'), host, zone, launched_at: at, updated_at: at })))
        return;
      await recordEvent(tx, action, { name: BUILD_EVENT, host, at, outcome: 'success' });
    });
  },
});
