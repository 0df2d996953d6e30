import type { Flag } from '../../../store/index.ts';

export type MarkKind = 'network' | 'port' | 'security-group' | 'router';

/** Says that a backend may not yet match one resource, which may be gone. There is one however often it changes. */
export interface MarkRow {
  lane: string;
  kind: MarkKind;
  id: string;
  /** Rises with each change, so that one made during a round is not taken for done. */
  serial: number;
  /** The backend has every change from before this time. */
  since: number;
  due_at: number;
  attempts: number;
  /** Why the backend did not take the present state. For admins, unless `refused`. */
  fault: string | null;
  /** The backend understood the state and declined it, in words that the owner may read. */
  refused: Flag;
}

/** The way to one backend. Marks for a lane that has no row are dropped, so the simulated backend costs nothing. */
export interface LaneRow {
  lane: string;
  /** Why the backend as a whole is out of reach. For admins. */
  trouble: string | null;
}

export interface MarkTables {
  network_marks: MarkRow;
  network_lanes: LaneRow;
}

export const MARK_MIGRATION = `
  create table network_lanes (lane ctext primary key, trouble ctext);

  create table network_marks (
    lane ctext not null references network_lanes (lane) on delete cascade, kind ctext not null, id ctext not null,
    serial integer not null, since bigint not null, due_at bigint not null, attempts integer not null,
    fault ctext, refused integer not null,
    primary key (lane, kind, id)
  );
  create index network_marks_by_age on network_marks (lane, due_at, since);
`;
