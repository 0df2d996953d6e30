import { isoMicros } from '../../../../base/clock.ts';
import type { Microversion } from '../../../../http/index.ts';
import type { AccessRow } from '../../db/tables.ts';
import { features } from '../versions.ts';
import { pairsIn } from './fields.ts';

export function ruleSummary(rule: AccessRow, version: Microversion): object {
  const { id, access_level, access_to, state, created_at, updated_at } = rule;
  const isSettled = state === 'active' || state === 'error';
  return {
    id,
    access_type: 'ip',
    access_to,
    access_level,
    state: isSettled || version.has(features.accessStates) ? state : 'new',
    ...(version.has(features.accessKey) && { access_key: null }),
    ...(version.has(features.accessTimes) && {
      created_at: isoMicros(created_at),
      updated_at: updated_at === null ? null : isoMicros(updated_at),
    }),
    ...(version.has(features.accessRules) && { metadata: pairsIn(rule.metadata) }),
  };
}

export const ruleView = (rule: AccessRow, version: Microversion) => ({
  access: { ...ruleSummary(rule, version), share_id: rule.share_id },
});
