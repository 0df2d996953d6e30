import { groupBy } from '../../../base/collections.ts';
import { isUuid } from '../../../base/ids.ts';
import { partsOfPool, type Pool } from '../model/pool.ts';

/** An aggregate, as far as its pool describes it. What the pool does not report is empty. */
export interface Member {
  readonly name: string;
  readonly uuid: string;
  readonly clusterName: string;
  /** Active IQ's key, if the pool reports both UUIDs. */
  readonly key: string | undefined;
}

export interface ListedAggregate {
  readonly key: string;
  readonly name: string;
  readonly clusterName: string;
}

export type FindKey = (member: Member) => string | undefined;

const wordsOf = (value: unknown): string[] =>
  [value].flat().flatMap((item) => (typeof item === 'string' ? (item.match(/\S+/g) ?? []) : []));

const uuidOrNone = (text = ''): string => (isUuid(text) ? text.toLowerCase() : '');

/** One aggregate, or a FlexGroup's several. */
export function membersOf({ name: poolName, capabilities }: Pool): Member[] {
  const names = wordsOf(capabilities['netapp_aggregate']);
  const uuids = wordsOf(capabilities['netapp_aggregate_uuid']);
  const clusterName = wordsOf(capabilities['netapp_cluster_name']).join(' ');
  const clusterUuid = uuidOrNone(wordsOf(capabilities['netapp_cluster_uuid'])[0]);
  if (names.length === 0 && uuids.length === 0) names.push(partsOfPool(poolName).pool);
  // Lists of different lengths cannot be paired, and the names are then the safer guide.
  const paired = names.length === 0 || names.length === uuids.length ? uuids : [];
  return Array.from({ length: names.length || uuids.length }, (_, at) => {
    const uuid = uuidOrNone(paired[at]);
    const key = clusterUuid && uuid ? `${clusterUuid}:type=aggregate,uuid=${uuid}` : undefined;
    return { name: names[at] ?? '', uuid, clusterName, key };
  });
}

/** A pool that cannot name its cluster, as with an SVM's login, is found if no other aggregate has its name. */
export function keyFinder(listed: readonly ListedAggregate[]): FindKey {
  const byUuid = new Map(listed.map(({ key }) => [key.toLowerCase().split('uuid=').at(-1), key]));
  const byName = groupBy(listed, ({ name }) => name);
  return ({ name, uuid, clusterName }) => {
    if (uuid !== '') return byUuid.get(uuid);
    const matches = (byName.get(name) ?? []).filter((found) => clusterName === '' || found.clusterName === clusterName);
    return matches.length === 1 ? matches[0]?.key : undefined;
  };
}
