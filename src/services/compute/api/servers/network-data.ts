import { notFound } from '../../../../base/errors.ts';
import { route, type Route } from '../../../../http/index.ts';
import type { Provisioner } from '../../../baremetal/index.ts';
import type { Needs } from './dependencies.ts';

/** Below `/berth`. The Ironic API hides a node's whole config drive, since other parts of it hold secrets. */
export const networkDataRoute = ({ db, lookup }: Needs<'db' | 'lookup'>, provisioner: Provisioner): Route =>
  route({
    method: 'GET',
    path: '/v1/servers/:id/network_data.json',
    summary: "The network data on a bare-metal server's config drive",
    policy: 'berth:servers:network_data',
    query: [],
    ...lookup.guard,
    async handle({ resource: { server } }) {
      const node = await db.read((tx) => provisioner.nodeOf(tx, server.id));
      const { network_data } = Object(node?.instance_info.configdrive) as { network_data?: object };
      if (!network_data) throw notFound(`Server ${server.id} has no config drive on a bare-metal node.`);
      return network_data;
    },
  });
