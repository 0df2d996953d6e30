import { Type, type Static } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { closed, since, type Caller } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { partsOfPool } from '../../model/pool.ts';
import type { ShareHints } from '../../model/share.ts';
import { features } from '../versions.ts';
import { getShare } from './lookup.ts';

const MOST_HINTED = 64;

/** Ids with commas between them. */
const shareIds = Type.String({ maxLength: 4096 });

export const hintsSchema = closed({
  same_host: since(features.affinityHints, shareIds),
  different_host: since(features.affinityHints, shareIds),
  only_host: since(features.onlyHostHint, Type.String({ maxLength: 255 })),
});

export const commaList = (text = ''): string[] => text.split(',').flatMap((item) => item.trim() || []);

async function visibleIds(tx: ReadTx, caller: Caller, text: string | undefined): Promise<string[]> {
  const named = commaList(text);
  if (named.length > MOST_HINTED) throw badRequest(`A scheduler hint may name at most ${MOST_HINTED} shares.`);
  const ids = new Set<string>();
  for (const given of named) {
    const { id, status } = await getShare(tx, caller, given);
    // It may have no pool yet, or move on to another, and either would break the hint in silence.
    if (status === 'creating') throw badRequest(`A hint cannot name share ${id} until it has been made. Wait for it.`);
    ids.add(id);
  }
  return [...ids];
}

export async function readHints(tx: ReadTx, caller: Caller, given: Static<typeof hintsSchema>): Promise<ShareHints> {
  const onlyHost = given.only_host?.trim();
  if (onlyHost) {
    caller.enforce('berth:share:only_host');
    if (partsOfPool(onlyHost).host === '') throw badRequest('The hint only_host has the form host@backend#pool.');
  }
  const same = await visibleIds(tx, caller, given.same_host);
  const different = await visibleIds(tx, caller, given.different_host);
  const both = same.find((id) => different.includes(id));
  if (both) throw badRequest(`Share ${both} is in both same_host and different_host.`);
  return {
    ...(onlyHost && { only_host: onlyHost }),
    ...(same.length > 0 && { same_host: same }),
    ...(different.length > 0 && { different_host: different }),
  };
}
