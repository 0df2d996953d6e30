import { own } from '../base/collections.ts';

/** The services whose paths are written without their version, which a catalog usually gives. */
const ROOTS: Readonly<Record<string, string>> = { compute: '/v2.1', identity: '/v3', sharev2: '/v2' };

/** At the end of an endpoint, where a project's id may follow it. */
const VERSION = /\/v\d+(?:\.\d+)?(?=(?:\/[^/]+)?$)/;

/** Joins an endpoint, which may or may not end in a version, and a path. */
export function versionedUrl(service: string, endpoint: string, path: string): string {
  const { origin } = new URL(endpoint);
  const below = endpoint.slice(origin.length);
  const root = own(ROOTS, service);
  // An older version is replaced: Nova's /v2 ignores microversions, and would answer without the fields asked for.
  if (root !== undefined) return origin + (VERSION.test(below) ? below.replace(VERSION, root) : below + root) + path;
  const pathHasVersion = /^\/v\d+(\.\d+)?([/?]|$)/.test(path);
  return origin + (pathHasVersion ? below.replace(/\/v\d+(\.\d+)?$/, '') : below) + path;
}

/** The services that read a header of their own in place of `OpenStack-API-Version`. */
const VERSION_HEADERS: Readonly<Record<string, string>> = {
  baremetal: 'x-openstack-ironic-api-version',
  sharev2: 'x-openstack-manila-api-version',
};

export function versionHeader(service: string, version: string): Record<string, string> {
  const header = own(VERSION_HEADERS, service);
  return header === undefined ? { 'openstack-api-version': `${service} ${version}` } : { [header]: version };
}
