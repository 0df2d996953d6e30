import { badRequest, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import type { Caller, CallerRequest, Target } from '../../../../http/index.ts';
import type { Database, ReadTx } from '../../../../store/index.ts';
import { describeShare, type DescribedShare } from '../../db/share-search.ts';
import type { ShareRow } from '../../db/tables.ts';
import type { ShareStatus } from '../../model/share.ts';

export const isTheirs = (caller: Caller, share: ShareRow): boolean =>
  caller.isAdmin || share.project_id === caller.credentials.project?.id;

/** Another project's share is missing, unless it is public. */
export async function getShare(tx: ReadTx, caller: Caller, id: string): Promise<DescribedShare> {
  const share = await describeShare(tx, id.toLowerCase());
  if (share && (share.is_public || isTheirs(caller, share))) return share;
  throw notFound(`Share ${clip(id)} could not be found.`);
}

export const ownerOf = ({ project_id, user_id }: ShareRow): Target => ({ project_id, user_id });

/** The `load` and `target` of a route on `/shares/:id`. A handler that writes must get the share again as it does. */
export function shareGuards(db: Database) {
  const load = ({ caller, params }: CallerRequest<':id'>) => db.read((tx) => getShare(tx, caller, params.id));
  return {
    owned: { load, target: ownerOf },
    /** A public share is read as if it were in the caller's own project. */
    readable: {
      load,
      target: (share: ShareRow, { caller }: CallerRequest<':id'>): Target =>
        share.is_public ? { ...ownerOf(share), project_id: caller.credentials.project?.id } : ownerOf(share),
    },
  };
}

/** Guards a route on a share's instance. As in Manila, whoever may not use instances hears so before any look-up. */
export const instanceGuard = (db: Database, policy: string) => ({
  policy,
  load({ caller, params }: CallerRequest<':id'>) {
    caller.enforce(policy);
    return db.read((tx) => getShare(tx, caller, params.id));
  },
  target: ownerOf,
});

export function requireStatus(share: ShareRow, allowed: readonly ShareStatus[], doing: string): void {
  if (allowed.includes(share.status)) return;
  throw badRequest(`Invalid share: cannot ${doing} share ${share.id} while its status is ${share.status}.`);
}
