import { createHash } from 'node:crypto';
import { isoMicros, isoSeconds } from '../../../../base/clock.ts';
import { groupBy } from '../../../../base/collections.ts';
import type { CallerRequest } from '../../../../http/index.ts';
import type { DevicePort } from '../../../network/index.ts';
import type { MappingRow } from '../../db/mapping-table.ts';
import { specOf, type MappingOutline } from '../../db/mappings.ts';
import type { Flavor } from '../../model/flavor.ts';
import type { ComputeHost } from '../../model/host.ts';
import { statusOf, type Server } from '../../model/server.ts';
import { bookmark, links } from '../links.ts';
import { features } from '../versions.ts';
import { ownerOf } from './lookup.ts';

type Request = Pick<CallerRequest, 'baseUrl' | 'caller' | 'version'>;

export interface Shown {
  readonly server: Server;
  readonly ports: readonly DevicePort[];
  readonly host: ComputeHost | undefined;
  /** Absent in a list, which does not show groups. */
  readonly mapping?: MappingRow;
}

const when = <T extends object>(condition: boolean, fields: T): T | undefined => (condition ? fields : undefined);

/** Lets a project tell its hosts apart without learning their names. */
export const hostIdOf = (projectId: string, host: string | null): string =>
  host
    ? createHash('sha224')
        .update(projectId + host)
        .digest('hex')
    : '';

export function addressesView(ports: readonly DevicePort[], extended: boolean): Record<string, object[]> {
  const addressesOf = ({ fixedIps, floatingIps, mac }: DevicePort) => {
    const view = (type: string, version: number, addr: string) => ({
      version,
      addr,
      ...when(extended, { 'OS-EXT-IPS:type': type, 'OS-EXT-IPS-MAC:mac_addr': mac }),
    });
    return [
      ...fixedIps.map(({ version, address }) => view('fixed', version, address)),
      ...floatingIps.map((address) => view('floating', 4, address)),
    ];
  };
  return Object.fromEntries(
    [...groupBy(ports, (port) => port.networkName)].map(([name, some]) => [name, some.flatMap(addressesOf)]),
  );
}

/** Like Nova, it gives the id of a group that has no name, and leaves the field out if there is no group. */
function securityGroupsView(ports: readonly DevicePort[]): object | undefined {
  const names = new Map(ports.flatMap((port) => port.securityGroups).map(({ id, name }) => [id, name || id]));
  return when(names.size > 0, { security_groups: [...names.values()].sort().map((name) => ({ name })) });
}

function flavorView({ baseUrl, caller, version }: Request, flavor: Flavor, owner: Server | MappingRow): object {
  if (!version.has(features.embeddedFlavor)) return { id: flavor.id, links: [bookmark(baseUrl, 'flavors', flavor.id)] };
  return {
    original_name: flavor.name,
    vcpus: flavor.vcpus,
    ram: flavor.ramMb,
    disk: flavor.rootGb,
    ephemeral: flavor.ephemeralGb,
    swap: flavor.swapMb,
    ...when(caller.can('os_compute_api:servers:show:flavor-extra-specs', ownerOf(owner)), {
      extra_specs: flavor.extraSpecs,
    }),
  };
}

/** As in Nova, a server that has no image shows an empty string. */
const imageView = ({ baseUrl }: Request, id: string) => id && { id, links: [bookmark(baseUrl, 'images', id)] };

const groupsView = ({ version }: Request, mapping: MappingRow | undefined) =>
  mapping &&
  when(version.has(features.serverGroups), { server_groups: mapping.group_id === null ? [] : [mapping.group_id] });

function faultView({ caller }: Request, { fault }: Server): object | undefined {
  if (!fault) return undefined;
  const { message, details, at } = fault;
  return {
    fault: { code: 500, created: isoSeconds(at), message, ...when(caller.isAdmin && details !== '', { details }) },
  };
}

function hostStatus(host: ComputeHost | undefined): string {
  if (!host) return '';
  if (host.forcedDown) return 'DOWN';
  if (host.disabled) return 'MAINTENANCE';
  return host.up ? 'UP' : 'UNKNOWN';
}

