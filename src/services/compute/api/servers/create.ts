import { badRequest, conflict } from '../../../../base/errors.ts';
import { newUuid } from '../../../../base/ids.ts';
import { clip } from '../../../../base/text.ts';
import { Reply, route, type Caller, type Route } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import type { NicRequest, Networks } from '../../../network/index.ts';
import { findFlavorFor } from '../../db/flavors.ts';
import { foreignAmong, insertMapping } from '../../db/mappings.ts';
import { findGroupRule } from '../../db/server-groups.ts';
import { recordAction } from '../../db/server-history.ts';
import { insertServer } from '../../db/servers.ts';
import { hintedServers } from '../../model/affinity.ts';
import { isBareMetal } from '../../model/bare-metal.ts';
import { needsConfigDrive } from '../../model/config-drive.ts';
import type { GroupRule, RequestSpec } from '../../model/request-spec.ts';
import { POWER_STATES, hostnameFor, type Server } from '../../model/server.ts';
import { toBoolean } from '../fields.ts';
import { links } from '../links.ts';
import { features } from '../versions.ts';
import {
  asksForDrive,
  countsOf,
  createBody,
  destinationOf,
  flavorIdOf,
  hintsOf,
  nicsOf,
  refuseUnsupported,
  type CreateBody,
} from './create-request.ts';
import type { Needs } from './dependencies.ts';
import { distinctTags, editsOf, passwordView } from './fields.ts';
import { bootableImage, keyFields } from './ingredients.ts';
import { actionFor } from './lookup.ts';

async function groupNamed(
  tx: ReadTx,
  ids: readonly string[] | undefined,
  projectId: string,
): Promise<GroupRule | undefined> {
  if (ids === undefined) return undefined;
  const [id = '', ...others] = ids;
  if (others.length > 0) throw badRequest('A server can join only one group.');
  const group = await findGroupRule(tx, id, projectId);
  if (!group) throw badRequest(`Instance group ${clip(id)} could not be found.`);
  return group;
}

async function soleNetwork(
  tx: ReadTx,
  networks: Networks,
  caller: Caller,
  wanted: 'auto' | 'any',
): Promise<NicRequest[]> {
  const usable = await networks.usableNetworks(tx, caller);
  if (usable.length > 1) throw conflict('Multiple possible networks found, use a Network ID to be more specific.');
  if (usable.length === 0 && wanted === 'auto')
    throw badRequest('Unable to automatically allocate a network: this project has none. Create one, or ask for none.');
  return usable.map((networkId) => ({ networkId }));
}

/** An entry may name both a port and its network, and then they must agree. */
async function checkPortNetworks(
  tx: ReadTx,
  networks: Networks,
  id: string,
  given: CreateBody['server'],
): Promise<void> {
  const both = Array.isArray(given.networks) ? given.networks.filter(({ port, uuid }) => port && uuid) : [];
  if (both.length === 0) return;
  for (const port of await networks.portsOf(tx, [id])) {
    const uuid = both.find((entry) => entry.port === port.id)?.uuid ?? port.networkId;
    if (uuid !== port.networkId) throw badRequest(`Port ${port.id} is not on network ${uuid}.`);
  }
}

/** What the port rules ask about, in the order of the server's ports. */
async function networksOf(tx: ReadTx, networks: Networks, id: string): Promise<RequestSpec['networks']> {
  const portIds = (await networks.portsOf(tx, [id])).map((port) => port.id);
  const facts = await networks.networkFacts(tx, portIds);
  return portIds.flatMap((portId) => facts.get(portId) ?? []);
}

type Template = Omit<Server, 'id' | 'launch_index' | 'hostname' | 'key_name' | 'public_key'>;

function templateOf(given: CreateBody['server'], spec: RequestSpec, wantsDrive: boolean, at: number): Template {
  const injected_files = given.personality ?? [];
  return {
    project_id: spec.projectId,
    user_id: spec.userId,
    reservation_id: `r-${newUuid().slice(-12)}`,
    name: given.name,
    description: null,
    flavor_id: spec.flavor.id,
    flavor: spec.flavor,
    image_id: spec.image.id,
    image: spec.image,
    user_data: given.user_data ?? null,
    config_drive: needsConfigDrive({ image: spec.image, injected_files }) || wantsDrive ? 1 : 0,
    injected_files,
    metadata: given.metadata ?? {},
    tags: distinctTags(given.tags ?? []),
    access_ipv4: null,
    access_ipv6: null,
    disk_config: 'MANUAL',
    zone: spec.zone ?? null,
    host: null,
    vm_state: 'building',
    task_state: 'scheduling',
    power_state: POWER_STATES.none,
    locked_by: null,
    locked_reason: null,
    fault: null,
    disk_id: newUuid(),
    boot_id: newUuid(),
    move_id: null,
    sealed: 0,
    fence: 0,
    created_at: at,
    updated_at: at,
    launched_at: null,
    deleted_at: null,
    ...editsOf(given),
  };
}

