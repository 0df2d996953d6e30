import { notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { openRoute, route, type Route } from '../../../http/index.ts';

/** Clients look extensions up by alias or by name, so both are upstream's. */
const EXTENSIONS = [
  ['agent', 'agent', 'The hosts of the data plane are listed as agents.'],
  ['allowed-address-pairs', 'Allowed Address Pairs', 'A port can send from addresses beyond its own.'],
  ['availability_zone', 'Availability Zone', 'Lists the zones of the gateway hosts.'],
  ['availability_zone_filter', 'Availability Zone Filter Extension', 'The list of zones can be filtered.'],
  ['binding', 'Port Binding', 'Ports have a host, a vnic type and a profile.'],
  ['binding-extended', 'Port Bindings Extended', 'A port can have inactive bindings to other hosts.'],
  ['dvr', 'Distributed Virtual Router', 'A router can be distributed.'],
  ['empty-string-filtering', 'Empty String Filtering Extension', 'A filter with no value matches empty text.'],
  ['ext-gw-mode', 'Neutron L3 Configurable external gateway mode', 'A gateway can leave addresses as they are.'],
  ['external-net', 'Neutron external network', 'Networks can be marked as external.'],
  ['extraroute', 'Neutron Extra Route', 'Routers have extra routes.'],
  ['extraroute-atomic', 'Atomically add/remove extra routes', 'Single routes can be added and removed.'],
  ['filter-validation', 'Filter parameters validation', 'An unknown filter is refused.'],
  ['fip-port-details', 'Floating IP Port Details Extension', 'A floating IP shows its port.'],
  ['flavors', 'Neutron Service Flavors', 'Flavors and service profiles choose the driver of a resource.'],
  ['ip-substring-filtering', 'IP address substring filtering', 'Ports can be found by part of an address.'],
  ['l3-ha', 'HA Router extension', 'A router can be highly available.'],
  ['l3-flavors', 'Router Flavor Extension', 'A router can have a flavor.'],
  ['l3_agent_scheduler', 'L3 Agent Scheduler', 'Routers can be put on gateway hosts, and taken off them.'],
  ['net-mtu', 'Network MTU', 'Networks have an MTU.'],
  ['net-mtu-writable', 'Network MTU (writable)', 'The MTU of a network can be set.'],
  ['pagination', 'Pagination support', 'Lists come in pages.'],
  ['port-resource-request', 'Port Resource Request', 'Ports say what they need of Placement.'],
  ['port-resource-request-groups', 'Port Resource Request Groups', 'A resource request is a list of groups.'],
  ['port-security', 'Port Security', 'Filtering can be turned off for a port.'],
  ['port-security-groups-filtering', 'Port filtering on security groups', 'Ports can be found by group.'],
  ['project-id', 'project_id field enabled', 'Resources have project_id beside tenant_id.'],
  ['provider', 'Provider Network', 'Networks can be mapped to physical ones.'],
  ['qos', 'Quality of Service', 'Networks and ports can have a policy with minimum bandwidth rules.'],
  ['qos-bw-minimum-ingress', 'Ingress direction for QoS minimum bandwidth rule', 'A rule can be for ingress.'],
  ['qos-default', 'QoS default policy', 'A project can have a policy for its new networks.'],
  ['qos-port-network-policy', 'QoS port network policy ID', "Ports show their network's policy."],
  ['qos-rule-type-details', 'Details of QoS rule types', 'A rule type shows its parameters.'],
  ['quota-check-limit', 'Quota engine limit check', 'A new limit can be checked against what is in use.'],
  ['quota_details', 'Quota details management support', 'A quota shows what is in use.'],
  ['quotas', 'Quota management support', 'Projects have limits.'],
  ['router', 'Neutron L3 Router', 'Routers join networks, and give floating IPs.'],
  ['router_availability_zone', 'Router Availability Zone', 'A router can ask for zones.'],
  ['revision-if-match', 'If-Match constraints based on revision_number', 'A change can depend on a revision.'],
  ['security-group', 'security-group', 'Groups of rules say which packets a port may send and get.'],
  ['security-groups-normalized-cidr', 'Normalized CIDR field for security group rules', 'Rules show their CIDR.'],
  ['service-type', 'Neutron Service Type Management', 'Lists the service providers.'],
  ['sorting', 'Sorting support', 'Lists can be sorted.'],
  ['standard-attr-description', 'standard-attr-description', 'Resources have a description.'],
  ['standard-attr-revisions', 'Resource revision numbers', 'Resources count their changes.'],
  ['standard-attr-tag', 'Tag support for resources with standard attribute', 'Resources have tags.'],
  ['standard-attr-timestamp', 'Resource timestamps', 'Resources say when they were made and changed.'],
  ['stateful-security-group', 'Stateful security group', 'A group can be stateless.'],
  ['tag-ports-during-bulk-creation', 'Tag Ports During Bulk Creation', 'A port can be given tags as it is made.'],
].map(([alias, name, description]) => ({ alias, name, description, updated: '2022-10-05T00:00:00Z', links: [] }));

const self = (href: string) => [{ rel: 'self', href }];

export const discoveryRoutes = (collections: readonly { name: string; plural: string; path: string }[]): Route[] => [
  openRoute({
    method: 'GET',
    path: '/',
    open: 'Clients discover versions before they log in.',
    handle: ({ baseUrl }) => ({ versions: [{ id: 'v2.0', status: 'CURRENT', links: self(`${baseUrl}/v2.0/`) }] }),
  }),
  route({
    method: 'GET',
    path: '/v2.0',
    policy: 'regular_user',
    handle: ({ baseUrl }) => ({
      resources: collections.map(({ name, plural, path }) => ({
        name,
        collection: plural,
        links: self(baseUrl + path),
      })),
    }),
  }),
  route({
    method: 'GET',
    path: '/v2.0/extensions',
    policy: 'regular_user',
    handle: () => ({ extensions: EXTENSIONS }),
  }),
  route({
    method: 'GET',
    path: '/v2.0/extensions/:alias',
    policy: 'regular_user',
    handle({ params }) {
      const extension = EXTENSIONS.find(({ alias }) => alias === params.alias);
      if (extension) return { extension };
      throw notFound(`Extension with alias ${clip(params.alias)} does not exist.`, 'ExtensionNotFound');
    },
  }),
];
