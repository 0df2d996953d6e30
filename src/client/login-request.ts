import { OperatorError } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { required, type CloudSettings } from './settings.ts';

function referenceIn({ values }: CloudSettings, noun: string): object | undefined {
  const [id, name] = [values.get(`${noun}_id`), values.get(`${noun}_name`)];
  if (id !== undefined) return { id };
  return name === undefined ? undefined : { name };
}

const domainOf = (cloud: CloudSettings, noun: 'user' | 'project'): object =>
  referenceIn(cloud, `${noun}_domain`) ??
  referenceIn(cloud, 'domain') ??
  referenceIn(cloud, 'default_domain') ?? { id: cloud.values.get('default_domain') ?? 'default' };

function userOf(cloud: CloudSettings): object {
  const id = cloud.values.get('user_id');
  return id === undefined ? { name: required(cloud, 'username'), domain: domainOf(cloud, 'user') } : { id };
}

function scopeOf(cloud: CloudSettings): object | undefined {
  const [project, domain] = [referenceIn(cloud, 'project'), referenceIn(cloud, 'domain')];
  if (project) return { project: 'id' in project ? project : { ...project, domain: domainOf(cloud, 'project') } };
  if (domain) return { domain };
  return cloud.values.has('system_scope') ? { system: { all: true } } : undefined;
}

function applicationCredentialOf(cloud: CloudSettings): object {
  const secret = required(cloud, 'application_credential_secret');
  const id = cloud.values.get('application_credential_id');
  if (id !== undefined) return { id, secret };
  return { name: required(cloud, 'application_credential_name'), user: userOf(cloud), secret };
}

const by = (method: string, proof: object, scope?: object) => ({
  auth: { identity: { methods: [method], [method]: proof }, scope },
});

function impliedType({ values }: CloudSettings): string {
  if (values.has('password')) return 'password';
  if (values.has('application_credential_secret')) return 'v3applicationcredential';
  return values.has('token') ? 'token' : 'password';
}

/** The body of `POST /v3/auth/tokens`. */
export function loginRequest(cloud: CloudSettings): object {
  const { values, source } = cloud;
  const type = values.get('auth_type') ?? impliedType(cloud);
  switch (type) {
    case 'password':
    case 'v3password':
      return by('password', { user: { ...userOf(cloud), password: required(cloud, 'password') } }, scopeOf(cloud));
    case 'token':
    case 'v3token':
      return by('token', { id: required(cloud, 'token') }, scopeOf(cloud));
    case 'v3applicationcredential':
      return by('application_credential', applicationCredentialOf(cloud));
    default:
      throw new OperatorError(
        `The auth_type ${clip(type)} of ${source} is not supported. Use password, token or v3applicationcredential.`,
      );
  }
}
