import { route, type Route, type RuleTable } from '../../http/index.ts';

const SHOW = 'berth:permissions:show';

export const permissionRules: RuleTable = { [SHOW]: '@' };

/** Lets a client offer only what will work. Each rule is asked about the caller's own user and project. */
export function permissionRoutes(tables: readonly RuleTable[]): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v1/permissions',
      summary: 'The policy rules that allow the caller',
      policy: SHOW,
      query: [],
      handle({ caller }) {
        const names = new Set(tables.flatMap((table) => Object.keys(table)));
        return { allowed: [...names].filter((name) => caller.can(name)).sort() };
      },
    }),
  ];
}
