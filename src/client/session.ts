import { Type } from 'typebox';
import { Check } from 'typebox/schema';
import { OperatorError } from '../base/errors.ts';
import { CloudError } from './cloud-error.ts';
import { loginRequest } from './login-request.ts';
import { required, type CloudSettings } from './settings.ts';
import type { Transport } from './transport.ts';

const catalogSchema = Type.Array(
  Type.Object({
    type: Type.String(),
    endpoints: Type.Array(
      Type.Object({ interface: Type.String(), url: Type.String(), region_id: Type.Optional(Type.Unknown()) }),
    ),
  }),
);
const loginReply = Type.Object({
  token: Type.Object({
    project: Type.Optional(Type.Object({ id: Type.String() })),
    catalog: Type.Optional(catalogSchema),
  }),
});

export interface Session {
  readonly token: string;
  readonly catalog: readonly {
    readonly type: string;
    readonly endpoints: readonly { readonly interface: string; readonly url: string; readonly region_id?: unknown }[];
  }[];
  readonly projectId?: string | undefined;
  /** False for a Keystone. */
  readonly issuedByBerth: boolean;
}

export function baseUrl(text: string, what: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.origin + url.pathname.replace(/\/$/, '');
  throw new OperatorError(`The ${what} must be a URL that starts with http:// or https://.`);
}

export function endpointOf({ source, values }: CloudSettings, { catalog }: Session, service: string): string {
  const setting = (name: string) => values.get(`${service.replaceAll('-', '_')}_${name}`);
  const override = setting('endpoint_override');
  if (override !== undefined) return baseUrl(override, `${service} endpoint_override of ${source}`);

  const wanted = (setting('interface') ?? values.get('interface') ?? 'public').replace(/URL$/, '');
  const region = setting('region_name') ?? values.get('region_name');
  const endpoint = catalog
    .flatMap(({ type, endpoints }) => (type === service ? endpoints : []))
    .find((offered) => offered.interface === wanted && (region === undefined || offered.region_id === region));
  if (endpoint) return baseUrl(endpoint.url, `${service} endpoint in the catalog`);
  if (catalog.length === 0) throw new OperatorError(`The login for ${source} has no scope. Give it a project_name.`);
  const where = region === undefined ? '' : ` in region ${region}`;
  throw new OperatorError(`The catalog of ${source} has no ${wanted} ${service} endpoint${where}.`);
}

/** Without its `/v3`. */
export const identityUrlOf = (cloud: CloudSettings): string =>
  baseUrl(required(cloud, 'auth_url'), `auth_url of ${cloud.source}`).replace(/\/v3$/, '');

/** Checks the settings at once, and gives the function that logs in with them. */
export function loginFor(cloud: CloudSettings, send: Transport): () => Promise<Session> {
  const url = `${identityUrlOf(cloud)}/v3/auth/tokens`;
  const credentials = loginRequest(cloud);
  return async () => {
    const { headers, body } = await send('POST', url, {}, credentials).catch((error: unknown) => {
      if (!(error instanceof CloudError)) throw error;
      throw new CloudError(error.status, `Cannot log in with ${cloud.source}. ${error.message}`);
    });
    const token = headers['x-subject-token'];
    if (typeof token === 'string' && Check(loginReply, body))
      return {
        token,
        catalog: body.token.catalog ?? [],
        projectId: body.token.project?.id,
        issuedByBerth: 'x-berth-identity' in headers,
      };
    throw new OperatorError(
      `${url} did not answer as an identity service does. Check the auth_url of ${cloud.source}.`,
    );
  };
}
