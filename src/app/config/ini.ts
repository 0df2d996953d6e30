import { FileError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { CURLY_QUOTES, inCurlyQuotes } from '../../base/text.ts';

export interface IniEntry {
  readonly name: string;
  readonly text: string;
  readonly line: number;
}

export interface IniSection {
  readonly name: string;
  readonly line: number;
  readonly entries: IniEntry[];
}

const MAX_BYTES = 2 ** 20;
const HEADER = /^\[([^[\]]*)\]\s*(?:[#;].*)?$/;
const ASSIGNMENT = /^([\w.-]+)\s*[=:](.*)$/s;
/** Stricter than `ASSIGNMENT`, so that a URL is not taken for one. */
const NEW_STATEMENT = /^([\w.-]+\s*(=|:(\s|$))|\[[\w: .-]+\]\s*([#;]|$))/;

const unquote = (text: string): string => /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text;

/** oslo.config joins every indented line to the value above, and so swallows an option that has a stray space. */
const continues = (value: string, line: string): boolean =>
  value === '' || value.endsWith(',') || !NEW_STATEMENT.test(line);

/** Reads oslo.config's dialect of INI. No error repeats a line, which may hold a password. */
export function readIniFile(path: string): IniSection[] {
  const sections: IniSection[] = [];
  let open: { entry: { text: string }; indent: number } | undefined;

  for (const [at, raw] of readTextFile(path, MAX_BYTES).split('\n').entries()) {
    const line = at + 1;
    const content = raw.trim();
    const indent = raw.length - raw.trimStart().length;
    if (content === '' || /^[#;]/.test(content)) {
      if (content === '' || indent === 0) open = undefined;
    } else if (open && indent > open.indent && continues(open.entry.text, content)) {
      open.entry.text += open.entry.text === '' ? content : `\n${content}`;
    } else if (content.startsWith('```')) {
      throw new FileError(path, line, 'remove the Markdown fence');
    } else if (content.startsWith('[')) {
      const name = HEADER.exec(content)?.[1]?.trim();
      if (!name) throw new FileError(path, line, 'expected a section header such as [DEFAULT]');
      sections.push({ name, line, entries: [] });
      open = undefined;
    } else {
      const [, name, value] = ASSIGNMENT.exec(content) ?? [];
      if (name === undefined || value === undefined) {
        throw new FileError(path, line, 'expected name = value; a value that goes on from above must be indented');
      }
      const section = sections.at(-1);
      if (!section) throw new FileError(path, line, 'a section header such as [DEFAULT] must come before any option');
      if (inCurlyQuotes(value.trim())) throw new FileError(path, line, CURLY_QUOTES);
      const entry = { name, text: unquote(value.trim()), line };
      section.entries.push(entry);
      open = { entry, indent };
    }
  }
  return sections;
}
