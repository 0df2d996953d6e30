import type { Log } from '../../../../base/log.ts';
import type { Fenced } from '../../../../fleet/index.ts';
import type { ShareBackend, Volume } from '../backend.ts';
import { tuningOf } from './extra-specs.ts';
import type { Filer } from './filer.ts';
import { nfsAddresses, readLayout, type Layout } from './layout.ts';
import { markIn, volumeNameOf, type Mark } from './marks.ts';
import type { BackendSettings } from './options.ts';
import { reportPools } from './pool-reports.ts';
import { optionalText, text } from './records.ts';
import { ShareVolume, VOLUMES } from './share-volume.ts';

interface BackendDeps {
  readonly section: string;
  readonly options: BackendSettings;
  readonly filer: Filer;
  readonly log: Log;
  readonly cloudId: string;
}

export function ontapBackend({ section, options, filer, log, cloudId }: BackendDeps): ShareBackend {
  let known: Layout | undefined;
  /** Read at the first contact that succeeds, since the filer may be down at start-up. */
  const layoutOf = async (signal: AbortSignal) => (known ??= await readLayout(filer, options, signal));

  function ownMarkIn(comment: string | undefined): Mark | undefined {
    const mark = markIn(comment);
    return mark?.cloud === cloudId && mark.backend === section ? mark : undefined;
  }

  async function open({ id, pool }: Volume, order: Fenced): Promise<ShareVolume> {
    const { svmUuid } = await layoutOf(order.signal);
    return new ShareVolume(
      { filer, options, log, svmUuid },
      { cloud: cloudId, backend: section, pool, share: id },
      order,
    );
  }

  return {
    name: `${options.backend_host}@${section}`,
    zone: options.backend_availability_zone,
    simulated: false,

    async pools(signal) {
      const poolOf = (comment: string | undefined) => ownMarkIn(comment)?.pool;
      return reportPools({ section, options, filer, poolOf }, await layoutOf(signal), signal);
    },

    async create(share, order, extraSpecs) {
      const tuning = tuningOf(extraSpecs, share.thin);
      const { pools, svmUuid } = await layoutOf(order.signal);
      const pool = pools.find(({ name }) => name === share.pool);
      if (!pool) throw new Error(`The backend ${section} has no pool ${share.pool}.`);
      const addresses = await nfsAddresses(filer, svmUuid, pool, order.signal);
      const junction = await (await open(share, order)).create(share, pool, tuning);
      return { exportLocations: addresses.map((address) => `${address}:${junction}`) };
    },

    resize: async (share, order) => (await open(share, order)).resize(share.sizeGb),
    setClients: async (share, order) => (await open(share, order)).setClients(share.clients),
    remove: async (volume, order) => (await open(volume, order)).remove(),

    async volumes(signal) {
      const { svmUuid } = await layoutOf(signal);
      const records = await filer.list(
        VOLUMES,
        { 'svm.uuid': svmUuid, name: 'share_*', fields: 'name,comment' },
        signal,
      );
      return records.flatMap((record) => {
        const mark = ownMarkIn(optionalText(record, 'comment'));
        // A clone or a restored copy may have inherited the comment.
        return mark && volumeNameOf(mark.share) === text(record, 'name') ? [{ id: mark.share, pool: mark.pool }] : [];
      });
    },
  };
}