function adminFields({ version }: Request, server: Server): object {
  return {
    'OS-EXT-SRV-ATTR:host': server.host,
    'OS-EXT-SRV-ATTR:hypervisor_hostname': server.host,
    'OS-EXT-SRV-ATTR:instance_name': `instance-${server.id}`,
    ...when(version.has(features.extendedAttributes), {
      'OS-EXT-SRV-ATTR:reservation_id': server.reservation_id,
      'OS-EXT-SRV-ATTR:launch_index': server.launch_index,
      'OS-EXT-SRV-ATTR:hostname': server.hostname,
      'OS-EXT-SRV-ATTR:kernel_id': '',
      'OS-EXT-SRV-ATTR:ramdisk_id': '',
      'OS-EXT-SRV-ATTR:root_device_name': null,
      'OS-EXT-SRV-ATTR:user_data': server.user_data,
    }),
  };
}

function extendedFields(request: Request, { server, host, ports }: Shown): object {
  const { caller, version } = request;
  const owner = ownerOf(server);
  const time = (at: number | null) => (at === null ? null : isoMicros(at));
  return {
    'OS-EXT-AZ:availability_zone': host?.zone ?? server.zone ?? '',
    config_drive: server.config_drive === 1 ? 'True' : '',
    key_name: server.key_name,
    'OS-SRV-USG:launched_at': time(server.launched_at),
    'OS-SRV-USG:terminated_at': time(server.deleted_at),
    'OS-EXT-STS:task_state': server.task_state,
    'OS-EXT-STS:vm_state': server.vm_state,
    'OS-EXT-STS:power_state': server.power_state,
    'os-extended-volumes:volumes_attached': [],
    ...securityGroupsView(ports),
    ...(caller.can('os_compute_api:os-extended-server-attributes', owner) && adminFields(request, server)),
    ...when(version.has(features.hostname), { 'OS-EXT-SRV-ATTR:hostname': server.hostname }),
    ...when(version.has(features.hostStatus) && caller.can('os_compute_api:servers:show:host_status', owner), {
      host_status: hostStatus(host),
    }),
  };
}

export const briefView = ({ baseUrl }: Request, { id, name }: Server) => ({
  id,
  name,
  links: links(baseUrl, 'servers', id),
});

/** The replies to update and rebuild are not `extended` until 2.75. */
export function serverView(request: Request, shown: Shown, extended = true): object {
  const { version } = request;
  const { server } = shown;
  const status = statusOf(server);
  return {
    ...briefView(request, server),
    status,
    tenant_id: server.project_id,
    user_id: server.user_id,
    metadata: server.metadata,
    hostId: hostIdOf(server.project_id, server.host),
    image: imageView(request, server.image_id),
    flavor: flavorView(request, server.flavor, server),
    created: isoSeconds(server.created_at),
    updated: isoSeconds(server.updated_at),
    addresses: addressesView(shown.ports, extended),
    accessIPv4: server.access_ipv4 ?? '',
    accessIPv6: server.access_ipv6 ?? '',
    'OS-DCF:diskConfig': server.disk_config,
    ...when(['ACTIVE', 'BUILD', 'REBUILD', 'RESIZE', 'VERIFY_RESIZE'].includes(status), { progress: 0 }),
    ...(['ERROR', 'DELETED'].includes(status) && faultView(request, server)),
    ...(extended && extendedFields(request, shown)),
    ...when(version.has(features.lockedField), { locked: server.locked_by !== null }),
    ...when(version.has(features.description), { description: server.description }),
    ...when(version.has(features.tags), { tags: server.tags }),
    ...when(version.has(features.trustedCertificates), { trusted_image_certificates: null }),
    ...groupsView(request, shown.mapping),
    ...when(version.has(features.lockedReason), { locked_reason: server.locked_reason }),
  };
}

/** All that a list can say of a server whose cell is out of reach. */
export const unknownView = (
  { baseUrl }: Request,
  { id, project_id, created_at }: MappingOutline,
  detailed: boolean,
) => ({
  id,
  status: 'UNKNOWN',
  links: links(baseUrl, 'servers', id),
  ...when(detailed, { tenant_id: project_id, created: isoSeconds(created_at) }),
});

export function unknownServerView(request: Request, mapping: MappingRow): object {
  const { flavor, image, zone } = specOf(mapping);
  return {
    ...unknownView(request, mapping, true),
    user_id: mapping.user_id,
    flavor: flavorView(request, flavor, mapping),
    image: imageView(request, image.id),
    'OS-EXT-AZ:availability_zone': zone ?? 'UNKNOWN',
    'OS-EXT-STS:power_state': 0,
    ...groupsView(request, mapping),
  };
}
