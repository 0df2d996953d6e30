import { own } from '../../../../base/collections.ts';
import { clip, didYouMean } from '../../../../base/text.ts';
import { statReader, type Stat } from '../pool-stats.ts';
import type { Pool } from '../pool.ts';
import type { ShareRequest } from '../share.ts';
import type { Term } from './terms.ts';
import type { Failure } from './values.ts';

/** What a function is asked about. */
export interface Pairing {
  readonly request: ShareRequest;
  readonly pool: Pool;
}

type Read = (pairing: Pairing) => Stat | undefined;

const SHARE = new Map<string, Read>([
  ['share.id', ({ request }) => request.id],
  ['share.name', ({ request }) => request.name ?? ''],
  ['share.size', ({ request }) => request.sizeGb],
  ['share.project_id', ({ request }) => request.projectId],
  ['share.user_id', ({ request }) => request.userId],
  ['share.share_proto', ({ request }) => request.protocol],
  ['share.share_type_name', ({ request }) => request.typeName],
  ['share.availability_zone', ({ request }) => request.zone ?? ''],
]);

const SCOPES = ['share', 'stats', 'capabilities', 'extra'];

function readerOf(name: string): Read | string {
  const [, scope, key = ''] = /^(\w+)\.(.+)$/.exec(name) ?? [];
  if (scope === 'extra') return ({ request }) => own(request.extraSpecs, key);
  if (scope === 'stats' || scope === 'capabilities') {
    const read = statReader(key);
    return ({ pool }) => read(pool);
  }
  const likely = scope === 'share' ? SHARE.keys() : SCOPES.map((each) => `${each}.${key || name}`);
  const general =
    scope === 'share'
      ? ` There are ${[...SHARE.keys()].join(', ')}.`
      : ' A name starts with share., stats., capabilities. or extra., and text goes in quotes.';
  const advice = (scope && didYouMean(name, likely)) || general;
  return SHARE.get(name) ?? `there is no value named ${clip(name, 60)}.${advice}`;
}

export function resolveVariable(name: string): Term<Pairing> | string {
  const read = readerOf(name);
  if (typeof read === 'string') return read;
  const unset: Failure = { cause: `${name} is not set` };
  const isList: Failure = { cause: `${name} is a list` };
  return (pairing) => {
    const value = read(pairing) ?? unset;
    if (typeof value !== 'object') return value;
    return value === unset ? unset : isList;
  };
}
