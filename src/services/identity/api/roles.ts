import { Type, type Static } from 'typebox';
import { badRequest, forbidden } from '../../../base/errors.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import { removeAssignments } from '../db/assignments.ts';
import { roles } from '../db/named-tables.ts';
import type { RoleRow } from '../db/schema.ts';
import { announceTokenChange, revokeRolelessTokens } from '../db/tokens.ts';
import { BUILT_IN_ROLES } from '../model/roles.ts';
import { checkCommon, commonFields, descriptionField, extraAfter, givenOr, nameField } from './attributes.ts';
import { targetFrom } from './rules.ts';
import { collection, roleView, selfLink, type Site } from './views.ts';

const name = nameField(255);
const fields = Type.Partial(Type.Object({ ...commonFields, name, description: descriptionField }));

type Values = Omit<RoleRow, 'id' | 'name_key'>;

const NEW_ROLE: Values = { name: '', description: null, extra: '{}' };

function changed(role: Values, given: Static<typeof fields>): Values {
  if (given.domain_id) throw badRequest('Berth does not support roles that belong to a domain.');
  return {
    name: given.name ?? role.name,
    description: givenOr(given.description, role.description),
    extra: extraAfter(role, given, fields),
  };
}

async function customRole(tx: ReadTx, id: string): Promise<RoleRow> {
  const role = await roles.get(tx, id);
  if (BUILT_IN_ROLES.has(role.name))
    throw forbidden(`The role ${role.name} is built in, and cannot be changed or deleted.`);
  return role;
}

function inferencesView(site: Site, all: readonly RoleRow[]) {
  const brief = (role: RoleRow) => ({ id: role.id, name: role.name, ...selfLink(site, `roles/${role.id}`) });
  return all.flatMap((prior) => {
    const implied = all.filter((role) => role.name === BUILT_IN_ROLES.get(prior.name));
    return implied.length > 0 ? [{ prior_role: brief(prior), implies: implied.map(brief) }] : [];
  });
}

export function roleRoutes({ db }: { db: Database }): Route[] {
  const all = { path: '/v3/roles', target: targetFrom } as const;
  const one = { path: '/v3/roles/:role', target: targetFrom } as const;

  return [
    route({
      ...all,
      method: 'GET',
      policy: 'identity:list_roles',
      query: ['name', 'domain_id'],
      async handle(request) {
        // No role belongs to a domain.
        const { query } = request;
        const found = query.has('domain_id') ? [] : await db.read((tx) => roles.list(tx, query.text('name')));
        return collection(
          request,
          'roles',
          found.map((role) => roleView(request, role)),
        );
      },
    }),
    route({
      ...all,
      method: 'POST',
      policy: 'identity:create_role',
      body: closed({ role: Type.Object({ ...fields.properties, name }) }),
      status: 201,
      async handle(request) {
        checkCommon(request.body.role);
        return {
          role: roleView(request, await db.write((tx) => roles.insert(tx, changed(NEW_ROLE, request.body.role)))),
        };
      },
    }),
    route({
      ...one,
      method: 'GET',
      policy: 'identity:get_role',
      handle: async (request) => ({
        role: roleView(request, await db.read((tx) => roles.get(tx, request.params.role))),
      }),
    }),
    route({
      ...one,
      method: 'PATCH',
      policy: 'identity:update_role',
      body: closed({ role: fields }),
      async handle(request) {
        checkCommon(request.body.role, request.params.role);
        const role = await db.write(async (tx) => {
          const stored = await customRole(tx, request.params.role);
          await announceTokenChange(tx);
          return roles.update(tx, { ...stored, ...changed(stored, request.body.role) });
        });
        return { role: roleView(request, role) };
      },
    }),
    route({
      ...one,
      method: 'DELETE',
      policy: 'identity:delete_role',
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { id } = await customRole(tx, params.role);
          await removeAssignments(tx, { role_id: id });
          await revokeRolelessTokens(tx);
          await roles.delete(tx, id);
        }),
    }),
    route({
      method: 'GET',
      path: '/v3/role_inferences',
      policy: 'identity:list_role_inference_rules',
      target: targetFrom,
      query: [],
      handle: async (request) => ({ role_inferences: inferencesView(request, await db.read((tx) => roles.list(tx))) }),
    }),
  ];
}
