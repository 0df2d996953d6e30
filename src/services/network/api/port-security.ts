import { sql } from 'kysely';
import { Type, type Static } from 'typebox';
import { badRequest, conflict } from '../../../base/errors.ts';
import { closed, nullable, type Caller } from '../../../http/index.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { targetOn } from '../access.ts';
import type { PortNetwork } from '../db/addresses.ts';
import { MAX_GROUPS_PER_PORT, groupsOfPorts, setGroups, unfilter, type PortGroup } from '../db/port-groups.ts';
import { boundPorts } from '../db/ports.ts';
import { ensureDefaultGroup } from '../db/security-groups.ts';
import { tables, type PortRow } from '../db/tables.ts';
import { readPairs, type AddressPair } from '../model/address-pairs.ts';
import { invalidInput } from '../model/errors.ts';
import { BARE_METAL_IS_UNFILTERED, isOnBareMetal, isTrusted } from '../model/filtering.ts';
import type { NetworkSettings } from '../options.ts';
import type { Condition } from './collection.ts';
import { isAnyOf } from './filters.ts';
import { findVisible } from './reading.ts';
import { identifier, listOf, optionalBoolean, optionalText } from './schemas.ts';
import { readableGroups } from './security-groups.ts';

export const securityFields = closed({
  port_security_enabled: optionalBoolean,
  security_groups: Type.Optional(nullable(listOf(identifier, MAX_GROUPS_PER_PORT))),
  allowed_address_pairs: Type.Optional(
    nullable(Type.Array(closed({ ip_address: optionalText, mac_address: optionalText }))),
  ),
});

type Body = Static<typeof securityFields>;

export const groupFilter = (ids: readonly string[]): Condition =>
  sql`r.id in (select m.port_id from network_port_groups m where ${isAnyOf('m.security_group_id', ids)})`;

export async function securityDetails(tx: ReadTx, portIds: readonly string[]) {
  const groups = await groupsOfPorts(tx, portIds);
  return (port: PortRow) => ({
    security_groups: groups(port.id).map(({ id }) => id),
    allowed_address_pairs: JSON.parse(port.allowed_address_pairs) as AddressPair[],
  });
}

const findPort = (tx: ReadTx, id: string) => boundPorts(tx).where('p.id', '=', id).executeTakeFirstOrThrow();

type Port = Awaited<ReturnType<typeof findPort>>;

/** A port may keep a group that an admin gave it and that the caller cannot see. */
async function chooseGroups(tx: ReadTx, caller: Caller, ids: readonly string[], present: readonly PortGroup[]) {
  const groups: PortGroup[] = [];
  for (const id of ids) {
    groups.push(present.find((group) => group.id === id) ?? (await findVisible(tx, readableGroups, caller, id)));
  }
  return groups;
}

function refuseWithoutSecurity(body: Body, groups: readonly PortGroup[], pairs: readonly AddressPair[]): void {
  if (pairs.length > 0) {
    throw conflict('A port with allowed address pairs needs port security.', 'AddressPairAndPortSecurityRequired');
  }
  if (body.security_groups?.length) {
    throw badRequest('A port with security groups needs port security.', 'PortSecurityAndIPRequiredForSecurityGroups');
  }
  if (groups.length > 0) {
    const message = 'Port security cannot be disabled until the security groups of the port are removed.';
    throw conflict(message, 'PortSecurityPortHasSecurityGroup');
  }
}

async function apply(tx: WriteTx, settings: NetworkSettings, caller: Caller, port: Port, body: Body): Promise<void> {
  const { port_security_enabled: enabled = port.port_security_enabled === 1 } = body;
  const { security_groups: groupIds, allowed_address_pairs: givenPairs } = body;
  const present = (await groupsOfPorts(tx, [port.id]))(port.id);
  const groups = groupIds === undefined ? present : await chooseGroups(tx, caller, groupIds ?? [], present);
  const pairs =
    givenPairs === undefined
      ? (JSON.parse(port.allowed_address_pairs) as AddressPair[])
      : readPairs(givenPairs ?? [], port.mac_address, settings.max_allowed_address_pair);
  const asksForMore = (enabled && port.port_security_enabled === 0) || groups.some((group) => !present.includes(group));
  if (asksForMore && isOnBareMetal(port)) throw invalidInput(BARE_METAL_IS_UNFILTERED);
  if (!enabled) refuseWithoutSecurity(body, groups, pairs);
  await tables(tx)
    .updateTable('network_ports')
    .set({ port_security_enabled: flag(enabled), allowed_address_pairs: JSON.stringify(pairs) })
    .where('id', '=', port.id)
    .execute();
  await setGroups(tx, port.id, groups);
}

function refuseOnTrusted({ device_owner }: Port, body: Body): void {
  if (!body.port_security_enabled && !body.security_groups?.length && !body.allowed_address_pairs?.length) return;
  throw invalidInput(`a port of ${device_owner} is part of the network itself, and is never filtered`);
}

/** This and the next run after the port's other attributes are written, because its owner, vnic type and MAC all matter. */
export async function secureNewPort(
  tx: WriteTx,
  settings: NetworkSettings,
  caller: Caller,
  network: PortNetwork,
  portId: string,
  body: Body,
): Promise<void> {
  const port = await findPort(tx, portId);
  if (isTrusted(port)) {
    refuseOnTrusted(port, body);
    return;
  }
  const byDefault = network.port_security_enabled === 1 && !isOnBareMetal(port);
  const { port_security_enabled = byDefault } = body;
  // Here false is what needs the right, and the usual check passes over false.
  if (byDefault && !port_security_enabled) {
    caller.enforce('create_port:port_security_enabled', targetOn(network, port.project_id));
  }
  const getsDefault = port_security_enabled && body.security_groups === undefined;
  const security_groups = getsDefault ? [(await ensureDefaultGroup(tx, port.project_id)).id] : body.security_groups;
  await apply(tx, settings, caller, port, { ...body, port_security_enabled, security_groups });
}

export async function changePortSecurity(
  tx: WriteTx,
  settings: NetworkSettings,
  caller: Caller,
  portId: string,
  body: Body,
): Promise<void> {
  const port = await findPort(tx, portId);
  if (isTrusted(port)) {
    refuseOnTrusted(port, body);
    await unfilter(tx, portId);
  } else if (Object.keys(securityFields.properties).some((name) => name in body)) {
    await apply(tx, settings, caller, port, body);
  }
}
