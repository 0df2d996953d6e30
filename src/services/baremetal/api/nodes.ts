import { Type } from 'typebox';
import { own } from '../../../base/collections.ts';
import { badRequest, conflict } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import { route, type Caller, type Microversion, type Query, type Route } from '../../../http/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { getIdleNode, wiringOf } from '../db/nodes.ts';
import { refuseDuplicates } from '../db/search.ts';
import { chassis, nodes } from '../db/tables.ts';
import { INTERFACE_KINDS, checkInterfaces } from '../model/interfaces.ts';
import { stepsOf, type PatchOperation } from '../model/json-patch.ts';
import { NETWORK_OVERRIDES, changedAmong, checkNodeEdit, checkNodeRemoval } from '../model/node-checks.ts';
import { NETWORK_INTERFACES, type Node } from '../model/node.ts';
import { unmasked } from '../model/secrets.ts';
import { onNode, targetOf } from './access.ts';
import type { ApiDependencies } from './dependencies.ts';
import { Form, patchRequest } from './form.ts';
import { MAX_PROSE, flag, json, logicalName, optional, optionalUuid, required, text, unsupported } from './inputs.ts';
import { listRoutes, listableNodes } from './listing.ts';
import { byInterface, nodeCollection, statesShape } from './node-view.ts';
import { createdAt, presenter, requireVersion } from './shape.ts';
import { features } from './versions.ts';

/** It may hold a config drive. */
const MAX_INSTANCE_INFO_BYTES = 1024 * 1024;

const FIXED = { traits: 'traits are set at /v1/nodes/NODE/traits' };

/** The rule for changing each field, if it is not `baremetal:node:update`. */
const UPDATE_RULES: Readonly<Record<string, string>> = {
  ...byInterface(() => 'update:driver_interfaces'),
  driver: 'update:driver_interfaces',
  network_interface: 'update:driver_interfaces',
  driver_info: 'update:driver_info',
  properties: 'update:properties',
  instance_uuid: 'update:instance_uuid',
  chassis_uuid: 'update:chassis_uuid',
  name: 'update:name',
  owner: 'update:owner',
  lessee: 'update:lessee',
  conductor_group: 'update:conductor_group',
  extra: 'update_extra',
  instance_info: 'update_instance_info',
  resource_class: 'update:properties',
  automated_clean: 'update:properties',
  maintenance: 'set_maintenance',
  maintenance_reason: 'set_maintenance',
  protected: 'set_provision_state',
  protected_reason: 'set_provision_state',
};

const UNUSED_NODE = {
  driver_internal_info: {},
  traits: [],
  power_state: null,
  target_power_state: null,
  target_provision_state: null,
  provision_updated_at: null,
  last_error: null,
  reservation: null,
  updated_at: null,
};

const nodeInputs = ({ settings, drivers }: ApiDependencies) => ({
  name: logicalName,
  description: text(MAX_PROSE),
  driver: required(Type.String({ maxLength: 255 }), (driver) => {
    drivers.hardwareOf({ driver });
    return driver;
  }),
  driver_info: json(),
  properties: json(),
  extra: json(),
  instance_info: json(MAX_INSTANCE_INFO_BYTES),
  instance_uuid: optionalUuid,
  chassis_uuid: optionalUuid,
  resource_class: text(80),
  owner: text(255),
  lessee: text(255),
  maintenance: flag(false),
  maintenance_reason: text(MAX_PROSE),
  protected: flag(false),
  protected_reason: text(MAX_PROSE),
  automated_clean: flag(null),
  conductor_group: optional(
    Type.String({ maxLength: 255, pattern: '^[\\w.-]*$', description: 'made of letters, digits and - . _' }),
    (given) => given?.toLowerCase() ?? '',
  ),
  network_interface: optional(
    Type.Enum(NETWORK_INTERFACES),
    (given) => given ?? settings.DEFAULT.default_network_interface,
  ),
  ...byInterface(() => text(64)),
  retired: unsupported('retiring a node: put it in maintenance', false),
  retired_reason: unsupported('retiring a node: put it in maintenance'),
  network_data: unsupported('static network data for a ramdisk', {}),
  shard: unsupported('shards'),
  parent_node: unsupported('child nodes'),
  disable_power_off: unsupported('nodes that cannot be powered off', false),
  instance_name: unsupported('instance_name: use instance_info.display_name'),
});

/** Folds the `*_interface` fields into `interfaces`, where null is absence. */
function withInterfaces<Fields extends object>(fields: Fields, before: Node['interfaces']) {
  const rest = { ...fields };
  const chosen = INTERFACE_KINDS.flatMap((kind) => {
    const given = Reflect.get(rest, `${kind}_interface`) as string | null | undefined;
    Reflect.deleteProperty(rest, `${kind}_interface`);
    const name = given === undefined ? before[kind] : given;
    return name ? [[kind, name] as const] : [];
  });
  return { ...rest, interfaces: Object.fromEntries(chosen) };
}

/** A refused patch tells which keys exist, so this comes before the patch is applied. */
function authorizeFields(caller: Caller, node: Node, patch: readonly PatchOperation[]): void {
  const rules = patch.map((operation) => own(UPDATE_RULES, stepsOf(operation)[0] ?? '') ?? 'update');
  for (const rule of new Set(rules)) caller.enforce(`baremetal:node:${rule}`, targetOf(node));
}

function authorizeValues(caller: Caller, node: Node, changes: Partial<Node>): void {
  const target = targetOf(node);
  if (changes.automated_clean === false) caller.enforce('baremetal:node:disable_cleaning', target);
  // These put the node on any network at all, another project's too.
  const { driver_info = node.driver_info } = changes;
  if (changedAmong(node.driver_info, driver_info, NETWORK_OVERRIDES).length > 0)
    caller.enforce('baremetal:node:update:internal_networks', target);
  const isTakenOver = changes.owner !== undefined && changes.owner !== node.owner && node.provision_state === 'active';
  if (isTakenOver && !caller.can('baremetal:node:update_owner_provisioned', target)) {
    throw conflict(`Cannot update the owner of node ${node.uuid} while it is in state "active".`);
  }
}

