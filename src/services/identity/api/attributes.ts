import { Type, type TObject } from 'typebox';
import { badRequest, notFound } from '../../../base/errors.ts';
import { clip, nearest } from '../../../base/text.ts';
import { nullable, type Query } from '../../../http/index.ts';
import { flag, type Flag } from '../../../store/index.ts';
import type { NamedRow } from '../db/schema.ts';
import { DOMAIN } from '../model/scope.ts';
import { extraOf } from './views.ts';

const MAX_EXTRA_BYTES = 16_384;
/** A reply has these from Berth, so a stored value would never be seen. */
const COMPUTED = ['links', 'password_expires_at'];

export const nameField = (maxLength: number) =>
  Type.String({
    maxLength,
    pattern: '^(?=.*\\S)[^\\x00-\\x1f\\x7f-\\x9f]+$',
    description: 'a name that is not blank and has no control characters',
  });

export const descriptionField = nullable(Type.String({ maxLength: 4096 }));

/** The fields that users, projects and roles share. */
export const commonFields = {
  id: Type.String(),
  domain_id: nullable(Type.String()),
  options: Type.Record(Type.String(), Type.Unknown()),
};

interface Common {
  readonly id?: string;
  readonly domain_id?: string | null;
  readonly options?: Readonly<Record<string, unknown>>;
}

/** Refuses the values of the common fields that cannot be honoured. `id` is that of the record being changed. */
export function checkCommon(given: Common, id?: string): void {
  if (given.id !== undefined && given.id !== id) throw badRequest('An id is chosen by Berth and cannot be changed.');
  if ((given.domain_id ?? DOMAIN.id) !== DOMAIN.id) {
    const refuse = id === undefined ? notFound : badRequest;
    throw refuse(`Could not find domain: ${clip(given.domain_id ?? '')}. Berth has one domain, with id default.`);
  }
  const [option] = Object.entries(given.options ?? {}).find(([, value]) => value !== false && value !== null) ?? [];
  if (option !== undefined) throw badRequest(`Berth does not support the option ${clip(option)}.`);
}

/** Lays the fields that `schema` does not name over the stored ones. Keystone keeps such fields and shows them. */
export function extraAfter(stored: Pick<NamedRow, 'extra'> | undefined, given: object, schema: TObject): string {
  const fields = Object.entries(given).filter(([name]) => !Object.hasOwn(schema.properties, name));
  for (const [name] of fields) {
    if (COMPUTED.includes(name)) throw badRequest(`The field ${name} cannot be set.`);
    if (name === 'original_password' || nearest(name, ['password'])) {
      throw badRequest(`The field ${clip(name)} would be stored and shown as plain text. Did you mean password?`);
    }
  }
  const extra = JSON.stringify({ ...(stored && extraOf(stored)), ...Object.fromEntries(fields) });
  if (Buffer.byteLength(extra) <= MAX_EXTRA_BYTES) return extra;
  throw badRequest(`The additional fields are over the limit of ${MAX_EXTRA_BYTES} bytes.`);
}

/** Unlike `??`, this lets a client clear a field with null. */
export const givenOr = <T>(given: T | undefined, stored: T): T => (given === undefined ? stored : given);

export const flagOr = (given: boolean | undefined, stored: Flag): Flag => (given === undefined ? stored : flag(given));

export const isAnyOr = (wanted: string | undefined, value: string): boolean => (wanted ?? value) === value;

/** The `domain_id` and `enabled` filters of a list of users or projects. */
export function commonFilter(query: Query): (row: { readonly enabled: Flag }) => boolean {
  const [inDomain, enabled] = [isAnyOr(query.text('domain_id'), DOMAIN.id), query.boolean('enabled')];
  return (row) => inDomain && row.enabled === flagOr(enabled, row.enabled);
}
