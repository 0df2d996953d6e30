import { openRoute, route, type OpenRequest, type Route } from '../../../http/index.ts';
import { shareVersions } from './versions.ts';

const open = 'Clients discover versions before they log in.';

const handle = ({ baseUrl }: OpenRequest) => ({
  versions: [
    {
      id: 'v2.0',
      status: 'CURRENT',
      version: shareVersions.max.text,
      min_version: shareVersions.min.text,
      updated: '2015-08-27T11:33:21Z',
      links: [{ rel: 'self', href: `${baseUrl}/v2/` }],
      'media-types': [{ base: 'application/json', type: 'application/vnd.openstack.share+json;version=1' }],
    },
  ],
});

/** Manila gives a list at both paths, and 300 at its root. */
export const discoveryRoutes: readonly Route[] = [
  openRoute({ method: 'GET', path: '/', open, status: 300, handle }),
  openRoute({ method: 'GET', path: '/v2', open, handle }),
  // Microversions have taken the place of extensions.
  route({
    method: 'GET',
    path: '/v2/extensions',
    policy: 'berth:share:extensions',
    handle: () => ({ extensions: [] }),
  }),
];
