import { messageOf } from '../../../base/errors.ts';

export interface Metainfo {
  readonly max_routers?: number;
  readonly [key: string]: unknown;
}

/** Metainfo that does not start with a brace is a free label. */
export const isLabel = (text: string): boolean => !text.trimStart().startsWith('{');

function parseObject(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text.trim()) as Record<string, unknown>;
  } catch (error) {
    throw new Error(`it starts with { but is not JSON: ${messageOf(error)}`, { cause: error });
  }
}

/** Reads a service profile's metainfo. A label has no keys. Throws an error that gives the cause. */
export function readMetainfo(text: string): Metainfo {
  if (isLabel(text)) return {};
  const metainfo = parseObject(text);
  const { max_routers: limit = 0 } = metainfo;
  if (typeof limit !== 'number' || !Number.isSafeInteger(limit) || limit < 0) {
    throw new Error('max_routers must be a whole number, at least 0');
  }
  // Other keys are the backend's own, but a slip here would silently lift the limit.
  const slip = Object.keys(metainfo).find((key) => key !== 'max_routers' && /^max[-_ ]?routers?$/i.test(key));
  if (slip !== undefined) throw new Error(`${slip} must be spelled max_routers`);
  return metainfo;
}

/** The most routers that a profile with this metainfo may have. */
export const capacityOf = (text: string): number | undefined => readMetainfo(text).max_routers;
