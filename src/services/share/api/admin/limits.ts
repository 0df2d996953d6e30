import { route, type Microversion, type Route } from '../../../../http/index.ts';
import { accountsIn } from '../../db/quotas.ts';
import { wholeProject, type Account } from '../../model/quota.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';

type Row = readonly [name: string, limit: number, used: number];

const lacking = (...names: string[]): Row[] => names.map((name) => [name, 0, 0]);

function absolute({ limits, used }: Account, version: Microversion) {
  const rows: Row[] = [
    ['Shares', limits.shares, used.shares],
    ['ShareGigabytes', limits.gigabytes, used.gigabytes],
    ...lacking('ShareSnapshots', 'SnapshotGigabytes', 'ShareNetworks'),
    ...(version.has(features.replicaQuotas) ? lacking('ShareReplicas', 'ReplicaGigabytes') : []),
    ...(version.has(features.groupLimits) ? lacking('ShareGroups', 'ShareGroupSnapshots') : []),
  ];
  return Object.fromEntries([
    ...rows.map(([name, limit]) => [`maxTotal${name}`, limit] as const),
    ...rows.map(([name, , amount]) => [`total${name}Used`, amount] as const),
  ]);
}

export const limitRoutes = ({ db, settings }: ShareApiDeps): Route[] => [
  route({
    method: 'GET',
    path: '/v2/limits',
    policy: 'quota_set:show',
    query: [],
    async handle({ caller: { projectId }, version }) {
      const accountOf = await db.read((tx) => accountsIn(tx, settings, projectId));
      return { limits: { rate: [], absolute: absolute(accountOf(wholeProject(projectId)), version) } };
    },
  }),
];
