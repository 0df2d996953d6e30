export type ShareStatus =
  | 'creating'
  | 'available'
  | 'error'
  | 'deleting'
  | 'error_deleting'
  | 'extending'
  | 'extending_error'
  | 'shrinking'
  | 'shrinking_error';

/** The share has a volume, and no change of size is under way. A resize that failed may be asked for again. */
export const AT_REST: readonly ShareStatus[] = ['available', 'extending_error', 'shrinking_error'];

export const RESIZING: readonly ShareStatus[] = ['extending', 'shrinking'];

/** In any other status clients may be reaching the volume, so a denial must still get to its backend. */
export const COMING_OR_GOING: readonly ShareStatus[] = ['creating', 'deleting'];

export type AccessState = 'queued_to_apply' | 'applying' | 'active' | 'error' | 'queued_to_deny' | 'denying';

export type Pairs = Readonly<Record<string, string>>;

/** Under their names in the API. The lists hold ids of shares. */
export interface ShareHints {
  readonly only_host?: string;
  readonly same_host?: readonly string[];
  readonly different_host?: readonly string[];
}

/** What the scheduler is asked to find room for. */
export interface ShareRequest {
  readonly id: string;
  readonly name: string | null;
  readonly projectId: string;
  readonly userId: string;
  readonly protocol: string;
  /** The size that it is to have. */
  readonly sizeGb: number;
  /** For an extend: what it holds on its pool already, and whether thinly. */
  readonly held?: { readonly gb: number; readonly thin: boolean } | undefined;
  readonly zone: string | null;
  readonly typeName: string;
  readonly extraSpecs: Pairs;
  readonly metadata: Pairs;
  readonly hints: ShareHints;
  /** The pool of each share that a hint names, if it has one. */
  readonly poolOfHinted: ReadonlyMap<string, string>;
}

/** Manila's ids for what was being done, and its words for them. */
export const ACTIONS = {
  allocate: { id: '001', text: 'allocate host' },
  create: { id: '002', text: 'create' },
  deleteAccess: { id: '003', text: 'delete access rules' },
  updateAccess: { id: '010', text: 'update access rules' },
  delete: { id: '007', text: 'delete' },
  extend: { id: '008', text: 'extend' },
  shrink: { id: '009', text: 'shrink' },
} as const;

/** Manila's ids for what went wrong. The words are Berth's own. */
export const DETAILS = { unknown: '001', noValidHost: '002', extendFailed: '015', dataLoss: '018' } as const;

/** Why something failed, for the share's owner. It names no pool or host. */
export interface Complaint {
  readonly action: keyof typeof ACTIONS;
  readonly detail: keyof typeof DETAILS;
  readonly text: string;
}
