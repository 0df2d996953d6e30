import { mkdirSync, readdirSync, realpathSync, statfsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Clock } from '../../../base/clock.ts';
import { OperatorError, messageOf } from '../../../base/errors.ts';
import type { PoolReport } from '../../../protocol/share.ts';
import { quoted } from './configuration.ts';
import { GIB } from './ext4.ts';
import { SCRATCH, Volume } from './volume.ts';

/** It goes into paths, and into Ganesha's configuration. The file `lock` keeps other agents out of the pool. */
export const SHARE_ID = /^(?!lock$)\w[\w-]{0,99}$/;

const gigabytes = (bytes: number): number => Math.max(0, Math.floor((bytes / GIB) * 100) / 100);

/** Berth's folder in a directory of the operator's. Nothing beside that folder is touched. */
export class Pool {
  readonly name: string;
  readonly directory: string;
  readonly #clock: Clock;

  constructor(name: string, parent: string, clock: Clock) {
    this.name = name;
    this.#clock = clock;
    try {
      // Ganesha follows no symbolic link.
      this.directory = join(realpathSync(parent), 'berth-shares');
      quoted(this.directory);
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    } catch (error) {
      if (error instanceof OperatorError) throw error;
      throw new OperatorError(`Pool ${name} needs a directory that exists and can be written: ${messageOf(error)}.`);
    }
  }

  /** Whether or not it exists. */
  volume(id: string): Volume {
    if (!SHARE_ID.test(id)) throw new Error(`${JSON.stringify(id)} cannot be the id of a share.`);
    return new Volume(id, this, this.#clock);
  }

  volumes(): Volume[] {
    const ids = readdirSync(this.directory).filter((name) => SHARE_ID.test(name));
    return ids.map((id) => this.volume(id)).filter((volume) => volume.hasImage());
  }

  /** Deletes what a killed agent left half done. No work may be under way. */
  async sweep(): Promise<void> {
    for (const name of readdirSync(this.directory)) {
      if (name.startsWith(SCRATCH)) await rm(join(this.directory, name), { recursive: true, force: true });
    }
  }

  report(overSubscription: number): PoolReport {
    const { blocks, bavail, bsize } = statfsSync(this.directory);
    const ours = this.volumes().reduce((sum, volume) => sum + volume.allocatedBytes(), 0);
    return {
      name: this.name,
      totalGb: gigabytes(blocks * bsize),
      freeGb: gigabytes(bavail * bsize),
      capabilities: {
        vendor_name: 'NFS-Ganesha',
        storage_protocol: 'NFS',
        driver_handles_share_servers: false,
        thin_provisioning: [true, false],
        max_over_subscription_ratio: overSubscription,
        provisioned_capacity_gb: gigabytes((blocks - bavail) * bsize - ours),
        reserved_percentage: 0,
      },
    };
  }
}
