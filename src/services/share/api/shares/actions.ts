import { Type } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { booleanOrWord, closed, since, toBoolean, wholeNumber, type Route } from '../../../../http/index.ts';
import type { WriteTx } from '../../../../store/index.ts';
import { checkQuota } from '../../db/quotas.ts';
import type { DescribedShare } from '../../db/share-search.ts';
import { setShare } from '../../db/shares.ts';
import type { ShareRow } from '../../db/tables.ts';
import { locationsOf } from '../../model/locations.ts';
import { AT_REST, type ShareStatus } from '../../model/share.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';
import { shareAction } from './action.ts';
import { noArgument, pairsIn } from './fields.ts';
import { requireStatus } from './lookup.ts';
import { checkSize } from './size.ts';

/** The others say that work is under way, or that the volume may be gone. */
const RESETTABLE: readonly ShareStatus[] = [...AT_REST, 'error'];

function newSize(share: DescribedShare, doing: 'extend' | 'shrink', given: number | string): number {
  requireStatus(share, AT_REST, doing);
  const size = Number(given);
  if (doing === 'extend' ? size <= share.size_gb : size >= share.size_gb) {
    const than = doing === 'extend' ? 'greater' : 'less';
    throw badRequest(`New size for ${doing} must be ${than} than the current size, which is ${share.size_gb} GiB.`);
  }
  checkSize(size, share.type_name, pairsIn(share.extra_specs));
  return size;
}

export function actionRoutes({ db, settings, operations }: ShareApiDeps): Route[] {
  /** Usage is summed from the rows, so the new size is tried on. It is `resize` that decides whether it stays. */
  async function checkQuotaAt(tx: WriteTx, share: ShareRow, wanted_gb: number): Promise<void> {
    await setShare(tx, share.id, { wanted_gb });
    await checkQuota(tx, settings, { ...share, wanted_gb });
    await setShare(tx, share.id, { wanted_gb: share.wanted_gb });
  }

  return [
    ...shareAction(db, {
      name: 'extend',
      argument: closed({ new_size: wholeNumber(1), force: since(features.forceExtend, booleanOrWord) }),
      async run(tx, share, { new_size, force = false }, { requestId }) {
        if (toBoolean('force', force)) throw badRequest('Berth does not force an extend: a pool is never overfilled.');
        const size = newSize(share, 'extend', new_size);
        await checkQuotaAt(tx, share, size);
        await operations.resize(tx, share, size, requestId);
      },
    }),
    ...shareAction(db, {
      name: 'shrink',
      argument: closed({ new_size: wholeNumber(1) }),
      run: (tx, share, { new_size }, { requestId }) =>
        operations.resize(tx, share, newSize(share, 'shrink', new_size), requestId),
    }),
    ...shareAction(db, {
      name: 'force_delete',
      isOnInstance: true,
      argument: noArgument,
      run: (tx, share, _, { requestId }) => operations.delete(tx, share, { force: true, requestId }),
    }),
    ...shareAction(db, {
      name: 'reset_status',
      isOnInstance: true,
      argument: closed({ status: Type.Enum([...RESETTABLE]) }),
      async run(tx, share, { status }) {
        requireStatus(share, RESETTABLE, 'reset');
        if (status !== 'error' && locationsOf(share).length === 0) {
          throw badRequest(`Invalid share: ${share.id} has no volume, so it cannot be ${status}. Delete it.`);
        }
        await setShare(tx, share.id, { status });
      },
    }),
  ];
}
