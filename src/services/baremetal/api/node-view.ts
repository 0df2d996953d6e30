import { flag } from '../../../store/index.ts';
import type { Microversion } from '../../../http/index.ts';
import { contains, equals, heldBy, isSet, when } from '../db/search.ts';
import { nodes } from '../db/tables.ts';
import type { Drivers } from '../drivers/index.ts';
import { INTERFACE_KINDS, interfaceOf, type InterfaceKind } from '../model/interfaces.ts';
import type { Node } from '../model/node.ts';
import { masked } from '../model/secrets.ts';
import { targetOf } from './access.ts';
import { linksTo } from './links.ts';
import { sameText, unsupportedFilter, type Collection, type Filter } from './listing.ts';
import { constants, stored, timeOf, timestamps, type Shape, type Viewer } from './shape.ts';
import { features } from './versions.ts';

/** Where Ironic names a conductor. */
export const CONDUCTOR = 'berth';

const LATER_INTERFACES: Partial<Record<InterfaceKind, Microversion>> = {
  storage: features.storageInterface,
  rescue: features.rescue,
  bios: features.biosInterface,
  firmware: features.firmwareInterface,
};

export const interfaceVersion = (kind: InterfaceKind): Microversion => LATER_INTERFACES[kind] ?? features.interfaces;

export const byInterface = <Value>(valueOf: (kind: InterfaceKind) => Value) =>
  Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, valueOf(kind)])) as Record<
    `${InterfaceKind}_interface`,
    Value
  >;

const introduced = {
  ...byInterface(interfaceVersion),
  driver_internal_info: features.driverInternalInfo,
  name: features.nodeNames,
  inspection_started_at: features.inspection,
  inspection_finished_at: features.inspection,
  clean_step: features.cleanStep,
  raid_config: features.raid,
  target_raid_config: features.raid,
  states: features.stateLinks,
  network_interface: features.networkInterface,
  resource_class: features.resourceClass,
  portgroups: features.groupMembers,
  traits: features.traits,
  fault: features.fault,
  deploy_step: features.deployStep,
  conductor_group: features.conductorGroup,
  automated_clean: features.automatedClean,
  protected: features.protection,
  protected_reason: features.protection,
  conductor: features.conductors,
  owner: features.owner,
  description: features.nodeDescription,
  allocation_uuid: features.allocations,
  retired: features.retirement,
  retired_reason: features.retirement,
  lessee: features.lessee,
  network_data: features.networkData,
  boot_mode: features.bootMode,
  secure_boot: features.bootMode,
  shard: features.shards,
  parent_node: features.childNodes,
  service_step: features.service,
  disable_power_off: features.disablePowerOff,
  instance_name: features.instanceName,
  health: features.health,
};

/** A field that a lessee may not see. */
function guarded(name: 'last_error' | 'reservation' | 'driver_info' | 'driver_internal_info') {
  const rule = `baremetal:node:get:${name}`;
  return (node: Node, { caller }: Viewer): unknown => {
    const [value, target] = [node[name], targetOf(node)];
    const isAllowed = caller.can('baremetal:node:get:filter_threshold', target) || caller.can(rule, target);
    if (value === null) return null;
    if (isAllowed) return typeof value === 'string' ? value : masked(value);
    const notice = `** Redacted - requires ${rule} permission. **`;
    return typeof value === 'string' ? notice : { content: notice };
  };
}

const linksBelow =
  (path: string) =>
  ({ uuid }: Node, { baseUrl }: Viewer) =>
    linksTo(baseUrl, `nodes/${uuid}${path}`);

const states: Shape<Node>['fields'] = {
  ...stored<Node>('power_state', 'target_power_state', 'target_provision_state'),
  provision_state: ({ provision_state: state }, { version }) =>
    state === 'available' && !version.has(features.availableState) ? null : state,
  provision_updated_at: (node) => timeOf(node.provision_updated_at),
  last_error: guarded('last_error'),
  ...constants({ console_enabled: false, raid_config: {}, target_raid_config: {}, boot_mode: null, secure_boot: null }),
};

