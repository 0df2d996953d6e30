import { sql } from 'kysely';
import type { Finding } from '../../../../audit/index.ts';
import { plural } from '../../../../base/text.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { DATA_PLANE, troubleOf } from '../../db/marks.ts';
import { tables } from '../../db/tables.ts';

/** A change that is younger than this is merely on its way. */
const LATE_MS = 30_000;

/** OVN binds such a port and calls it up, and then drops what it sends to the physical network. */
async function unmappedPorts(tx: ReadTx): Promise<Finding[]> {
  const { rows } = await sql<{ id: string; host: string; needed: string; mapped: string }>`
    select distinct b.port_id as id, a.host, n.physical_network as needed, a.physical_networks as mapped
    from (
      select id as port_id, network_id from network_ports
      union select f.port_id, f.floating_network_id from network_floating_ips f
        join network_routers r on r.id = f.router_id where r.distributed = 1 and r.lane = ${DATA_PLANE}
    ) as used
    join networks n on n.id = used.network_id
    join network_port_bindings b on b.port_id = used.port_id and b.active = 1
    join network_agents a on a.host = b.host
    where n.physical_network is not null and a.physical_networks is not null`.execute(tx.kysely);
  return rows
    .filter(({ needed, mapped }) => !(JSON.parse(mapped) as string[]).includes(needed))
    .map(({ id, host, needed }) => ({
      kind: 'ovn-unmapped',
      resource: id,
      message: `The port or its floating IP needs physical network ${needed}, which host ${host} does not have.`,
      advice: `Add ${needed} to that host's ovn-bridge-mappings, or move the server.`,
    }));
}

/** While OVN is out of reach, one finding stands for all that waits. */
async function unsettledMarks(tx: ReadTx, now: number): Promise<Finding[]> {
  const marks = await tables(tx).selectFrom('network_marks').selectAll().where('lane', '=', DATA_PLANE).execute();
  const trouble = await troubleOf(tx, DATA_PLANE);
  if (trouble !== undefined) {
    const message = `${trouble} Waiting for it: ${plural(marks.length, 'change')}.`;
    return [{ kind: 'ovn-unreachable', resource: 'ovn', message, advice: 'Bring OVN back. Berth then catches up.' }];
  }
  return marks.flatMap(({ kind, id, fault, since }): Finding[] => {
    if (fault !== null) {
      const advice = 'Remove whatever is in its way in the northbound database. Berth tries again every minute.';
      return [{ kind: 'ovn-refused', resource: id, message: `OVN did not take ${kind} ${id}: ${fault}`, advice }];
    }
    if (now - since < LATE_MS) return [];
    const message = `A change to ${kind} ${id} has waited ${Math.round((now - since) / 1000)} s for OVN.`;
    return [{ kind: 'ovn-behind', resource: id, message, advice: 'Look at the load on the northbound database.' }];
  });
}

export const auditOvn = async (tx: ReadTx, now: number): Promise<Finding[]> => [
  ...(await unsettledMarks(tx, now)),
  ...(await unmappedPorts(tx)),
];
