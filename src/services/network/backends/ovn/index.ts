import type { Finding } from '../../../../audit/index.ts';
import type { Fleet } from '../../../../fleet/index.ts';
import { cloudIdOf } from '../../../../store/index.ts';
import { DATA_PLANE } from '../../db/marks.ts';
import type { HostRegistry } from '../backend.ts';
import { startLane, type LaneWorld } from '../lane.ts';
import { auditOvn } from './audit.ts';
import { replicaSettings } from './databases.ts';
import { BATCH } from './northbound.ts';
import type { OvnSettings } from './options.ts';
import { OvnLink } from './ovn-link.ts';
import { ownerFor } from './rows.ts';
import { trackSimulatedHosts } from './simulated-hosts.ts';

export interface OvnDependencies extends LaneWorld {
  readonly settings: OvnSettings;
  readonly hosts: HostRegistry;
  readonly fleet: Pick<Fleet, 'hosts' | 'listen'>;
}

export interface Ovn {
  audit(): Promise<Finding[]>;
  stop(): Promise<void>;
}

/** Does not wait for OVN, which may be down. */
export async function startOvn(world: OvnDependencies): Promise<Ovn> {
  const { db, clock, settings } = world;
  const databases = { nb: replicaSettings(settings.ovn, 'nb'), sb: replicaSettings(settings.ovn, 'sb') };
  const cloud = { ...settings.ovn, id: await cloudIdOf(db) };
  await trackSimulatedHosts(db, world.fleet, world.hosts);
  const link = new OvnLink({ ...world, cloud, databases, downAfterMs: settings.DEFAULT.agent_down_time * 1000 });
  const lane = await startLane(world, {
    lane: DATA_PLANE,
    batch: BATCH,
    // Two rounds at once might both make a switch that their ports need.
    width: 1,
    trouble: () => link.trouble(),
    async converge(marks, signal) {
      const owners = new Map(marks.map((each) => [ownerFor(each.kind, each.id), each]));
      const faults = await link.converge([...owners.keys()], signal);
      return new Map(
        [...owners].flatMap(([owner, each]) => {
          const message = faults.get(owner);
          return message === undefined ? [] : [[each, { message, refused: false }] as const];
        }),
      );
    },
  }).catch(async (error: unknown) => {
    await link.stop();
    throw error;
  });
  link.watchFor(lane);
  return {
    audit: () => db.read((tx) => auditOvn(tx, clock.now())),
    async stop() {
      // Together, because a round that waits on a hung server ends only when the link does.
      await Promise.all([lane.stop(), link.stop()]);
    },
  };
}