export const statesShape: Shape<Node> = { fields: states, introduced, brief: [] };

export const nodeShape = ({ hardware }: Drivers): Shape<Node> => ({
  introduced,
  brief: ['uuid', 'name', 'instance_uuid', 'maintenance', 'power_state', 'provision_state', 'simulated', 'links'],
  fields: {
    ...stored<Node>('uuid', 'name', 'description', 'driver', 'resource_class', 'traits', 'properties', 'extra'),
    ...stored<Node>('owner', 'lessee', 'instance_uuid', 'network_interface', 'conductor_group', 'automated_clean'),
    ...stored<Node>('maintenance', 'maintenance_reason', 'protected', 'protected_reason', 'chassis_uuid'),
    ...states,
    ...timestamps,
    ...byInterface((kind) => (node: Node) => interfaceOf(node, kind)),
    simulated: ({ driver }) => hardware.get(driver)?.simulated ?? false,
    driver_info: guarded('driver_info'),
    driver_internal_info: guarded('driver_internal_info'),
    reservation: guarded('reservation'),
    instance_info: ({ instance_info }) => masked(instance_info),
    ...constants({ conductor: CONDUCTOR, clean_step: {}, deploy_step: {}, service_step: {}, network_data: {} }),
    ...constants({ allocation_uuid: null, parent_node: null, shard: null, instance_name: null }),
    ...constants({ inspection_started_at: null, inspection_finished_at: null, fault: null, health: null }),
    ...constants({ retired: false, retired_reason: null, disable_power_off: false }),
    links: linksBelow(''),
    ports: linksBelow('/ports'),
    portgroups: linksBelow('/portgroups'),
    states: linksBelow('/states'),
  },
});

/** Ironic's reasons for putting a node in maintenance by itself, which Berth never does. */
const FAULTS = ['power failure', 'clean failure', 'rescue abort failure', 'service failure'];

const none: Filter = { match: () => when(false) };
const sameInLowerCase: Filter = { match: ({ name, value }) => equals(name, value.toLowerCase()) };

const filters: Record<string, Filter> = {
  driver: { ...sameText, since: features.listByDriver },
  provision_state: { ...sameText, since: features.listByState },
  resource_class: sameText,
  owner: sameText,
  lessee: sameText,
  project: { since: features.lessee, match: ({ value }) => heldBy(value) },
  instance_uuid: sameInLowerCase,
  chassis_uuid: sameInLowerCase,
  conductor_group: sameInLowerCase,
  associated: { match: ({ name, request }) => isSet('instance_uuid', request.query.boolean(name) === true) },
  maintenance: { match: ({ name, request }) => equals(name, flag(request.query.boolean(name) === true)) },
  description_contains: { since: features.nodeDescription, match: ({ value }) => contains('description', value) },
  retired: { match: ({ name, request }) => when(request.query.boolean(name) === false) },
  conductor: { match: ({ value }) => when(value === CONDUCTOR) },
  include_children: { since: features.childNodes, match: () => when(true) },
  fault: {
    match({ name, request }) {
      request.query.choice(name, FAULTS);
      return when(false);
    },
  },
  parent_node: none,
  instance_name: none,
  shard: unsupportedFilter('shards'),
  sharded: unsupportedFilter('shards'),
};

export const nodeCollection = (drivers: Drivers): Collection<Node> => ({
  plural: 'nodes',
  table: nodes,
  shape: nodeShape(drivers),
  filters,
  sortKeys: [
    ...(['uuid', 'name', 'description', 'driver', 'resource_class', 'conductor_group', 'owner', 'lessee'] as const),
    ...(['power_state', 'target_power_state', 'provision_state', 'target_provision_state', 'instance_uuid'] as const),
    ...(['maintenance', 'maintenance_reason', 'protected', 'protected_reason', 'network_interface'] as const),
    ...(['created_at', 'updated_at', 'provision_updated_at'] as const),
  ],
  complete: (_tx, found) => found,
});
