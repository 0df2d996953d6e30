// Bare-metal nodes as hosts. Each is named by its UUID, as in Nova, so that renaming a node disturbs no server.
import { conflict } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import type { HostReport } from '../../../protocol/host-report.ts';
import { DEFAULT_CELL } from '../../../protocol/names.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { machineOf, wiringOf, type Node, type NodeListener, type Wiring } from '../../baremetal/index.ts';
import type { Placement } from '../../placement/index.ts';
import type { Cells } from '../db/cells.ts';
import { deleteHosts, hasHostWithUuid, hostRows, saveHosts, serversOn } from '../db/hosts.ts';
import { capabilitiesOfNode, hindranceOf, placementClassOf, type NodeFacts } from '../model/bare-metal.ts';
import type { LiveDirectory } from './live-directory.ts';
import { providerOf } from './provider-upkeep.ts';

interface Dependencies {
  readonly directory: Pick<LiveDirectory, 'publish'>;
  readonly placement: Pick<Placement, 'index' | 'reportProviders' | 'removeProviderTree'>;
  readonly cells: Pick<Cells, 'add'>;
}

function reportOf({ properties }: Node): HostReport {
  return {
    vcpus: 0,
    memoryMb: 0,
    diskGb: 0,
    allocationRatio: {},
    reserved: {},
    capabilities: capabilitiesOfNode(properties.cpu_arch),
    imageFormats: [],
    traits: [],
    hypervisor: { type: 'ironic', version: 1 },
    gateway: false,
  };
}

const factsOf = (node: Node, wiring: Wiring): NodeFacts => ({
  name: node.name ?? undefined,
  resourceClass: node.resource_class ? placementClassOf(node.resource_class) : null,
  traits: node.traits,
  hasInstance: node.instance_uuid !== null,
  hindrance: hindranceOf(node, wiring.attachments.length > 0),
  isProtected: node.protected,
  machine: machineOf(node, wiring),
  defaults: {
    driver_info: { default_network_rule: node.driver_info.default_network_rule },
    resource_class: node.resource_class,
  },
});

/** A node becomes a host when it first has a resource class, and stays one until it is deleted. */
export function nodeListener({ directory, placement, cells }: Dependencies): NodeListener {
  async function withdraw(tx: WriteTx, uuid: string): Promise<void> {
    const [server] = await serversOn(tx, [uuid]);
    if (server) throw conflict(`Node ${uuid} cannot be deleted while server ${server.id} has a claim on it.`);
    await placement.removeProviderTree(tx, uuid);
    await deleteHosts(tx, [uuid]);
    await directory.publish(tx, { hosts: [uuid] });
  }

  /** Whoever enrols a node may choose its UUID, and must not take over a host's provider with it. */
  async function refuseTakenUuid(tx: ReadTx, uuid: string, hasNamesake: boolean): Promise<void> {
    const isPart = (placement.index.rootOf(uuid) ?? uuid) !== uuid;
    if (hasNamesake || isPart || (await hasHostWithUuid(tx, uuid)))
      throw conflict(`Node ${uuid} cannot have a resource class: a compute host or a part of one has the same UUID.`);
  }

  return async (tx, { before, after: node }) => {
    const { uuid } = (node ?? before) as Node;
    const [namesake] = await hostRows(tx, [uuid]);
    const known = namesake?.node === null ? undefined : namesake;
    if (!node) return known && withdraw(tx, uuid);
    if (!known) {
      if (!node.resource_class) return;
      await refuseTakenUuid(tx, uuid, namesake !== undefined);
      await cells.add(tx, [DEFAULT_CELL]);
    }

    const host = { uuid, name: uuid, report: reportOf(node), node: factsOf(node, await wiringOf(tx, uuid)) };
    const row = {
      report: JSON.stringify(host.report),
      node: JSON.stringify(host.node),
      simulated: flag(node.driver === 'fake-hardware'),
    };
    if (known?.report === row.report && known.node === row.node && known.simulated === row.simulated) return;
    const cell = known?.cell ?? DEFAULT_CELL;
    await saveHosts(tx, [{ ...row, uuid, name: uuid, service_uuid: newUuid(), cell, named_zone: null }]);
    await placement.reportProviders(tx, [providerOf(host)]);
    await directory.publish(tx, { hosts: [uuid] });
  };
}
