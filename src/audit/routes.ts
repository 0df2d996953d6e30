import type { Log } from '../base/log.ts';
import { route, type Route, type RuleTable } from '../http/index.ts';
import type { Sagas } from '../saga/index.ts';
import type { Database } from '../store/index.ts';
import type { Finding } from './finding.ts';
import { registerHolds } from './holds.ts';
import { lookTwice, type Scope } from './look.ts';
import { repairAll } from './repair.ts';

export const auditRules: RuleTable = {
  'berth:audit': 'rule:context_is_admin',
  'berth:audit:repair': 'rule:context_is_admin',
};

/** Exactly one of `repair` and `advice` is set. */
export interface FindingView extends Pick<Finding, 'kind' | 'resource' | 'message'> {
  readonly repair: string | null;
  readonly advice: string | null;
  readonly repair_failure?: string | undefined;
}

export interface AuditReport {
  readonly repaired?: readonly FindingView[];
  readonly findings: readonly FindingView[];
  readonly operations_under_way: number;
}

const view = (finding: Finding): FindingView => ({
  kind: finding.kind,
  resource: finding.resource,
  message: finding.message,
  repair: 'repair' in finding ? finding.repair.does : null,
  advice: 'advice' in finding ? finding.advice : null,
});

export const auditRoute = (scope: Scope): Route =>
  route({
    method: 'GET',
    path: '/v1/audit',
    summary: 'Compare the records with each other and with the hosts',
    policy: 'berth:audit',
    query: [],
    async handle(): Promise<AuditReport> {
      const { findings, operationsUnderWay } = await lookTwice(scope);
      return { findings: findings.map(view), operations_under_way: operationsUnderWay };
    },
  });

/** The audit and its repairs. This registers a saga, so call it before the sagas resume. */
export function auditRoutes(
  deps: Scope & { readonly db: Database; readonly log: Log; readonly sagas: Sagas },
): Route[] {
  const withHold = registerHolds(deps.db, deps.sagas);
  return [
    auditRoute(deps),
    route({
      method: 'POST',
      path: '/v1/audit/repair',
      summary: 'Repair what the audit finds',
      policy: 'berth:audit:repair',
      query: [],
      async handle(): Promise<AuditReport> {
        const { repaired, findings, failures, operationsUnderWay } = await repairAll(deps, withHold);
        return {
          repaired: repaired.map(view),
          findings: findings.map((finding) => ({ ...view(finding), repair_failure: failures.get(finding) })),
          operations_under_way: operationsUnderWay,
        };
      },
    }),
  ];
}
