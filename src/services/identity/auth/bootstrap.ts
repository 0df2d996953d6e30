import { OperatorError } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import { addAssignment, onScope } from '../db/assignments.ts';
import { projects, roles, users } from '../db/named-tables.ts';
import { ADMIN } from '../model/names.ts';
import { BUILT_IN_ROLES } from '../model/roles.ts';
import { DOMAIN_SCOPE, SYSTEM_SCOPE, projectScope } from '../model/scope.ts';
import { MAX_PASSWORD_LENGTH, type Passwords } from './passwords.ts';

/** The built-in roles cannot be deleted, unlike the first user, so they mark a cloud that has been set up. */
const isSetUp = async (tx: ReadTx): Promise<boolean> => (await roles.named(tx, 'admin')) !== undefined;

async function createFirstRecords(tx: WriteTx, passwordHash: string): Promise<void> {
  const common = { name: ADMIN, extra: '{}', enabled: 1 } as const;
  const project = await projects.insert(tx, { ...common, description: 'The administrators of this cloud', tags: '[]' });
  const user = await users.insert(tx, { ...common, password_hash: passwordHash, default_project_id: null });
  for (const name of BUILT_IN_ROLES.keys()) {
    const role = await roles.insert(tx, { name, description: null, extra: '{}' });
    if (name !== 'admin') continue;
    for (const scope of [projectScope(project.id), DOMAIN_SCOPE, SYSTEM_SCOPE]) {
      await addAssignment(tx, { user_id: user.id, role_id: role.id, ...onScope(scope) });
    }
  }
}

/** On the first start, creates the built-in roles and the administrator. Returns whether it did. */
export async function bootstrap(
  { db, log, passwords }: { db: Database; log: Log; passwords: Passwords },
  adminPassword: () => string,
  onPasswordUnused?: () => void,
): Promise<boolean> {
  if (await db.read(isSetUp)) return false;
  const password = adminPassword();
  if (password === '' || password.length > MAX_PASSWORD_LENGTH) {
    throw new OperatorError(`The password of user ${ADMIN} must have 1 to ${MAX_PASSWORD_LENGTH} characters.`);
  }
  const passwordHash = await passwords.hash(password);
  const created = await db.write(async (tx) => {
    if (await isSetUp(tx)) return false;
    await createFirstRecords(tx, passwordHash);
    return true;
  });
  if (created) return true;
  log.warn({}, `another replica created user ${ADMIN} first, so its password is the one that holds`);
  onPasswordUnused?.();
  return false;
}
