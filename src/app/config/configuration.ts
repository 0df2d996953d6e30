import { groupBy, own } from '../../base/collections.ts';
import { FileError, OperatorError } from '../../base/errors.ts';
import type { Option, OptionTable, Settings } from '../../base/options.ts';
import { clip, didYouMean } from '../../base/text.ts';
import type { Transport } from '../../notifications/index.ts';
import { CELL_NAME } from '../../store/index.ts';
import {
  describeSource,
  optionLabel,
  readAssignments,
  sectionKey,
  type Assignment,
  type Environment,
  type Source,
} from './assignments.ts';
import { CELL_SECTION, cellOptions } from './core-options.ts';
import { familyOf, formatValue } from './option-tables.ts';
import { substitute, type Variables } from './substitution.ts';

export type Presets<Table extends OptionTable> = {
  readonly [Section in keyof Table]?: Partial<Settings<Table>[Section]>;
};

export interface ConfigurationInputs<Table extends OptionTable> {
  /** Later files win. */
  readonly files?: readonly string[];
  readonly env?: Environment;
  /** Values that stand in for the table's defaults. */
  readonly presets?: Presets<Table>;
}

export interface Configuration<Table extends OptionTable> {
  readonly settings: Settings<Table>;
  /** PostgreSQL URLs by cell name. */
  readonly cellConnections: Map<string, string>;
  readonly cellTransports: Map<string, Transport>;
  readonly warnings: string[];
  /** Nothing for a default or a preset. */
  sourceOf<Section extends keyof Table & string>(
    section: Section,
    name: keyof Table[Section] & string,
  ): Source | undefined;
  /** The options of a section that a file or a variable sets. */
  givenIn<Section extends keyof Table & string>(section: Section): (keyof Table[Section] & string)[];
  /** Throws an `OperatorError` that names the option and where it was set, for a fault that is found later. */
  fail<Section extends keyof Table & string>(
    section: Section,
    name: keyof Table[Section] & string,
    cause: string,
  ): never;
}

