export const HOST_NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,199}$/;
export const HOST_NAME_RULE =
  'at most 200 ASCII letters, digits, dots, hyphens and underscores, led by a letter or digit';

/** A colon would be read as `zone:host` in a request for a server. */
export const ZONE_NAME = /^(?! )[^:\p{Cc}]{1,255}(?<! )$/u;
export const ZONE_NAME_RULE = 'at most 255 characters, with no colon and no space at either end';

export const CELL_NAME_RULE =
  'at most 48 lower-case letters, digits, hyphens and underscores, led by a letter or digit';
export const DEFAULT_CELL = 'cell1';

/** Also that of a pool. Neither holds the `@` or the `#` of `host@backend#pool`. */
export const BACKEND_NAME = /^\w[\w.-]{0,99}$/;
export const BACKEND_NAME_RULE =
  'at most 100 ASCII letters, digits, dots, hyphens and underscores, not led by a dot or hyphen';
