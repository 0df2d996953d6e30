import { Type, type Static } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, nullable, since, textMap, uuid, type Caller, type Microversion } from '../../../../http/index.ts';
import { MAX_GROUPS_PER_PORT, type NicRequest } from '../../../network/index.ts';
import type { HostDirectory } from '../../hosts/host-directory.ts';
import type { RequestSpec } from '../../model/request-spec.ts';
import { booleanOrWord, metadata, name, toBoolean, wholeNumber } from '../fields.ts';
import { features } from '../versions.ts';
import { base64, editable, provisioning, refuseUnsupportedProvisioning, tags, unsupported } from './fields.ts';
import { groupReference } from './security-groups.ts';

const MAX_AT_ONCE = 500;
const MAX_NICS = 32;
const MAX_NAME = 255;

const text = Type.String({ maxLength: 255 });
const nic = closed({
  uuid: Type.Optional(uuid),
  port: Type.Optional(nullable(uuid)),
  fixed_ip: Type.Optional(text),
  tag: since(features.deviceTags, text),
});
const anything = Type.Record(Type.String(), Type.Unknown());
const hint = Type.String({ maxLength: 4096 });
const hints = Type.Optional(
  textMap(text, Type.Union([hint, Type.Array(hint, { maxItems: 1000 })]), { maxProperties: 32 }),
);

export const flavorRef = Type.Union([Type.String({ minLength: 1, maxLength: 2048 }), Type.Integer()]);

export const createBody = closed({
  server: closed({
    ...editable,
    ...provisioning,
    name,
    imageRef: Type.Optional(text),
    flavorRef,
    metadata: Type.Optional(metadata),
    networks: Type.Optional(
      Type.Union([
        Type.Array(nic, { maxItems: MAX_NICS }),
        Type.String({ pattern: '^(auto|none)$', description: 'a list, auto or none' }),
      ]),
    ),
    availability_zone: Type.Optional(name),
    key_name: Type.Optional(name),
    user_data: Type.Optional(base64),
    min_count: Type.Optional(wholeNumber(1)),
    max_count: Type.Optional(wholeNumber(1)),
    return_reservation_id: Type.Optional(booleanOrWord),
    config_drive: Type.Optional(booleanOrWord),
    security_groups: Type.Optional(Type.Array(groupReference, { maxItems: MAX_GROUPS_PER_PORT })),
    block_device_mapping: Type.Optional(Type.Array(anything)),
    block_device_mapping_v2: Type.Optional(Type.Array(anything)),
    tags: since(features.tagsAtCreate, tags),
    host: since(features.createOnHost, text),
    hypervisor_hostname: since(features.createOnHost, text),
  }),
  'os:scheduler_hints': hints,
  'OS-SCH-HNT:scheduler_hints': hints,
});

export type CreateBody = Static<typeof createBody>;
type Given = CreateBody['server'];

/** Newer clients spell out the ordinary root disk as a mapping. */
function isRootDisk(
  { uuid, boot_index, source_type, destination_type, ...rest }: Record<string, unknown>,
  imageId: string,
): boolean {
  const usual =
    uuid === imageId && String(boot_index) === '0' && source_type === 'image' && destination_type === 'local';
  return usual && Object.keys(rest).every((key) => key === 'delete_on_termination');
}

/** Gives the image's id. */
export function refuseUnsupported(given: Given): string {
  const { imageRef = '', block_device_mapping = [], block_device_mapping_v2 = [] } = given;
  refuseUnsupportedProvisioning(given);
  if (block_device_mapping.length > 0 || !block_device_mapping_v2.every((device) => isRootDisk(device, imageRef))) {
    const field = block_device_mapping.length > 0 ? 'block_device_mapping' : 'block_device_mapping_v2';
    throw unsupported(field, 'Berth has no block storage: boot from an image, with the disks that the flavor gives.');
  }
  if (imageRef === '') throw badRequest('Missing imageRef attribute');
  return imageRef;
}

