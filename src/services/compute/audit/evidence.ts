import { isAmong, type Keys, type ReadTx } from '../../../store/index.ts';
import type { Gathered } from '../db/cells.ts';
import { mappingsAmong } from '../db/mappings.ts';
import { findMove, openMoves } from '../db/moves.ts';
import type { ServerOutline } from '../db/servers.ts';
import { MIGRATION } from '../scheduler/move-claims.ts';
import type { AuditWorld, Evidence } from './case.ts';

/** Evidence by server id. */
export class Docket extends Map<string, Evidence> {
  about(id: string): Evidence {
    const evidence: Evidence = this.get(id) ?? {
      id,
      copies: [],
      moves: [],
      moveClaims: new Map(),
      guests: [],
      ports: [],
      inactiveBindings: [],
    };
    this.set(id, evidence);
    return evidence;
  }

  addCopies({ answers }: Gathered<readonly ServerOutline[]>): void {
    for (const { home, value } of answers)
      for (const server of value) this.about(server.id).copies.push({ home, server });
  }
}

/** The open moves, their claims and their bindings. They are few, and not all are stored by server. */
export async function readMoves({ placement, networks }: AuditWorld, tx: ReadTx): Promise<Docket> {
  const docket = new Docket();
  const moves = new Map((await openMoves(tx)).map((move) => [move.id, move]));
  for (const move of moves.values()) docket.about(move.serverId).moves.push(move);
  for (const { consumer, allocations } of await placement.claims(tx, MIGRATION)) {
    const move = moves.get(consumer) ?? (await findMove(tx, consumer));
    docket.about(move?.serverId ?? consumer).moveClaims.set(consumer, allocations);
  }
  for (const binding of await networks.inactiveBindings(tx))
    docket.about(binding.deviceId).inactiveBindings.push(binding);
  return docket;
}

/** What the API database says of these servers. It takes their evidence from `readMoves`, and adds to that. */
export async function readDocket(world: AuditWorld, tx: ReadTx, ids: Keys, ofMoves: Docket): Promise<Docket> {
  const { placement, runner, networks } = world;
  const docket = new Docket();
  for (const [id, evidence] of ofMoves) if (isAmong(id, ids)) docket.set(id, structuredClone(evidence));
  for (const mapping of await mappingsAmong(tx, ids)) {
    const { moves } = Object.assign(docket.about(mapping.id), { mapping });
    if (mapping.move_id === null || moves.some(({ id }) => id === mapping.move_id)) continue;
    const closed = await findMove(tx, mapping.move_id);
    if (closed?.serverId === mapping.id) moves.push(closed);
  }
  for (const claim of await placement.claims(tx, 'INSTANCE', ids))
    docket.about(claim.consumer).claim = claim.allocations;
  for (const port of await networks.attachedPorts(tx, ids)) docket.about(port.deviceId).ports.push(port);
  for (const guest of await runner.guests(tx, ids)) docket.about(guest.spec.id).guests.push(guest);
  return docket;
}
