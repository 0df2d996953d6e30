import { setTimeout as delay } from 'node:timers/promises';
import { conflict, notFound, unavailable, type Refusal } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import type { Caller, CallerRequest, Target } from '../../../../http/index.ts';
import type { Database, WriteTx } from '../../../../store/index.ts';
import type { Cells, Home } from '../../db/cells.ts';
import type { MappingRow } from '../../db/mapping-table.ts';
import { findMapping } from '../../db/mappings.ts';
import type { Action } from '../../db/server-history.ts';
import { editServer, findServer } from '../../db/servers.ts';
import type { Server } from '../../model/server.ts';

const PASSING_STATE_MS = 5_000;

export interface Located {
  readonly mapping: MappingRow;
  readonly server: Server;
}

type Owned = Pick<Server, 'project_id' | 'user_id'>;

export const ownerOf = ({ project_id, user_id }: Owned): Target => ({ project_id, user_id });

export const noSuchServer = (id: string): Refusal => notFound(`Instance ${clip(id)} could not be found.`);

/** Another project's server does not exist, unless policy lets the caller look at it. */
const maySee = (caller: Caller, owned: Owned): boolean =>
  owned.project_id === caller.credentials.project?.id || caller.can('os_compute_api:servers:show', ownerOf(owned));

export const actionFor = (
  { caller, requestId }: CallerRequest,
  serverId: string,
  name: string,
  at: number,
): Action => ({
  serverId,
  requestId,
  name,
  userId: caller.userId,
  projectId: caller.credentials.project?.id ?? '',
  at,
});

export function requireUnlocked(caller: Caller, server: Server): void {
  if (server.locked_by !== null && !caller.isAdmin) throw conflict(`Instance ${server.id} is locked`);
}

/** Waits out a state that a saga leaves within moments. Gives nothing if `attempt` still does after a few seconds. */
export async function patiently<T>(attempt: () => Promise<T | undefined>): Promise<T | undefined> {
  const end = performance.now() + PASSING_STATE_MS;
  for (let pause = 5; ; pause = Math.min(pause * 2, 200)) {
    const result = await attempt();
    if (result !== undefined || performance.now() > end) return result;
    await delay(pause);
  }
}

/** Finds servers through their mappings, on behalf of a caller. */
export class ServerLookup {
  readonly #db: Database;
  readonly #cells: Cells;

  constructor(db: Database, cells: Cells) {
    this.#db = db;
    this.#cells = cells;
  }

  /** The `load` and `target` of a route below `/servers/:id`. */
  readonly guard = {
    load: ({ caller, params }: CallerRequest<':id'>): Promise<Located> => this.locate(caller, params.id),
    target: ({ mapping }: Pick<Located, 'mapping'>): Target => ownerOf(mapping),
  };

  /** The record comes too while it is in the API database, since it may leave at any moment. */
  async mapped(caller: Caller, id: string): Promise<{ mapping: MappingRow; server?: Server | undefined }> {
    const found = await this.#db.read(async (tx) => {
      const mapping = await findMapping(tx, id);
      return mapping && { mapping, server: mapping.home === null ? await findServer(tx, id) : undefined };
    });
    if (!found || !maySee(caller, found.mapping)) throw noSuchServer(id);
    return found;
  }

  async locate(caller: Caller, id: string): Promise<Located> {
    const { mapping, server: homeless } = await this.mapped(caller, id);
    const server = homeless ?? (await this.#cells.read(mapping.home, (tx) => findServer(tx, id)));
    if (!server && (await this.mapped(caller, id)).mapping.home !== mapping.home) return this.locate(caller, id);
    if (server?.deleted_at !== null) {
      await this.untilGone(id);
      throw noSuchServer(id);
    }
    return { mapping, server: mapping.deleting ? { ...server, task_state: 'deleting' } : server };
  }

  /** Finds a deleted server too. That has no mapping, so every cell is asked. */
  async anywhere(caller: Caller, id: string): Promise<{ server: Server; home: Home } | undefined> {
    const { answers, down } = await this.#cells.gather((tx) => findServer(tx, id));
    const mapping = await this.#db.read((tx) => findMapping(tx, id));
    const found = answers.findLast(({ home, value }) => value && (value.move_id === null || home === mapping?.home));
    if (!found && mapping && !down.includes(mapping.home ?? '') && maySee(caller, mapping)) {
      // It changed cell while they were being asked.
      const located = await this.locate(caller, id);
      return { server: located.server, home: located.mapping.home };
    }
    if (found?.value && maySee(caller, found.value)) return { server: found.value, home: found.home };
    if (down.length > 0) throw unavailable(`Instance ${clip(id)} may be in a cell that is out of reach.`);
    return undefined;
  }

  /** A delete frees the server's quota and addresses a moment after its record goes. */
  async untilGone(id: string): Promise<void> {
    await patiently(async () => ((await this.#db.read((tx) => findMapping(tx, id))) ? undefined : true));
  }

  /** Changes a record in one transaction, and gives the result. `changes` sees the latest record and may refuse. */
  async edit(
    caller: Caller,
    id: string,
    changes: (server: Server, tx: WriteTx) => Partial<Server> | Promise<Partial<Server>>,
  ): Promise<Server> {
    const edited = await patiently(async () => {
      const { mapping } = await this.mapped(caller, id);
      return this.#cells.write(mapping.home, async (tx) => {
        const server = await findServer(tx, id);
        // An edit to a record that is being copied to another database would be lost.
        if (!server || server.sealed || (mapping.home === null && server.vm_state === 'building')) return undefined;
        if (server.deleted_at !== null) throw noSuchServer(id);
        const fields = await changes(server, tx);
        await editServer(tx, id, fields);
        return { ...server, ...fields };
      });
    });
    if (!edited) throw conflict(`Cannot update instance ${id} while its record is being moved. Try again shortly.`);
    return edited;
  }
}
