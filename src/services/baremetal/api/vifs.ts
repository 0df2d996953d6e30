import { Type } from 'typebox';
import { badRequest, unavailable } from '../../../base/errors.ts';
import { isUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { closed, nullable, route, since, uuid, type CallerRequest, type Route } from '../../../http/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import { getIdleNode } from '../db/nodes.ts';
import { attachments } from '../db/tables.ts';
import type { Node } from '../model/node.ts';
import type { Operations } from '../operations.ts';
import { atRest } from '../sagas/operation.ts';
import { pinAt, placeOrRefuse } from '../wiring/attach.ts';
import { circuitsOf, programmedOn } from '../wiring/circuits.ts';
import { detach } from '../wiring/settle.ts';
import type { World } from '../world.ts';
import { onNode } from './access.ts';
import { recordingRefusal } from './refusals.ts';
import { features } from './versions.ts';

const canonical = (id: string): string => (isUuid(id) ? id.toLowerCase() : id);

export function vifRoutes(world: World, operations: Operations): Route[] {
  const { db } = world;
  const on = (action: string) => ({ since: features.vifs, query: [], ...onNode(db, `baremetal:node:vif:${action}`) });

  /** A VIF that a switch carries takes an operation. Any other is attached or detached in the request's transaction. */
  const isOnSwitch = async (tx: WriteTx, node: Node, vifId: string): Promise<boolean> =>
    (await circuitsOf(world, tx, node, ({ vif_id, live }) => live && vif_id === vifId)).length > 0;

  /** `change` gives whether it has started an operation, which the reply then waits for. */
  async function carryOut(
    verb: 'attach' | 'detach',
    vifId: string,
    {
      caller,
      resource,
      signal,
      requestId,
    }: Pick<CallerRequest, 'caller' | 'signal' | 'requestId'> & { resource: Node },
    change: (tx: WriteTx, node: Node) => Promise<boolean>,
  ): Promise<void> {
    const entry = { node_uuid: resource.uuid, user_id: caller.userId, event_type: 'vif' };
    const aim = `${verb} VIF ${clip(vifId)}`;
    const hasStarted = await recordingRefusal(world, entry, aim, async (tx) => {
      tx.requestId = requestId;
      return change(tx, await getIdleNode(tx, resource.uuid));
    });
    if (!hasStarted) return;
    const { last_error } = await atRest(world, resource.uuid, signal());
    const attached = await db.read((tx) => attachments.find(tx, { vif_id: vifId, node_uuid: resource.uuid }));
    if (Boolean(attached) !== (verb === 'attach'))
      throw unavailable(last_error ?? `Failed to ${aim}. See the node's history.`);
  }

  return [
    route({
      method: 'GET',
      path: '/v1/nodes/:node/vifs',
      ...on('list'),
      async handle({ resource }) {
        const attached = await db.read((tx) => attachments.all(tx, { node_uuid: resource.uuid, purpose: 'tenant' }));
        return { vifs: attached.map(({ vif_id }) => ({ id: vif_id })) };
      },
    }),
    route({
      method: 'POST',
      path: '/v1/nodes/:node/vifs',
      ...on('attach'),
      body: closed({
        id: Type.String({ minLength: 1, maxLength: 255 }),
        port_uuid: since(features.vifHints, nullable(uuid)),
        portgroup_uuid: since(features.vifHints, nullable(uuid)),
      }),
      handle(request) {
        const { caller, body } = request;
        const id = canonical(body.id);
        const place = {
          port_uuid: body.port_uuid?.toLowerCase() ?? null,
          portgroup_uuid: body.portgroup_uuid?.toLowerCase() ?? null,
        };
        if (place.port_uuid && place.portgroup_uuid) throw badRequest('Give port_uuid or portgroup_uuid, not both.');
        return carryOut('attach', id, request, async (tx, node) => {
          await world.networks.machinePorts.checkUse(tx, caller, id, { id: node.uuid, instanceId: node.instance_uuid });
          const pin = (place.port_uuid ?? place.portgroup_uuid) ? await pinAt(world, tx, node, id, place) : undefined;
          const placed = await placeOrRefuse(world, tx, node, { added: [{ id, pin }] });
          if (!(await isOnSwitch(tx, placed, id))) return false;
          await operations.attach(tx, placed, { vifId: id, userId: caller.userId });
          return true;
        });
      },
    }),
    route({
      method: 'DELETE',
      path: '/v1/nodes/:node/vifs/:vif',
      ...on('detach'),
      handle(request) {
        const id = canonical(request.params.vif);
        return carryOut('detach', id, request, async (tx, node) => {
          const attachment = await attachments.find(tx, { vif_id: id, node_uuid: node.uuid, purpose: 'tenant' });
          if (!attachment) throw badRequest(`VIF ${clip(id)} is not attached to node ${node.uuid}.`);
          const takesOperation = attachment.live && programmedOn(node).length > 0;
          if (takesOperation) await operations.detach(tx, node, { vifId: id, userId: request.caller.userId });
          else await detach(world, tx, node, ({ vif_id }) => vif_id === id);
          return takesOperation;
        });
      },
    }),
  ];
}
