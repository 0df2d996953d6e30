// A gap keeps what is private to the cloud in two places, so that it can be anonymised: in quotes, and after `CAUSE`.
import { printable } from '../client/cloud-error.ts';

export const CAUSE = ' Cause: ';
const MOST_NAMED = 5;

/** `7 ("a", "b", "c", "d", "e", ...)` */
function counted(names: readonly string[]): string {
  const some = names.slice(0, MOST_NAMED).map((name) => JSON.stringify(printable(name)));
  return `${names.length} (${[...some, ...(names.length > MOST_NAMED ? ['...'] : [])].join(', ')})`;
}

/** Nothing if there are no names. */
export const gapAbout = (subject: string, names: readonly string[], effect: string): string[] =>
  names.length === 0 ? [] : [`${subject}: ${counted(names)}. ${effect}`];
