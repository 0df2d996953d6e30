import type { Finding } from '../../../../audit/index.ts';
import { plural } from '../../../../base/text.ts';
import type { ReadTx } from '../../../../store/index.ts';
import { DATA_PLANE, troubleOf } from '../../db/marks.ts';
import { tables } from '../../db/tables.ts';

/** A change that is younger than this is merely on its way. */
const LATE_MS = 30_000;

/** While OVN is out of reach, one finding stands for all that waits. */
export async function auditOvn(tx: ReadTx, now: number): Promise<Finding[]> {
  const marks = await tables(tx).selectFrom('network_marks').selectAll().where('lane', '=', DATA_PLANE).execute();
  const trouble = await troubleOf(tx, DATA_PLANE);
  if (trouble !== undefined) {
    const message = `${trouble} Waiting for it: ${plural(marks.length, 'change')}.`;
    return [{ kind: 'ovn-unreachable', resource: 'ovn', message, advice: 'Bring OVN back. Berth then catches up.' }];
  }
  return marks.flatMap(({ kind, id, fault, since }): Finding[] => {
    if (fault !== null) {
      const advice = 'Remove whatever is in its way in the northbound database. Berth tries again every minute.';
      return [{ kind: 'ovn-refused', resource: id, message: `OVN did not take ${kind} ${id}: ${fault}`, advice }];
    }
    if (now - since < LATE_MS) return [];
    const message = `A change to ${kind} ${id} has waited ${Math.round((now - since) / 1000)} s for OVN.`;
    return [{ kind: 'ovn-behind', resource: id, message, advice: 'Look at the load on the northbound database.' }];
  });
}
