// The bodies of the routes that rehearse. Their fields are the commands' options.
import { Type, type Static } from 'typebox';
import { closed, textMap } from '../../http/index.ts';
import { MOST_ADDED_HOSTS, MOST_RATIO, MOST_SERVERS } from '../../rehearsal/what-if/question.ts';

const MOST_HOSTS = 10_000;
const MOST_ENTRIES = 100;
const MOST_FLAVOR_PAIRS = 1000;

const { Optional } = Type;
const name = Type.String({ minLength: 1, maxLength: 255 });
const names = (maxItems: number) => Type.Array(name, { minItems: 1, maxItems });
const upTo = (maximum: number) => Type.Integer({ minimum: 1, maximum });

export const whatIfRequest = closed({
  flavor: Optional(name),
  image: Optional(name),
  count: Optional(upTo(MOST_SERVERS)),
  zone: Optional(name),
  project: Optional(name),
  group: Optional(name),
  group_policy: Optional(Type.Enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity'])),
  max_per_host: Optional(upTo(MOST_SERVERS)),
  remove_hosts: Optional(names(MOST_HOSTS)),
  remove_cells: Optional(names(MOST_ENTRIES)),
  remove_aggregates: Optional(names(MOST_ENTRIES)),
  drop_servers: Optional(Type.Boolean()),
  add_like: Optional(Type.Array(closed({ host: name, count: upTo(MOST_ADDED_HOSTS) }), { maxItems: MOST_ENTRIES })),
  ratios: Optional(
    textMap(name, Type.Number({ exclusiveMinimum: 0, maximum: MOST_RATIO }), { maxProperties: MOST_ENTRIES }),
  ),
  prefilter: Optional(Type.Boolean()),
});

export const drainRequest = closed({
  cell: Optional(name),
  aggregate: Optional(name),
  hosts: Optional(names(MOST_HOSTS)),
  flavor_map: Optional(Type.Array(closed({ from: name, to: name }), { maxItems: MOST_FLAVOR_PAIRS })),
  stay_in_cell: Optional(Type.Boolean()),
});

export type WhatIfRequest = Static<typeof whatIfRequest>;
export type DrainRequest = Static<typeof drainRequest>;
