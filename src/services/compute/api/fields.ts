import { Type } from 'typebox';
import { textMap } from '../../../http/index.ts';

export { MAX_INTEGER, booleanOrWord, toBoolean, wholeNumber } from '../../../http/index.ts';

export const name = Type.String({
  minLength: 1,
  maxLength: 255,
  pattern: '^(?!\\s)[^\\u0000-\\u001f\\u007f-\\u009f]*(?<!\\s)$',
  description: 'printable text with no space at either end',
});

export const metadataKey = Type.String({
  pattern: '^[a-zA-Z0-9_:. -]{1,255}$',
  description: '1 to 255 letters, digits, spaces and the marks _ : . -',
});

export const metadata = textMap(metadataKey, Type.String({ maxLength: 255 }));
