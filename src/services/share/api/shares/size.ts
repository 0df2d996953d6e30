import { badRequest } from '../../../../base/errors.ts';
import type { Pairs } from '../../model/share.ts';

/** 100 PiB. */
const MOST_GB = 100 * 2 ** 20;

/** Refuses a size that the share's type does not allow. */
export function checkSize(sizeGb: number, typeName: string, specs: Pairs): void {
  if (sizeGb > MOST_GB) throw badRequest(`A share may have at most ${MOST_GB} GiB.`);
  const least = Number(specs['provisioning:min_share_size']);
  const most = Number(specs['provisioning:max_share_size']);
  if (sizeGb < least) throw badRequest(`A share of type ${typeName} must have at least ${least} GiB.`);
  if (sizeGb > most) throw badRequest(`A share of type ${typeName} may have at most ${most} GiB.`);
}
