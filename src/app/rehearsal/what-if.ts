import { whatIf, type Answer, type Question } from '../../rehearsal/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { loadSettings, type Override, type SettingsInputs } from './settings.ts';

/** What `berth what-if --json` prints, and `POST /berth/v1/what-if` gives. */
export interface WhatIfReport extends Answer {
  readonly notes: readonly string[];
  readonly gaps: readonly string[];
}

export const prefilter = (isOn: boolean): Override => ({
  section: 'scheduler',
  name: 'image_metadata_prefilter',
  text: String(isOn),
});

/** `present` gives the scheduler's options as they are, and `supposed` are changes to them. */
export async function whatIfReport(
  snapshot: Snapshot,
  question: Question,
  present: SettingsInputs,
  supposed: readonly Override[],
): Promise<WhatIfReport> {
  const now = await loadSettings(snapshot, present);
  const overrides = [...(present.overrides ?? []), ...supposed];
  const changed = supposed.length > 0 ? await loadSettings(snapshot, { ...present, overrides }) : undefined;
  const changes = { ...question.changes, settings: changed?.settings };
  const answer = whatIf(snapshot, now.settings, { ...question, changes });
  return { ...answer, notes: [...new Set([...now.notes, ...(changed?.notes ?? [])])], gaps: snapshot.gaps };
}
