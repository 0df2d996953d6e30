import { InvalidArgumentError, Option } from 'commander';
import { parseNumber } from '../base/text.ts';
import { CELL_NAME_RULE, HOST_NAME, HOST_NAME_RULE, ZONE_NAME, ZONE_NAME_RULE } from '../protocol/names.ts';
import { CELL_NAME } from '../store/cell-name.ts';
import type { CloudClient } from './cloud-client/index.ts';

export function expected(what: string): never {
  throw new InvalidArgumentError(`Expected ${what}.`);
}

export const hostName = (text: string): string => (HOST_NAME.test(text) ? text : expected(HOST_NAME_RULE));

export const cellName = (text: string): string => (CELL_NAME.test(text) ? text : expected(CELL_NAME_RULE));

export function wholeNumber(text: string): number {
  const value = parseNumber(text) ?? -1;
  return Number.isSafeInteger(value) && value >= 0 ? value : expected('a whole number');
}

export const cellOption = (): Option => new Option('--cell <name>', 'the cell to join (default: cell1)');

export const zoneOption = (): Option =>
  new Option('--zone <name>', 'the availability zone to join').argParser((text) =>
    ZONE_NAME.test(text) ? text : expected(ZONE_NAME_RULE),
  );

export interface JoinToken {
  readonly token: string;
  readonly cell: string;
  readonly zone: string | null;
  readonly host: string | null;
  readonly expires_at: string;
}

export async function createJoinToken(
  cloud: CloudClient,
  terms: { cell?: string; zone?: string; host?: string; expires_in?: number },
): Promise<JoinToken> {
  const body = { join_token: terms };
  return (await cloud.request<{ join_token: JoinToken }>('berth', 'POST', '/v1/join-tokens', { body })).join_token;
}

const MAX_CONCURRENCY = 64;

export function concurrency(text: string): number {
  const value = wholeNumber(text);
  return value >= 1 && value <= MAX_CONCURRENCY ? value : expected(`a number from 1 to ${MAX_CONCURRENCY}`);
}
