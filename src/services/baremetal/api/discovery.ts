import { openRoute, type Route } from '../../../http/index.ts';
import { linksTo } from './links.ts';
import { baremetalVersions, features } from './versions.ts';

const open = 'Clients discover versions before they log in.';

const versionAt = (baseUrl: string) => ({
  id: 'v1',
  links: [{ href: `${baseUrl}/v1/`, rel: 'self' }],
  status: 'CURRENT',
  min_version: baremetalVersions.min.text,
  version: baremetalVersions.max.text,
});

export const discoveryRoutes: readonly Route[] = [
  openRoute({
    method: 'GET',
    path: '/',
    open,
    handle: ({ baseUrl }) => ({
      name: 'OpenStack Ironic API',
      description: "Berth's bare-metal service.",
      default_version: versionAt(baseUrl),
      versions: [versionAt(baseUrl)],
    }),
  }),
  openRoute({
    method: 'GET',
    path: '/v1',
    open,
    handle: ({ baseUrl, version }) => ({
      id: 'v1',
      links: versionAt(baseUrl).links,
      version: versionAt(baseUrl),
      media_types: [{ base: 'application/json', type: 'application/vnd.openstack.ironic.v1+json' }],
      chassis: linksTo(baseUrl, 'chassis/'),
      nodes: linksTo(baseUrl, 'nodes/'),
      ports: linksTo(baseUrl, 'ports/'),
      drivers: linksTo(baseUrl, 'drivers/'),
      ...(version.has(features.portGroups) && { portgroups: linksTo(baseUrl, 'portgroups/') }),
    }),
  }),
];
