import { Type } from 'typebox';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { newUuid } from '../../../../base/ids.ts';
import { clip } from '../../../../base/text.ts';
import { closed, nullable, since, type Microversion, type Route } from '../../../../http/index.ts';
import { findRule, insertRule, rulesOfShare, setRule } from '../../db/access-rules.ts';
import type { AccessRow } from '../../db/tables.ts';
import { AT_REST, RESIZING } from '../../model/share.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { features } from '../versions.ts';
import { ruleSummary, ruleView } from './access-view.ts';
import { shareAction } from './action.ts';
import { canonicalClient } from './client-address.ts';
import { maybe, metadata, noArgument, shortText, storedMetadata } from './fields.ts';
import { requireStatus } from './lookup.ts';

const MOST_RULES = 500;
const SERVING = [...AT_REST, ...RESIZING];

function addressOf(type: string, text: string, version: Microversion): string {
  if (type !== 'ip') throw badRequest(`Berth has only access rules of type ip, not ${clip(type)}.`);
  const address = canonicalClient(text);
  if (address.includes(':') && !version.has(features.ipv6)) {
    throw badRequest(`An IPv6 access rule needs microversion ${features.ipv6.text} or later.`);
  }
  return address;
}

function checkRoomFor(address: string, rules: readonly AccessRow[]): void {
  const same = rules.find((rule) => rule.address === address);
  if (same?.is_leaving) throw badRequest(`Access rule ${same.id} for ${address} is still being removed.`);
  if (same) throw badRequest(`Share access ip:${address} exists, as rule ${same.id}.`);
  if (rules.length >= MOST_RULES) throw badRequest(`A share may have at most ${MOST_RULES} access rules.`);
}

export const accessActionRoutes = ({ db, clock, operations }: ShareApiDeps): Route[] => [
  ...shareAction(db, {
    name: 'allow_access',
    status: 200,
    argument: closed({
      access_type: shortText,
      access_to: shortText,
      access_level: maybe(Type.Enum(['rw', 'ro'])),
      metadata: since(features.accessRules, nullable(metadata)),
    }),
    async run(tx, share, asked, { version, requestId }) {
      const access_to = asked.access_to.trim();
      const address = addressOf(asked.access_type, access_to, version);
      requireStatus(share, SERVING, 'allow access to');
      checkRoomFor(address, await rulesOfShare(tx, share.id));
      const rule: AccessRow = {
        id: newUuid(),
        share_id: share.id,
        access_to,
        address,
        access_level: asked.access_level ?? 'rw',
        state: 'queued_to_apply',
        is_leaving: 0,
        metadata: storedMetadata(asked.metadata ?? {}),
        created_at: clock.now(),
        updated_at: null,
      };
      await insertRule(tx, rule);
      await operations.updateAccess(tx, share, requestId);
      return ruleView(rule, version);
    },
  }),
  ...shareAction(db, {
    name: 'deny_access',
    argument: closed({ access_id: shortText }),
    async run(tx, share, { access_id }, { requestId }) {
      const rule = await findRule(tx, access_id);
      if (rule?.share_id !== share.id) throw notFound(`Share ${share.id} has no access rule ${clip(access_id)}.`);
      // Clients may still be reaching a share that is in error.
      requireStatus(share, [...SERVING, 'error', 'error_deleting'], 'deny access to');
      if (rule.is_leaving && rule.state !== 'error') return;
      await setRule(tx, rule.id, { state: 'queued_to_deny', is_leaving: 1, updated_at: clock.now() });
      await operations.updateAccess(tx, share, requestId);
    },
  }),
  ...shareAction(db, {
    name: 'access_list',
    policy: 'share:access_get_all',
    until: features.accessRules,
    status: 200,
    argument: noArgument,
    run: async (tx, share, _, { version }) => ({
      access_list: (await rulesOfShare(tx, share.id)).map((rule) => ruleSummary(rule, version)),
    }),
  }),
];
