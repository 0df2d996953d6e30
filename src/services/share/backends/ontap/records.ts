import { fieldOf } from '../../netapp/rest.ts';

export const GIB = 2 ** 30;

/** `path` has dots, as in ONTAP's `fields`. */
const at = (record: unknown, path: string): unknown => fieldOf(record, ...path.split('.'));

function lacking(path: string): never {
  throw new Error(`ONTAP's reply lacks a usable ${path}.`);
}

export function optionalText(record: unknown, path: string): string | undefined {
  const value = at(record, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function optionalCount(record: unknown, path: string): number | undefined {
  const value = at(record, path);
  return typeof value === 'number' && value >= 0 ? value : undefined;
}

export const text = (record: unknown, path: string): string => optionalText(record, path) ?? lacking(path);

export const count = (record: unknown, path: string): number => optionalCount(record, path) ?? lacking(path);

/** ONTAP leaves out a list that is empty. */
export function items(record: unknown, path: string): unknown[] {
  const value = at(record, path) ?? [];
  return Array.isArray(value) ? value : lacking(path);
}
