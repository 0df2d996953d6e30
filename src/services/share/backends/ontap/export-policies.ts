import { newHexId } from '../../../../base/ids.ts';
import type { ShareClient } from '../../../../protocol/share.ts';
import { isNotFound, type Filer } from './filer.ts';
import { inName } from './marks.ts';
import { count, text } from './records.ts';

const POLICIES = '/api/protocols/nfs/export-policies';

/**
 * One share's export policies. Each list of clients gets a new policy, which is whole before the volume uses it. No name
 * is used twice, so a request that arrives after its policy was dropped fails, and cannot bring back an old list.
 */
export interface ExportPolicies {
  /** Gives the new policy's name. */
  add(clients: readonly ShareClient[]): Promise<string>;
  exist(): Promise<boolean>;
  dropAllBut(kept: string | undefined): Promise<void>;
}

/** ONTAP applies the first rule that matches a client, and refuses a client that matches none. */
const ruleOf = ({ address, level }: ShareClient) => ({
  clients: [{ match: address }],
  protocols: ['nfs'],
  ro_rule: ['sys'],
  rw_rule: [level === 'rw' ? 'sys' : 'never'],
  superuser: ['sys'],
});

export function exportPolicies(
  filer: Filer,
  { svmUuid, cloudId, shareId }: { readonly svmUuid: string; readonly cloudId: string; readonly shareId: string },
  signal: AbortSignal,
): ExportPolicies {
  const prefix = `policy_${inName(shareId)}_${inName(cloudId)}_`;
  const list = () => filer.list(POLICIES, { 'svm.uuid': svmUuid, name: `${prefix}*`, fields: 'name' }, signal);
  return {
    async add(clients) {
      const name = prefix + newHexId().slice(0, 12);
      const body = { name, svm: { uuid: svmUuid }, ...(clients.length > 0 && { rules: clients.map(ruleOf) }) };
      await filer.change({ method: 'POST', path: POLICIES, body }, signal);
      return name;
    },

    exist: async () => (await list()).length > 0,

    async dropAllBut(kept) {
      for (const policy of await list()) {
        if (text(policy, 'name') === kept) continue;
        await filer
          .change({ method: 'DELETE', path: `${POLICIES}/${count(policy, 'id')}` }, signal)
          .catch((error: unknown) => {
            if (!isNotFound(error)) throw error;
          });
      }
    },
  };
}
