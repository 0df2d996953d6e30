import type { Publish, StepContext } from '../../../../saga/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import type { Images } from '../../../image/index.ts';
import type { Networks } from '../../../network/index.ts';
import type { MappingRow } from '../../db/mapping-table.ts';
import { findMapping } from '../../db/mappings.ts';
import { getMove } from '../../db/moves.ts';
import type { Quotas } from '../../db/quotas.ts';
import type { Action } from '../../db/server-history.ts';
import { changeServer } from '../../db/servers.ts';
import type { Move } from '../../model/move.ts';
import type { Server } from '../../model/server.ts';
import type { Scheduler } from '../../scheduler/scheduler.ts';
import { recordAll, type Happening } from '../actions.ts';
import { recordOf, type ServerWorld } from '../world.ts';

/** A cell's copy of a server that is not the real one. */
export interface StaleCopy {
  readonly cell: string;
  readonly serverId: string;
  readonly fence: number;
}

export interface MoveWorld extends ServerWorld {
  readonly scheduler: Scheduler;
  readonly networks: Networks;
  readonly images: Images;
  readonly quotas: Quotas;
  readonly shutdownSeconds: number;
  /** Erases the copy once its cell is back. */
  readonly buryLater: Publish<StaleCopy>;
}

export interface MoveInput {
  readonly action: Action;
  readonly moveId: string;
}

export interface Standing {
  readonly move: Move;
  readonly mapping: MappingRow;
}

export async function standingIn(tx: ReadTx, { action, moveId }: MoveInput): Promise<Standing> {
  const [move, mapping] = await Promise.all([getMove(tx, moveId), findMapping(tx, action.serverId)]);
  if (!mapping) throw new Error(`Server ${action.serverId} has no mapping.`);
  return { move, mapping };
}

export const standingOf = ({ db }: MoveWorld, input: MoveInput): Promise<Standing> =>
  db.read((tx) => standingIn(tx, input));

export interface Scene extends Standing {
  readonly server: Server;
}

export async function sceneOf(world: MoveWorld, input: MoveInput): Promise<Scene> {
  const standing = await standingOf(world, input);
  return { ...standing, server: await recordOf(world, standing.mapping) };
}

/** Changes the real record and adds to its history, unless a later run has written it. */
export async function report(
  { cells, clock }: MoveWorld,
  { fence }: StepContext,
  { action, mapping }: { action: Action; mapping: MappingRow },
  fields: Partial<Server>,
  ...events: Happening[]
): Promise<void> {
  const at = clock.now();
  await cells.write(mapping.home, async (tx) => {
    if (await changeServer(tx, mapping.id, fence, { ...fields, updated_at: at }))
      await recordAll(tx, action, at, events);
  });
}
