/**
 * Who may use each route under the default policy. A route's name is `METHOD /prefix/path`, then its action if it has
 * one. The walk holds every route to these tables, and takes one that is in none of them to be for admins.
 */

const DISCOVERY =
  '/identity /identity/v3 /placement/ /image/ /image/versions /network/ /baremetal/ /baremetal/v1 /share/ /share/v2 /compute/ /compute/v2.1';
const gets = (paths) => paths.split(' ').map((path) => `GET ${path}`);

/** Each of these asks for its own proof, or only refuses. None may succeed for a stranger. */
export const GUARDED_BY_HANDLER = [
  'POST /identity/v3/users/:user/password',
  ...['join', 'report', 'poll', 'results', 'answers'].map((word) => `POST /berth/v1/agent/${word}`),
  'GET /berth/v1/agent/images/:id',
  'PUT /berth/v1/agent/images/:id',
  'POST /image/v2/images/:id/import',
  'PUT /image/v2/images/:id/stage',
  'GET /image/v2/images/:id/tasks',
  'GET /image/v2/images/:id/locations',
  'POST /image/v2/images/:id/locations',
  'POST /share/v2/share-replicas',
];

/** All the routes that need no token. */
export const OPEN = [
  ...gets('/healthz /metrics /berth/v1/openapi.json / /console /console/* /console/assets/:name'),
  ...gets(DISCOVERY),
  'POST /identity/v3/auth/tokens',
  ...GUARDED_BY_HANDLER,
];

/** The first level with a pattern that fits is the route's. */
const LEVELS = {
  /** Not even an admin. */
  nobody: [/^(POST|PATCH|DELETE) \/identity\/v3\/(domains|regions|services|endpoints)(\/:id)?$/],

  /** Exceptions to the patterns below. */
  admin: [
    /^PUT \/image\/v2\/images\/:id\/members\//,
    /\/network\/v2.0\/(ports\/:id\/bindings|routers\/:id\/l3-agents)/,
    /\/share\/v2\/shares\/:id\/action (os-)?(force_delete|reset_status)$/,
    /\/share\/v2\/shares\/:id\/instances$/,
    /\/compute\/v2.1\/servers\/:id\/(action (migrate|os-resetState)|migrations)$/,
  ],

  /** Any role in any project. The reply may hold nothing of another project's. */
  anyone: [
    /^GET \/identity\/v3\/(auth\/(catalog|projects|domains|system)|domains\/:id|regions(\/:id)?)$/,
    /^GET \/image\/v2\/(schemas\/\w+|images)$/,
    /^GET \/network\/v2.0(\/(extensions|flavors|qos\/rule-types)(\/:\w+)?|\/availability_zones|\/service-providers)?$/,
    /^GET \/network\/v2.0\/(networks|subnets|ports|routers|floatingips|security-group(s|-rules)|qos\/policies)$/,
    /^GET \/baremetal\/v1\/(nodes|ports|portgroups)(\/detail)?$/,
    /^GET \/share\/v2\/(types(\/default)?|limits|(os-)?availability-zones?|messages|extensions|share(s|-replicas)(\/detail)?)$/,
    /^GET \/compute\/v2.1\/((flavors|servers)(\/detail)?|limits|os-(keypairs|(server|security)-groups|availability-zone))$/,
    /^GET .*quota-sets\/:id\/defaults$/,
    /^GET \/berth\/v1\/(permissions|decisions|routers)$/,
    /^POST \/compute\/v2.1\/os-keypairs$/,
  ],

  /** A member of any project, for that project. What its body may name is in `references.ts`. */
  anyMember: [
    /^POST \/image\/v2\/images$/,
    /^POST \/network\/v2.0\/(networks|routers|floatingips|security-groups)$/,
    /^POST \/compute\/v2.1\/os-server-groups$/,
  ],

  /** A reader of the resource's project. */
  reader: [
    /^GET \/image\/v2\/images\/:id(?!\/file)/,
    /^GET \/network\/v2.0\/(networks|subnets|ports|routers|floatingips|security-group(s|-rules)|(qos\/)?policies)\/:id/,
    /^GET \/share\/v2\/((shares|messages)\/:id|share-access-rules|types\/:id$)/,
    /^POST \/share\/v2\/shares\/:id\/action (os-)?access_list$/,
    /^GET \/compute\/v2.1\/((servers|os-(server|security)-groups)\/:id|flavors\/:id($|\/os-extra_specs))/,
    /^GET \/berth\/v1\/((decisions|routers)\/:id|servers\/:id\/operations)/,
  ],

  /** A member of the resource's project. */
  member: [
    /\/image\/v2\/images\/:id/,
    /\/network\/v2.0\/(networks|subnets|ports|routers|floatingips|security-group(s|-rules))($|\/:id)/,
    /\/share\/v2\/(shares|messages|share-access-rules)($|\/:id)/,
    /\/compute\/v2.1\/(servers|os-server-groups)($|\/:id)/,
  ],
};

export const levelOf = (name) =>
  Object.keys(LEVELS).find((level) => LEVELS[level].some((pattern) => pattern.test(name))) ?? 'admin';

/** What a user may read with the id of their own project, or their own, in the path. They may change none of it. */
export const ABOUT_ONESELF =
  /^GET (\/identity\/v3\/(projects\/:project(\/tags(\/:tag)?)?|users\/:user(\/projects)?)$|\/network\/v2.0\/quotas\/|.*\/(os-)?quota-sets\/)/;

/** The fields of the examples that only an admin may send. */
export const ADMIN_FIELD = /^(provider:|binding:|(enable_snat|ha|owner)$)/;
