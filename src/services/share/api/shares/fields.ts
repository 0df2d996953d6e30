import { Type, type TSchema } from 'typebox';
import { own } from '../../../../base/collections.ts';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, nullable, textMap } from '../../../../http/index.ts';
import type { Pairs } from '../../model/share.ts';

export const MOST_METADATA = 128;

/** Clients send null for what the user left out. */
export const maybe = <Schema extends TSchema>(schema: Schema) => Type.Optional(nullable(schema));

export const noArgument = nullable(closed({}));

export const shortText = Type.String({ maxLength: 255 });

export const metadata = textMap(Type.String({ minLength: 1, maxLength: 255 }), Type.String({ maxLength: 1023 }), {
  maxProperties: MOST_METADATA,
});

export const pairsIn = (json: string): Pairs => JSON.parse(json) as Pairs;

export function storedMetadata(items: Pairs): string {
  if (Object.keys(items).length <= MOST_METADATA) return JSON.stringify(items);
  throw badRequest(`Metadata may have at most ${MOST_METADATA} items.`);
}

export function itemOf(items: Pairs, key: string): string {
  const value = own(items, key);
  if (value === undefined) throw notFound(`Metadata item ${clip(key)} was not found.`);
  return value;
}

/** Throws a 404 refusal if the key is not there. */
export function without(items: Pairs, key: string): Pairs {
  itemOf(items, key);
  return Object.fromEntries(Object.entries(items).filter(([other]) => other !== key));
}

/** The value of a field that has two names. */
export function eitherOf<Name extends string>(
  fields: Readonly<Partial<Record<NoInfer<Name>, string | null>>>,
  name: Name,
  alias: Name,
): string | null | undefined {
  const [first, second] = [fields[name], fields[alias]];
  if (first && second && first !== second) throw badRequest(`${name} and ${alias} are one field, and they differ.`);
  return first || second === undefined ? first : second;
}
