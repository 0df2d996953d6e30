// What a port's `binding:` attributes and the bindings below it share.
import { isDeepStrictEqual } from 'node:util';
import { Type } from 'typebox';
import { conflict } from '../../../base/errors.ts';
import { nullable } from '../../../http/index.ts';
import type { BindingRow, PortRow } from '../db/tables.ts';
import { invalidInput } from '../model/errors.ts';
import type { Attributes } from './collection.ts';

const MAX_PROFILE_LENGTH = 4095;
const VNIC_TYPES = ['normal', 'direct', 'direct-physical', 'macvtap', 'baremetal', 'virtio-forwarder', 'smart-nic'];

export const vnicTypeField = Type.Optional(Type.Enum(VNIC_TYPES));
export const profileField = Type.Optional(nullable(Type.Object({})));

type Profiled = Pick<BindingRow, 'profile' | 'provider'>;

const HOLDERS = {
  'router-interface': 'an interface of router',
  'router-gateway': 'the gateway of router',
  'floating-ip': 'the address of floating IP',
};

export function refuseWhileHeld({ id, role, device_id }: PortRow): void {
  if (role === null) return;
  throw conflict(`Port ${id} is ${HOLDERS[role]} ${device_id}. Change or remove it there.`, 'ServicePortInUse');
}

/** Servers, nodes and routers rely on their ports staying as they attached them. */
export function refuseWhileAttached(port: PortRow, consequence: string): void {
  refuseWhileHeld(port);
  if (port.device_slot === null) {
    if (port.machine_id === null) return;
    throw conflict(`Port ${port.id} is attached to bare-metal node ${port.machine_id}. Detach it first.`, 'PortInUse');
  }
  throw conflict(`Port ${port.id} is in use by server ${port.device_id}, so ${consequence}.`, 'PortInUse');
}

/** A port has one request group, which has the port's id. */
export function shownProfile(portId: string, { profile, provider }: Profiled): Attributes {
  return { ...(JSON.parse(profile) as Attributes), ...(provider !== null && { allocation: { [portId]: provider } }) };
}

/** The profile to store after a request, in which null clears it. A server's `allocation` may only be sent back. */
export function storedProfile(
  given: object | null | undefined,
  present?: { port: PortRow; binding: Profiled },
): string {
  if (given === undefined) return present?.binding.profile ?? '{}';
  const profile: Attributes = { ...given };
  if (present && present.port.device_slot !== null && 'allocation' in profile) {
    const { port, binding } = present;
    if (!isDeepStrictEqual(profile.allocation, shownProfile(port.id, binding).allocation)) {
      refuseWhileAttached(port, "the allocation in its binding's profile cannot change");
    }
    delete profile.allocation;
  }
  const text = JSON.stringify(profile);
  if (text.length <= MAX_PROFILE_LENGTH) return text;
  throw invalidInput(`binding:profile may have at most ${MAX_PROFILE_LENGTH} characters as JSON`);
}
