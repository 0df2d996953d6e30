import type { Static, TSchema } from 'typebox';
import { closed, route, type CallerRequest, type Microversion, type Route } from '../../../../http/index.ts';
import type { Database, WriteTx } from '../../../../store/index.ts';
import type { DescribedShare } from '../../db/share-search.ts';
import { features } from '../versions.ts';
import { getShare, instanceGuard, shareGuards } from './lookup.ts';

interface Action<Argument extends TSchema> {
  readonly name: string;
  /** The default is `share:NAME`. */
  readonly policy?: string;
  readonly until?: Microversion;
  /** It is also an action on the share's instance, under the rule `share_instance:NAME`. */
  readonly isOnInstance?: boolean;
  readonly argument: Argument;
  /** The default is 202. */
  readonly status?: number;
  /** `share` is as it stands in `tx`. */
  readonly run: (
    tx: WriteTx,
    share: DescribedShare,
    argument: Static<Argument>,
    request: CallerRequest,
  ) => Promise<unknown>;
}

/** The routes of an action on a share: under its name, and under the `os-` name that it had until 2.7. */
export function shareAction<Argument extends TSchema>(db: Database, action: Action<Argument>): Route[] {
  const { name, policy = `share:${name}`, until, argument, status = 202, run } = action;
  const onShare = { path: '/v2/shares/:id/action', since: features.base, policy, ...shareGuards(db).owned } as const;
  const onInstance = {
    path: '/v2/share_instances/:id/action',
    since: features.instances,
    ...instanceGuard(db, `share_instance:${name}`),
  } as const;
  const spellings = [
    { action: `os-${name}`, until: features.plainNames },
    { action: name, since: features.plainNames, ...(until && { until }) },
  ];
  return (action.isOnInstance ? [onShare, onInstance] : [onShare]).flatMap((place) =>
    spellings.map((spelling) =>
      route({
        method: 'POST',
        ...place,
        ...spelling,
        body: closed({ [spelling.action]: argument }),
        status,
        handle: (request) =>
          db.write(async (tx) => {
            const given = (request.body as Record<string, unknown>)[spelling.action] as Static<Argument>;
            return run(tx, await getShare(tx, request.caller, request.resource.id), given, request);
          }),
      }),
    ),
  );
}
