import { sql } from 'kysely';
import { RESTORE_ADVICE, type Finding } from '../../audit/index.ts';
import type { Clock } from '../../base/clock.ts';
import { groupBy } from '../../base/collections.ts';
import { forEachAtOnce } from '../../base/concurrency.ts';
import { withDeadline } from '../../base/deadline.ts';
import { messageOf } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Database, ReadTx } from '../../store/index.ts';
import type { ShareBackend } from './backends/backend.ts';
import type { BackendMonitor } from './backends/monitor.ts';
import { allClaims } from './db/claims.ts';
import { findShare, setShare } from './db/shares.ts';
import { tables, type ClaimRow } from './db/tables.ts';
import { partsOfPool } from './model/pool.ts';
import type { ShareStatus } from './model/share.ts';

const BACKENDS_AT_ONCE = 16;
const LISTING_DEADLINE_MS = 10_000;

export interface AuditWorld {
  readonly db: Database;
  readonly clock: Clock;
  readonly backends: Pick<BackendMonitor, 'all'>;
}

/** Each query gives the ids of the resources that are at fault. */
const CHECKS = [
  {
    kind: 'leaked-share-claim',
    message: 'Space is claimed on a pool for a share that is gone or is elsewhere.',
    advice: RESTORE_ADVICE,
    ids: sql`select c.share_id as id from share_claims c
      where c.abandoned = 0 and not exists (select 1 from shares s where s.id = c.share_id and s.pool = c.pool)`,
  },
  {
    kind: 'unclaimed-share',
    message: 'The share is larger than the space that is claimed for it.',
    advice: RESTORE_ADVICE,
    ids: sql`select s.id from shares s where s.pool is not null and s.status <> 'error_deleting' and not exists (
      select 1 from share_claims c where c.share_id = s.id and c.abandoned = 0 and c.size_gb >= s.size_gb)`,
  },
  {
    kind: 'wrong-pool-usage',
    message: "The pool's sums are not those of its claims.",
    advice: RESTORE_ADVICE,
    ids: sql`select p.name as id from share_pools p left join share_claims c on c.pool = p.name
      group by p.name, p.shares, p.allocated_gb, p.thick_gb, p.grown_gb, p.shed_gb
      having p.shares <> count(c.pool) or p.allocated_gb <> coalesce(sum(c.size_gb), 0)
        or p.thick_gb <> coalesce(sum(c.size_gb * (1 - c.thin)), 0)
        or p.grown_gb - p.shed_gb <> coalesce(sum(c.settled_gb * (1 - c.thin)), 0)`,
  },
  {
    kind: 'stale-share-access',
    message: 'Its backend may not have the access rules that the share should.',
    advice: "Mend the backend; the share's backend_fault has the cause. Berth keeps trying.",
    ids: sql`select id from shares where access_is_stale = 1`,
  },
];

/** What a share becomes when a change of it fails. Its owner can go on from each of these. */
const ON_FAILURE: Partial<Record<ShareStatus, ShareStatus>> = {
  creating: 'error',
  deleting: 'error_deleting',
  extending: 'extending_error',
  shrinking: 'shrinking_error',
};

async function stalledShares(tx: ReadTx): Promise<Finding[]> {
  const changing = Object.keys(ON_FAILURE) as ShareStatus[];
  const rows = await tables(tx).selectFrom('shares').select(['id', 'status']).where('status', 'in', changing).execute();
  return rows.map(({ id, status }) => ({
    kind: 'stalled-share',
    resource: id,
    message: `The share is ${status}, and no operation is at work on it.`,
    repair: {
      does: 'Mark the change as failed, so that it can be asked for again.',
      run: (hold) =>
        hold.write(async (held) => {
          if ((await findShare(held, id))?.status === status) await setShare(held, id, { status: ON_FAILURE[status] });
        }),
    },
  }));
}

async function auditRecords(tx: ReadTx): Promise<Finding[]> {
  const findings = await stalledShares(tx);
  for (const { ids, ...finding } of CHECKS) {
    const { rows } = await ids.$castTo<{ id: string }>().execute(tx.kysely);
    for (const { id } of rows) findings.push({ ...finding, resource: id });
  }
  return findings;
}

/** A volume holds someone's data, so none of these has a repair. */
async function auditBackend(
  { clock }: AuditWorld,
  backend: ShareBackend,
  claims: readonly ClaimRow[],
): Promise<Finding[]> {
  const { name } = backend;
  try {
    const volumes = await withDeadline({ clock, deadlineMs: LISTING_DEADLINE_MS }, (signal) => backend.volumes(signal));
    const [found, claimed] = [new Set(volumes.map(({ id }) => id)), new Set(claims.map(({ volume_id }) => volume_id))];
    const orphans = volumes.filter(({ id }) => !claimed.has(id));
    const lost = claims.filter(({ volume_id, settled_gb }) => settled_gb > 0 && !found.has(volume_id));
    return [
      ...orphans.map(({ id, pool }) => ({
        kind: 'orphan-volume',
        resource: id,
        message: `Pool ${name}#${pool} has volume ${id}, which belongs to no share.`,
        advice: 'Copy out what is wanted, and remove it on the backend.',
      })),
      ...lost.map(({ share_id, pool }) => ({
        kind: 'missing-volume',
        resource: share_id,
        message: `The share's volume is not on pool ${pool}.`,
        advice: 'Restore the volume on the backend, or delete the share.',
      })),
    ];
  } catch (error) {
    const message = `Backend ${name} did not list its volumes: ${messageOf(error)}`;
    return [{ kind: 'unaudited-backend', resource: name, message, advice: 'Bring the backend back.' }];
  }
}

export async function auditShares(world: AuditWorld): Promise<Finding[]> {
  const { db } = world;
  const findings = [await db.read(auditRecords)];
  const claims = groupBy(await db.read(allClaims), ({ pool }) => partsOfPool(pool).service);
  await forEachAtOnce(await world.backends.all(), BACKENDS_AT_ONCE, async (backend) => {
    const own = claims.get(backend.name) ?? [];
    claims.delete(backend.name);
    findings.push(await auditBackend(world, backend, own));
  });
  const stranded = [...claims].map(([name, { length }]) => ({
    kind: 'missing-backend',
    resource: name,
    message: `Backend ${name} is no longer in the configuration or the fleet, and has ${plural(length, 'share')}.`,
    advice: 'Put it back, or force the deletion of its shares.',
  }));
  return [...findings.flat(), ...stranded];
}
