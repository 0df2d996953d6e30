// Finds what a question names in a snapshot.
import { badRequest } from '../../base/errors.ts';
import { isUuid } from '../../base/ids.ts';
import { clip, didYouMean } from '../../base/text.ts';
import type { GroupRule } from '../../services/compute/index.ts';
import type { Snapshot, SnapshotHost } from '../../snapshot/index.ts';
import type { Named } from './answer.ts';
import type { Question } from './question.ts';

const MOST_LISTED = 10;
const NEW_GROUP = 'new';

const listed = (names: readonly string[]): string =>
  names.slice(0, MOST_LISTED).join(', ') +
  (names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : '');

function unknown(kind: string, word: string, names: readonly string[]): Error {
  const known = [...new Set(names)].sort();
  const advice = didYouMean(word, known) || (known.length > 0 ? ` It has ${listed(known)}.` : ' It has none.');
  return badRequest(`The cloud has no ${kind} '${clip(word)}'.${advice}`);
}

/** An id wins over a name, and what is still listed wins over what only servers have. */
export function named<Item extends Named & { readonly listed?: boolean }>(
  kind: string,
  word: string,
  items: readonly Item[],
): Item {
  const id = isUuid(word) ? word.toLowerCase() : word;
  const byName = items.filter(({ name }) => name === word);
  const [first, ...others] =
    [items.filter((item) => item.id === word || item.id === id), byName.filter((item) => item.listed), byName].find(
      (matches) => matches.length > 0,
    ) ?? [];
  const names = (): string[] => items.map((item) => item.name ?? item.id);
  if (!first) throw unknown(kind, word, names());
  if (others.length === 0) return first;
  const ids = [first, ...others].map((item) => item.id);
  throw badRequest(`${ids.length} ${kind}s are named '${clip(word)}'. Give one of their ids: ${listed(ids)}.`);
}

export function oneOf(kind: string, word: string, known: readonly string[]): string {
  if (!known.includes(word)) throw unknown(kind, word, known);
  return word;
}

export const hostNamed = ({ hosts }: Snapshot, word: string): SnapshotHost =>
  hosts.find(({ name }) => name === word) ??
  named(
    'host',
    word,
    hosts.map((host) => ({ id: host.provider, name: host.name, host })),
  ).host;

export const aggregateNamed = ({ aggregates }: Snapshot, word: string): Snapshot['aggregates'][number] =>
  aggregates.find(({ name }) => name === word) ??
  aggregates.find(({ id }) => String(id) === word) ??
  named(
    'aggregate',
    word,
    aggregates.map((aggregate) => ({ id: aggregate.uuid, name: aggregate.name, aggregate })),
  ).aggregate;

/** A project that owns nothing yet is in no snapshot, so any word that looks like an id will do. */
function projectNamed({ servers, groups, aggregates }: Snapshot, word: string): string {
  const isKnown =
    /^[0-9a-f]{32}$/.test(word) ||
    isUuid(word) ||
    [servers, groups].some((owned) => owned.some(({ project }) => project === word)) ||
    aggregates.some(({ metadata }) => Object.values(metadata).some((ids) => ids.split(/\s*,\s*/).includes(word)));
  if (isKnown) return word;
  throw badRequest(`'${clip(word)}' is not a project's id. A snapshot holds no names of projects.`);
}

/** Whose request it is. With neither a project nor a group, it is of a project that no aggregate names. */
export function ownerOf(snapshot: Snapshot, { project, group }: Question): { projectId: string; group?: GroupRule } {
  const projectId = project === undefined ? undefined : projectNamed(snapshot, project);
  if (typeof group !== 'string') return { projectId: projectId ?? '', group: group && { ...group, id: NEW_GROUP } };
  const found = snapshot.groups.find(({ id }) => id === group || id === group.toLowerCase());
  if (!found) throw badRequest(`The cloud has no server group with the id '${clip(group)}'.`);
  const rule = { id: found.id, policy: found.policy, maxPerHost: found.max_per_host };
  return { projectId: projectId ?? found.project, group: rule };
}
