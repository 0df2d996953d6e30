/** What each folder of src/ may import besides itself. Folders that are not named (app, cli) may import anything. */
const LAYERS = {
  base: [],
  store: ['base'],
  http: ['base'],
  client: ['base'],
  scheduling: ['base'],
  protocol: ['base'],
  'port-rules': ['base'],
  ovsdb: ['base'],
  saga: ['base', 'store'],
  audit: ['base', 'store', 'http', 'saga'],
  notifications: ['base', 'store', 'saga', 'audit'],
  decisions: ['base', 'store', 'http', 'scheduling'],
  fleet: ['base', 'store', 'http', 'protocol', 'audit'],
  'placement-client': ['base'],
  'placement-copy': ['base', 'placement-client'],
  snapshot: ['base', 'protocol', 'client', 'scheduling', 'placement-client'],
  rehearsal: ['base', 'protocol', 'scheduling', 'port-rules', 'snapshot', 'services'],
  drain: ['base', 'client', 'scheduling', 'placement-client', 'snapshot', 'rehearsal', 'services'],
  agent: ['base', 'protocol', 'ovsdb'],
  services: [
    'base',
    'store',
    'http',
    'client',
    'scheduling',
    'protocol',
    'port-rules',
    'ovsdb',
    'saga',
    'audit',
    'notifications',
    'decisions',
    'fleet',
  ],
};

/** Lowest first. A service may import the index.ts of any service in an earlier rank. */
const SERVICE_RANKS = [['identity'], ['placement', 'image'], ['network'], ['baremetal', 'share'], ['compute']];

const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const anyOf = (names) => `(${names.join('|')})`;
const inService = (folders) => `^src/services/[^/]+/${anyOf(folders)}/`;

module.exports = {
  forbidden: [
    rule('no-cycles', {}, { circular: true }),
    rule('no-unresolved', {}, { couldNotResolve: true }),
    rule('no-dev-dependencies', { path: '^src/' }, { dependencyTypes: ['npm-dev'], pathNot: '@types/' }),
    // It may share the types of replies with the server, and no code.
    rule('console-speaks-http', { path: '^console/' }, { path: '^src/', dependencyTypesNot: ['type-only'] }),
    rule('server-knows-no-console', { path: '^src/' }, { path: '^console/' }),
    rule('views-are-on-top', { path: '^console/src/(api|ui|explanations)/' }, { path: '^console/src/(views|shell)/' }),
    ...Object.entries(LAYERS).map(([layer, below]) =>
      rule(
        `layer-${layer}`,
        { path: `^src/${layer}/` },
        { path: '^src/', pathNot: `^src/${anyOf([layer, ...below])}/` },
      ),
    ),
    ...SERVICE_RANKS.flatMap((rank, at) =>
      rank.map((service) =>
        rule(
          `service-${service}`,
          { path: `^src/services/${service}/` },
          {
            path: '^src/services/',
            pathNot: [
              `^src/services/${service}/`,
              `^src/services/${anyOf(SERVICE_RANKS.slice(0, at).flat())}/index\\.ts$`,
            ],
          },
        ),
      ),
    ),
    rule('services-through-index', { pathNot: '^src/services/' }, { path: '^src/services/[^/]+/(?!index\\.ts$)' }),
    rule('api-is-on-top', { path: '^src/services/[^/]+/(?!api/)[^/]+/' }, { path: inService(['api']) }),
    rule('db-is-below-sagas', { path: inService(['db']) }, { path: '^src/services/[^/]+/(?!db/|model/)[^/]+/' }),
    rule(
      'model-is-pure',
      { path: inService(['model']) },
      { path: ['^src/services/[^/]+/(?!model/)[^/]+/', '^src/(store|http|saga|fleet|decisions)/'] },
    ),
    rule(
      'copy-model-is-pure',
      { path: '^src/placement-copy/model/' },
      { path: ['^src/placement-copy/(?!model/)', '^src/placement-client/(?!contents\\.ts$)'] },
    ),
    rule(
      'no-io',
      { path: ['^src/scheduling/', inService(['model'])] },
      { path: '^(fs|http|https|child_process|dgram)(/|$)' },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
