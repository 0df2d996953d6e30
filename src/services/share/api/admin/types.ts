import { Type } from 'typebox';
import { badRequest, conflict, notFound } from '../../../../base/errors.ts';
import { newUuid } from '../../../../base/ids.ts';
import {
  booleanOrWord,
  closed,
  nullable,
  route,
  since,
  toBoolean,
  type CallerRequest,
  type Route,
} from '../../../../http/index.ts';
import { flag, type ReadTx } from '../../../../store/index.ts';
import type { TypeRow } from '../../db/tables.ts';
import {
  defaultType,
  deleteType,
  findVisibleType,
  insertType,
  listTypes,
  specsOf,
  typeNamed,
  updateType,
} from '../../db/types.ts';
import { REQUIRED_SPEC, SNAPSHOT_SPECS, TENANT_VISIBLE, checkSpecs, hasSpec } from '../../model/extra-specs.ts';
import type { Pairs } from '../../model/share.ts';
import { features } from '../versions.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { dictParameter } from '../dict-parameter.ts';
import { extraSpecs, specsIn, typeInPath } from './type-fields.ts';

const IS_PUBLIC = 'share_type_access:is_public';
const OLD_IS_PUBLIC = 'os-share-type-access:is_public';

const name = Type.String({
  minLength: 1,
  maxLength: 255,
  pattern: '^(?!\\s)[^\\u0000-\\u001f\\u007f-\\u009f]*(?<!\\s)$',
  description: 'printable text with no space at either end',
});
const description = nullable(Type.String({ maxLength: 255 }));

function visibleSpecs(type: TypeRow, { caller, version }: CallerRequest): Pairs {
  if (caller.isAdmin) return specsOf(type);
  const implied = version.has(features.optionalSnapshotSpec) ? SNAPSHOT_SPECS : [];
  return Object.fromEntries([
    ...implied.map((key) => [key, 'False'] as const),
    ...Object.entries(specsOf(type)).filter(([key]) => TENANT_VISIBLE.includes(key)),
  ]);
}

/** Undefined stands for all. */
function visibilityAsked({ query }: CallerRequest): boolean | undefined {
  return query.text('is_public')?.toLowerCase() === 'all' ? undefined : (query.boolean('is_public') ?? true);
}

async function checkNameIsFree(tx: ReadTx, type: TypeRow): Promise<void> {
  const holder = await typeNamed(tx, type.name);
  if (holder && holder.id !== type.id) throw conflict(`Share Type ${type.name} already exists.`);
}

export function typeRoutes({ db, clock, settings }: ShareApiDeps): Route[] {
  function view(type: TypeRow, request: CallerRequest) {
    const { version } = request;
    return {
      id: type.id,
      name: type.name,
      extra_specs: visibleSpecs(type, request),
      required_extra_specs: { [REQUIRED_SPEC]: specsOf(type)[REQUIRED_SPEC] },
      [version.has(features.plainNames) ? IS_PUBLIC : OLD_IS_PUBLIC]: type.is_public === 1,
      ...(version.has(features.typeDescription) && { description: type.description }),
      ...(version.has(features.defaultType) && { is_default: type.name === settings.DEFAULT.default_share_type }),
    };
  }

  /** Manila answers under the block storage service's name too. */
  function reply(type: TypeRow, request: CallerRequest) {
    const shown = view(type, request);
    return { share_type: shown, volume_type: shown };
  }

  return [
    route({
      method: 'GET',
      path: '/v2/types',
      policy: 'share_type:index',
      // The client sends all_tenants with every look-up by name. A type belongs to no project.
      query: (version) => ['is_public', 'all_tenants', ...(version.has(features.typesBySpec) ? ['extra_specs'] : [])],
      async handle(request) {
        const [isPublic, wanted] = [
          visibilityAsked(request),
          Object.entries(dictParameter(request.query, 'extra_specs')),
        ];
        const shown = (await db.read((tx) => listTypes(tx, request.caller, isPublic)))
          .map((type) => view(type, request))
          // Only what the caller is shown is matched, or a filter would give the hidden specs away.
          .filter(({ extra_specs }) => wanted.every(([key, value]) => hasSpec(extra_specs, key, value)));
        return { share_types: shown, volume_types: shown };
      },
    }),
    route({
      method: 'GET',
      path: '/v2/types/default',
      policy: 'share_type:default',
      handle: (request) =>
        db.read(async (tx) => {
          const type = await defaultType(tx, settings);
          if (type && (await findVisibleType(tx, request.caller, type.id))) return reply(type, request);
          throw notFound('Default share type not found. The option default_share_type names it.');
        }),
    }),
    route({
      method: 'GET',
      path: '/v2/types/:id',
      policy: 'share_type:show',
      handle: async (request) => reply(await db.read((tx) => typeInPath(tx, request)), request),
    }),
    route({
      method: 'POST',
      path: '/v2/types',
      policy: 'share_type:create',
      body: closed({
        share_type: closed({
          name,
          description: since(features.typeDescription, description),
          extra_specs: extraSpecs,
          [IS_PUBLIC]: Type.Optional(booleanOrWord),
          [OLD_IS_PUBLIC]: Type.Optional(booleanOrWord),
        }),
      }),
      async handle(request) {
        const given = request.body.share_type;
        const specs = specsIn(given.extra_specs);
        checkSpecs(specs);
        const type: TypeRow = {
          id: newUuid(),
          name: given.name,
          description: given.description ?? null,
          is_public: flag(toBoolean(IS_PUBLIC, given[OLD_IS_PUBLIC] ?? given[IS_PUBLIC] ?? true)),
          extra_specs: JSON.stringify(specs),
          created_at: clock.now(),
        };
        await db.write(async (tx) => {
          await checkNameIsFree(tx, type);
          await insertType(tx, type);
        });
        return reply(type, request);
      },
    }),
    route({
      method: 'PUT',
      path: '/v2/types/:id',
      since: features.typeUpdate,
      policy: 'share_type:update',
      body: closed({
        share_type: closed({
          name: Type.Optional(nullable(name)),
          description: Type.Optional(description),
          [IS_PUBLIC]: Type.Optional(nullable(booleanOrWord)),
        }),
      }),
      handle: (request) =>
        db.write(async (tx) => {
          const [old, given] = [await typeInPath(tx, request), request.body.share_type];
          if (Object.values(given).every((value) => value === null)) {
            throw badRequest(`Specify share type name, description, ${IS_PUBLIC} or a combination thereof.`);
          }
          const type: TypeRow = {
            ...old,
            name: given.name ?? old.name,
            description: (given.description ?? old.description) || null,
            is_public: flag(toBoolean(IS_PUBLIC, given[IS_PUBLIC] ?? old.is_public === 1)),
          };
          await checkNameIsFree(tx, type);
          await updateType(tx, type);
          return reply(type, request);
        }),
    }),
    route({
      method: 'DELETE',
      path: '/v2/types/:id',
      policy: 'share_type:delete',
      status: 202,
      handle: (request) => db.write(async (tx) => deleteType(tx, await typeInPath(tx, request))),
    }),
  ];
}
