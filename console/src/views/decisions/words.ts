import type { Destination, Explanation, Outcome } from '../../../../src/scheduling/index.ts';
import { sentenceCase } from '../../ui/format.ts';
import type { Tone } from '../../ui/marks.tsx';

export const OUTCOME_TONES: Readonly<Record<Outcome, Tone>> = {
  placed: 'good',
  rescheduled: 'warn',
  'not-placed': 'bad',
};

interface Subject {
  readonly resource_type: string;
  readonly resource_id: string;
  readonly resource_name: string | null;
  readonly candidate_kind: string;
}

/** Where the resource ended up after any reschedules, if anywhere. */
export const endOf = ({ chosen, reschedules }: Explanation): Destination | undefined =>
  reschedules?.length ? reschedules.at(-1)?.to : chosen;

export const nameOf = ({ resource_name: name, resource_id: id }: Subject): string =>
  name === null || name.trim() === '' ? id : name;

export const typeOf = ({ resource_type, candidate_kind }: Subject): string =>
  candidate_kind === 'node' ? 'Bare-metal server' : sentenceCase(resource_type);

/** Unlike `sentenceCase`, it leaves the names within a sentence as they are. */
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
