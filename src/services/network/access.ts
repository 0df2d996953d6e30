import { forbidden } from '../../base/errors.ts';
import type { Caller, Target } from '../../http/index.ts';
import type { NetworkAccess } from './db/tables.ts';
import { networkRules } from './rules.ts';

export const ownerTarget = (projectId: string): Target => ({ project_id: projectId, tenant_id: projectId });

/** What a rule may ask about a resource of `projectId` that is, or lies on, this network. */
export const targetOn = (network: NetworkAccess, projectId: string): Target => ({
  ...ownerTarget(projectId),
  'network:project_id': network.network_project_id,
  'network:tenant_id': network.network_project_id,
  shared: network.shared === 1,
  'router:external': network.external === 1,
});

const mayUse = (caller: Caller, network: NetworkAccess): boolean =>
  caller.isAdmin || network.shared === 1 || network.network_project_id === caller.credentials.project?.id;

export const maySee = (caller: Caller, network: NetworkAccess): boolean =>
  network.external === 1 || mayUse(caller, network);

/** Everyone sees an external network, but it takes the ports of other projects only if it is also shared. */
export function enforceUse(caller: Caller, network: NetworkAccess & { readonly id: string }): void {
  if (mayUse(caller, network)) return;
  throw forbidden(`Network ${network.id} belongs to another project and is not shared.`, 'PolicyNotAuthorized');
}

export const hasRule = (name: string): boolean => Object.hasOwn(networkRules, name);

function attributePaths(body: object): string[] {
  return Object.entries(body).flatMap(([name, value]: [string, unknown]) => {
    const items: unknown[] = Array.isArray(value) ? value : [value];
    const inner = items.flatMap((item) => (typeof item === 'object' && item !== null ? Object.keys(item) : []));
    return [name, ...new Set(inner.map((key) => `${name}:${key}`))];
  });
}

/** Enforces `action`, and the rule of each attribute in `body` that has one. */
export function enforceWrite(caller: Caller, action: string, body: object, target: Target): void {
  caller.enforce(action, target);
  for (const path of attributePaths(body)) {
    if (hasRule(`${action}:${path}`)) caller.enforce(`${action}:${path}`, target);
  }
}

/** Clients spell out defaults such as `"shared": false`, which asks for nothing and needs no right. */
export function enforceCreate(caller: Caller, resource: string, body: object, target: Target): void {
  const asked = Object.entries(body).filter(([, value]) => Boolean(value));
  enforceWrite(caller, `create_${resource}`, Object.fromEntries(asked), target);
}
