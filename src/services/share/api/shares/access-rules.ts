import { own } from '../../../../base/collections.ts';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type Caller, type CallerRequest, type Route } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { findRule, rulesOfShare, setRule } from '../../db/access-rules.ts';
import { findShare } from '../../db/shares.ts';
import type { AccessRow, ShareRow } from '../../db/tables.ts';
import type { Pairs } from '../../model/share.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { dictParameter } from '../dict-parameter.ts';
import { features } from '../versions.ts';
import { ruleSummary, ruleView } from './access-view.ts';
import { metadata, pairsIn, storedMetadata, without } from './fields.ts';
import { getShare, isTheirs, ownerOf } from './lookup.ts';

const path = '/v2/share-access-rules';
const since = features.accessRules;

interface RuleOfShare {
  readonly rule: AccessRow;
  readonly share: ShareRow;
}

/** Who may reach a public share is still its owner's business. */
async function getRule(tx: ReadTx, caller: Caller, id: string): Promise<RuleOfShare> {
  const rule = await findRule(tx, id);
  const share = rule && (await findShare(tx, rule.share_id));
  if (rule && share && isTheirs(caller, share)) return { rule, share };
  throw notFound(`Share access rule ${clip(id)} could not be found.`);
}

export function accessRuleRoutes({ db, clock }: ShareApiDeps): Route[] {
  const onRule = {
    since,
    load: ({ caller, params }: CallerRequest<':id'>) => db.read((tx) => getRule(tx, caller, params.id)),
    target: ({ share }: RuleOfShare) => ownerOf(share),
  };

  const changeMetadata = (caller: Caller, id: string, next: (items: Pairs) => Pairs) =>
    db.write(async (tx) => {
      const items = next(pairsIn((await getRule(tx, caller, id)).rule.metadata));
      await setRule(tx, id, { metadata: storedMetadata(items), updated_at: clock.now() });
      return { metadata: items };
    });

  return [
    route({
      method: 'GET',
      path,
      since,
      policy: 'share_access_rule:index',
      query: ['share_id', 'metadata'],
      load({ caller, query }) {
        const id = query.text('share_id');
        if (!id) throw badRequest('The query parameter share_id is required.');
        return db.read((tx) => getShare(tx, caller, id));
      },
      target: ownerOf,
      async handle({ resource, query, version }) {
        const wanted = Object.entries(dictParameter(query, 'metadata'));
        const rules = await db.read((tx) => rulesOfShare(tx, resource.id));
        const matching = rules.filter((rule) => {
          const items = pairsIn(rule.metadata);
          return wanted.every(([key, value]) => own(items, key) === value);
        });
        return { access_list: matching.map((rule) => ruleSummary(rule, version)) };
      },
    }),
    route({
      method: 'GET',
      path: `${path}/:id`,
      policy: 'share_access_rule:get',
      ...onRule,
      handle: ({ resource, version }) => ruleView(resource.rule, version),
    }),
    route({
      method: 'PUT',
      path: `${path}/:id/metadata`,
      policy: 'share_access_metadata:update',
      ...onRule,
      body: closed({ metadata }),
      handle: ({ caller, params, body }) =>
        changeMetadata(caller, params.id, (items) => ({ ...items, ...body.metadata })),
    }),
    route({
      method: 'DELETE',
      path: `${path}/:id/metadata/:key`,
      policy: 'share_access_metadata:delete',
      ...onRule,
      status: 200,
      async handle({ caller, params }) {
        await changeMetadata(caller, params.id, (items) => without(items, params.key));
      },
    }),
  ];
}
