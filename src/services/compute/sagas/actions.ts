// How an action of a user begins and fails in a server's real record.
import type { StepContext } from '../../../saga/index.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { MappingRow } from '../db/mapping-table.ts';
import {
  failAction,
  findAction,
  recordAction,
  recordEvent,
  type Action,
  type EventReport,
} from '../db/server-history.ts';
import { changeServer, findServer } from '../db/servers.ts';
import type { Fault, Server } from '../model/server.ts';
import type { ServerWorld } from './world.ts';

/** An event with no name is one that Nova does not have for this kind of action. */
export type Happening = Omit<EventReport, 'at' | 'name'> & { readonly name: string | undefined };

export async function recordAll(tx: WriteTx, action: Action, at: number, events: readonly Happening[]): Promise<void> {
  for (const { name, ...rest } of events) if (name !== undefined) await recordEvent(tx, action, { ...rest, name, at });
}

interface Start {
  readonly check: (server: Server) => void;
  readonly fields: Partial<Server>;
  readonly events: readonly Happening[];
}

/** The first write of an action. The request checked the state too, but only here is the check atomic with the change. */
export async function beginAction(
  { cells, clock }: ServerWorld,
  { fence }: StepContext,
  { action }: { action: Action },
  { mapping }: { mapping: MappingRow },
  { check, fields, events }: Start,
): Promise<void> {
  const at = clock.now();
  await cells.write(mapping.home, async (tx) => {
    const server = await findServer(tx, mapping.id);
    if (!server || (await findAction(tx, mapping.id, action.requestId))) return;
    check(server);
    if (!(await changeServer(tx, mapping.id, fence, { ...fields, updated_at: at }))) return;
    await recordAction(tx, action);
    await recordAll(tx, action, at, events);
  });
}

/** Fails an action. If it never began, only the fence is raised, so that it cannot begin late. */
export async function failBegun(
  { cells }: ServerWorld,
  { fence }: StepContext,
  { action }: { action: Action },
  { mapping }: { mapping: MappingRow },
  fault: Fault,
  fieldsFor: (server: Server) => Partial<Server>,
): Promise<void> {
  await cells.write(mapping.home, async (tx) => {
    const server = (await findAction(tx, mapping.id, action.requestId)) && (await findServer(tx, mapping.id));
    const fields = server ? { ...fieldsFor(server), updated_at: fault.at } : {};
    if ((await changeServer(tx, mapping.id, fence, fields)) && server) await failAction(tx, action, fault);
  });
}
