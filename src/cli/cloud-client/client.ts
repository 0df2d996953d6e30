import { CloudError } from '../../client/cloud-error.ts';
import { endpointOf, hasEndpoint, identityUrlOf, loginFor, type Session } from '../../client/session.ts';
import type { CloudSettings } from '../../client/settings.ts';
import { cacertOf, transportFor } from '../../client/transport.ts';
import { versionHeader, versionedUrl } from '../../client/versioned-url.ts';

export interface CloudClient {
  /** Where Berth's own API is, such as `http://cloud:8770/berth`. */
  readonly berthUrl: string;
  /** The path of the private authority that it is trusted by. */
  readonly cacert: string | undefined;
  /** Whether Berth, and not a Keystone, answered the login. */
  readonly isBerth: boolean;
  /** Absent when the login is not to a project. */
  readonly projectId: string | undefined;
  readonly userId: string | undefined;
  /** Whether there is an endpoint of this type. */
  has(service: string): boolean;
  /** The endpoint of a type in the catalog. */
  urlOf(service: string): string;
  /**
   * `service` is a type in the catalog, or `berth` for Berth's own API. `path` leaves out the API's version for compute,
   * identity and shares, and starts with it for the rest, however the catalog lists them. `version` is a microversion such
   * as `2.87`. Gives the parsed body, which is not checked against `T`, or rejects with a `CloudError`.
   */
  request<T>(service: string, method: string, path: string, options?: { body?: unknown; version?: string }): Promise<T>;
}

/** In a cloud with a Keystone of its own, Berth is the Placement, and its own API is below that. */
function berthEndpointOf(cloud: CloudSettings, session: Session): string | undefined {
  if (cloud.values.has('berth_endpoint_override')) return endpointOf(cloud, session, 'berth');
  const hasPlacement = hasEndpoint(cloud, session, 'placement');
  return hasPlacement && !session.issuedByBerth ? `${endpointOf(cloud, session, 'placement')}/berth` : undefined;
}

export async function connect(cloud: CloudSettings): Promise<CloudClient> {
  const berthUrl = `${identityUrlOf(cloud).replace(/\/identity$/, '')}/berth`;
  const send = transportFor(cloud);
  const logIn = loginFor(cloud, send);

  let session = await logIn();
  let renewal: Promise<Session> | undefined;

  /** Requests that fail together share one login. */
  async function renew(stale: Session): Promise<void> {
    if (session !== stale) return;
    renewal ??= logIn().finally(() => (renewal = undefined));
    session = await renewal;
  }

  return {
    berthUrl,
    cacert: cacertOf(cloud),
    isBerth: session.issuedByBerth,
    projectId: session.projectId,
    userId: session.userId,
    has: (service) => hasEndpoint(cloud, session, service),
    urlOf: (service) => endpointOf(cloud, session, service),
    async request(service, method, path, { body, version } = {}) {
      const url =
        service === 'berth'
          ? (berthEndpointOf(cloud, session) ?? berthUrl) + path
          : versionedUrl(service, endpointOf(cloud, session, service), path);
      const headers = version === undefined ? {} : versionHeader(service, version);
      const attempt = () => send(method.toUpperCase(), url, { ...headers, 'x-auth-token': session.token }, body);
      const used = session;
      const answer = await attempt().catch(async (error: unknown) => {
        // A long command can outlive its token. A request that got 401 had no effect, so it is safe to repeat.
        if (!(error instanceof CloudError && error.status === 401)) throw error;
        await renew(used);
        return attempt();
      });
      return answer.body as never;
    },
  };
}
