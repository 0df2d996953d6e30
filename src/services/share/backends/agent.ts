import { HostFailure, type Fenced, type Fleet, type FleetShareBackend } from '../../../fleet/index.ts';
import type { ShareSpec } from '../../../protocol/share.ts';
import type { Database } from '../../../store/index.ts';
import { claimOfVolume } from '../db/claims.ts';
import { setShare } from '../db/shares.ts';
import { WouldLoseData, type BackendSource, type ShareBackend } from './backend.ts';

function backendOf({ shares }: Fleet, { host, name, zone, simulated }: FleetShareBackend): ShareBackend {
  async function change(share: ShareSpec, order: Fenced): Promise<void> {
    try {
      await shares.ensure(host, { ...share, mustExist: true }, order);
    } catch (error) {
      const isTooFull = error instanceof HostFailure && error.kind === 'below-used-space';
      throw isTooFull ? new WouldLoseData(error.message) : error;
    }
  }

  return {
    name: `${host}@${name}`,
    zone,
    simulated,
    pools: (signal) => shares.pools(host, name, signal),
    create: (share, order) => shares.ensure(host, share, order),
    resize: change,
    async setClients(share, order) {
      // After a resize whose end was never heard, the record's size may be one that the data no longer fits in.
      const { sizeGb } = (await shares.desired(host, share.id)) ?? share;
      await change({ ...share, sizeGb }, order);
    },
    remove: ({ id, pool }, order) => shares.ensureGone(host, { id, backend: name, pool }, order),
    volumes: (signal) => shares.volumes(host, name, signal),
  };
}

/** The backends that agents serve: NFS-Ganesha on real hosts, and the pools of simulated ones. */
export function agentBackends({ db, fleet }: { db: Database; fleet: Fleet }): BackendSource {
  let servingHosts = new Set<string>();
  fleet.listen({
    async shareLocationsChanged(tx, { volumeId, exportLocations }) {
      const claim = await claimOfVolume(tx, volumeId);
      // A share with no locations counts as having no volume, which a pause in serving it must not bring about.
      if (claim?.abandoned !== 0 || exportLocations.length === 0) return;
      await setShare(tx, claim.share_id, { export_locations: JSON.stringify(exportLocations) });
    },
  });
  return {
    async backends() {
      const found = await db.read((tx) => fleet.shares.backends(tx));
      servingHosts = new Set(found.map(({ host }) => host));
      return found.map((backend) => backendOf(fleet, backend));
    },
    onChange(listener) {
      fleet.listen({ shareBackendsChanged: listener });
      fleet.onLivenessChange((host) => {
        if (servingHosts.has(host)) listener();
      });
    },
  };
}
