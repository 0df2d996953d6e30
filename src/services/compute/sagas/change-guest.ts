import { CANCELLED, type SagaDefinition, type Step } from '../../../saga/index.ts';
import { reviseSpec } from '../db/mappings.ts';
import { recordEvent, type Action } from '../db/server-history.ts';
import { changeServer, findServer } from '../db/servers.ts';
import { kindOf, requireChangeable, type GuestChange } from '../model/guest-change.ts';
import { atRest, powerOf, shutdownSecondsOf, withPower, type Server } from '../model/server.ts';
import { beginAction, failBegun } from './actions.ts';
import { HOST_REFUSED, HostRefused, faultOf, faultOfHost, hostFailureOf } from './faults.ts';
import { mappingOf, recordOf, type ServerWorld } from './world.ts';

export interface ChangeInput {
  readonly action: Action;
  readonly change: GuestChange;
  /** Written as the change begins. A new `boot_id` restarts the guest, and a new `disk_id` rebuilds it. */
  readonly fields: Partial<Server>;
}

export interface ChangeWorld extends ServerWorld {
  readonly shutdownSeconds: number;
}

/** Start, stop, reboot and rebuild. Each writes the guest that it wants into the record, and has the host match it. */
export const changeGuestSaga = (world: ChangeWorld): SagaDefinition<ChangeInput> => ({
  name: 'server.change-guest',
  version: 1,
  steps: [begin(world), apply(world), settle(world)],
  pointOfNoReturn: 'settle',
});

const wantedPower = (server: Server, change: GuestChange) =>
  kindOf(change).power ?? (server.vm_state === 'stopped' ? 'stopped' : 'running');

const begin = (world: ChangeWorld): Step<ChangeInput> => ({
  name: 'begin',

  async run(context, input) {
    const { action, change, fields } = input;
    const mapping = await mappingOf(world, action.serverId);
    const { task, event } = kindOf(change);
    await beginAction(
      world,
      context,
      input,
      { mapping },
      {
        check: (server) => requireChangeable(server, change),
        fields: { ...fields, task_state: task },
        events: [{ name: event, host: mapping.host ?? undefined }],
      },
    );
    const { image } = fields;
    if (image) await context.finish((tx) => reviseSpec(tx, mapping.id, { image }));
  },

  // A failed rebuild may have lost the old disk, so it ends in ERROR. The others leave the server as it was, unless
  // the host made the change and then could not take it back.
  async undo(context, input, failure) {
    const mapping = await mappingOf(world, input.action.serverId);
    const power = mapping.host === null ? undefined : await world.runner.powerOf(mapping.host, mapping.id);
    const fault = faultOf(failure, world.clock.now());
    const isBroken = input.change === 'rebuild' && failure.kind !== CANCELLED;
    await failBegun(world, context, input, { mapping }, fault, (server) => ({
      ...(power && withPower(server, power)),
      ...(isBroken && { vm_state: 'error', fault }),
      task_state: null,
    }));
  },
});

const apply = (world: ChangeWorld): Step<ChangeInput> => ({
  name: 'apply',
  timeoutMs: world.hostTimeoutMs,

  async run(context, { action, change }) {
    const mapping = await mappingOf(world, action.serverId);
    const server = await recordOf(world, mapping);
    const { host } = server;
    if (host === null) throw new Error(`Server ${server.id} has no host.`);
    const { gentle, event } = kindOf(change);
    const shutdownSeconds = gentle ? shutdownSecondsOf(server, world) : 0;
    const wanted = { server, power: wantedPower(server, change), shutdownSeconds };
    const endIo = change === 'rebuild' ? world.hosts.beginIo(host) : undefined;
    const failure = await hostFailureOf(world.runner.ensure(host, wanted, context)).finally(endIo);
    if (!failure) return;
    const fault = faultOfHost(failure, world.clock.now());
    await world.cells.write(mapping.home, async (tx) => {
      if (await changeServer(tx, server.id, context.fence, {}))
        await recordEvent(tx, action, { name: event, host, at: fault.at, outcome: fault });
    });
    throw new HostRefused(fault.message);
  },

  // After a host's refusal the runner has gone back by itself. An order with the new boot id would restart the guest.
  async undo(context, { action }, failure) {
    if (failure.kind === CANCELLED || failure.kind === HOST_REFUSED) return;
    const server = await recordOf(world, await mappingOf(world, action.serverId));
    if (server.host !== null)
      await hostFailureOf(world.runner.ensure(server.host, { server, power: powerOf(server) }, context));
  },
});

const settle = (world: ChangeWorld): Step<ChangeInput> => ({
  name: 'settle',

  async run({ fence }, { action, change }) {
    const { id, home, host } = await mappingOf(world, action.serverId);
    const at = world.clock.now();
    await world.cells.write(home, async (tx) => {
      const server = await findServer(tx, id);
      if (!server) return;
      const launched = change === 'rebuild' ? { launched_at: at } : {};
      if (
        !(await changeServer(tx, id, fence, {
          ...atRest(wantedPower(server, change)),
          ...launched,
          fault: null,
          updated_at: at,
        }))
      )
        return;
      await recordEvent(tx, action, { name: kindOf(change).event, host, at, outcome: 'success' });
    });
  },
});
