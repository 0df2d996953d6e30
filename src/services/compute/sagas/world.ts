import type { Clock } from '../../../base/clock.ts';
import type { Fleet } from '../../../fleet/index.ts';
import type { Database } from '../../../store/index.ts';
import type { Networks } from '../../network/index.ts';
import type { Cells } from '../db/cells.ts';
import type { MappingRow } from '../db/mapping-table.ts';
import { findMapping } from '../db/mappings.ts';
import { findServer } from '../db/servers.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';
import type { Server } from '../model/server.ts';
import type { Herald } from '../notifications/herald.ts';
import type { Runner } from './runners/runner.ts';

/** What every saga of a server works with. */
export interface ServerWorld {
  readonly db: Database;
  readonly cells: Cells;
  readonly runner: Runner;
  /** For what only a hypervisor can do, such as a move. */
  readonly fleet: Fleet;
  readonly networks: Networks;
  readonly hosts: HostDirectory;
  readonly clock: Clock;
  readonly herald: Herald;
  readonly hostTimeoutMs: number;
}

/** Only a delete removes a mapping, and it waits for any other saga, so to those a missing one is a fault. */
export async function mappingOf({ db }: ServerWorld, serverId: string): Promise<MappingRow> {
  const mapping = await db.read((tx) => findMapping(tx, serverId));
  if (!mapping) throw new Error(`Server ${serverId} has no mapping.`);
  return mapping;
}

export async function recordOf({ cells }: ServerWorld, { id, home }: MappingRow): Promise<Server> {
  const server = await cells.read(home, (tx) => findServer(tx, id));
  if (!server) throw new Error(`Server ${id} has no record where its mapping points.`);
  return server;
}
