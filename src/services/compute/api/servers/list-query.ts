import { own } from '../../../../base/collections.ts';
import { badRequest } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import {
  TAG_PARAMETERS,
  compilePattern,
  invalidParameter,
  matchesTags,
  tagFiltersOf,
  type CallerRequest,
  type Query,
} from '../../../../http/index.ts';
import type { SortKey } from '../../../../store/index.ts';
import type { PlainColumn, ServerSearch } from '../../db/server-search.ts';
import { STATUS_OF_TASK, STATUS_OF_VM_STATE, type Server } from '../../model/server.ts';
import { knownQuery } from '../known-query.ts';
import { features } from '../versions.ts';
import { canonicalIpv6 } from './fields.ts';

const ALL_FILTERS_RULE = 'os_compute_api:servers:allow_all_filters';

/** Nova's names for the columns, which serve both as sort keys and as filters. */
const COLUMNS: Readonly<Record<string, PlainColumn>> = {
  uuid: 'id',
  name: 'name',
  display_name: 'name',
  description: 'description',
  display_description: 'description',
  hostname: 'hostname',
  project_id: 'project_id',
  tenant_id: 'project_id',
  user_id: 'user_id',
  reservation_id: 'reservation_id',
  image: 'image_id',
  image_ref: 'image_id',
  flavor: 'flavor_id',
  key_name: 'key_name',
  availability_zone: 'zone',
  host: 'host',
  node: 'host',
  vm_state: 'vm_state',
  task_state: 'task_state',
  locked_by: 'locked_by',
  access_ip_v4: 'access_ipv4',
  access_ip_v6: 'access_ipv6',
};
const NUMBER_COLUMNS = ['launch_index', 'power_state'] as const;
const PATTERN_COLUMNS = ['name', 'description', 'hostname'] as const;

const SORT_COLUMNS: Readonly<Record<string, PlainColumn>> = {
  ...COLUMNS,
  ...Object.fromEntries([...NUMBER_COLUMNS, 'created_at', 'updated_at', 'launched_at'].map((same) => [same, same])),
  terminated_at: 'deleted_at',
  locked: 'locked_by',
  auto_disk_config: 'disk_config',
  config_drive: 'config_drive',
};

/** Nova has these and Berth does not. They are refused at every version, since ignoring one would widen the answer. */
const REFUSED = [
  'created_at',
  'launched_at',
  'terminated_at',
  'progress',
  'auto_disk_config',
  'kernel_id',
  'ramdisk_id',
  'root_device_name',
];

const OTHER_STATUSES = 'PASSWORD PAUSED MIGRATING RESCUE SHELVED SHELVED_OFFLOADED SOFT_DELETED SUSPENDED UNKNOWN';
const STATUSES = [...Object.values(STATUS_OF_VM_STATE), ...Object.values(STATUS_OF_TASK), ...OTHER_STATUSES.split(' ')];

const PARAMETERS = [
  ...Object.keys(COLUMNS),
  ...NUMBER_COLUMNS,
  ...TAG_PARAMETERS,
  ...REFUSED,
  ...'all_tenants status deleted locked config_drive ip ip6 changes-since changes-before sort_key sort_dir limit marker'.split(
    ' ',
  ),
];

const SLICE_MS = 10;

export const listParameters = knownQuery(...PARAMETERS);

/** As in Nova, a pattern that does not parse is plain text. */
export function matcher(parameter: string, pattern: string): (text: string) => boolean {
  const compiled = compilePattern(parameter, pattern);
  return (text) => compiled?.test(text) ?? text.includes(pattern);
}

/** The costliest pattern takes milliseconds for each name, which over a batch would hold up every other request. */
async function filterInSlices(
  { pause }: CallerRequest,
  servers: Server[],
  test: (server: Server) => boolean,
): Promise<Server[]> {
  const kept: Server[] = [];
  let sliceEnd = performance.now() + SLICE_MS;
  for (const server of servers) {
    if (test(server)) kept.push(server);
    if (performance.now() < sliceEnd) continue;
    await pause();
    sliceEnd = performance.now() + SLICE_MS;
  }
  return kept;
}

