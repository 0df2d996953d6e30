import { dirname, resolve } from 'node:path';
import { readIniFile } from './ini.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where an option was set. */
export interface Source {
  /** A file's path, or an environment variable's name. */
  readonly name: string;
  /** Absent for a variable. */
  readonly line?: number;
}

/** One line or variable that sets an option, whether or not the option exists. */
export interface Assignment {
  readonly section: string;
  readonly name: string;
  readonly text: string;
  readonly source: Source;
  /** The section's header, or the variable. */
  readonly sectionSource: Source;
  /** Where a relative path starts. */
  readonly directory: string;
}

export const describeSource = ({ name, line }: Source): string => (line === undefined ? name : `${name}:${line}`);

/** Section names ignore case. */
export const sectionKey = (name: string): string =>
  name.toUpperCase() === 'DEFAULT' ? 'DEFAULT' : name.toLowerCase().replace(/(?<!\s)\s*:\s*/, ':');

export const optionLabel = (section: string, name: string): string => `[${sectionKey(section)}] ${name}`;

function fromFile(path: string): Assignment[] {
  const directory = dirname(resolve(path));
  return readIniFile(path).flatMap((section) =>
    section.entries.map(({ name, text, line }) => ({
      section: sectionKey(section.name),
      name,
      text,
      source: { name: path, line },
      sectionSource: { name: path, line: section.line },
      directory,
    })),
  );
}

function fromEnvironment(env: Environment): Assignment[] {
  return Object.entries(env).flatMap(([variable, value]) => {
    const [, section, name] = /^OS_(.+)__(.+)$/.exec(variable) ?? [];
    if (section === undefined || name === undefined || value === undefined) return [];
    const source = { name: variable };
    return {
      section: sectionKey(section),
      name: name.toLowerCase(),
      text: value.trim(),
      source,
      sectionSource: source,
      directory: process.cwd(),
    };
  });
}

/** Weakest first. */
export const readAssignments = (files: readonly string[], env: Environment): Assignment[] => [
  ...files.flatMap(fromFile),
  ...fromEnvironment(env),
];
