import { resolve } from 'node:path';
import { OperatorError } from './errors.ts';
import { didYouMean, parseBoolean, parseNumber } from './text.ts';

/** One configuration option. The same entry drives parsing, the sample file and the reference. */
export interface Option<T> {
  /** For the reference, such as `integer, at least 1`. */
  readonly type: string;
  readonly default: T;
  readonly help: string;
  /** Never printed, not even in an error about it. */
  readonly secret?: boolean;
  /** Each line that sets it adds to a list, as with oslo.config's multi-valued options. */
  readonly repeatable?: boolean;
  /** A family such as `KIND:NAME`. For each item `x` of this list, the section `[x]` is its member `x`. */
  readonly namesSectionsOf?: string;
  /**
   * Throws an `OperatorError` with the cause. `directory` is where a relative path starts. A repeatable option also gets
   * what its earlier lines gave, so that it can refuse a clash at the line that makes it.
   */
  parse(text: string, directory: string, earlier?: T): T;
}

/** Options by section and name, both spelled as in the file. A section `KIND:NAME` stands for one with each name. */
export type OptionTable = Readonly<Record<string, Readonly<Record<string, Option<unknown>>>>>;

/** The values of one section's options. */
export type Values<Section extends OptionTable[string]> = {
  readonly [Name in keyof Section]: Section[Name]['default'];
};

/** The values of a table's options. Those of `KIND:NAME` sections go by the name, in lower case. */
export type Settings<Table extends OptionTable> = {
  readonly [Section in keyof Table]: Section extends `${string}:NAME`
    ? ReadonlyMap<string, Values<Table[Section]>>
    : Values<Table[Section]>;
};

interface Range {
  readonly min?: number;
  readonly max?: number;
}

function reject(cause: string): never {
  throw new OperatorError(cause);
}

function numeric(kind: 'integer' | 'number') {
  return (fallback: number, help: string, { min, max }: Range = {}): Option<number> => {
    const bounds = [min === undefined ? '' : `, at least ${min}`, max === undefined ? '' : `, at most ${max}`];
    const type = kind + bounds.join('');
    return {
      type,
      default: fallback,
      help,
      parse(text) {
        const value = parseNumber(text) ?? NaN;
        const inRange = value >= (min ?? -Infinity) && value <= (max ?? Infinity);
        const valid = inRange && (kind === 'number' || Number.isSafeInteger(value));
        return valid ? value : reject(`expected ${kind === 'integer' ? 'an' : 'a'} ${type}`);
      },
    };
  };
}

/**
 * Also takes an item to a line, and the `['a', 'b']` that templates leave. Each end of an item loses its quote alone,
 * since the outer two of `"a", "b"` have gone already.
 */
const splitList = (text: string): string[] =>
  (/^\[([^[\]]*)\]$/.exec(text)?.[1] ?? text)
    .split(/[,\n]/)
    .map((item) => item.trim().replace(/^["']|["']$/g, ''))
    .filter((item) => item !== '');

export const option = {
  integer: numeric('integer'),
  number: numeric('number'),

  boolean: (fallback: boolean, help: string): Option<boolean> => ({
    type: 'boolean',
    default: fallback,
    help,
    parse: (text) => parseBoolean(text) ?? reject('expected true or false'),
  }),

  text: (fallback: string, help: string): Option<string> => ({
    type: 'text',
    default: fallback,
    help,
    parse: (text) => text,
  }),

  optionalText: (help: string): Option<string | undefined> => ({
    type: 'text',
    default: undefined,
    help,
    parse: (text) => (text === '' ? undefined : text),
  }),

  path: (help: string): Option<string | undefined> => ({
    type: 'path',
    default: undefined,
    help,
    parse: (text, directory) => (text === '' ? undefined : resolve(directory, text)),
  }),

  paths: (help: string): Option<readonly string[]> => ({
    type: 'list of paths',
    default: [],
    help,
    parse: (text, directory) => splitList(text).map((path) => resolve(directory, path)),
  }),

  /** `parseItem` throws an `OperatorError` for an item that it refuses. */
  list: (fallback: readonly string[], help: string, parseItem = (item: string) => item): Option<readonly string[]> => ({
    type: 'list',
    default: fallback,
    help,
    parse: (text) => splitList(text).map(parseItem),
  }),

  choice: <const T extends string>(choices: readonly T[], fallback: NoInfer<T>, help: string): Option<T> => ({
    type: `one of ${choices.join(', ')}`,
    default: fallback,
    help,
    parse: (text) =>
      choices.find((choice) => choice === text) ??
      reject(`expected one of ${choices.join(', ')}.${didYouMean(text, choices)}`),
  }),
};
