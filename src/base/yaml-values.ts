import { asItLooks, clip, didYouMean, parseBoolean, parseNumber } from './text.ts';
import type { YamlFile, YamlPath } from './yaml-document.ts';

/** One value of a YAML file, and where it is. */
export interface Spot {
  readonly file: YamlFile;
  readonly at: YamlPath;
  readonly value: unknown;
}

/** Gives the typed value, or throws a `FileError` at its line. */
export type Reader<T> = (spot: Spot) => T;

export const below = ({ file, at }: Spot, step: string | number, value: unknown): Spot => ({
  file,
  at: [...at, step],
  value,
});

/** As typed, so that a name such as `007` keeps its zeroes. */
function typed({ file, at }: Spot): string | undefined {
  const text = file.textAt(at);
  return text && asItLooks(text).trim();
}

export function refuse(spot: Spot, wanted: string, hint = ''): never {
  const key = spot.at.findLast((step) => typeof step === 'string');
  const subject = `${typeof spot.at.at(-1) === 'number' ? 'each item of ' : ''}${key ?? 'the file'}`;
  const shape = Array.isArray(spot.value) ? 'a list' : 'a mapping';
  const text = spot.value === null ? '' : typed(spot);
  const found = text === undefined ? shape : text === '' ? 'empty' : JSON.stringify(clip(text));
  return spot.file.fail(spot.at, `${subject} must be ${wanted}, and is ${found}${hint && `.${hint}`}`);
}

/** `accept` gives the value that the text stands for, or nothing to refuse it. */
export const scalar =
  <T>(wanted: string, accept: (text: string) => T | undefined, known: () => Iterable<string> = () => []): Reader<T> =>
  (spot) => {
    const text = typed(spot);
    if (text === undefined || text === '') return refuse(spot, wanted);
    return accept(text) ?? refuse(spot, wanted, didYouMean(text, known()));
  };

export const matching = (pattern: RegExp, wanted: string): Reader<string> =>
  scalar(wanted, (text) => (pattern.test(text) ? text : undefined));

export const flag: Reader<boolean> = scalar('true or false', parseBoolean);

export const numeric = (wanted: string, isValid: (value: number) => boolean): Reader<number> =>
  scalar(wanted, (text) => {
    const value = parseNumber(text);
    return value !== undefined && isValid(value) ? value : undefined;
  });

export const whole = (min: number, max: number): Reader<number> =>
  numeric(`a whole number from ${min} to ${max}`, (value) => Number.isInteger(value) && value >= min && value <= max);

export const listOf =
  <T>(item: Reader<T>, most: number): Reader<T[]> =>
  (spot) => {
    if (!Array.isArray(spot.value)) return refuse(spot, 'a list');
    if (spot.value.length > most) spot.file.fail(spot.at, `this list may hold at most ${most} items`);
    return spot.value.map((value, at) => item(below(spot, at, value)));
  };

type Readers<T> = { readonly [Key in keyof T]-?: Reader<Exclude<T[Key], undefined>> };

/** Refuses a key that it has no reader for. The result holds its keys in the readers' order, whatever the file's. */
export const mappingOf =
  <T>(readers: Readers<T>, required: readonly (keyof T & string)[] = []): Reader<T> =>
  (spot) => {
    const { file, at, value } = spot;
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return refuse(spot, 'a mapping');
    const given = new Map<string, unknown>(Object.entries(value));
    const keys = Object.keys(readers) as (keyof T & string)[];
    const unknown = [...given.keys()].find((key) => !Object.hasOwn(readers, key));
    if (unknown !== undefined) {
      const hint = didYouMean(unknown, keys) || ` The keys here are ${keys.join(', ')}.`;
      file.fail([...at, unknown], `unknown key ${JSON.stringify(clip(unknown))}.${hint}`);
    }
    const missing = required.filter((key) => !given.has(key));
    if (missing.length > 0) file.fail(at, `this entry needs ${missing.join(', ')}`);
    const present = keys.filter((key) => given.has(key));
    return Object.fromEntries(present.map((key) => [key, readers[key](below(spot, key, given.get(key)))])) as T;
  };

/** A mapping whose keys the file chooses. The result holds them sorted. */
export const recordOf =
  <T>(
    keys: { readonly wanted: string; accepts(key: string): boolean },
    item: Reader<T>,
    most: number,
  ): Reader<Record<string, T>> =>
  (spot) => {
    const { file, at, value } = spot;
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return refuse(spot, 'a mapping');
    const given = new Map<string, unknown>(Object.entries(value));
    if (given.size > most) file.fail(at, `this mapping may hold at most ${most} keys`);
    const unknown = [...given.keys()].find((key) => !keys.accepts(key));
    if (unknown !== undefined) file.fail([...at, unknown], `${JSON.stringify(clip(unknown))} is not ${keys.wanted}`);
    return Object.fromEntries([...given.keys()].sort().map((key) => [key, item(below(spot, key, given.get(key)))]));
  };
