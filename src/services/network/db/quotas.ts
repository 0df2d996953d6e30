import { conflict } from '../../../base/errors.ts';
import { prepared, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { tables, type ResourceTable } from './tables.ts';

export const UNLIMITED = -1;

/** What a project's quota counts, by its name in the API. */
export const COUNTED = {
  network: 'networks',
  subnet: 'network_subnets',
  port: 'network_ports',
  security_group: 'network_security_groups',
  security_group_rule: 'network_security_rules',
  router: 'network_routers',
  floatingip: 'network_floating_ips',
} as const satisfies Record<string, ResourceTable>;

export type Counted = keyof typeof COUNTED;

export type Limits = Readonly<Record<Counted, number>>;

export const isCounted = (name: string): name is Counted => Object.hasOwn(COUNTED, name);

const selectLimits = prepared((tx, { projectId }: { projectId: string }) =>
  tables(tx).selectFrom('network_quotas').selectAll().where('project_id', '=', projectId),
);

export async function limitsOf(tx: ReadTx, defaults: Limits, projectId: string): Promise<Limits> {
  const { rows } = await selectLimits(tx, { projectId });
  return { ...defaults, ...Object.fromEntries(rows.map(({ resource, most }) => [resource, most])) };
}

/** The ports of routers and floating IPs are counted with those, and not again. */
export async function usageOf(tx: ReadTx, resource: Counted, projectId: string): Promise<number> {
  const rows = tables(tx)
    .selectFrom(COUNTED[resource])
    .select((eb) => eb.fn.countAll<number>().as('used'))
    .where('project_id', '=', projectId);
  return (await (resource === 'port' ? rows.where('role', 'is', null) : rows).executeTakeFirstOrThrow()).used;
}

/** Call once the new resource is stored. A refusal rolls it back. */
export async function checkQuota(tx: ReadTx, defaults: Limits, resource: Counted, projectId: string): Promise<void> {
  const limit = (await limitsOf(tx, defaults, projectId))[resource];
  if (limit === UNLIMITED || (await usageOf(tx, resource, projectId)) <= limit) return;
  throw conflict(`Quota exceeded for resources: ['${resource}']. The project's limit is ${limit}.`, 'OverQuota');
}

export async function setLimit(tx: WriteTx, projectId: string, resource: Counted, most: number): Promise<void> {
  await tables(tx)
    .insertInto('network_quotas')
    .values({ project_id: projectId, resource, most })
    .onConflict((existing) => existing.columns(['project_id', 'resource']).doUpdateSet({ most }))
    .execute();
}

export async function resetLimits(tx: WriteTx, projectId: string): Promise<void> {
  await tables(tx).deleteFrom('network_quotas').where('project_id', '=', projectId).execute();
}

export async function projectsWithLimits(tx: ReadTx): Promise<string[]> {
  const rows = await tables(tx)
    .selectFrom('network_quotas')
    .select('project_id')
    .distinct()
    .orderBy('project_id')
    .execute();
  return rows.map(({ project_id }) => project_id);
}
