import { Type, type Static } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { closed, nullable, openRoute, route, senderOf, type Route } from '../../../http/index.ts';
import type { ReadTx } from '../../../store/index.ts';
import { MAX_PASSWORD_LENGTH, type Passwords } from '../auth/passwords.ts';
import { removeAssignments } from '../db/assignments.ts';
import { projects, users } from '../db/named-tables.ts';
import type { UserRow } from '../db/schema.ts';
import { announceTokenChange, revokeUserTokens } from '../db/tokens.ts';
import { checkCommon, commonFields, commonFilter, extraAfter, flagOr, givenOr, nameField } from './attributes.ts';
import { targetFrom } from './rules.ts';
import type { AuthDeps } from './auth.ts';
import { collection, userView } from './views.ts';

const name = nameField(255);
const password = Type.String({ minLength: 1, maxLength: MAX_PASSWORD_LENGTH });
const fields = Type.Partial(
  Type.Object({
    ...commonFields,
    name,
    enabled: Type.Boolean(),
    password: nullable(password),
    default_project_id: nullable(Type.String()),
    federated: Type.Array(Type.Unknown()),
  }),
);

type Fields = Static<typeof fields>;
type Values = Omit<UserRow, 'id' | 'name_key'>;

const NEW_USER: Values = { name: '', enabled: 1, password_hash: null, default_project_id: null, extra: '{}' };

async function changed(tx: ReadTx, user: Values, given: Fields, hash: string | null | undefined): Promise<Values> {
  const project = given.default_project_id;
  if (typeof project === 'string' && !(await projects.find(tx, project))) {
    throw badRequest(`Invalid default_project_id. Could not find project: ${clip(project)}.`);
  }
  if (given.federated?.length) throw badRequest('Berth does not support federation.');
  return {
    name: given.name ?? user.name,
    enabled: flagOr(given.enabled, user.enabled),
    password_hash: givenOr(hash, user.password_hash),
    default_project_id: givenOr(project, user.default_project_id),
    extra: extraAfter(user, given, fields),
  };
}

export function userRoutes({ db, passwords, logins }: AuthDeps & { readonly passwords: Passwords }): Route[] {
  const all = { path: '/v3/users', target: targetFrom } as const;
  const one = { path: '/v3/users/:user', target: targetFrom } as const;
  const hashOf = async (given: Fields) => (given.password ? passwords.hash(given.password) : given.password);

  return [
    route({
      ...all,
      method: 'GET',
      policy: 'identity:list_users',
      query: ['name', 'domain_id', 'enabled'],
      async handle(request) {
        const found = await db.read((tx) => users.list(tx, request.query.text('name')));
        const shown = found.filter(commonFilter(request.query)).map((user) => userView(request, user));
        return collection(request, 'users', shown);
      },
    }),
    route({
      ...all,
      method: 'POST',
      policy: 'identity:create_user',
      body: closed({ user: Type.Object({ ...fields.properties, name }) }),
      status: 201,
      async handle(request) {
        const given = request.body.user;
        checkCommon(given);
        const hash = await hashOf(given);
        const user = await db.write(async (tx) => users.insert(tx, await changed(tx, NEW_USER, given, hash)));
        return { user: userView(request, user) };
      },
    }),
    route({
      ...one,
      method: 'GET',
      policy: 'identity:get_user',
      handle: async (request) => ({
        user: userView(request, await db.read((tx) => users.get(tx, request.params.user))),
      }),
    }),
    route({
      ...one,
      method: 'PATCH',
      policy: 'identity:update_user',
      body: closed({ user: fields }),
      async handle(request) {
        const given = request.body.user;
        checkCommon(given, request.params.user);
        const hash = await hashOf(given);
        const user = await db.write(async (tx) => {
          const stored = await users.get(tx, request.params.user);
          if (hash !== undefined || given.enabled === false) await revokeUserTokens(tx, stored.id);
          else await announceTokenChange(tx);
          return users.update(tx, { ...stored, ...(await changed(tx, stored, given, hash)) });
        });
        return { user: userView(request, user) };
      },
    }),
    route({
      ...one,
      method: 'DELETE',
      policy: 'identity:delete_user',
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { id } = await users.get(tx, params.user);
          await revokeUserTokens(tx, id);
          await removeAssignments(tx, { user_id: id });
          await users.delete(tx, id);
        }),
    }),
    openRoute({
      method: 'POST',
      path: '/v3/users/:user/password',
      open: 'The original password is the proof.',
      body: closed({ user: closed({ original_password: Type.String({ maxLength: MAX_PASSWORD_LENGTH }), password }) }),
      handle: ({ params, client, body: { user } }) =>
        logins.changePassword(
          { user: { id: params.user }, password: user.original_password, address: senderOf(client) },
          user.password,
        ),
    }),
  ];
}