function orderOf({ query, caller }: CallerRequest): SortKey<PlainColumn>[] {
  const [names, directions] = [query.all('sort_key'), query.all('sort_dir')];
  if (directions.length > Math.max(names.length, 1))
    throw badRequest('There are more sort_dir values than sort_key values.');
  const directionAt = (at: number) => {
    const direction = directions[at] ?? directions[0] ?? 'desc';
    if (direction !== 'asc' && direction !== 'desc') throw invalidParameter('sort_dir', direction, 'asc or desc');
    return direction;
  };
  const keys = new Map<PlainColumn, SortKey<PlainColumn>>();
  for (const [at, name] of [...names, 'created_at', 'uuid'].entries()) {
    const column = own(SORT_COLUMNS, name);
    if (!column) throw invalidParameter('sort_key', name, `one of ${Object.keys(SORT_COLUMNS).join(', ')}`);
    if (column === 'host') caller.enforce(ALL_FILTERS_RULE);
    const required = column === 'created_at' || column === 'id';
    if (!keys.has(column)) keys.set(column, { column, direction: directionAt(at), required });
  }
  return [...keys.values()];
}

function statusesOf({ query, version }: CallerRequest): string[] | undefined {
  if (!query.has('status')) return undefined;
  const statuses = query.all('status').map((status) => status.toUpperCase());
  if (version.has(features.strictStatusFilter) && !statuses.some((status) => STATUSES.includes(status))) {
    throw badRequest(`Invalid status value: ${clip(statuses.join(', '))}`);
  }
  return statuses;
}

export function changeWindow(query: Query): { since: number | undefined; before: number | undefined } {
  const [since, before] = [query.time('changes-since'), query.time('changes-before')];
  if (since !== undefined && before !== undefined && since > before) {
    throw badRequest('The value of changes-since must be less than or equal to changes-before.');
  }
  return { since, before };
}

/** The filters and the order of a list. The caller adds the project, the address filters and the page. */
export function searchOf(request: CallerRequest): Omit<ServerSearch, 'marker' | 'limit'> {
  const { query, caller } = request;
  const equal: [PlainColumn, string | number][] = [];
  const present: [PlainColumn, boolean][] = [];
  const containing: [PlainColumn, string][] = [];
  const tests: ((server: Server) => boolean)[] = [];

  for (const name of query.names()) {
    if (REFUSED.includes(name)) throw badRequest(`The filter ${name} is not supported.`);
    const [value, column] = [query.text(name) ?? '', own(COLUMNS, name)];
    const patterned = PATTERN_COLUMNS.find((candidate) => candidate === column);
    if (column === 'host') caller.enforce(ALL_FILTERS_RULE);
    if (patterned && /[\\^$.|?*+()[\]{}]/.test(value)) {
      const matches = matcher(name, value);
      tests.push((server) => matches(server[patterned] ?? ''));
    } else if (patterned) {
      if (value !== '') containing.push([patterned, value]);
    } else if (column) equal.push([column, column === 'access_ipv6' ? (canonicalIpv6(value) ?? value) : value]);
  }
  const tagFilters = tagFiltersOf(query);
  if (tagFilters.length > 0) tests.push(({ tags }) => matchesTags(tagFilters, tags));
  for (const column of NUMBER_COLUMNS) {
    const value = query.integer(column);
    if (value !== undefined) equal.push([column, Math.min(value, 2 ** 31 - 1)]);
  }

  const hasDrive = query.boolean('config_drive');
  if (hasDrive !== undefined) equal.push(['config_drive', Number(hasDrive)]);
  const locked = query.boolean('locked');
  if (locked !== undefined) present.push(['locked_by', locked]);
  const statuses = statusesOf(request);
  const { since, before } = changeWindow(query);
  const deleted = statuses?.every((status) => status === 'DELETED') ? true : query.boolean('deleted');
  if (deleted) caller.enforce(ALL_FILTERS_RULE);
  // A list of changes includes deletions.
  if (deleted !== undefined || (since ?? before) === undefined) present.push(['deleted_at', deleted ?? false]);

  const sieves = tests.map((test) => (servers: Server[]) => filterInSlices(request, servers, test));
  return {
    equal,
    present,
    containing,
    statuses,
    changedSince: since,
    changedBefore: before,
    sieves,
    order: orderOf(request),
  };
}
