import { Link } from 'wouter';

export interface Share {
  readonly id: string;
  readonly name: string | null;
  readonly description: string | null;
  readonly status: string;
  readonly size: number;
  readonly share_proto: string;
  readonly share_type_name: string;
  readonly availability_zone: string | null;
  readonly project_id: string;
  readonly is_public: boolean;
  readonly created_at: string;
  readonly 'berth:simulated'?: true;
  /** These two are for admins. The pool is empty until it has one. */
  readonly host?: string;
  readonly 'berth:backend_fault'?: string;
}

export const POLL_MS = 5000;

export const nameOf = ({ id, name }: Share): string => (name === null || name === '' ? id : name);

export const PoolLink = ({ name }: { readonly name: string | undefined }) =>
  name ? <Link href={`/pools?search=${encodeURIComponent(name)}`}>{name}</Link> : <span className="muted">None</span>;
