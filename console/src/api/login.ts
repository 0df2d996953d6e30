import { ApiError, bodyOf, exchange, type Call } from './http.ts';
import { beginSession, endSession, lapseSession, type Named, type Session } from './session.ts';

interface Token {
  readonly user: Named;
  readonly project?: Named;
  readonly issued_at: string;
  readonly expires_at: string;
}

const TOKENS = { service: 'identity', path: '/auth/tokens' } as const;

const named = ({ id, name }: Named): Named => ({ id, name });
const read = async <Body>(call: Call, token: string) => bodyOf<Body>(await exchange(call, token));

async function issue(auth: unknown): Promise<Token & { secret: string }> {
  const reply = await exchange({ ...TOKENS, query: { nocatalog: true }, body: { auth } });
  const { token } = await bodyOf<{ token: Token }>(reply);
  return { ...token, secret: reply.headers.get('x-subject-token') ?? '' };
}

async function enter(firstToken: string, projects: readonly Named[], project: Named): Promise<void> {
  const identity = { methods: ['token'], token: { id: firstToken } };
  const { secret, user, issued_at, expires_at } = await issue({ identity, scope: { project: { id: project.id } } });
  const { allowed } = await read<{ allowed: string[] }>({ service: 'berth', path: '/permissions' }, secret);
  const expiresAt = Date.now() + Date.parse(expires_at) - Date.parse(issued_at);
  beginSession({ token: secret, firstToken, user: named(user), project, projects, allowed, expiresAt });
}

/** Enters the project that was last open, or else the user's default, or else the first. */
export async function logIn(name: string, password: string, lastProjectId?: string): Promise<void> {
  const user = { name, password, domain: { id: 'default' } };
  const first = await issue({ identity: { methods: ['password'], password: { user } } });
  const held = await read<{ projects: Named[] }>({ service: 'identity', path: '/auth/projects' }, first.secret);
  const projects = held.projects.map(named).sort((a, b) => a.name.localeCompare(b.name));
  const withId = (wanted?: string) => projects.find(({ id }) => id === wanted);
  const project = withId(lastProjectId) ?? withId(first.project?.id) ?? projects[0];
  if (!project) throw new ApiError(403, `${name} has no role in any project. Ask an administrator for one.`);
  await enter(first.secret, projects, project);
}

export async function switchProject({ token, firstToken, projects }: Session, project: Named): Promise<void> {
  try {
    await enter(firstToken, projects, project);
  } catch (error) {
    // The identity service answers 404 for a token that has run out.
    if (error instanceof ApiError && error.status === 404) lapseSession(token);
    else throw error;
  }
}

/** This browser forgets the token even if the cloud cannot be told. */
export async function logOut({ token, firstToken }: Session): Promise<void> {
  endSession();
  await exchange({ ...TOKENS, method: 'DELETE', headers: { 'x-subject-token': firstToken } }, token).catch(() => null);
}
