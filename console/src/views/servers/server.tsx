import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { counted, gibibytes, mebibytes } from '../../ui/format.ts';
import { Status } from '../../ui/marks.tsx';

export interface Size {
  readonly vcpus: number;
  readonly ram: number;
  readonly disk: number;
  readonly extra_specs?: Readonly<Partial<Record<string, string>>>;
}

export const HOST = 'OS-EXT-SRV-ATTR:host';
export const TASK = 'OS-EXT-STS:task_state';
export const ZONE = 'OS-EXT-AZ:availability_zone';

/** As the compute API gives it. One whose cell is out of reach has few of its fields. */
export interface Server {
  readonly id: string;
  readonly status: string;
  readonly tenant_id: string;
  readonly created: string;
  readonly name?: string;
  readonly description?: string | null;
  readonly flavor?: Size & { readonly original_name: string };
  readonly image?: { readonly id: string } | '';
  readonly addresses?: Readonly<Record<string, readonly { readonly addr: string }[]>>;
  readonly key_name?: string | null;
  readonly locked?: boolean;
  readonly locked_reason?: string | null;
  readonly fault?: { readonly message: string; readonly details?: string };
  readonly [HOST]?: string | null;
  readonly [TASK]?: string | null;
  readonly [ZONE]?: string;
}

export const addressesOf = ({ addresses = {} }: Server): string[] =>
  Object.values(addresses).flatMap((some) => some.map(({ addr }) => addr));

export const isBareMetal = (flavor?: Size): boolean =>
  ['VCPU', 'MEMORY_MB'].every((name) => flavor?.extra_specs?.[`resources:${name}`] === '0');

export const sizeOf = ({ vcpus, ram, disk }: Size): string =>
  `${counted(vcpus, 'vCPU')}, ${mebibytes(ram)} memory, ${gibibytes(disk)} disk`;

export const STATUS_WORDS: Readonly<Partial<Record<string, string>>> = {
  ACTIVE: 'Active',
  BUILD: 'Building',
  RESIZE: 'Moving',
  VERIFY_RESIZE: 'Confirm or revert',
  REVERT_RESIZE: 'Reverting',
  SHUTOFF: 'Stopped',
  ERROR: 'Error',
};

export function ServerStatus({ server }: { readonly server: Server }) {
  if (server[TASK] === 'deleting') return <Status value="deleting" />;
  const { status } = server;
  return <Status value={STATUS_WORDS[status] ?? status} tone={status === 'VERIFY_RESIZE' ? 'warn' : undefined} />;
}

/** A bare-metal server's host is its node, by UUID. */
export const HostLink = ({ name, isNode }: { readonly name: string; readonly isNode?: boolean }) =>
  isNode ? (
    <Link href={path`/nodes/${name}`} title={name}>
      Node {name.slice(0, 8)}
    </Link>
  ) : (
    <Link href={path`/fleet/hosts/${name}`}>{name}</Link>
  );
