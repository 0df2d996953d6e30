import { groupBy } from '../../../../base/collections.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { DATA_PLANE } from '../../db/marks.ts';
import { desiredRouters } from '../../db/router-state.ts';
import { tables } from '../../db/tables.ts';
import { groupFacts, networkFacts, portFacts, routerFacts } from './facts.ts';
import { ownerFor, partsOf, type Owner, type WantedRow } from './rows.ts';
import { DEFAULT_DENY } from './translate/names.ts';
import { networkRows, type DhcpDefaults } from './translate/networks.ts';
import { portRows } from './translate/ports.ts';
import { routerRows } from './translate/routers.ts';
import { defaultDenyRows, groupRows } from './translate/security.ts';

export interface Cloud extends DhcpDefaults {
  readonly id: string;
}

/** Each owner's rows, translated when they are asked for, so that one that throws can be told from the rest. */
export type Desired = Map<Owner, () => WantedRow[]>;

/** An owner that is gone wants no rows. One whose rows must stay as they are is left out. */
export async function readDesired(tx: ReadTx, cloud: Cloud, owners: readonly Owner[]): Promise<Desired> {
  const byKind = groupBy(owners.map(partsOf), ({ kind }) => kind);
  const idsOf = (kind: Parameters<typeof ownerFor>[0]) => byKind.get(kind)?.map(({ id }) => id) ?? [];
  const desired: Desired = new Map(owners.map((owner) => [owner, () => []]));

  for (const network of await networkFacts(tx, idsOf('network'))) {
    desired.set(ownerFor('network', network.id), () => networkRows(network, cloud));
  }
  for (const port of await portFacts(tx, idsOf('port'))) desired.set(ownerFor('port', port.id), () => portRows(port));
  for (const group of await groupFacts(tx, idsOf('security-group'))) {
    desired.set(ownerFor('security-group', group.id), () => groupRows(group));
  }
  if (idsOf('security-group').includes(DEFAULT_DENY)) {
    desired.set(ownerFor('security-group', DEFAULT_DENY), () => defaultDenyRows(cloud.id));
  }
  const routers = await desiredRouters(tx, DATA_PLANE, idsOf('router'));
  for (const id of idsOf('router')) if (!routers.has(id)) desired.delete(ownerFor('router', id));
  const states = [...routers.values()].filter((state) => state !== null);
  for (const router of await routerFacts(tx, states, cloud)) {
    desired.set(ownerFor('router', router.id), () => routerRows(router));
  }
  return desired;
}

export async function everyOwner(tx: ReadTx): Promise<Owner[]> {
  const from = tables(tx);
  const found = [
    ['security-group', [{ id: DEFAULT_DENY }]],
    ['security-group', await from.selectFrom('network_security_groups').select('id').execute()],
    ['network', await from.selectFrom('networks').select('id').execute()],
    ['router', await from.selectFrom('network_routers').select('id').where('lane', '=', DATA_PLANE).execute()],
    ['port', await from.selectFrom('network_ports').select('id').where('role', 'is', null).execute()],
  ] as const;
  return found.flatMap(([kind, rows]) => rows.map(({ id }) => ownerFor(kind, id)));
}
