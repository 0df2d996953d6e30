export { CELL_NAME } from './cell-name.ts';
export { cloudIdOf } from './cloud-id.ts';
export { flag, tablesOf, type Database, type EngineName, type Flag, type ReadTx, type WriteTx } from './database.ts';
export { hasTables, migrate, type Migration, type Schema } from './migrations.ts';
export { after, comparator, ordering, type SortKey, type SortValue } from './paging.ts';
export { prepared } from './prepared.ts';
export { DAY_MS, PURGED_AT_ONCE, deleteBatch, purgeOf, retentionOptions, startPurging } from './retention.ts';
export type { Cutoffs, Purge, RetentionSettings } from './retention.ts';
export { openStore, type Store, type StoreSettings } from './store.ts';
