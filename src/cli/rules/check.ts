import { FileError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { plural } from '../../base/text.ts';
import { MAX_RULE_FILE_BYTES, checkView, mistakeView, parseRuleFile, type RuleFile } from '../../port-rules/index.ts';
import { show, type Common } from '../output.ts';

const EXCERPT_WIDTH = 100;

/** The line, or the part of it around the column, with a mark under that. */
function excerpt(source: string, line: number, column: number): string[] {
  const whole = (source.split('\n')[line - 1] ?? '').replace(/\p{Cc}/gu, ' ');
  const from = Math.max(0, column - EXCERPT_WIDTH + 20);
  const indent = ' '.repeat(column - 1 - from);
  return whole.trim() === '' ? [] : [`  ${whole.slice(from, from + EXCERPT_WIDTH).toWellFormed()}`, `  ${indent}^`];
}

function reportMistake(path: string, source: string, error: FileError, { json }: Common): void {
  const { line, column, message } = error;
  if (json) console.log(JSON.stringify({ file: path, ...mistakeView(error) }, null, 2));
  else console.error([message, ...(line && column ? excerpt(source, line, column) : [])].join('\n'));
  process.exitCode = 1;
}

export function checkRules(path: string, options: Common & { strict?: boolean }): void {
  let source = '';
  let file: RuleFile;
  try {
    source = readTextFile(path, MAX_RULE_FILE_BYTES);
    file = parseRuleFile(source, path);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    reportMistake(path, source, error, options);
    return;
  }
  const check = checkView(file);
  const { traits, warnings } = check;
  const rules = traits.reduce((sum, trait) => sum + trait.rules, 0);
  const counts = `${plural(traits.length, 'trait')}, ${plural(rules, 'rule')}, ${plural(warnings.length, 'warning')}`;
  show(options, { file: path, ...check }, () =>
    [
      ...warnings.map(({ line, column, text }) => `${path}:${line}:${column}: warning: ${text}`),
      `${path} is valid: ${counts}.`,
    ].join('\n'),
  );
  if (options.strict && warnings.length > 0) process.exitCode = 1;
}
