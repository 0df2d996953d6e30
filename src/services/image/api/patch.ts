import { Type, type Static } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import { fieldAt, type Change } from '../model/changes.ts';

const OPERATIONS = ['add', 'replace', 'remove'] as const;
const CURRENT = 'application/openstack-images-v2.1-json-patch';
/** Follows an early draft of JSON Patch, in which the operation is a key: `{"replace": "/name", "value": "x"}`. */
const DRAFT = 'application/openstack-images-v2.0-json-patch';

const pointer = Type.Optional(Type.String());

const operation = Type.Object({
  op: Type.Optional(Type.Enum(OPERATIONS)),
  path: pointer,
  add: pointer,
  replace: pointer,
  remove: pointer,
  value: Type.Optional(Type.Unknown()),
});

type Operation = Static<typeof operation>;

export const patchRequest = { method: 'PATCH', consumes: [CURRENT, DRAFT], body: Type.Array(operation) } as const;

function fromDraft(given: Operation): Operation {
  const [op, ...others] = OPERATIONS.filter((name) => given[name] !== undefined);
  if (!op || others.length > 0)
    throw badRequest(`In ${DRAFT}, an operation has one of the keys add, replace and remove.`);
  return { op, path: given[op], value: given.value };
}

function changeOf({ op, path, value }: Operation): Change {
  if (op === undefined || path === undefined) throw badRequest('An operation requires members named "op" and "path".');
  const name = fieldAt(path);
  if (op === 'remove') return { op, name };
  if (value === undefined) throw badRequest(`Operation "${op}" requires a member named "value".`);
  return { op, name, value };
}

export const changesIn = (patch: readonly Operation[], contentType = ''): Change[] =>
  (contentType.toLowerCase().startsWith(DRAFT) ? patch.map(fromDraft) : patch).map(changeOf);
