export * from './file.ts';
export * from './format.ts';
