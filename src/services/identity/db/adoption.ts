import type { WriteTx } from '../../../store/index.ts';
import { ADMIN } from '../model/names.ts';
import { projectScope } from '../model/scope.ts';
import { addAssignment, onScope } from './assignments.ts';
import { projects, roles, users } from './named-tables.ts';

export async function adoptProjects(tx: WriteTx, ids: readonly string[]): Promise<void> {
  const [user, role] = [await users.named(tx, ADMIN), await roles.named(tx, 'admin')];
  const fields = { description: 'Copied from a snapshot', extra: '{}', tags: '[]', enabled: 1 } as const;
  for (const id of ids) {
    await projects.insert(tx, { ...fields, name: `project-${id}` }, id);
    if (user && role) await addAssignment(tx, { user_id: user.id, role_id: role.id, ...onScope(projectScope(id)) });
  }
}