function resetsInterfaces(
  { query, version }: { query: Query; version: Microversion },
  changes: Partial<Node>,
): boolean {
  if (!query.has('reset_interfaces')) return false;
  requireVersion(version, features.resetInterfaces, 'The parameter reset_interfaces');
  const resets = query.boolean('reset_interfaces') === true;
  if (resets && !changes.driver) throw badRequest('reset_interfaces can only be used when changing the driver.');
  return resets;
}

async function checkNode(tx: WriteTx, node: Omit<Node, 'id'>): Promise<void> {
  checkInterfaces(node);
  if (node.chassis_uuid !== null && !(await chassis.find(tx, { uuid: node.chassis_uuid }))) {
    throw badRequest(`Chassis ${node.chassis_uuid} could not be found.`);
  }
  await refuseDuplicates<Node>(tx, nodes, 'node', node, ['uuid', 'name', 'instance_uuid']);
}

export function nodeRoutes(deps: ApiDependencies): Route[] {
  const { db, writer, drivers } = deps;
  const collection = nodeCollection(drivers);
  const { shape } = collection;
  const form = new Form(shape, nodeInputs(deps), {
    uuid: optionalUuid,
    protected: unsupported('protecting a node before it is deployed', false),
    protected_reason: unsupported('protecting a node before it is deployed'),
  });

  return [
    ...listRoutes(db, collection, {
      path: '/v1/nodes',
      policy: 'baremetal:node:list',
      scope: (request) => listableNodes(request, 'baremetal:node:list_all'),
    }),
    route({
      method: 'POST',
      path: '/v1/nodes',
      policy: 'baremetal:node:create:self_owned_node',
      query: [],
      body: form.body,
      async handle(request) {
        const { caller, version } = request;
        const given = withInterfaces(form.created(request.body), {});
        const isSelfOwned = !caller.can('baremetal:node:create');
        if (isSelfOwned && (given.owner ?? caller.projectId) !== caller.projectId)
          caller.enforce('baremetal:node:create');
        const owner = isSelfOwned ? caller.projectId : given.owner;
        if (changedAmong({}, given.driver_info, NETWORK_OVERRIDES).length > 0)
          caller.enforce('baremetal:node:update:internal_networks', targetOf({ ...given, owner }));
        if (given.chassis_uuid !== null)
          caller.enforce('baremetal:node:update:chassis_uuid', targetOf({ ...given, owner }));
        if (given.automated_clean === false)
          caller.enforce('baremetal:node:disable_cleaning', targetOf({ ...given, owner }));
        const node = await db.write(async (tx) => {
          const fields: Omit<Node, 'id'> = {
            ...given,
            ...UNUSED_NODE,
            uuid: given.uuid ?? newUuid(),
            owner,
            driver_info: unmasked('driver_info', given.driver_info, {}),
            instance_info: unmasked('instance_info', given.instance_info, {}),
            protected: false,
            protected_reason: null,
            provision_state: version.has(features.enrollState) ? 'enroll' : 'available',
            created_at: tx.now,
          };
          await checkNode(tx, fields);
          return writer.create(tx, fields);
        });
        return createdAt(`${request.baseUrl}/v1/nodes/${node.uuid}`, presenter(shape, request)(node));
      },
    }),
    route({
      method: 'GET',
      path: '/v1/nodes/:node',
      ...onNode(db, 'baremetal:node:get'),
      query: ['fields'],
      handle: (request) => presenter(shape, request)(request.resource),
    }),
    route({
      method: 'GET',
      path: '/v1/nodes/:node/states',
      ...onNode(db, 'baremetal:node:get_states'),
      query: [],
      handle: (request) => presenter(statesShape, request)(request.resource),
    }),
    route({
      ...patchRequest,
      path: '/v1/nodes/:node',
      // Each field has its own rule.
      ...onNode(db, 'baremetal:node:get'),
      query: ['reset_interfaces'],
      async handle(request) {
        const node = await db.write(async (tx) => {
          const before = await getIdleNode(tx, request.resource.uuid);
          authorizeFields(request.caller, before, request.body);
          const given = form.patched(request, before, FIXED);
          authorizeValues(request.caller, before, given);
          if (given.chassis_uuid === null && before.chassis_uuid !== null)
            requireVersion(request.version, features.unsetChassis, 'Taking a node out of its chassis');
          const changes = withInterfaces(given, resetsInterfaces(request, given) ? {} : before.interfaces);
          for (const name of ['driver_info', 'instance_info'] as const) {
            if (changes[name]) changes[name] = unmasked(name, changes[name], before[name]);
          }
          if (changes.maintenance === false) changes.maintenance_reason ??= null;
          if (changes.protected === false) changes.protected_reason ??= null;
          const after = { ...before, ...changes };
          checkNodeEdit(before, after, (await wiringOf(tx, before.uuid)).attachments.length > 0);
          await checkNode(tx, after);
          return request.body.length === 0 ? before : writer.change(tx, before, changes);
        });
        return presenter(shape, request)(node);
      },
    }),
    route({
      method: 'DELETE',
      path: '/v1/nodes/:node',
      ...onNode(db, 'baremetal:node:delete'),
      query: [],
      handle: ({ resource }) =>
        db.write(async (tx) => {
          const node = await getIdleNode(tx, resource.uuid);
          checkNodeRemoval(node);
          await writer.remove(tx, node);
        }),
    }),
  ];
}
