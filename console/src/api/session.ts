import { useSyncExternalStore } from 'react';

export interface Named {
  readonly id: string;
  readonly name: string;
}

export interface Session {
  readonly token: string;
  /** The token that the password bought. Revoking it revokes those of each project too. */
  readonly firstToken: string;
  readonly user: Named;
  readonly project: Named;
  readonly projects: readonly Named[];
  /** The policy rules that the user passes in this project. */
  readonly allowed: readonly string[];
  /** By this browser's clock. */
  readonly expiresAt: number;
}

/** What is left of a session that ran out, so that logging in again leads back to the same project. */
export interface Lapsed {
  readonly user: Named;
  readonly project: Named;
}

interface State {
  readonly session?: Session;
  readonly lapsed?: Lapsed;
}

const KEY = 'berth.session';
const listeners = new Set<() => void>();

function stored(): State {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? '{}') as State;
  } catch {
    return {};
  }
}

let state = stored();

function adopt(next: State): void {
  state = next;
  for (const listener of listeners) listener();
}

function store(next: State): void {
  localStorage.setItem(KEY, JSON.stringify(next));
  adopt(next);
}

// Tabs share one login.
addEventListener('storage', ({ key }) => {
  if (key === KEY || key === null) adopt(stored());
});

export const currentSession = (): Session | undefined => state.session;
export const beginSession = (session: Session): void => store({ session });
export const endSession = (): void => store({});

/** A late 401 for an older token must not end the session that followed it. */
export function lapseSession(token: string): void {
  const { session } = state;
  if (session?.token === token) store({ lapsed: { user: session.user, project: session.project } });
}

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSessionState = (): State => useSyncExternalStore(onSessionChange, () => state);

/** For views, which are shown only with a session. */
export function useSession(): Session {
  const { session } = useSessionState();
  if (!session) throw new Error('Nobody is logged in.');
  return session;
}

/** Whether policy lets the user do this in their own project. The server has the last word. */
export const useCan = (rule: string): boolean => useSession().allowed.includes(rule);
