export { describeSource, optionLabel, readAssignments, sectionKey } from './assignments.ts';
export type { Assignment, Source } from './assignments.ts';
export { configurationOf, loadConfiguration } from './configuration.ts';
export type { Configuration, ConfigurationInputs, Presets } from './configuration.ts';
export { connectionOption, coreOptions } from './core-options.ts';
export { optionReference, sampleFile } from './documents.ts';
export { formatValue, mergeOptions } from './option-tables.ts';
export { loadPolicy } from './policy-file.ts';
