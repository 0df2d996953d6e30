export { copyPlacement, type CopyResult, type Side } from './copy.ts';
export type { Difference, FieldDifference, Value } from './model/differences.ts';
