import type { Log } from '../../../../base/log.ts';
import type { Fenced } from '../../../../fleet/index.ts';
import type { ShareClient, ShareSpec } from '../../../../protocol/share.ts';
import { WouldLoseData } from '../backend.ts';
import { exportPolicies, type ExportPolicies } from './export-policies.ts';
import type { Tuning } from './extra-specs.ts';
import type { Filer } from './filer.ts';
import type { PoolLayout } from './layout.ts';
import { commentOf, markIn, volumeNameOf, type Mark } from './marks.ts';
import type { BackendSettings } from './options.ts';
import { GIB, count, optionalCount, optionalText, text } from './records.ts';

export const VOLUMES = '/api/storage/volumes';
const FIELDS = 'comment,state,size,nas.path,space.used,space.snapshot.reserve_percent';
/** A job's description is the request that began it, which need not say what volume it makes. */
const MAKING_A_VOLUME = /^POST \/api\/storage\/volumes(\/[^/?]*)?(\?|$)/;

export interface VolumeHome {
  readonly filer: Filer;
  readonly options: BackendSettings;
  readonly log: Log;
  readonly svmUuid: string;
}

interface Found {
  readonly path: string;
  readonly mark: Mark | undefined;
  readonly isOnline: boolean;
  /** Absent while it is not mounted. */
  readonly junction: string | undefined;
  readonly record: unknown;
}

const isServing = (volume: Found | undefined): boolean => volume?.isOnline === true && volume.junction !== undefined;

/** One call's work on one share's volume. It trusts only what the filer says now, so it can follow any call that was cut. */
export class ShareVolume {
  readonly #home: VolumeHome;
  readonly #mark: Mark;
  readonly #name: string;
  readonly #signal: AbortSignal;
  readonly #policies: ExportPolicies;

