export const OUTCOMES = ['moved', 'moved-earlier', 'passed-over', 'reverted', 'failed', 'not-started'] as const;

export type Outcome = (typeof OUTCOMES)[number];

export interface Ending {
  readonly outcome: Outcome;
  /** Where the server has moved to. */
  readonly host?: string | undefined;
  readonly reason?: string | undefined;
}

export const isFailure = ({ outcome }: Ending): boolean => outcome === 'failed' || outcome === 'reverted';

export interface Stop {
  readonly code: 'interrupted' | 'too-many-failures' | 'taken-over' | 'cross-cell-forbidden' | 'cloud-unreachable';
  readonly message: string;
}

export interface MoveReport {
  readonly server: string;
  readonly name: string;
  readonly source: string;
  readonly planned_target: string;
  readonly outcome: Outcome;
  readonly host: string | null;
  readonly reason: string | null;
}

export interface Remainder {
  readonly server: string;
  readonly name: string;
  readonly host: string | null;
  readonly status: string;
  readonly why: 'not-moved' | 'stranded' | 'arrived';
}

/** What `--json` prints, so a released key keeps its meaning. */
export interface Report {
  readonly plan: string;
  readonly scope: string;
  /** Whether the sources hold no server, and no move from them is waiting to be confirmed. */
  readonly empty: boolean;
  readonly stopped: Stop | null;
  readonly counts: Readonly<Record<Outcome, number>>;
  readonly moves: readonly MoveReport[];
  /** What is on the sources at the end. Null if the cloud would not say. */
  readonly remaining: readonly Remainder[] | null;
  /** Servers that have left, but for which a source still holds disks and room. */
  readonly unconfirmed: readonly string[];
}
