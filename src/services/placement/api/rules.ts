import { forbidden } from '../../../base/errors.ts';
import type { Route, RuleTable } from '../../../http/index.ts';

const ACTIONS: Readonly<Record<string, string>> = {
  resource_providers: 'list create show update delete usages',
  'resource_providers:inventories': 'list create show update delete',
  'resource_providers:aggregates': 'list update',
  'resource_providers:traits': 'list update delete',
  'resource_providers:allocations': 'list',
  resource_classes: 'list create show update delete',
  traits: 'list show update delete',
  allocations: 'list manage update delete',
  allocation_candidates: 'list',
};

export const placementRules: RuleTable = {
  admin_or_service_api: 'role:admin or role:service',
  admin_or_project_reader_or_service_api: 'role:admin or rule:project_reader_api or role:service',
  ...Object.fromEntries(
    Object.entries(ACTIONS).flatMap(([resource, actions]) =>
      actions.split(' ').map((action) => [`placement:${resource}:${action}`, 'rule:admin_or_service_api']),
    ),
  ),
  'berth:placement:contents': 'rule:context_is_admin',
  'berth:placement:explain': 'rule:context_is_admin',
  'berth:placement:empty_queries': 'rule:context_is_admin',
  'placement:usages': 'rule:admin_or_project_reader_or_service_api',
  // An administrator keeps the reshaper, as under OpenStack's older defaults, unless a policy file takes the rest away.
  'placement:reshaper:reshape': 'rule:service_api or (role:admin and rule:admin_or_service_api)',
};

/** Every rule of Placement has the scope type `project`, which no policy file can change. */
export function projectScoped(route: Route): Route {
  if ('open' in route) return route;
  return {
    ...route,
    load(request) {
      if (request.caller.credentials.project) return route.load?.(request);
      throw forbidden(
        `Policy doesn't allow ${route.policy} to be performed: it needs a token that is scoped to a project.`,
      );
    },
  };
}
