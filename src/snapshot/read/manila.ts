import { Type } from 'typebox';
import { Check } from 'typebox/schema';
import { poolCapability, type Snapshot } from '../format.ts';
import { poolCapabilities, withoutSecrets } from '../privacy.ts';
import { anyPairs, maybe, text, type Survey } from './survey.ts';

/** The first microversion has all that is wanted, so none is named. Neither list has pages. */
export async function readShares(survey: Survey): Promise<Pick<Snapshot, 'share_types' | 'pools'>> {
  const api = survey.service('/v2', 'sharev2', 'shared-file-system');
  const types = await api.list({
    task: 'share types',
    path: '/types',
    key: 'share_types',
    query: { is_public: 'all' },
    paging: 'none',
    item: Type.Object({
      id: text,
      name: text,
      extra_specs: maybe(anyPairs),
      'os-share-type-access:is_public': maybe(Type.Boolean()),
    }),
    idOf: ({ id }) => id,
    keep: (each) => ({
      id: each.id,
      name: each.name,
      is_public: each['os-share-type-access:is_public'] ?? true,
      extra_specs: withoutSecrets(each.extra_specs ?? {}),
    }),
  });
  const asked = types.flatMap(({ extra_specs }) => Object.keys(extra_specs));
  const named = new Set(asked.map((key) => key.replace(/^capabilities:/, '')));
  const pools = await survey.orWithout('Share pools are missing.', () =>
    api.list({
      task: 'share pools',
      path: '/scheduler-stats/pools/detail',
      key: 'pools',
      paging: 'none',
      item: Type.Object({ name: text, capabilities: anyPairs }),
      idOf: ({ name }) => name,
      keep: ({ name, capabilities }) => ({
        name,
        capabilities: Object.fromEntries(
          poolCapabilities(capabilities, named).flatMap(([key, value]) =>
            Check(poolCapability, value) ? [[key, value] as const] : [],
          ),
        ),
      }),
    }),
  );
  return { share_types: types, ...(pools && { pools }) };
}
