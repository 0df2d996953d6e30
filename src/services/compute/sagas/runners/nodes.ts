// Runs servers on bare-metal nodes. Nodes are in the API database, so the journal's own check shuts out a late order.
import { isRefusal } from '../../../../base/errors.ts';
import { HostFailure } from '../../../../fleet/index.ts';
import type { GuestSpec, Power } from '../../../../protocol/guest.ts';
import type { Publish } from '../../../../saga/index.ts';
import type { ReadTx, WriteTx } from '../../../../store/index.ts';
import {
  getNode,
  wiringOf,
  type Baremetal,
  type Node,
  type NodeListener,
  type PowerTarget,
} from '../../../baremetal/index.ts';
import { deleteNodeGuest, nodeGuests, saveNodeGuest, type NodeGuest } from '../../db/node-guests.ts';
import { instanceInfoOf, nodeDriveOf } from '../../model/node-instance.ts';
import { guestOf, type Server } from '../../model/server.ts';
import type { ServerWorld } from '../world.ts';
import type { Authority, Runner } from './runner.ts';

/** How to bring a node to some state. */
interface Course<Operation> {
  /** The operations that would get it nearer, best first. None once it is there. */
  ways(tx: WriteTx, node: Node): Promise<readonly Operation[]>;
  start(tx: WriteTx, operation: Operation): Promise<void>;
}

function waysTo(wanted: GuestSpec, guest: NodeGuest | undefined): ('deploy' | PowerTarget)[] {
  if (!guest?.isDeployed) return ['deploy'];
  const { power, bootId } = guest.spec;
  const isGentle = wanted.shutdownSeconds > 0;
  if (power === 'stopped') return wanted.power === 'stopped' ? [] : ['power on'];
  if (wanted.power === 'stopped') return isGentle ? ['soft power off', 'power off'] : ['power off'];
  if (bootId === wanted.bootId) return [];
  return isGentle ? ['soft rebooting', 'rebooting'] : ['rebooting'];
}

type NodeWorld = Pick<ServerWorld, 'db' | 'networks'> & {
  readonly baremetal: Pick<Baremetal, 'provisioner' | 'writer'>;
};

export function nodeRunner({ db, networks, baremetal: { provisioner, writer } }: NodeWorld): Runner {
  /** Tries each way once. Whatever ran before a crash is waited for, and what it reached counts. */
  async function steer<Operation extends string>(
    host: string,
    { write, signal }: Authority,
    course: Course<Operation>,
  ): Promise<void> {
    const tried = new Set<Operation>();
    async function advance(tx: WriteTx): Promise<Operation | 'arrived' | 'busy'> {
      const node = await getNode(tx, host);
      const ways = await course.ways(tx, node);
      if (node.reservation !== null) return 'busy';
      if (ways.length === 0) return 'arrived';
      const operation = ways.find((way) => !tried.has(way));
      if (!operation)
        throw new HostFailure('failed', `Node ${host}: ${node.last_error ?? 'it was changed meanwhile.'}`);
      await course.start(tx, operation).catch((error: unknown) => {
        throw isRefusal(error) && error.status < 500 ? new HostFailure('failed', error.message) : error;
      });
      return operation;
    }
    for (let outcome = await write(advance); outcome !== 'arrived'; outcome = await write(advance)) {
      if (outcome !== 'busy') tried.add(outcome);
      await provisioner.atRest(host, signal);
    }
  }

  /** The traits go in with the reservation, since they choose the rules, and the drive after it, since it has the plan. */
  async function deploy(tx: WriteTx, host: string, server: Server): Promise<void> {
    const vifIds = (await networks.portsOf(tx, [server.id])).map(({ id }) => id);
    const rebuff = await provisioner.reserve(tx, host, { uuid: server.id, info: instanceInfoOf(server), vifIds });
    if (rebuff) throw new HostFailure('failed', rebuff.text);
    const node = await getNode(tx, host);
    const configdrive = nodeDriveOf(server, await networks.addressingOf(tx, server.id), await wiringOf(tx, host));
    await writer.change(tx, node, { instance_info: { ...node.instance_info, configdrive } });
    await provisioner.deploy(tx, server.id, server.user_id);
  }

  const guestOn = async (tx: ReadTx, host: string, server_id: string) => (await nodeGuests(tx, { host, server_id }))[0];

  const deployed = async (host: string, serverId: string) => {
    const guest = await db.read((tx) => guestOn(tx, host, serverId));
    return guest?.isDeployed ? guest.spec : undefined;
  };

  return {
    ensure(host, { server, power, shutdownSeconds = 0 }, authority) {
      const wanted = guestOf(server, power, shutdownSeconds);
      return steer(host, authority, {
        ways: async (tx) => waysTo(wanted, await guestOn(tx, host, server.id)),
        async start(tx, operation) {
          const timeoutSeconds = operation.startsWith('soft') ? shutdownSeconds : undefined;
          if (operation === 'deploy') await deploy(tx, host, server);
          else await provisioner.changePower(tx, server.id, { target: operation, timeoutSeconds });
          const guest = (await guestOn(tx, host, server.id)) ?? { host, spec: wanted, isDeployed: false };
          await saveNodeGuest(tx, { ...guest, pending: wanted });
        },
      });
    },

    async ensureGone(host, serverId, authority) {
      // A node that is no longer this server's may be busy for a long time with another.
      if ((await db.read((tx) => provisioner.nodeOf(tx, serverId)))?.uuid !== host) return;
      await steer<'undeploy' | 'abandon'>(host, authority, {
        async ways(tx, node) {
          if (node.instance_uuid !== serverId) return [];
          // A machine that never ran the server holds nothing of it, and its dead BMC must not hold up the boot.
          return (await guestOn(tx, host, serverId))?.isDeployed === false ? ['undeploy', 'abandon'] : ['undeploy'];
        },
        start: (tx, way) =>
          way === 'abandon' ? provisioner.abandon(tx, serverId) : provisioner.undeploy(tx, serverId, null),
      });
    },

    powerOf: async (host, serverId) => (await deployed(host, serverId))?.power,
    has: async (host, serverId) => (await deployed(host, serverId)) !== undefined,
    guests: (tx, server_id) => nodeGuests(tx, { server_id }),
  };
}

const POWERS: Readonly<Record<string, Power>> = { 'power on': 'running', 'power off': 'stopped' };

/** Keeps each guest in step with its node, and tells of a change of power that no saga of the server asked for. */
export const followGuests =
  (powerChanged: Publish<string>): NodeListener =>
  async (tx, { before, after: node }) => {
    if (!before?.instance_uuid) return;
    if (node?.instance_uuid !== before.instance_uuid) return deleteNodeGuest(tx, before.uuid);
    const [guest] = node.reservation === null ? await nodeGuests(tx, { host: node.uuid }) : [];
    if (!guest) return;
    const reached = node.last_error === null ? guest.pending : null;
    const spec = reached ?? guest.spec;
    const power = POWERS[node.power_state ?? ''] ?? spec.power;
    if (!guest.pending && power === spec.power) return;
    const isDeployed = guest.isDeployed || reached !== null;
    await saveNodeGuest(tx, { ...guest, spec: { ...spec, power }, isDeployed, pending: null });
    if (!guest.pending && isDeployed) await powerChanged(tx, spec.id, spec.id);
  };
