// The boot device, and validation.
import { Type } from 'typebox';
import { unavailable } from '../../../base/errors.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import { getIdleNode } from '../db/nodes.ts';
import { BOOT_DEVICES, parseBootDevice } from '../drivers/index.ts';
import type { Operations } from '../operations.ts';
import { atRest } from '../sagas/operation.ts';
import { validateNode } from '../validation.ts';
import type { World } from '../world.ts';
import { onNode } from './access.ts';
import { flag } from './inputs.ts';

const persistence = flag(false);

export function managementRoutes(world: World, operations: Operations): Route[] {
  const { db, drivers } = world;
  const on = (action: string) => ({ query: [], ...onNode(db, `baremetal:node:${action}`) });

  return [
    route({
      method: 'GET',
      path: '/v1/nodes/:node/validate',
      ...on('validate'),
      handle: ({ resource, signal }) => validateNode(world, resource, signal()),
    }),
    route({
      method: 'GET',
      path: '/v1/nodes/:node/management/boot_device',
      ...on('get_boot_device'),
      async handle({ resource, signal }) {
        const choice = await drivers.hardwareOf(resource).getBootDevice(resource, signal());
        return { boot_device: choice?.device ?? null, persistent: choice?.persistent ?? null };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/nodes/:node/management/boot_device/supported',
      ...on('get_boot_device'),
      handle: () => ({ supported_boot_devices: BOOT_DEVICES }),
    }),
    route({
      method: 'PUT',
      path: '/v1/nodes/:node/management/boot_device',
      ...on('set_boot_device'),
      body: closed({ boot_device: Type.String({ maxLength: 64 }), persistent: Type.Optional(persistence.schema) }),
      async handle({ caller: { userId }, resource, body, signal, requestId }) {
        const choice = {
          device: parseBootDevice(body.boot_device),
          persistent: persistence.read(body.persistent ?? null, 'persistent'),
        };
        await drivers.hardwareOf(resource).validate(resource, signal());
        await db.write(async (tx) => {
          tx.requestId = requestId;
          await operations.bootDevice(tx, await getIdleNode(tx, resource.uuid), { choice, userId });
        });
        const { last_error } = await atRest(world, resource.uuid, signal());
        if (last_error !== null) throw unavailable(last_error);
      },
    }),
  ];
}
