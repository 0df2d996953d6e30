import { Type } from 'typebox';
import { badRequest } from '../base/errors.ts';
import { parseBoolean } from '../base/text.ts';

export const MAX_INTEGER = 2 ** 31 - 1;

/** Nova and Manila take a number as JSON or as a string of digits. Read it with `Number`. */
export const wholeNumber = (minimum: 0 | 1) =>
  Type.Union([
    Type.Integer({ minimum, maximum: MAX_INTEGER }),
    Type.String({
      pattern: minimum === 0 ? '^[0-9]{1,9}$' : '^0*[1-9][0-9]{0,8}$',
      description: `an integer of at least ${minimum}`,
    }),
  ]);

/** Nova and Manila take a boolean as JSON or as a word. Read it with `toBoolean`. */
export const booleanOrWord = Type.Union([Type.Boolean(), Type.String({ maxLength: 5 })]);

export function toBoolean(field: string, value: boolean | string): boolean {
  const parsed = typeof value === 'boolean' ? value : parseBoolean(value);
  if (parsed === undefined) throw badRequest(`Invalid input for field ${field}. It must be a boolean.`);
  return parsed;
}