export const asksForDrive = ({ config_drive = '' }: Given): boolean =>
  config_drive !== '' && toBoolean('config_drive', config_drive);

export function countsOf({ min_count = 1, max_count = min_count, name, hostname }: Given): {
  min: number;
  max: number;
} {
  const [min, max] = [Number(min_count), Number(max_count)];
  if (min > max) throw badRequest('min_count must be <= max_count');
  if (max > MAX_AT_ONCE) throw badRequest(`One request may create at most ${MAX_AT_ONCE} servers.`);
  if (max > 1 && hostname !== undefined) throw badRequest('Several servers cannot share one hostname.');
  if (max > 1 && Array.from(`${name}-${max}`).length > MAX_NAME)
    throw badRequest(`The name leaves no room for the number of each server within ${MAX_NAME} characters.`);
  return { min, max };
}

/** A flavor may be given by its link. */
export const flavorIdOf = (given: Pick<Given, 'flavorRef'>): string => String(given.flavorRef).split('/').at(-1) ?? '';

function nicOf({ uuid, port, fixed_ip, tag }: Static<typeof nic>, several: boolean): NicRequest {
  if (tag !== undefined) throw unsupported('networks.tag', 'Berth does not tag devices.');
  if (several && (port || fixed_ip !== undefined))
    throw badRequest('Several servers cannot share one port or fixed IP.');
  if (port && fixed_ip !== undefined)
    throw badRequest(`A fixed IP cannot be given with port ${port}, which has its own.`);
  if (port) return { portId: port };
  if (uuid === undefined) throw badRequest('Each entry of networks needs a uuid or a port.');
  return { networkId: uuid, fixedIp: fixed_ip };
}

/** `auto` needs exactly one usable network, and `any` takes one if there is one. */
export function nicsOf({ networks }: Given, version: Microversion, several: boolean): NicRequest[] | 'auto' | 'any' {
  const named = version.has(features.autoNetworks);
  if (networks === undefined && named)
    throw badRequest("Invalid input for field server. 'networks' is a required property.");
  if (typeof networks !== 'string') return networks?.length ? networks.map((given) => nicOf(given, several)) : 'any';
  if (!named)
    throw badRequest(
      `Invalid input for field server.networks. The value ${networks} needs microversion 2.37 or later.`,
    );
  return networks === 'auto' ? 'auto' : [];
}

export function hintsOf(body: CreateBody): RequestSpec['hints'] {
  const given = { ...body['OS-SCH-HNT:scheduler_hints'], ...body['os:scheduler_hints'] };
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [key, [value].flat()]));
}

/** Reads `availability_zone`, which may be `ZONE:HOST:NODE`, and the fields that name a host. */
export function destinationOf(given: Given, caller: Caller, hosts: HostDirectory): Pick<RequestSpec, 'zone' | 'host'> {
  const [zone = '', ...forcedNames] = given.availability_zone?.split(':') ?? [];
  const forced = forcedNames.filter((part) => part !== '');
  const requested = [given.host, given.hypervisor_hostname].filter((part) => part !== undefined);
  if (forced.length > 0) caller.enforce('os_compute_api:servers:create:forced_host');
  if (requested.length > 0) caller.enforce('compute:servers:create:requested_destination');
  if (forced.length > 0 && requested.length > 0)
    throw badRequest('Name a host either in availability_zone or in its own field, not in both.');
  if (zone !== '' && !hosts.hasZone(zone))
    throw badRequest(`The requested availability zone is not available: there is no zone ${clip(zone)}.`);

  const [host, ...others] = new Set([...forced, ...requested]);
  const inZone = zone === '' ? {} : { zone };
  if (host === undefined) return inZone;
  if (others.length > 0) throw badRequest('A host and its hypervisor have the same name, but the request gives two.');
  if (!hosts.named(host)) throw badRequest(`Compute host ${clip(host)} could not be found.`);
  return { ...inZone, host: { name: host, forced: forced.length > 0 } };
}
