import { RE2JS } from 're2js';
import { invalidParameter } from './query.ts';

const MAX_PATTERN = 255;

/** RE2 matches in linear time, so no pattern can stall the process. Gives nothing for one that does not parse. */
export function compilePattern(parameter: string, pattern: string): RE2JS | undefined {
  if (pattern.length > MAX_PATTERN)
    throw invalidParameter(parameter, pattern, `a pattern of at most ${MAX_PATTERN} characters`);
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch {
    return undefined;
  }
  if (compiled.programSize() > 4 * MAX_PATTERN)
    throw invalidParameter(parameter, pattern, 'a pattern with so few repeats that it is quick to match');
  return compiled;
}
