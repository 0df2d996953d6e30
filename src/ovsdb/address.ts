import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { OperatorError } from '../base/errors.ts';
import type { Option } from '../base/options.ts';

export type OvsdbAddress =
  | { readonly method: 'unix'; readonly path: string }
  | { readonly method: 'tcp' | 'ssl'; readonly host: string; readonly port: number };

const STANDARD_PORT = 6640;
const REMOTE = /^(tcp|ssl):(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?$/;

/** Reads an address as `ovs-vsctl --db` does. `directory` is where a relative path starts. */
export function parseAddress(text: string, directory: string): OvsdbAddress {
  if (/^unix:./.test(text)) return { method: 'unix', path: resolve(directory, text.slice('unix:'.length)) };
  const [, method, bracketed, host = bracketed, digits = STANDARD_PORT] = REMOTE.exec(text) ?? [];
  const port = Number(digits);
  if (host === undefined || (bracketed !== undefined && !isIPv6(bracketed)) || port < 1 || port > 65_535) {
    throw new OperatorError('expected unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT');
  }
  return { method: method === 'ssl' ? 'ssl' : 'tcp', host, port };
}

export function describeAddress(address: OvsdbAddress): string {
  if (address.method === 'unix') return `unix:${address.path}`;
  return `${address.method}:${isIPv6(address.host) ? `[${address.host}]` : address.host}:${address.port}`;
}

export const addressOption = (help: string): Option<OvsdbAddress | undefined> => ({
  type: 'OVSDB address',
  default: undefined,
  help,
  parse: (text, directory) => (text === '' ? undefined : parseAddress(text, directory)),
});

/** For a database that may be a cluster. */
export const addressesOption = (help: string): Option<readonly OvsdbAddress[] | undefined> => ({
  type: 'list of OVSDB addresses',
  default: undefined,
  help,
  parse: (text, directory) =>
    text === '' ? undefined : text.split(',').map((each) => parseAddress(each.trim(), directory)),
});
