import { Type, type TSchema } from 'typebox';
import type { Fixed } from './collection.ts';

export const MAX_TAGS = 50;
export const MAX_TAG_LENGTH = 255;
export const MAX_TEXT_LENGTH = 255;
export const MAX_WHOLE_NUMBER = 999_999_999;

export const text = Type.String({ maxLength: MAX_TEXT_LENGTH });

export const identifier = Type.String({ minLength: 1, maxLength: 255 });

export const ownerFields = { project_id: Type.Optional(identifier), tenant_id: Type.Optional(identifier) };

export const optionalText = Type.Optional(text);

export const optionalLongText = Type.Optional(Type.String({ maxLength: 1024 }));

export const optionalBoolean = Type.Optional(Type.Boolean());

/** The stock client sends some numbers as text. */
export const wholeNumber = Type.Union(
  [
    Type.Integer({ minimum: 0, maximum: MAX_WHOLE_NUMBER }),
    Type.String({ pattern: '^\\d{1,9}$', description: 'a number' }),
  ],
  { description: 'a whole number' },
);

export const listOf = <Item extends TSchema>(item: Item, maxItems: number) => Type.Array(item, { maxItems });

export const tagList = Type.Array(Type.String({ minLength: 1, maxLength: MAX_TAG_LENGTH }), {
  maxItems: MAX_TAGS,
  uniqueItems: true,
});

/** The double negation makes the refusal give the reason. */
export const fixedSchemas = (fixed: Readonly<Record<string, Fixed>>): Record<string, TSchema> =>
  Object.fromEntries(
    Object.entries(fixed).map(([name, { value, reason }]) => [
      name,
      Type.Optional(
        Type.Unsafe({ not: { not: { const: value } }, description: `can only be ${JSON.stringify(value)}: ${reason}` }),
      ),
    ]),
  );
