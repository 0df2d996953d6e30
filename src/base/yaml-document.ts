import {
  type Alias,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { FileError, type Position } from './errors.ts';
import { CURLY_QUOTES, inCurlyQuotes } from './text.ts';
import { sourceOffset } from './yaml-scalar.ts';

/** The keys and list positions that lead to a value, such as `['hosts', 2, 'vcpus']`. */
export type YamlPath = readonly (string | number)[];

export interface YamlFile {
  readonly path: string;
  /** Plain data, or `null` for an empty file. Keys are always text, spelled as typed. */
  readonly value: unknown;
  /** The line of a key or list item. For one that is absent, the line of the nearest one above it. */
  lineOf(at: YamlPath): number | undefined;
  /** A scalar as it was typed, less any quotes: `0123` and `1.10` stay so. Nothing for null, a list or a mapping. */
  textAt(at: YamlPath): string | undefined;
  /** Where a key or list item is or, given an `offset` into `textAt(at)`, where that character was typed. */
  positionOf(at: YamlPath, offset?: number): Position;
  /** Throws a `FileError` at `positionOf(at, offset)`. */
  fail(at: YamlPath, cause: string, offset?: number): never;
}

const MAX_VALUES = 5_000_000;
const MAX_DEPTH = 100;

const FOREIGN_COMMENT = 'a comment must start with #';
const TOO_DEEP = 'it is nested too deeply';
const MISPLACED = 'check the indentation, and put quotes around a value that contains ": "';

/** The library's own messages quote the file, which may hold passwords. */
const SYNTAX_FAULTS: Readonly<Partial<Record<ErrorCode, string>>> = {
  BAD_ALIAS: 'a value that starts with * or & needs quotes',
  BAD_DQ_ESCAPE: 'a backslash between double quotes starts an escape; use single quotes',
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  BAD_SCALAR_START: 'a value that starts with punctuation needs quotes',
  BLOCK_AS_IMPLICIT_KEY: MISPLACED,
  MISSING_CHAR: 'a colon, comma, dash, space or closing quote or bracket is missing',
  MULTILINE_IMPLICIT_KEY: 'a key needs a colon and a space after it',
  MULTIPLE_DOCS: 'a second document starts here, and the file may hold only one',
  NON_STRING_KEY: 'a key must be plain text',
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  TAG_RESOLVE_FAILED: 'a value that starts with ! needs quotes',
};

/** What starts a line and is no part of a value: the indentation, dashes, and a key with the space after it. */
const LAYOUT = /^[ \u00A0]*(?:-[ \u00A0]+)*(?:(?:"[^"\n]*"|'[^'\n]*'|[^\s"'#]+):[ \u00A0])?/gm;

/** Text from a web page has no-break spaces, which YAML would take as letters of a key. Positions stay the same. */
const withPlainLayout = (text: string): string =>
  text.includes('\u00A0') ? text.replace(LAYOUT, (layout) => layout.replaceAll('\u00A0', ' ')) : text;

const keyOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : '');
const isPlain = (node: unknown): node is Scalar => isScalar(node) && node.type === 'PLAIN';
const isMerge = ({ key }: Pair): boolean => isPlain(key) && key.value === '<<';

interface Converted {
  readonly value: unknown;
  /** How many values it holds with every alias written out. */
  readonly weight: number;
}

/**
 * Turns nodes into plain data. The library's own conversion reports no lines, compares every key with every other,
 * and scans the document for each alias.
 */
class Converter {
  readonly targets = new Map<Alias, Node>();
  readonly #anchors = new Map<string, Node>();
  readonly #anchored = new Map<Node, Converted>();
  readonly #fail: (node: unknown, cause: string) => never;

  constructor(fail: (node: unknown, cause: string) => never) {
    this.#fail = fail;
  }

  convert(node: unknown, depth = 0): Converted {
    if (!isNode(node)) return { value: null, weight: 1 };
    if (isAlias(node)) return this.#follow(node);
    if (depth > MAX_DEPTH) this.#fail(node, `it is nested more than ${MAX_DEPTH} deep`);
    // YAML drops a lone !, which would turn the policy rule that denies everyone into the one that allows everyone.
    if (node.tag === '!') this.#fail(node, 'a value that starts with ! needs quotes');
    this.#refuseCurlyQuotes(node);
    if (node.anchor) this.#anchors.set(node.anchor, node);
    let converted: Converted;
    if (isScalar(node)) converted = { value: node.value, weight: 1 };
    else converted = isMap(node) ? this.#mapping(node, depth) : this.#list(node.items, depth);
    if (converted.weight > MAX_VALUES) this.#fail(node, `its aliases expand to more than ${MAX_VALUES} values`);
    if (node.anchor) this.#anchored.set(node, converted);
    return converted;
  }

  #refuseCurlyQuotes(node: unknown): void {
    if (isPlain(node) && inCurlyQuotes(node.source ?? '')) this.#fail(node, CURLY_QUOTES);
  }

  #follow(alias: Alias): Converted {
    const target = this.#anchors.get(alias.source);
    if (!target) this.#fail(alias, 'this alias has no anchor above it; a value that starts with * needs quotes');
    this.targets.set(alias, target);
    return this.#anchored.get(target) ?? this.#fail(alias, 'this alias is inside its own anchor');
  }

  #list(nodes: readonly unknown[], depth: number): Converted {
    const items = nodes.map((node) => this.convert(node, depth + 1));
    return { value: items.map(({ value }) => value), weight: items.reduce((sum, { weight }) => sum + weight, 1) };
  }

  #mapping(map: YAMLMap, depth: number): Converted {
    const entries = new Map<string, unknown>();
    const typed = new Set<string>();
    let weight = 1;
    for (const pair of map.items) {
      const key = keyOf(pair);
      this.#refuseCurlyQuotes(pair.key);
      // In JSON, such a comment would join the key below it.
      if (/^\/[/*]/.test(key) && isPlain(pair.key)) this.#fail(pair.key, FOREIGN_COMMENT);
      if (typed.has(key)) this.#fail(pair.key, 'this key is given twice in the same mapping');
      typed.add(key);
      const item = this.convert(pair.value, depth + 1);
      weight += item.weight;
      if (weight > MAX_VALUES) break;
      if (isMerge(pair)) this.#merge(entries, item.value, pair);
      else entries.set(key, item.value);
    }
    return { value: Object.fromEntries(entries), weight };
  }

  #merge(entries: Map<string, unknown>, sources: unknown, pair: Pair): void {
    for (const source of [sources].flat()) {
      if (typeof source !== 'object' || source === null || Array.isArray(source)) {
        this.#fail(pair.key, '<< takes a mapping or a list of mappings');
      }
      for (const [key, value] of Object.entries(source)) if (!entries.has(key)) entries.set(key, value);
    }
  }
}

/** Where a value is named (its key, or the list item itself) and the node that holds it. */
interface Place {
  readonly label: unknown;
  readonly node: unknown;
}

function placeFinder(root: Document['contents'], targets: ReadonlyMap<Alias, Node>) {
  const resolve = (node: unknown): unknown => (isAlias(node) ? targets.get(node) : node);
  const indexes = new Map<YAMLMap, Map<string, Place>>();

  function placesIn(map: YAMLMap): Map<string, Place> {
    const known = indexes.get(map);
    if (known) return known;
    const merged = resolve(map.items.find(isMerge)?.value);
    const sources = (isSeq(merged) ? merged.items.map(resolve) : [merged]).filter(isMap);
    const places = new Map(sources.reverse().flatMap((source) => [...placesIn(source)]));
    for (const pair of map.items) places.set(keyOf(pair), { label: pair.key, node: resolve(pair.value) });
    indexes.set(map, places);
    return places;
  }

  function step(parent: unknown, key: string | number): Place | undefined {
    if (isMap(parent)) return placesIn(parent).get(String(key));
    const item = isSeq(parent) ? parent.items[Number(key)] : undefined;
    return item === undefined ? undefined : { label: item, node: resolve(item) };
  }

  return (at: YamlPath): Place => {
    let place: Place = { label: root, node: root };
    for (const key of at) place = step(place.node, key) ?? { label: place.label, node: undefined };
    return place;
  };
}

function explain(text: string, { code, pos: [start] }: YAMLError): { offset: number; cause: string } {
  const fence = text.search(/^ *```/m);
  if (fence >= 0) return { offset: fence, cause: 'remove the Markdown fence' };
  const comment = text.search(/^[ \t]*\/\//m);
  if (comment >= 0) return { offset: comment, cause: FOREIGN_COMMENT };
  const line = text.slice(start).split('\n', 1)[0]?.trimEnd() ?? '';
  const followsKey = /: +$/.test(text.slice(text.lastIndexOf('\n', start) + 1, start));
  if (code === 'BLOCK_AS_IMPLICIT_KEY' && followsKey && line.endsWith(':')) {
    return { offset: start + line.length - 1, cause: 'the value ends in a colon; remove it, or quote the value' };
  }
  const cause = SYNTAX_FAULTS[code] ?? 'check the indentation, and put quotes around a value with punctuation';
  return { offset: start, cause };
}

function documentIn(text: string, path: string, lines: LineCounter): Document.Parsed {
  try {
    return parseDocument(text, {
      lineCounter: lines,
      merge: false,
      prettyErrors: false,
      schema: 'core',
      resolveKnownTags: false,
      stringKeys: true,
      uniqueKeys: false,
    });
  } catch (error) {
    // The library's parser runs out of stack on some runs of punctuation.
    if (error instanceof RangeError) throw new FileError(path, undefined, `this is not valid YAML: ${TOO_DEEP}`);
    throw error;
  }
}

/**
 * Parses YAML (or JSON) that a person wrote. `path` names it in errors, which give a column too if `columns` is set.
 * No error repeats any of the content.
 */
export function parseYaml(written: string, path: string, { columns = false } = {}): YamlFile {
  const text = withPlainLayout(written);
  const lines = new LineCounter();
  const document = documentIn(text, path, lines);
  function positionAt(offset = 0): Position {
    const { line, col } = lines.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  }
  const lineAt = (offset: number | undefined) => (offset === undefined ? undefined : positionAt(offset).line);
  function failAt(offset: number | undefined, cause: string): never {
    throw new FileError(path, columns ? positionAt(offset) : lineAt(offset), cause);
  }

  const fault = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (fault) {
    const { offset, cause } = explain(text, fault);
    failAt(offset, `this is not valid YAML: ${cause}`);
  }

  const startOf = (node: unknown) => (isNode(node) ? node.range?.[0] : undefined);
  const converter = new Converter((node, cause) => failAt(startOf(node), cause));
  const { value } = converter.convert(document.contents);
  const placeOf = placeFinder(document.contents, converter.targets);
  function offsetOf(at: YamlPath, within?: number): number | undefined {
    const { label, node } = placeOf(at);
    return within !== undefined && isScalar(node) ? sourceOffset(text, node, within) : startOf(label);
  }
  return {
    path,
    value,
    lineOf: (at) => lineAt(offsetOf(at)),
    textAt(at) {
      const { node } = placeOf(at);
      return isScalar(node) && node.value !== null ? node.source : undefined;
    },
    positionOf: (at, offset) => positionAt(offsetOf(at, offset)),
    fail: (at, cause, offset) => failAt(offsetOf(at, offset), cause),
  };
}
