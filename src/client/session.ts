import { Type } from 'typebox';
import { Check } from 'typebox/schema';
import { own } from '../base/collections.ts';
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
    user: Type.Optional(Type.Object({ id: Type.String() })),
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
  readonly userId?: string | undefined;
  /** False for a Keystone. */
  readonly issuedByBerth: boolean;
}

export function baseUrl(text: string, what: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.origin + url.pathname.replace(/\/$/, '');
  throw new OperatorError(`The ${what} must be a URL that starts with http:// or https://.`);
}

/** Other types under which a catalog or a setting may name a service. */
const ALIASES: Readonly<Record<string, readonly string[]>> = {
  baremetal: ['bare-metal'],
  sharev2: ['shared-file-system'],
};

const typesOf = (service: string): string[] => [service, ...(own(ALIASES, service) ?? [])];

const settingOf = ({ values }: CloudSettings, service: string, name: string): string | undefined =>
  typesOf(service)
    .map((type) => values.get(`${type.replaceAll('-', '_')}_${name}`))
    .find((value) => value !== undefined);

const overrideOf = (cloud: CloudSettings, service: string): string | undefined =>
  settingOf(cloud, service, 'endpoint_override') ?? settingOf(cloud, service, 'endpoint');

function endpointsOf(cloud: CloudSettings, { catalog }: Session, service: string) {
  const chosen = settingOf(cloud, service, 'service_type');
  const types = chosen === undefined ? typesOf(service) : [chosen];
  return types.flatMap((wanted) => catalog.flatMap(({ type, endpoints }) => (type === wanted ? endpoints : [])));
}

export const hasEndpoint = (cloud: CloudSettings, session: Session, service: string): boolean =>
  overrideOf(cloud, service) !== undefined || endpointsOf(cloud, session, service).length > 0;

export function endpointOf(cloud: CloudSettings, session: Session, service: string): string {
  const { source, values } = cloud;
  const override = overrideOf(cloud, service);
  if (override !== undefined) return baseUrl(override, `${service} endpoint_override of ${source}`);

  const setting = (name: string) => settingOf(cloud, service, name) ?? values.get(name);
  const wanted = (setting('interface') ?? 'public').replace(/URL$/, '');
  const region = setting('region_name');
  const offered = (type: string) => endpointsOf(cloud, session, type).filter((one) => one.interface === wanted);
  // A catalog lists regions in no order, and one region's Nova must not be read with another's Placement.
  const preferred = region ?? offered('compute')[0]?.region_id;
  const endpoint =
    offered(service).find(({ region_id }) => region_id === preferred) ??
    (region === undefined ? offered(service)[0] : undefined);
  if (endpoint) return baseUrl(endpoint.url, `${service} endpoint in the catalog`);
  if (session.catalog.length === 0)
    throw new OperatorError(`The login for ${source} has no scope. Give it a project_name.`);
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
        userId: body.token.user?.id,
        issuedByBerth: 'x-berth-identity' in headers,
      };
    throw new OperatorError(
      `${url} did not answer as an identity service does. Check the auth_url of ${cloud.source}.`,
    );
  };
}
