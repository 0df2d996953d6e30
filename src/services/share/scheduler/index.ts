export { poolFilters } from './filters.ts';
export { poolWeighers } from './weighers.ts';
