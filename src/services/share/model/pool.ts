import type { PoolReport } from '../../../protocol/share.ts';
import type { Candidate } from '../../../scheduling/index.ts';

/** A pool as the scheduler sees it. It never changes: a claim or a report makes a new one. */
export interface Pool extends Candidate {
  /** `host@backend#pool` */
  readonly name: string;
  /** `host@backend` */
  readonly service: string;
  readonly zone: string;
  readonly isUp: boolean;
  readonly isDisabled: boolean;
  /** Null where the backend cannot tell. */
  readonly totalGb: number | null;
  /** Less the thick shares that have been promised since the backend last reported. */
  readonly freeGb: number | null;
  /** The sizes of Berth's shares, thin and thick. */
  readonly allocatedGb: number;
  readonly shares: number;
  /** The same object for as long as the backend reports the same, so what is worked out from it can be cached. */
  readonly capabilities: PoolReport['capabilities'];
  readonly reportedAt: number;
}

export interface PoolName {
  readonly host: string;
  readonly backend: string;
  readonly service: string;
  readonly pool: string;
}

/** Also takes a host or a service alone. The parts that it lacks are empty. */
export function partsOfPool(name: string): PoolName {
  const [, host = '', backend = '', pool = ''] = /^([^@#]*)(?:@([^#]*))?(?:#(.*))?$/s.exec(name) ?? [];
  return { host, backend, service: `${host}@${backend}`, pool };
}
