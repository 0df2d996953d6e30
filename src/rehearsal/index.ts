export { assumedTraits } from './assumed-traits.ts';
export { fixSearch, searchFixes, smallestFixes } from './fixes/index.ts';
export type { Change, Fix, FixSearch, Scene } from './fixes/index.ts';
export { Rehearsal, type RehearsalSettings } from './rehearsal.ts';
export { PLAIN_IMAGE, flavorOf, imageOf, offersOf, stageOf } from './snapshot-stage.ts';
export type { Guest, Stage } from './stage.ts';
export { whatIf } from './what-if/index.ts';
export type * from './what-if/index.ts';
