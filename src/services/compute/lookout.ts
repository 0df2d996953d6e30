// A view of the live scheduler and its servers, for questions about what would fit. It changes nothing.
import { groupBy } from '../../base/collections.ts';
import type { Caller } from '../../http/index.ts';
import type { Database, ReadTx } from '../../store/index.ts';
import type { Allocations, Placement, PlacementIndexView } from '../placement/index.ts';
import type { Cells } from './db/cells.ts';
import { listFlavors } from './db/flavors.ts';
import { neighboursOf } from './db/host-assignments.ts';
import type { MappingRow } from './db/mapping-table.ts';
import { findMapping, specOf, settledOn } from './db/mappings.ts';
import { listMoves } from './db/moves.ts';
import { findServer } from './db/servers.ts';
import type { HostDirectory } from './hosts/host-directory.ts';
import { hintedServers, type Located } from './model/affinity.ts';
import { CROSS_CELL_RULE, shutGate } from './model/cell-gates.ts';
import type { Flavor } from './model/flavor.ts';
import { requestToMove } from './model/move.ts';
import type { RequestSpec } from './model/request-spec.ts';
import { statusOf } from './model/server.ts';
import type { Decider, PortRules, Scheduler, SchedulerPlugin } from './scheduler/index.ts';
import { withCredit } from './scheduler/move-claims.ts';
import type { ServerSettings } from './server-options.ts';

/** What the scheduler would be asked if a refused request were made again. */
export interface RefusedRequest {
  readonly spec: RequestSpec;
  /** What the server has, if it was to move. */
  readonly presentFlavor: Flavor | undefined;
  /** Those that its project may use. */
  readonly flavors: readonly Flavor[];
  readonly neighbours: readonly Located[];
}

export interface Resident {
  readonly id: string;
  readonly name: string;
  readonly status: string;
  readonly host: string;
  readonly spec: RequestSpec;
  readonly allocations: Allocations;
}

export interface Lookout {
  readonly decider: Decider;
  readonly index: PlacementIndexView;
  readonly hosts: Pick<HostDirectory, 'all' | 'aggregates'>;
  /** What another `Decider` needs, beside the settings, to judge alike. */
  readonly judging: { plugin: SchedulerPlugin; portRules: PortRules; cellIsUp: (cell: string) => boolean };
  /** Also brings the index and the directory up to date. Gives nothing for a server that has gone, or gone on. */
  refusedRequest(serverId: string): Promise<RefusedRequest | undefined>;
  /** The host's servers that are not moving, and where those are that they must join or avoid. */
  residentsOf(host: string): Promise<{ residents: Resident[]; neighbours: Located[] }>;
  /** Whether the caller may move any project's server to another cell. */
  mayCrossCells(caller: Caller): boolean;
}

interface LookoutDeps {
  readonly db: Database;
  readonly cells: Cells;
  readonly settings: ServerSettings;
  readonly hosts: HostDirectory;
  readonly placement: Placement;
  readonly scheduler: Scheduler;
  readonly portRules: PortRules;
}

const USABLE_FLAVORS = {
  access: 'usable',
  minRamMb: 0,
  minRootGb: 0,
  sort: { column: 'id', direction: 'asc' },
  marker: undefined,
  limit: 1000,
} as const;

const UNBOUNDED = { host: undefined, since: undefined, before: undefined, marker: undefined };

export function lookoutOver(deps: LookoutDeps): Lookout {
  const { db, cells, settings, hosts, placement, scheduler, portRules } = deps;

  async function refusedMove(tx: ReadTx, mapping: MappingRow): Promise<RequestSpec | undefined> {
    const [move] = await listMoves(tx, { ...UNBOUNDED, equal: [['server_id', mapping.id]], limit: 1 });
    if (!move?.terms || move.destination || move.source.host !== mapping.host) return undefined;
    const spec = requestToMove(specOf(mapping), move.wanted.flavor, move.terms);
    return withCredit(deps, spec, hosts.named(mapping.host)?.uuid, await placement.heldBy(tx, mapping.id));
  }

  async function refusalIn(tx: ReadTx, serverId: string): Promise<RefusedRequest | undefined> {
    const mapping = await findMapping(tx, serverId);
    if (!mapping || mapping.deleting) return undefined;
    const spec = mapping.host === null ? specOf(mapping) : await refusedMove(tx, mapping);
    if (!spec) return undefined;
    return {
      spec,
      presentFlavor: spec.departure && specOf(mapping).flavor,
      flavors: await listFlavors(tx, { projectId: mapping.project_id, isAdmin: false }, USABLE_FLAVORS),
      neighbours: await neighboursOf(tx, spec),
    };
  }

  async function claimsOn(tx: ReadTx, host: string) {
    const claims = [];
    for (const mapping of await settledOn(tx, host))
      claims.push({ id: mapping.id, host, spec: specOf(mapping), allocations: await placement.heldBy(tx, mapping.id) });
    const neighbours = [];
    for (const [alike] of groupBy(claims, ({ spec }) => [spec.group?.id, ...hintedServers(spec)].join()).values())
      if (alike) neighbours.push(await neighboursOf(tx, alike.spec));
    return { claims, neighbours: neighbours.flat() };
  }

  return {
    decider: scheduler.decider,
    index: placement.index,
    hosts,
    judging: { plugin: scheduler.plugin, portRules, cellIsUp: (cell) => cells.isUp(cell) },
    async refusedRequest(serverId) {
      await Promise.all([placement.catchUp(), hosts.catchUp()]);
      return db.read((tx) => refusalIn(tx, serverId));
    },
    async residentsOf(host) {
      const cell = hosts.named(host)?.cell;
      if (cell === undefined || !cells.isUp(cell)) return { residents: [], neighbours: [] };
      const { claims, neighbours } = await db.read((tx) => claimsOn(tx, host));
      const residents = await cells.read(cell, async (tx) => {
        const found: Resident[] = [];
        for (const claim of claims) {
          const server = await findServer(tx, claim.id);
          if (server?.task_state === null) found.push({ ...claim, name: server.name, status: statusOf(server) });
        }
        return found;
      });
      return { residents, neighbours };
    },
    mayCrossCells: (caller) =>
      !shutGate(caller.can(CROSS_CELL_RULE, { project_id: '' }), settings.upgrade_levels.compute, hosts.all()),
  };
}
