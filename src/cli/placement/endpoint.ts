import { OperatorError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { throwAsRefusal } from '../../client/cloud-error.ts';
import type { Endpoint } from '../../placement-client/index.ts';
import { connectToService, type ServiceClient } from '../cloud-client/index.ts';

const MAX_TOKEN_FILE_BYTES = 65_536;

export interface SideOptions {
  readonly cloud?: string;
  readonly url?: string;
  readonly tokenFile?: string;
}

export const tokenVariable = (side: string): string => `BERTH_${side.toUpperCase()}_TOKEN`;

function tokenOf(side: string, file: string | undefined): string {
  const variable = tokenVariable(side);
  const token = (file === undefined ? (process.env[variable] ?? '') : readTextFile(file, MAX_TOKEN_FILE_BYTES)).trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new OperatorError(`${file ?? variable} must hold a token and nothing else.`);
}

function asEndpoint(client: ServiceClient): Endpoint {
  return {
    url: client.url,
    exchange: (method, path, options) => client.request(method, path, options).catch(throwAsRefusal),
  };
}

/** `side` is `from` or `to`. */
export async function endpointOf(side: string, { cloud, url, tokenFile }: SideOptions): Promise<Endpoint> {
  const access = cloud === undefined ? { url: url ?? '', token: tokenOf(side, tokenFile) } : { cloud, url };
  return asEndpoint(await connectToService('placement', access));
}
