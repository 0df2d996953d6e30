// What the server asks of the process that rehearses, and what it hears back.
import { badRequest } from '../../base/errors.ts';
import type { DrainOptions, Scope } from '../../drain/plan/index.ts';
import type { OwnAddress } from '../../http/index.ts';
import type { Question } from '../../rehearsal/index.ts';
import type { DrainRequest, WhatIfRequest } from './requests.ts';

export type Task =
  | { readonly kind: 'what-if'; readonly question: Question; readonly prefilter: boolean | undefined }
  | { readonly kind: 'drain'; readonly options: DrainOptions };

export interface Order {
  readonly task: Task;
  readonly server: OwnAddress;
  /** By type, each service's path on the server. */
  readonly paths: Readonly<Record<string, string>>;
  /** The caller's, so that an answer shows nothing that they could not read. */
  readonly token: string;
  /** The scheduler's plug-ins, from the server's configuration. */
  readonly plugins: readonly string[];
}

/** The JSON comes as bytes, so that the server need neither parse nor encode megabytes. */
export type Outcome =
  { readonly json: Buffer } | { readonly status: number; readonly message: string } | { readonly fault: Error };

export function whatIfTask(body: WhatIfRequest): Task {
  const { flavor, image, count, zone, project, group_policy: policy, max_per_host: maxPerHost } = body;
  if (count !== undefined && flavor === undefined) throw badRequest('A count needs a flavor.');
  if (policy && body.group !== undefined) throw badRequest('Give group or group_policy, and not both.');
  if (maxPerHost !== undefined && policy !== 'anti-affinity')
    throw badRequest('max_per_host goes only with the group_policy anti-affinity.');
  if (body.drop_servers && !(body.remove_hosts ?? body.remove_cells ?? body.remove_aggregates))
    throw badRequest('drop_servers goes only with hosts that are removed.');
  const changes = {
    copies: body.add_like,
    ratios: body.ratios,
    removedHosts: body.remove_hosts,
    removedCells: body.remove_cells,
    removedAggregates: body.remove_aggregates,
    dropServers: body.drop_servers,
  };
  const group = policy ? { policy, maxPerHost: maxPerHost ?? 1 } : body.group;
  const question = { flavor, image, count, zone, project, group, changes };
  return { kind: 'what-if', question, prefilter: body.prefilter };
}

export function drainTask({ cell, aggregate, hosts, flavor_map, stay_in_cell }: DrainRequest): Task {
  const scopes: (Scope | undefined)[] = [
    cell === undefined ? undefined : { cell },
    aggregate === undefined ? undefined : { aggregate },
    hosts && { hosts },
  ];
  const [scope, other] = scopes.filter((each) => each !== undefined);
  if (!scope || other) throw badRequest('Name what to empty with exactly one of cell, aggregate and hosts.');
  if (stay_in_cell && cell !== undefined) throw badRequest('Servers cannot stay in a cell that is to be emptied.');
  return { kind: 'drain', options: { scope, flavorMap: flavor_map, staysInCell: stay_in_cell } };
}
