// The text of Ganesha's configuration file, and what its log says came of it.
import { SocketAddress, isIP } from 'node:net';
import { OperatorError } from '../../../base/errors.ts';
import type { ShareClient } from '../../../protocol/share.ts';

export const NFS_PORT = 2049;
/** Ganesha 4's parser takes a prefix length of one or two digits, and not 0. */
const LONGEST_PREFIX = 99;
const HALVES = { ipv4: ['0.0.0.0/1', '128.0.0.0/1'], ipv6: ['::/1', '8000::/1'] };

export interface Export {
  /** It is part of every file handle. */
  readonly exportId: number;
  readonly path: string;
  /** The path that clients mount. */
  readonly pseudo: string;
  /** From `clientsFor`. */
  readonly clients: readonly ShareClient[];
}

/** Gives the address in one spelling, however it was written. */
function parseNetwork(text: string): { family: keyof typeof HALVES; prefix: number; spelling: string } {
  const [, written = '', length] = /^([\da-f.:]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const version = isIP(written);
  const [family, bits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(length ?? bits);
  if (version === 0 || prefix > bits) throw new Error(`${JSON.stringify(text)} is not an IP address or a CIDR.`);
  const { address } = new SocketAddress({ address: written, family });
  return { family, prefix, spelling: prefix === bits ? address : `${address}/${prefix}` };
}

/** The same rules as Ganesha can read them, less those of the family that cannot reach `serverAddress`. */
export function clientsFor(serverAddress: string, clients: readonly ShareClient[]): ShareClient[] {
  const served = parseNetwork(serverAddress).family;
  return clients.flatMap(({ address, level }) => {
    const { family, prefix, spelling } = parseNetwork(address);
    if (family !== served) return [];
    if (prefix > LONGEST_PREFIX && prefix < 128) {
      throw new Error(`NFS-Ganesha cannot match ${address}. Name single addresses, or a /${LONGEST_PREFIX} or wider.`);
    }
    return (prefix === 0 ? HALVES[family] : [spelling]).map((each) => ({ address: each, level }));
  });
}

export function quoted(path: string): string {
  if (!/["\\\p{Cc}]/u.test(path)) return `"${path}"`;
  throw new OperatorError(
    `NFS-Ganesha cannot use ${JSON.stringify(path)}. Choose a path with no quote, backslash or control character.`,
  );
}

/** The part that Ganesha reads only when it starts. At these log levels it lists its exports after each reload. */
export const serverBlocks = (address: string, recoveryDirectory: string): string =>
  `# Written by berth agent, which undoes any edit.
NFS_CORE_PARAM {
  Bind_Addr = ${address}; NFS_Port = ${NFS_PORT}; Protocols = 4;
  Enable_UDP = false; Enable_NLM = false; Enable_RQUOTA = false;
}
NFSv4 { RecoveryRoot = ${quoted(recoveryDirectory)}; Only_Numeric_Owners = true; }
NFS_KRB5 { Active_krb5 = false; }
LOG { COMPONENTS { EXPORT = INFO; } }
`;

const clientBlock = ({ address, level }: ShareClient): string =>
  `  CLIENT { Clients = ${address}; Protocols = 4; Access_Type = ${level === 'rw' ? 'RW' : 'RO'}; }\n`;

export const exportBlock = ({ exportId, path, pseudo, clients }: Export): string =>
  `EXPORT {
  Export_Id = ${exportId}; Path = ${quoted(path)}; Pseudo = ${quoted(pseudo)};
  Protocols = 4; Transports = TCP; SecType = sys; Squash = No_Root_Squash; Access_Type = None;
  FSAL { Name = VFS; }
${clients.map(clientBlock).join('')}}
`;

export type ListedExport = Pick<Export, 'pseudo' | 'clients'>;

/** The exports that are in force, by id, from what one reload logged. Nothing if it gave up before it listed them. */
export function listedExports(log: string): Map<number, ListedExport> | undefined {
  const [, listing] = log.split(':Exports after update\n');
  if (listing === undefined) return undefined;
  const exports = new Map<number, ListedExport>();
  let clients: ShareClient[] = [];
  for (const [, line = ''] of listing.matchAll(/\[sigmgr\] \w+ :EXPORT :INFO :(.*)/g)) {
    const [, id, pseudo = ''] = /^Export +(\d+) pseudo \((.*?)\)/.exec(line) ?? [];
    const [, address, access] = /^ +NETWORK_CLIENT: (\S+) .* (RWrw|R-r-),/.exec(line) ?? [];
    if (id !== undefined) {
      clients = [];
      exports.set(Number(id), { pseudo, clients });
    } else if (address !== undefined) {
      clients.push({ address: parseNetwork(address).spelling, level: access === 'RWrw' ? 'rw' : 'ro' });
    } else if (line.includes('_CLIENT:')) {
      // Such as MATCH_ANY_CLIENT. No rule is written so, and it must not pass for none.
      clients.push({ address: line, level: 'rw' });
    }
  }
  return exports;
}

/** The first few errors in a stretch of the log, less those about D-Bus, Kerberos and rpcbind, which are not used. */
export const complaintsIn = (log: string): string =>
  [...log.matchAll(/ :(?!DBUS|NFS CB)[A-Z_ ]+ :(?:CRIT|FATAL) :(.*)/g)]
    .slice(0, 3)
    .map(([, text]) => text)
    .join('; ') || 'its log gives no reason';
