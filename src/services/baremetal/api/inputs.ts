// The kinds of field that a request may set. Null, as from a patch's `remove`, reads as the field's default.
import { isDeepStrictEqual } from 'node:util';
import { Type, type Static, type TSchema } from 'typebox';
import { badRequest, type Refusal } from '../../../base/errors.ts';
import { isUuid } from '../../../base/ids.ts';
import { parseBoolean } from '../../../base/text.ts';
import { nullable, uuid } from '../../../http/index.ts';
import { canonicalMac } from '../../network/index.ts';
import type { Json } from '../model/node.ts';

const MAX_JSON_BYTES = 64 * 1024;
export const MAX_PROSE = 4096;

export interface Input<Value> {
  readonly schema: TSchema;
  readonly required?: boolean;
  /** `given` has passed the schema. */
  read(given: unknown, name: string): Value;
}

export const invalidField = (name: string, cause: string): Refusal =>
  badRequest(`Invalid input for field ${name}. ${cause}.`);

export const optional = <Schema extends TSchema, Value>(
  schema: Schema,
  read: (given: Static<Schema> | null, name: string) => Value,
): Input<Value> => ({ schema: nullable(schema), read });

export const required = <Schema extends TSchema, Value>(
  schema: Schema,
  read: (given: Static<Schema>, name: string) => Value,
): Input<Value> => ({ schema, read, required: true });

export const text = (maxLength: number): Input<string | null> =>
  optional(Type.String({ maxLength }), (given) => (given === '' ? null : given));

/** The stock client sends booleans as text. */
export const flag = <Fallback extends boolean | null>(fallback: Fallback): Input<boolean | Fallback> =>
  optional(Type.Union([Type.Boolean(), Type.String({ maxLength: 16 })]), (given, name): boolean | Fallback => {
    if (given === null) return fallback;
    const value = typeof given === 'string' ? parseBoolean(given) : given;
    if (value === undefined) throw invalidField(name, 'It must be true or false');
    return value;
  });

export const json = (maxBytes = MAX_JSON_BYTES): Input<Json> =>
  optional(Type.Record(Type.String(), Type.Unknown()), (given, name) => {
    if (Buffer.byteLength(JSON.stringify(given)) <= maxBytes) return given ?? {};
    throw invalidField(name, `It may hold at most ${maxBytes} bytes of JSON`);
  });

export const optionalUuid: Input<string | null> = optional(uuid, (given) => given?.toLowerCase() ?? null);
export const requiredUuid: Input<string> = required(uuid, (given) => given.toLowerCase());

const macText = Type.String({ maxLength: 64 });
export const requiredMac: Input<string> = required(macText, (given) => canonicalMac(given.trim()));
export const optionalMac: Input<string | null> = optional(macText, (given) =>
  given ? canonicalMac(given.trim()) : null,
);

export const NAME = /^[\w.~-]*$/;

/** It stands for a UUID in a path. */
export const logicalName: Input<string | null> = optional(
  Type.String({ maxLength: 255, pattern: NAME.source, description: 'made of letters, digits and - . _ ~' }),
  (given, name) => {
    if (!given) return null;
    if (isUuid(given)) throw invalidField(name, 'It must not be a UUID');
    if (['detail', '.', '..'].includes(given))
      throw invalidField(name, `The word ${given} means something else in a path`);
    return given;
  },
);

/** A field of Ironic's that Berth takes only while it asks for nothing. */
export const unsupported = (feature: string, neutral: false | Json | null = null): Input<undefined> => ({
  schema: Type.Unknown(),
  read(given, name) {
    const value = typeof given === 'string' && neutral === false ? parseBoolean(given) : given;
    if (value === null || value === '' || isDeepStrictEqual(value, neutral)) return undefined;
    throw invalidField(name, `Berth does not support ${feature}`);
  },
});