export function createRoute(
  deps: Needs<'db' | 'clock' | 'settings' | 'hosts' | 'quotas' | 'scheduler' | 'images' | 'networks' | 'boot'>,
): Route {
  const { db, clock, settings, hosts, quotas, scheduler, images, networks, boot } = deps;
  return route({
    method: 'POST',
    path: '/v2.1/servers',
    policy: 'os_compute_api:servers:create',
    body: createBody,
    status: 202,
    async handle(request) {
      const { caller, body, version, baseUrl } = request;
      const { projectId, userId, isAdmin } = caller;
      const given = body.server;
      const imageId = refuseUnsupported(given);
      const counts = countsOf(given);
      const wantedNics = nicsOf(given, version, counts.max > 1);
      if (wantedNics.length > 0) caller.enforce('os_compute_api:servers:create:attach_network');
      const onlyReservation = toBoolean('return_reservation_id', given.return_reservation_id ?? false);
      const wantsDrive = asksForDrive(given) || settings.DEFAULT.force_config_drive;
      await hosts.catchUp();
      const destination = destinationOf(given, caller, hosts);
      const flavor = await db.read((tx) => findFlavorFor(tx, flavorIdOf(given), { projectId, isAdmin }));
      if (!flavor) throw badRequest(`Flavor ${clip(flavorIdOf(given))} could not be found.`);
      const onNode = isBareMetal(flavor);
      const image = await bootableImage(images, caller, imageId, flavor);
      const hints = hintsOf(body);
      const securityGroups = given.security_groups?.map(({ name }) => name);
      const at = clock.now();

      // Quota, ports, records and sagas commit together, so a refusal or a crash leaves none of them.
      const servers = await db.write(async (tx) => {
        const group = await groupNamed(tx, hints.group, projectId);
        const spec: RequestSpec = { projectId, userId, flavor, image, ...destination, group, hints };
        scheduler.validate(spec);
        // Or a tenant could put a guest beside another's.
        const foreign = isAdmin ? undefined : await foreignAmong(tx, hintedServers(spec), projectId);
        if (foreign !== undefined) throw badRequest(`Server ${foreign}, which a hint names, could not be found.`);
        const template = {
          ...templateOf(given, spec, wantsDrive || onNode, at),
          ...(await keyFields(tx, caller, given.key_name ?? null)),
        };
        const nics = typeof wantedNics === 'string' ? await soleNetwork(tx, networks, caller, wantedNics) : wantedNics;
        await quotas.checkInjectedFiles(tx, { projectId, userId }, template.injected_files);
        const metadataItems = Object.keys(template.metadata).length;
        const count = await quotas.chargeServers(tx, {
          projectId,
          userId,
          flavor,
          ...counts,
          groupId: group?.id,
          metadataItems,
        });
        const made: Server[] = [];
        for (let index = 0; index < count; index++) {
          const id = newUuid();
          const name = count > 1 ? `${given.name}-${index + 1}` : given.name;
          const server = { hostname: hostnameFor(name, id), ...template, id, name, launch_index: index };
          const action = actionFor(request, id, 'create', at);
          const ports = await networks.attachPorts(
            tx,
            caller,
            id,
            nics,
            onNode ? 'baremetal' : 'normal',
            securityGroups,
          );
          if (ports[0] && !version.has(features.portResources)) {
            throw badRequest(`The minimum bandwidth of ${ports[0].label} needs compute microversion 2.72 or later.`);
          }
          await insertMapping(tx, server, {
            ...spec,
            ports: ports.length > 0 ? ports : undefined,
            networks: onNode ? await networksOf(tx, networks, id) : undefined,
            needsPlugging: (networks.isReal && !onNode && nics.length > 0) || undefined,
          });
          await insertServer(tx, server);
          await recordAction(tx, action);
          await checkPortNetworks(tx, networks, id, given);
          tx.requestId = action.requestId;
          await boot.start(tx, id, { action, together: count > 1 });
          made.push(server);
        }
        return made;
      });

      const { id, reservation_id, disk_config } = servers[0] as Server;
      if (onlyReservation) return { reservation_id };
      const server = {
        id,
        links: links(baseUrl, 'servers', id),
        'OS-DCF:diskConfig': disk_config,
        security_groups: given.security_groups,
        ...passwordView(settings, given.adminPass),
      };
      return new Reply({ headers: { location: `${baseUrl}/v2.1/servers/${id}` }, body: { server } });
    },
  });
}