  constructor(home: VolumeHome, owner: Omit<Mark, 'fence'>, { fence, signal }: Fenced) {
    this.#home = home;
    this.#mark = { ...owner, fence };
    this.#name = volumeNameOf(owner.share);
    this.#signal = signal;
    this.#policies = exportPolicies(
      home.filer,
      { svmUuid: home.svmUuid, cloudId: owner.cloud, shareId: owner.share },
      signal,
    );
  }

  /** Gives the path at which it is mounted. */
  async create(share: ShareSpec, pool: PoolLayout, tuning: Tuning): Promise<string> {
    if (await this.#settled()) await this.setClients(share.clients);
    else await this.#make(share, pool, tuning);
    const volume = this.#checked(await this.#find());
    if (!volume.isOnline || !volume.junction) throw new Error(`The volume ${this.#name} is not online and mounted.`);
    for (const fields of tuning.afterwards) await this.#patch(volume, fields);
    return volume.junction;
  }

  async resize(sizeGb: number): Promise<void> {
    const volume = this.#checked(await this.#settled());
    const size = sizeGb * GIB;
    this.#requireRoom(volume, size);
    try {
      await this.#patch(volume, {
        ...(size !== count(volume.record, 'size') && { size }),
        comment: commentOf(this.#mark),
      });
    } catch (error) {
      // Clients may have written more since the check, in which case ONTAP has refused.
      const now = await this.#settled().catch(() => undefined);
      if (now) this.#requireRoom(now, size);
      throw error;
    }
  }

  async setClients(clients: readonly ShareClient[]): Promise<void> {
    const volume = this.#checked(await this.#settled());
    const name = await this.#policies.add(clients);
    await this.#patch(volume, { nas: { export_policy: { name } }, comment: commentOf(this.#mark) });
    await this.#tidy(name);
  }

  async remove(): Promise<void> {
    const found = await this.#settled();
    if (found) {
      const volume = this.#checked(found);
      if (volume.isOnline) {
        // Unmounted first, since the default policy may let anyone in.
        if (volume.junction) await this.#patch(volume, { nas: { path: '' } });
        await this.#patch(volume, { nas: { export_policy: { name: 'default' } } });
        await this.#patch(volume, { state: 'offline' });
      }
      await this.#home.filer.change({ method: 'DELETE', path: volume.path }, this.#signal);
    }
    // ONTAP may take a while to see that a policy is out of use.
    await this.#home.filer.insist(() => this.#policies.dropAllBut(undefined), this.#signal);
  }

  async #make(share: ShareSpec, pool: PoolLayout, { atCreation }: Tuning): Promise<void> {
    const { filer, options, svmUuid } = this.#home;
    const policy = await this.#policies.add(share.clients);
    const body = {
      name: this.#name,
      comment: commentOf(this.#mark),
      svm: { uuid: svmUuid },
      type: 'rw',
      style: pool.isFlexGroup ? 'flexgroup' : 'flexvol',
      aggregates: pool.members.map(({ uuid }) => ({ uuid })),
      size: share.sizeGb * GIB,
      guarantee: { type: share.thin ? 'none' : 'volume' },
      space: { snapshot: { reserve_percent: options.netapp_volume_snapshot_reserve_percent } },
      nas: { path: `/${this.#name}`, security_style: 'unix', export_policy: { name: policy } },
      ...atCreation,
    };
    const seconds = pool.isFlexGroup ? options.netapp_flexgroup_volume_online_timeout : undefined;
    await filer.change({ method: 'POST', path: VOLUMES, body }, this.#signal, seconds);
    await this.#tidy(policy);
  }

  /** ONTAP may hold on to a policy for a while after its last use. The next change, or the removal, drops it. */
  async #tidy(policyInUse: string): Promise<void> {
    await this.#policies.dropAllBut(policyInUse).catch((err: unknown) => {
      this.#signal.throwIfAborted();
      this.#home.log.warn({ err, share: this.#mark.share }, 'an export policy that is out of use was left on ONTAP');
    });
  }

  async #find(): Promise<Found | undefined> {
    const query = { 'svm.uuid': this.#home.svmUuid, name: this.#name, fields: FIELDS };
    const [record] = await this.#home.filer.list(VOLUMES, query, this.#signal);
    if (record === undefined) return undefined;
    return {
      path: `${VOLUMES}/${encodeURIComponent(text(record, 'uuid'))}`,
      mark: markIn(optionalText(record, 'comment')),
      isOnline: optionalText(record, 'state') === 'online',
      junction: optionalText(record, 'nas.path'),
      record,
    };
  }

  /** The volume as it is once the jobs of earlier calls have ended. */
  async #settled(): Promise<Found | undefined> {
    const { filer, options } = this.#home;
    let volume = await this.#find();
    // The policy is made first, so without one no job can be making the volume.
    if (!isServing(volume) && (await this.#policies.exist())) {
      const seconds = options.netapp_enable_flexgroup ? options.netapp_flexgroup_volume_online_timeout : undefined;
      await filer.outwait(MAKING_A_VOLUME, this.#signal, seconds);
      volume = await this.#find();
    }
    if (!volume) return undefined;
    await filer.outwait(new RegExp(`^\\w+ ${volume.path}/?(\\?|$)`), this.#signal);
    return this.#find();
  }

  #isOurs({ mark }: Found): boolean {
    return (['cloud', 'backend', 'pool', 'share'] as const).every((key) => mark?.[key] === this.#mark[key]);
  }

  /** Throws unless this call may change the volume. */
  #checked(volume: Found | undefined): Found {
    if (!volume) throw new Error(`ONTAP has no volume ${this.#name}.`);
    if (!this.#isOurs(volume)) {
      throw new Error(
        `The comment of the volume ${this.#name} does not say that this cloud made it in ${this.#mark.pool}.`,
      );
    }
    if ((volume.mark?.fence ?? 0) > this.#mark.fence)
      throw new Error(`A later operation has changed the volume ${this.#name}.`);
    return volume;
  }

  #requireRoom({ record }: Found, size: number): void {
    if (size >= count(record, 'size')) return;
    const used = count(record, 'space.used');
    const room = size * (1 - (optionalCount(record, 'space.snapshot.reserve_percent') ?? 0) / 100);
    if (used <= room) return;
    const [usedGb, roomGb] = [used, room].map((bytes) => (bytes / GIB).toFixed(2));
    throw new WouldLoseData(`The volume ${this.#name} holds ${usedGb} GiB, and would have room for ${roomGb} GiB.`);
  }

  #patch({ path }: Found, body: object): Promise<void> {
    return this.#home.filer.change({ method: 'PATCH', path, body }, this.#signal);
  }
}
