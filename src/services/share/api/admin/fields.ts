import { Type } from 'typebox';
import { badRequest } from '../../../../base/errors.ts';
import { parseBoolean } from '../../../../base/text.ts';

/** Manila takes a boolean as JSON or as a word. Read it with `toBoolean`. */
export const booleanOrWord = Type.Union([Type.Boolean(), Type.String({ maxLength: 5 })]);

export function toBoolean(field: string, value: boolean | string): boolean {
  const parsed = typeof value === 'boolean' ? value : parseBoolean(value);
  if (parsed === undefined) throw badRequest(`Invalid input for field ${field}. It must be a boolean.`);
  return parsed;
}