const TRAILING_COMMENT = /\s[#;]/;
const COMMENT_ADVICE = 'a comment needs a line of its own';
const CELL_NAMING = [
  CELL_NAME,
  "a cell's name has 1 to 48 letters, digits, - and _, and starts with a letter or digit",
] as const;
const NAMING = [/^.{1,255}$/, 'a name of 1 to 255 characters must follow the colon'] as const;

function faultIn(label: string, source: Source | undefined, cause: string): OperatorError {
  return source
    ? new FileError(source.name, source.line, `${label}: ${cause}`)
    : new OperatorError(`${label}: ${cause}`);
}

/** The table with each `[KIND:NAME]` replaced by the sections of that kind that are used. */
function withNamedSections(table: OptionTable, assignments: readonly Assignment[]): OptionTable {
  const named = assignments.flatMap(({ section, sectionSource }) => {
    const [family, name] = familyOf(section) ?? [];
    const options = own(table, family ?? '');
    if (name === undefined || !options) return [];
    const [pattern, rule] = family === CELL_SECTION ? CELL_NAMING : NAMING;
    if (!pattern.test(name)) throw faultIn(`[${clip(section)}]`, sectionSource, rule);
    return [[section, options] as const];
  });
  return Object.fromEntries([...Object.entries(table).filter(([section]) => !familyOf(section)), ...named]);
}

function warningAbout({ section, name, text, source, sectionSource }: Assignment, table: OptionTable): string[] {
  const sections = Object.keys(table);
  const options = own(table, sections.find((known) => sectionKey(known) === section) ?? '');
  const home = sections.find((known) => own(table[known] ?? {}, name));
  if (!options && home === undefined) {
    const hint = didYouMean(
      `[${section}]`,
      sections.map((known) => `[${known}]`),
    );
    return [`${describeSource(sectionSource)}: unknown section [${clip(section)}] is ignored.${hint}`];
  }
  const where = `${describeSource(source)}: ${optionLabel(clip(section), clip(name))}`;
  if (options && own(options, name)) {
    return TRAILING_COMMENT.test(text) ? [`${where}: the # or ; is read as part of the value; ${COMMENT_ADVICE}.`] : [];
  }
  const hint = home === undefined ? didYouMean(name, Object.keys(options ?? {})) : ` Did you mean [${home}] ${name}?`;
  return [`${where} is an unknown option and is ignored.${hint}`];
}

function parse(option: Option<unknown>, assignment: Assignment, variables: Variables, earlier?: unknown): unknown {
  let text = assignment.text;
  try {
    text = substitute(assignment, variables);
    return option.parse(text, assignment.directory, earlier);
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error;
    const quotesSecret = option.secret && text !== '' && error.message.includes(text);
    const cause = quotesSecret ? `expected ${option.type}` : error.message;
    const advice = TRAILING_COMMENT.test(text) ? ` (${COMMENT_ADVICE})` : '';
    throw faultIn(optionLabel(assignment.section, assignment.name), assignment.source, cause + advice);
  }
}

/** `assignments` is not empty. The last one wins, except that the lines of a repeatable option add up. */
function valueOf(option: Option<unknown>, assignments: readonly Assignment[], variables: Variables): unknown {
  const addsUp = option.repeatable && assignments.every(({ source }) => source.line !== undefined);
  const lines = assignments.slice(addsUp ? 0 : -1);
  if (!option.repeatable) return lines.map((line) => parse(option, line, variables))[0];
  return lines.reduce<unknown[]>((earlier, line) => earlier.concat(parse(option, line, variables, earlier)), []);
}

/** The family of each section that an option names, by the section's key. */
function listedSections(table: OptionTable, assignments: readonly Assignment[]): Map<string, string> {
  const { assigned, variables } = indexOptions(table, assignments, {});
  const taken = new Set(Object.keys(table).map(sectionKey));
  const families = new Map<string, string>();
  for (const [section, options] of Object.entries(table)) {
    for (const [name, option] of Object.entries(options)) {
      const label = optionLabel(section, name);
      const given = assigned.get(label);
      if (option.namesSectionsOf === undefined || !given) continue;
      for (const item of valueOf(option, given, variables) as string[]) {
        const refuse = (cause: string) => faultIn(label, given.at(-1)?.source, `[${clip(item)}] ${cause}`);
        const key = sectionKey(item);
        if (taken.has(key) || familyOf(key)) throw refuse('is a section with another purpose');
        if (families.has(key)) throw refuse('is named twice');
        families.set(key, option.namesSectionsOf);
      }
    }
  }
  return families;
}

/** For a section that an option names, `[KIND:x]` is another spelling of `[x]`. */
function respelled(assignment: Assignment, listed: ReadonlyMap<string, string>): Assignment {
  const [family, name] = familyOf(assignment.section) ?? [];
  return name !== undefined && listed.get(name) === family ? { ...assignment, section: name } : assignment;
}

function indexOptions(
  table: OptionTable,
  assignments: readonly Assignment[],
  presets: Readonly<Record<string, object | undefined>>,
) {
  const assigned = groupBy(assignments, ({ section, name }) => optionLabel(section, name));
  const known = new Map(
    Object.entries(table).flatMap(([section, options]) =>
      Object.entries(options).map(([name, option]) => {
        const fallback = own<unknown>({ ...presets[section] }, name) ?? option.default;
        return [optionLabel(section, name), { section, name, option, fallback }];
      }),
    ),
  );
  const variables: Variables = {
    assigned: (label) => assigned.get(label)?.at(-1),
    fallback: (label) => (known.has(label) ? formatValue(known.get(label)?.fallback) : undefined),
    isSecret: (label) => known.get(label)?.option.secret === true,
  };
  return { assigned, known, variables };
}

/** Reads defaults, then presets, then the files in order, then `OS_SECTION__OPTION` variables. */
export function loadConfiguration<Table extends OptionTable>(
  table: Table,
  { files = [], env = {}, presets = {} }: ConfigurationInputs<NoInfer<Table>> = {},
): Configuration<Table> {
  return configurationOf(table, readAssignments(files, env), presets);
}

/** `written` has the weakest first. */
export function configurationOf<Table extends OptionTable>(
  table: Table,
  written: readonly Assignment[],
  presets: Presets<NoInfer<Table>> = {},
): Configuration<Table> {
  const declared = { ...table, [CELL_SECTION]: cellOptions };
  const listed = listedSections(withNamedSections(declared, written), written);
  const assignments = written.map((assignment) => respelled(assignment, listed));
  const wholeTable = {
    ...withNamedSections(declared, assignments),
    ...Object.fromEntries([...listed].map(([section, family]) => [section, table[family] ?? {}])),
  };
  const { assigned, known, variables } = indexOptions(wholeTable, assignments, presets);

  const values = Object.create(null) as Record<string, Record<string, unknown>>;
  for (const [label, { section, name, option, fallback }] of known) {
    const given = assigned.get(label);
    (values[section] ??= {})[name] = given ? valueOf(option, given, variables) : fallback;
  }
  const membersOf = (wanted: string) =>
    Object.entries(values).flatMap(([section, members]) => {
      const [family, name] = familyOf(section) ?? [listed.get(section), section];
      return family === wanted ? [[name, members] as const] : [];
    });
  const ofCells = <T>(option: keyof typeof cellOptions) =>
    new Map(membersOf(CELL_SECTION).flatMap(([cell, set]) => (set[option] ? [[cell, set[option] as T] as const] : [])));
  const settings = Object.fromEntries(
    Object.keys(table).map((section) => [section, familyOf(section) ? new Map(membersOf(section)) : values[section]]),
  );

  const sourceOf = (section: string, name: string) => variables.assigned(optionLabel(section, name))?.source;
  return {
    settings: settings as Settings<Table>,
    cellConnections: ofCells<string>('connection'),
    cellTransports: ofCells<Transport>('transport_url'),
    warnings: [
      ...new Set(assignments.flatMap((assignment) => warningAbout(assignment, { ...wholeTable, ...declared }))),
    ],
    sourceOf,
    givenIn: (section) => Object.keys(table[section] ?? {}).filter((name) => sourceOf(section, name)),
    fail(section, name, cause) {
      throw faultIn(optionLabel(section, name), sourceOf(section, name), cause);
    },
  };
}
