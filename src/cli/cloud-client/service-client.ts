import { baseUrl } from '../../client/session.ts';
import { transportFor } from '../../client/transport.ts';
import { versionHeader } from '../../client/versioned-url.ts';
import { connect } from './client.ts';
import { findCloud, variablesOf, type Surroundings } from './find-cloud.ts';

/** A cloud, whose catalog `url` may override, or an endpoint and a token for it. */
export type ServiceAccess =
  { readonly cloud: string; readonly url?: string } | { readonly url: string; readonly token: string };

/** One endpoint of one service. Requests are as a `CloudClient` makes them. */
export interface ServiceClient {
  readonly url: string;
  request(method: string, path: string, options: { body?: unknown; version?: string }): Promise<unknown>;
}

export async function serviceClient(
  service: string,
  access: ServiceAccess,
  surroundings: Surroundings,
): Promise<ServiceClient> {
  if ('token' in access) {
    const url = baseUrl(access.url, `${service} endpoint`);
    const send = transportFor({ source: 'the OS_* variables', values: new Map(variablesOf(surroundings)) });
    return {
      url,
      async request(method, path, { body, version }) {
        const headers = { ...(version && versionHeader(service, version)), 'x-auth-token': access.token };
        return (await send(method, url + path, headers, body)).body;
      },
    };
  }
  const { source, values } = findCloud(access.cloud, surroundings);
  const settings = new Map(values);
  if (access.url !== undefined)
    settings.set(`${service}_endpoint_override`, baseUrl(access.url, `${service} endpoint`));
  const cloud = await connect({ source, values: settings });
  return { url: cloud.urlOf(service), request: (...request) => cloud.request(service, ...request) };
}
