import type { Decisions } from '../../decisions/index.ts';
import { route, type Route, type RuleTable } from '../../http/index.ts';
import type { Fix } from '../../rehearsal/index.ts';
import { wantsFixes } from '../../scheduling/index.ts';
import type { Lookout, SchedulerSettings } from '../../services/compute/index.ts';
import { Lane } from '../lane.ts';
import { searchCloud, searchRequest } from './live-search.ts';

const SHOW_CLOUD_FIXES = 'berth:decisions:show:cloud_fixes';

export const fixRules: RuleTable = { [SHOW_CLOUD_FIXES]: 'rule:context_is_admin' };

export interface FixesView {
  readonly state: 'does-not-fit' | 'fits-now' | 'nothing-to-fix';
  /** Whether changes to the cloud were looked for, beside those to the request. */
  readonly scope: 'request' | 'cloud';
  readonly fixes: readonly Fix[];
  readonly cut_short: boolean;
}

interface FixDeps {
  readonly decisions: Pick<Decisions, 'guard'>;
  readonly lookout: Lookout;
  readonly settings: SchedulerSettings;
}

export function fixRoutes({ decisions, lookout, settings }: FixDeps): Route[] {
  // Apart, so that tenants cannot keep an operator waiting.
  const lanes = { request: new Lane('searches for fixes'), cloud: new Lane('searches for fixes') };
  return [
    route({
      method: 'GET',
      path: '/v1/decisions/:id/fixes',
      summary: 'What would let a refused server fit',
      query: [],
      ...decisions.guard,
      async handle({ resource: { newest, target }, caller, pause }): Promise<FixesView> {
        const scope = caller.can(SHOW_CLOUD_FIXES, target) ? 'cloud' : 'request';
        const nothing = { state: 'nothing-to-fix', scope, fixes: [], cut_short: false } as const;
        const { resourceType: resource_type, resourceId, operation, explanation } = newest;
        if (!wantsFixes({ ...explanation, resource_type, operation })) return nothing;
        return lanes[scope].run(caller.credentials.project?.id ?? '', async (): Promise<FixesView> => {
          await pause();
          const refused = await lookout.refusedRequest(resourceId);
          if (!refused) return nothing;
          const inquiry = { ...refused, count: explanation.batch?.requested ?? 1, pause };
          const { fits, fixes, cutShort } = await (scope === 'cloud'
            ? searchCloud(lookout, settings, { ...inquiry, acrossCells: lookout.mayCrossCells(caller) })
            : searchRequest(lookout, inquiry));
          return { state: fits ? 'fits-now' : 'does-not-fit', scope, fixes, cut_short: cutShort };
        });
      },
    }),
  ];
}
