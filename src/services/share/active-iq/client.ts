import { fieldOf, type RestClient } from '../netapp/rest.ts';
import type { ListedAggregate } from './aggregates.ts';
import type { ActiveIqSettings } from './options.ts';
import { Skip } from './skip.ts';

export interface BalanceRequest {
  readonly sizeGb: number;
  readonly keys: readonly string[];
  readonly levelKey: string | undefined;
}

export interface ActiveIqClient {
  /** Scores by key, in lower case. Higher is better. */
  balance(request: BalanceRequest, signal: AbortSignal): Promise<Map<string, number>>;
  aggregates(signal: AbortSignal): Promise<ListedAggregate[]>;
  /** The key of each performance service level, by its name. */
  levels(signal: AbortSignal): Promise<Map<string, string>>;
}

/** Asking for plain JSON turns links off, and that to the next page may be among them. */
const WITH_LINKS = { accept: '*/*' };

const wrongShape = (what: string): Skip => new Skip('bad_reply', `Active IQ's reply has the wrong shape: ${what}.`);

function textAt(record: unknown, ...path: string[]): string {
  const value = fieldOf(record, ...path);
  if (typeof value === 'string') return value;
  throw wrongShape(`an entry has no ${path.join('.')}`);
}

/** Both spellings of the score, and both forms of the list, have been published. */
function scoresIn(body: unknown): Map<string, number> {
  if (fieldOf(body, 'request_ok') === false) throw new Skip('bad_reply', 'Active IQ says that the request failed.');
  const entries = fieldOf(body, 'data') ?? body;
  if (!Array.isArray(entries)) throw wrongShape('it is not a list of scores');
  return new Map(
    entries.map((entry) => {
      const score = fieldOf(entry, 'scores', 'total_weighted_score') ?? fieldOf(entry, 'scores', 'total_weighed_score');
      if (typeof score === 'number' && Number.isFinite(score)) return [textAt(entry, 'key').toLowerCase(), score];
      throw wrongShape('an entry has no number at scores.total_weighted_score');
    }),
  );
}

export const activeIqClient = (rest: RestClient, settings: ActiveIqSettings): ActiveIqClient => ({
  async balance({ sizeGb, keys, levelKey }, signal) {
    const body = {
      capacity: `${sizeGb}GB`,
      eval_method: settings.aiq_eval_method,
      opt_method: settings.aiq_opt_method,
      priority_order: settings.aiq_priority_order,
      // The key of a storage service level. It has nothing to do with TLS.
      ssl_key: levelKey,
      separate_flag: settings.aiq_separate_flag,
      resource_keys: keys,
    };
    const reply = await rest.call(
      { method: 'POST', path: '/api/storage-provider/data-placement/balance', body },
      signal,
    );
    return scoresIn(reply.body);
  },

  async aggregates(signal) {
    const records = await rest.list({ path: '/api/datacenter/storage/aggregates', headers: WITH_LINKS }, signal);
    return records.map((record) => ({
      key: textAt(record, 'key'),
      name: textAt(record, 'name'),
      clusterName: textAt(record, 'cluster', 'name'),
    }));
  },

  // All of them, since a filter by name would take a * or a | in the name for an operator.
  async levels(signal) {
    const records = await rest.list(
      { path: '/api/storage-provider/performance-service-levels', headers: WITH_LINKS },
      signal,
    );
    return new Map(records.map((record) => [textAt(record, 'name'), textAt(record, 'key')]));
  },
});
