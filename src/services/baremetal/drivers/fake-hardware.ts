import { sql } from 'kysely';
import type { Clock } from '../../../base/clock.ts';
import { unavailable } from '../../../base/errors.ts';
import {
  flag,
  migrate,
  purgeOf,
  tablesOf,
  type Database,
  type Purge,
  type Flag,
  type Schema,
} from '../../../store/index.ts';
import type { PowerState } from '../model/node.ts';
import { driverInfoOf } from './driver-info.ts';
import { stateAfter, type BootDevice, type HardwareDriver, type ManagedNode } from './hardware.ts';

const OPERATIONS = ['get_power', 'power_on', 'power_off', 'get_boot_device', 'set_boot_device'];
const MAX_DELAY_MS = 3_600_000;

interface MachineState {
  power: PowerState;
  boot_device: BootDevice | null;
  persistent: Flag;
}

const AS_DELIVERED: MachineState = { power: 'power off', boot_device: null, persistent: 0 };

const tables = tablesOf<{ simulated_machines: MachineState & { node_uuid: string } }>();

/** Like a real machine, one here knows nothing of its node's record, and changes in no transaction but its own. */
export const machineSchema: Schema = {
  owner: 'fake-hardware',
  migrations: [
    () => `create table simulated_machines (
      node_uuid ctext primary key,
      power ctext not null,
      boot_device ctext,
      persistent integer not null
    );`,
  ],
};

export const machinePurge = (db: Database): Purge =>
  purgeOf(db, 'simulated_machines', () => sql`not exists (select 1 from baremetal_nodes where uuid = node_uuid)`);

function behaviourOf(node: ManagedNode) {
  const info = driverInfoOf(node);
  const failing = info.read('fake_fail', `some of ${OPERATIONS.join(', ')}, with commas between`, (text) => {
    const names = text.split(/\s*,\s*/);
    return names.every((name) => OPERATIONS.includes(name)) ? names : undefined;
  });
  return { failing: failing ?? [], delayMs: info.integer('fake_delay_ms', 0, MAX_DELAY_MS) ?? 0 };
}

/** Simulated machines. Their state is in the database, so that every replica sees the same. */
export async function openFakeHardware({ db, clock }: { db: Database; clock: Clock }): Promise<HardwareDriver> {
  await migrate(db, machineSchema);

  function attempt(node: ManagedNode, operation: string, signal: AbortSignal): void {
    signal.throwIfAborted();
    if (!behaviourOf(node).failing.includes(operation)) return;
    throw unavailable(`The simulated node ${node.uuid} failed to ${operation}, as its driver_info.fake_fail asks.`);
  }

  async function read(node: ManagedNode, operation: string, signal: AbortSignal): Promise<MachineState> {
    attempt(node, operation, signal);
    const stored = await db.read((tx) =>
      tables(tx).selectFrom('simulated_machines').selectAll().where('node_uuid', '=', node.uuid).executeTakeFirst(),
    );
    return stored ?? AS_DELIVERED;
  }

  async function change(node: ManagedNode, changes: Partial<MachineState>): Promise<void> {
    await db.write((tx) =>
      tables(tx)
        .insertInto('simulated_machines')
        .values({ ...AS_DELIVERED, ...changes, node_uuid: node.uuid })
        .onConflict((clash) => clash.column('node_uuid').doUpdateSet(changes))
        .execute(),
    );
  }

  return {
    simulated: true,
    properties: {
      fake_delay_ms: 'How long each change of power takes on this simulated machine. Optional.',
      fake_fail: `What fails on this simulated machine: some of ${OPERATIONS.join(', ')}, with commas. Optional.`,
    },
    validate: (node) => Promise.resolve().then(() => void behaviourOf(node)),
    getPower: async (node, signal) => (await read(node, 'get_power', signal)).power,

    async setPower(node, target, signal, timeoutSeconds = Infinity) {
      const { delayMs } = behaviourOf(node);
      const power = stateAfter(target);
      if (delayMs > 0) await clock.sleep(Math.min(delayMs, timeoutSeconds * 1000), signal);
      if (delayMs > timeoutSeconds * 1000) {
        throw unavailable(`The simulated node ${node.uuid} did not reach ${power} in ${timeoutSeconds} s.`);
      }
      attempt(node, power === 'power on' ? 'power_on' : 'power_off', signal);
      await change(node, { power });
    },

    async getBootDevice(node, signal) {
      const { boot_device, persistent } = await read(node, 'get_boot_device', signal);
      return boot_device === null ? undefined : { device: boot_device, persistent: persistent === 1 };
    },

    async setBootDevice(node, { device, persistent }, signal) {
      attempt(node, 'set_boot_device', signal);
      await change(node, { boot_device: device, persistent: flag(persistent) });
    },
  };
}
