import type { WriteTx } from '../../../store/index.ts';
import type { Change } from '../model/change.ts';
import { sortedSet, type CopiedProvider } from '../model/provider.ts';
import { adoptNames } from './names.ts';
import { refuseTakenNames, saveProviders } from './provider-rows.ts';

/** No driver reports them, so all that they have counts as the operator's. */
export async function adoptProviders(tx: WriteTx, copies: readonly CopiedProvider[]): Promise<Change> {
  await refuseTakenNames(tx, copies);
  const traits = await adoptNames(
    tx,
    'trait',
    copies.flatMap((copy) => copy.traits),
  );
  const classes = await adoptNames(
    tx,
    'class',
    copies.flatMap((copy) => Object.keys(copy.inventories)),
  );
  const providers = copies.map((copy) => ({
    provider: { ...copy, traits: sortedSet(copy.traits), generation: 0, usage: {}, updatedAt: tx.now },
    authorship: null,
  }));
  return { names: [...(traits.names ?? []), ...(classes.names ?? [])], ...(await saveProviders(tx, providers)) };
}
