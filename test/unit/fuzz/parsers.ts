import { readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { InvalidArgumentError } from 'commander';
import { loadConfiguration, loadPolicy } from '../../../src/app/config/index.ts';
import { readFleetFile } from '../../../src/app/simulator/fleet-file.ts';
import { allOptions } from '../../../src/app/tables.ts';
import { parseIsoTime } from '../../../src/base/clock.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { readNetworkArgument } from '../../../src/cli/rules/networks.ts';
import { readNodeFiles } from '../../../src/cli/rules/node-files.ts';
import { readPlanFile } from '../../../src/drain/plan-file.ts';
import { readFlavorPairs } from '../../../src/drain/plan/index.ts';
import { Policy, Query, compilePattern, negotiate, senderOf } from '../../../src/http/index.ts';
import { Proxies, parseNetwork } from '../../../src/http/sender.ts';
import { parseTransportUrl } from '../../../src/notifications/transport-url.ts';
import { parseAddress as parseOvsdbAddress } from '../../../src/ovsdb/address.ts';
import { Splitter } from '../../../src/ovsdb/splitter.ts';
import { parseFilter, parseRuleFile, warningsAbout } from '../../../src/port-rules/index.ts';
import { parseCapabilityMatcher } from '../../../src/scheduling/spec-match.ts';
import { applyAt, stepsOf } from '../../../src/services/baremetal/model/json-patch.ts';
import { hypervisorVersionDemand } from '../../../src/services/compute/model/hypervisor-version.ts';
import { importPublicKey } from '../../../src/services/compute/model/public-keys.ts';
import { listingOf } from '../../../src/services/image/api/list-query.ts';
import { fieldAt } from '../../../src/services/image/model/changes.ts';
import { Inspector } from '../../../src/services/image/model/formats/inspector.ts';
import { canonicalMac } from '../../../src/services/network/model/mac.ts';
import { addressOrCidr } from '../../../src/services/network/model/security-rule.ts';
import { parseCandidateQuery } from '../../../src/services/placement/api/candidate-query.ts';
import { refuseUnacceptable } from '../../../src/services/placement/api/media.ts';
import { placementVersions } from '../../../src/services/placement/api/versions.ts';
import { dictParameter } from '../../../src/services/share/api/dict-parameter.ts';
import { canonicalClient } from '../../../src/services/share/api/shares/client-address.ts';
import { faultOfExpression } from '../../../src/services/share/model/expression/index.ts';
import { readCellMap } from '../../../src/snapshot/cell-map.ts';
import { readSnapshotFile } from '../../../src/snapshot/file.ts';
import { streamedVmdk, vhdxTables, withText } from '../../support/disk-samples.ts';
import { planOf } from '../../support/plans.ts';
import { qcow2Header } from '../../support/qcow2.ts';
import { settingsOf } from '../../support/serve.ts';
import { aSnapshot, idOf, rehearse } from '../../support/snapshots.ts';

const fromFile = (read) => (content, path) => {
  writeFileSync(path, content);
  return read(path);
};
const fromQuery = (read) => (text) => read(new Query(text.toWellFormed()));
const shipped = (name) => readFileSync(`etc/${name}`, 'utf8');

const snapshot = aSnapshot({
  hosts: [{ name: 'old', cell: 'old' }, { name: 'new' }],
  aggregates: [{ name: 'rack', hosts: ['old'], metadata: { availability_zone: 'a' } }],
  groups: [{ name: 'apart', policy: 'anti-affinity' }],
  servers: [
    { name: 'a', host: 'old', group: 'apart' },
    { name: 'b', host: 'old' },
  ],
});
const settings = settingsOf(allOptions);
const proxies = new Proxies(['127.0.0.1/32', '10.0.0.0/8']);

const disk = (format, sample) => ({
  name: `a ${format} image`,
  kind: 'bytes',
  sample,
  read(bytes) {
    const inspector = new Inspector(format, 'bare');
    inspector.take(bytes);
    return inspector.finish();
  },
});

/**
 * Each parser that Berth has of its own, with a sound sample. `read` also puts the result to its first use, where a
 * misread would show. `isClean` is for one that refuses in another way than with a `Refusal` or an `OperatorError`.
 */
export const PARSERS = [
  {
    name: 'a configuration file',
    sample: `[DEFAULT]
base = /etc/berth
enabled_share_backends = a
[a]
netapp_server_hostname = filer
[service_providers]
service_provider = L3_ROUTER_NAT:edge:./driver.js:default
[cors]
allowed_origin = https://a.example.org,
  https://b.example.org
[oslo_policy]
policy_file = "\${DEFAULT.base}/policy.yaml"
[cell:edge]
connection = postgresql://berth:pa$$55@db/berth
`,
    read: fromFile((path) => loadConfiguration(allOptions, { files: [path] })),
  },
  {
    name: 'a policy file',
    sample: `lead: "role:lead and not (user_id:%(user_id)s or 'a':%(name)s)"\nuse: rule:lead or field:port:owner=~^net\n`,
    read: fromFile((path) => loadPolicy([{ use: '@' }], path, () => undefined).allows('use', { roles: ['lead'] }, {})),
  },
  {
    name: 'a policy rule',
    sample: '(role:a or not project_id:%(project_id)s) and (True:%(on)s or field:port:owner=~^net.* or ! or @)',
    read: (use) => new Policy([{ use }]).allows('use', { roles: ['a'] }, { on: false, owner: 'net' }),
  },
  {
    name: 'a fleet file',
    sample: `hosts:
  - &old { name: old, count: 2, vcpus: 4, memory_mb: 512, disk_gb: 9, allocation_ratio: { VCPU: 1.5 } }
  - <<: *old
    name: new
    traits: [CUSTOM_A]
pools:
  - name: filer@a#b
    total_gb: 10
    capabilities: { dedupe: true }
`,
    read: fromFile(readFleetFile),
  },
  {
    name: 'a clouds file',
    sample: `clouds:
  berth:
    auth: { auth_url: "https://{region_name}.example.org", username: a, password: 'b' }
    interface: [public]
    regions:
      - name: one
        values: { verify: no }
`,
    read: fromFile((path) =>
      findCloud('berth', { cwd: dirname(path), env: { OS_CLIENT_CONFIG_FILE: path, HOME: path } }),
    ),
  },
  {
    name: 'a rule file',
    sample: shipped('trait_based_networking.yaml.sample').replace(/^ *#.*\n/gm, ''),
    read: (text) => warningsAbout(parseRuleFile(text, 'rules.yaml')),
  },
  {
    name: 'a port filter',
    sample: `(port.vendor == 'a' || port.extra.speed >= "10G") && network.tags != 'b' and port.address =~ '52:54'`,
    read: (text) => parseFilter(text).matches({ vendor: 'a', address: null, extra: {} }, { name: null, tags: [] }),
  },
  {
    name: 'a node file',
    kind: 'json',
    sample: JSON.stringify({
      nodes: [
        {
          name: 'a',
          traits: ['CUSTOM_A'],
          portgroups: [{ name: 'g', ports: [{ address: '52:54:00:00:00:02' }] }],
          ports: [{ address: '52:54:00:00:00:01', extra: { a: 1 } }],
        },
      ],
    }),
    read: fromFile((path) => readNodeFiles([path])),
  },
  {
    name: 'a snapshot',
    kind: 'json',
    sample: JSON.stringify(snapshot),
    read: fromFile((path) => rehearse(readSnapshotFile(path))),
  },
  {
    name: 'a packed snapshot',
    kind: 'bytes',
    sample: gzipSync(JSON.stringify(snapshot)),
    read: fromFile(readSnapshotFile),
  },
  { name: 'a drain plan', kind: 'json', sample: JSON.stringify(planOf(snapshot)), read: fromFile(readPlanFile) },
  { name: 'a flavor map', sample: 'small = "large" # why\na=b\n', read: fromFile(readFlavorPairs) },
  { name: 'a list of cells', sample: 'Host,Cell\n"a",one\nb,two # why\n', read: fromFile(readCellMap) },
  {
    name: 'a table of cells',
    sample: '+---+---+\n| Cell Name | Hostname |\n+---+---+\n| one | a |\n+---+---+\n',
    read: fromFile(readCellMap),
  },
  {
    name: 'a network argument',
    sample: 'name=a,tag=b,physnet=c',
    read: readNetworkArgument,
    isClean: (error) => error instanceof InvalidArgumentError,
  },
  {
    name: 'a share expression',
    sample: "share.size < 5 and not (capabilities.a == 'b') ? max(1, -2 ^ 3) * 1.5e1 : abs(stats.free_capacity_gb / 2)",
    read: faultOfExpression,
  },
  { name: 'an extra spec', sample: '<or> a <or> 4', read: (text) => parseCapabilityMatcher(text)?.(4) },
  {
    name: 'a demand for a hypervisor version',
    sample: '>=6.2, <8.0.1',
    read: (text) => hypervisorVersionDemand({ img_hv_requested_version: text }),
  },
  {
    name: 'a placement query',
    sample:
      `resources=VCPU:1,DISK_GB:2&required=in:CUSTOM_A,CUSTOM_B&required=!CUSTOM_C&member_of=!in:${idOf('a')}` +
      `&resources_A=VGPU:1&in_tree_A=${idOf('b')}&required_B=CUSTOM_D&same_subtree=_A,_B&group_policy=isolate&root_required=CUSTOM_E`,
    read: fromQuery((query) => parseCandidateQuery(query, placementVersions.max)),
  },
  {
    name: 'an image query',
    sample: 'sort=name:asc,size&name=in:a,"b,c"&created_at=gt:2030-01-02T03:04:05Z&size_min=1&tag=a&limit=2',
    read: fromQuery((query) => listingOf(query, settings)),
  },
  {
    name: 'a Python dictionary',
    sample: `metadata={'a': "b\\x41\\u00e9", 'c': True}`,
    read: fromQuery((query) => dictParameter(query, 'metadata')),
  },
  {
    name: 'a name pattern',
    sample: '^(web|db)-[0-9]{1,3}.*$',
    read: (text) => compilePattern('name', text)?.test('web-1'),
  },
  { name: 'a time', sample: '2030-01-02T03:04:05.678+01:00', read: parseIsoTime },
  {
    name: 'a microversion header',
    sample: 'compute 2.1, placement 1.39',
    read: (text) => negotiate(placementVersions, { 'openstack-api-version': text }),
  },
  {
    name: 'an Accept header',
    sample: 'text/html;q=0, application/*;q=0.5',
    read: (accept) => refuseUnacceptable({ accept }),
  },
  {
    name: 'an X-Forwarded-For header',
    sample: '[2001:db8::1%eth0]:80, ::ffff:10.0.0.2, 10.0.0.1:80',
    read: (text) =>
      senderOf(proxies.clientOf({ socket: { remoteAddress: '127.0.0.1' }, headers: { 'x-forwarded-for': text } })),
  },
  { name: "a proxy's network", sample: '2001:db8::/32', read: (text) => new Proxies([parseNetwork(text)]) },
  {
    name: "a node's JSON patch",
    sample: '/a~1b/0/c',
    read(path) {
      for (const op of ['add', 'replace', 'remove'])
        applyAt({ 'a/b': [{ c: 1 }] }, stepsOf({ path }), { op, path, value: 2 });
    },
  },
  { name: "an image's JSON pointer", sample: '/a~1b~0c', read: fieldAt },
  { name: 'a network', sample: '2001:db8::1.2.3.4/64', read: addressOrCidr },
  { name: "a share's client", sample: '10.0.0.0/24', read: canonicalClient },
  { name: 'a MAC address', sample: 'FA-16-3E-00-00-01', read: canonicalMac },
  {
    name: 'a public key',
    sample: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)} a@b`,
    read: (text) => importPublicKey('ssh', text),
  },
  { name: 'a transport URL', sample: 'rabbit://a:p%40ss@[::1]:5672,b:c@host/vhost?ssl=1', read: parseTransportUrl },
  { name: 'an OVSDB address', sample: 'ssl:[::1]:6641', read: (text) => parseOvsdbAddress(text, '/') },
  {
    name: 'an OVSDB stream',
    sample: '{"id":1,"result":[{"a":"}\\"{"}]}\n{"method":"echo"}',
    read: (text) => new Splitter(1000).push(Buffer.from(text)),
    // The connection drops at any of these, and is made again.
    isClean: (error) => error instanceof SyntaxError || /^it (sent|does not)/.test(error.message),
  },
  disk('qcow2', qcow2Header()),
  disk('vmdk', streamedVmdk()),
  disk('vhdx', vhdxTables()),
  disk(
    'vhd',
    withText('conectix', 0, (bytes) => bytes.writeUInt32BE(3, 60)),
  ),
  disk(
    'vdi',
    withText('\x7f\x10\xda\xbe', 0x40, (bytes) => bytes.writeUInt32LE(1, 0x4c)),
  ),
  disk('iso', withText('CD001', 32_769)),
];
