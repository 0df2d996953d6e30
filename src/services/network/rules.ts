import type { RuleTable } from '../../http/index.ts';

const ADMIN = 'rule:admin_only';
const MEMBER = 'rule:project_member_or_admin';
const READER = 'rule:project_reader_or_admin';
const NETWORK_MEMBER = `${ADMIN} or (role:member and rule:network_owner)`;
const NETWORK_READER = 'role:reader and rule:network_owner';

const each = (names: readonly string[], rule: string): RuleTable =>
  Object.fromEntries(names.map((name) => [name, rule]));

const onWrite = (resource: string, attributes: readonly string[], rule: string): RuleTable =>
  each(
    attributes.flatMap((attribute) => [`create_${resource}:${attribute}`, `update_${resource}:${attribute}`]),
    rule,
  );

const onRead = (resource: string, attributes: readonly string[], rule: string): RuleTable =>
  each(
    attributes.map((attribute) => `get_${resource}:${attribute}`),
    rule,
  );

const tagRules = (resource: string): RuleTable => ({
  [`get_${resource}:tags`]: `rule:get_${resource}`,
  [`create_${resource}:tags`]: `rule:create_${resource}`,
  ...each([`update_${resource}:tags`, `delete_${resource}:tags`], `rule:update_${resource}`),
});

const PROVIDER = ['provider:network_type', 'provider:physical_network', 'provider:segmentation_id'];
const ADDRESS_PAIRS = ['', ':mac_address', ':ip_address'].map((part) => `allowed_address_pairs${part}`);

/** A rule named `ACTION_RESOURCE:ATTRIBUTE` guards that attribute just by being in this table. */
export const networkRules: RuleTable = {
  regular_user: '',
  shared: 'field:networks:shared=True',
  external: 'field:networks:router:external=True',
  network_owner: 'project_id:%(network:project_id)s',
  network_device: 'field:port:device_owner=~^network:',
  admin_or_network_owner: `${ADMIN} or rule:network_owner`,

  ...each(['create_network', 'update_network', 'delete_network'], MEMBER),
  get_network: `${READER} or rule:shared or rule:external`,
  ...onWrite('network', ['shared', 'router:external', ...PROVIDER], ADMIN),
  ...onRead('network', PROVIDER, ADMIN),
  ...tagRules('network'),

  create_subnet: NETWORK_MEMBER,
  ...each(['update_subnet', 'delete_subnet'], `${MEMBER} or ${NETWORK_MEMBER}`),
  get_subnet: `${READER} or (${NETWORK_READER}) or rule:shared`,
  ...tagRules('subnet'),

  ...each(['create_port', 'update_port'], MEMBER),
  delete_port: `${MEMBER} or ${NETWORK_MEMBER}`,
  get_port: `${READER} or (${NETWORK_READER})`,
  ...onWrite('port', ['device_owner'], `not rule:network_device or ${NETWORK_MEMBER}`),
  'create_port:mac_address': NETWORK_MEMBER,
  'update_port:mac_address': ADMIN,
  'create_port:fixed_ips': `${NETWORK_MEMBER} or rule:shared`,
  'update_port:fixed_ips': NETWORK_MEMBER,
  ...onWrite('port', ['fixed_ips:ip_address'], NETWORK_MEMBER),
  ...onWrite('port', ['fixed_ips:subnet_id'], `${NETWORK_MEMBER} or rule:shared`),
  ...onWrite('port', ['binding:host_id', 'binding:profile'], ADMIN),
  ...onWrite('port', ['binding:vnic_type'], MEMBER),
  ...onRead('port', ['binding:host_id', 'binding:profile', 'binding:vif_type', 'binding:vif_details'], ADMIN),
  ...onRead('port', ['resource_request'], ADMIN),
  ...onWrite('port', ['port_security_enabled', ...ADDRESS_PAIRS], NETWORK_MEMBER),
  ...tagRules('port'),
  ...each(['get_port_binding', 'create_port_binding', 'update_port_binding', 'delete_port_binding', 'activate'], ADMIN),

  ...each(['create_security_group', 'update_security_group', 'delete_security_group'], MEMBER),
  ...each(['create_security_group_rule', 'delete_security_group_rule'], MEMBER),
  ...each(['get_security_group', 'get_security_group_rule'], READER),
  ...tagRules('security_group'),

  ...each(['create_router', 'update_router', 'delete_router'], MEMBER),
  ...each(['add_router_interface', 'remove_router_interface', 'add_extraroutes', 'remove_extraroutes'], MEMBER),
  get_router: READER,
  ...onWrite('router', ['flavor_id', 'external_gateway_info'], MEMBER),
  ...onWrite('router', ['external_gateway_info:enable_snat', 'external_gateway_info:external_fixed_ips'], ADMIN),
  ...onWrite('router', ['ha', 'distributed'], ADMIN),
  ...onRead('router', ['ha', 'distributed', 'backend_fault'], ADMIN),
  'get_router:gateway_hosts': 'rule:get_l3-agents',
  ...tagRules('router'),

  ...each(['create_floatingip', 'update_floatingip', 'delete_floatingip'], MEMBER),
  get_floatingip: READER,
  'create_floatingip:floating_ip_address': ADMIN,
  ...tagRules('floatingip'),

  shared_qos_policy: 'field:policies:shared=True',
  ...each(['create_policy', 'update_policy', 'delete_policy'], ADMIN),
  get_policy: `${READER} or rule:shared_qos_policy`,
  ...tagRules('policy'),
  ...each(
    ['create', 'update', 'delete'].map((action) => `${action}_policy_minimum_bandwidth_rule`),
    ADMIN,
  ),
  get_policy_minimum_bandwidth_rule: 'rule:get_policy',
  get_rule_type: 'role:reader',

  ...each(['get_flavor', 'get_service_provider'], 'role:reader'),
  ...each(['create_flavor', 'update_flavor', 'delete_flavor'], ADMIN),
  ...each(['get_service_profile', 'create_service_profile', 'update_service_profile', 'delete_service_profile'], ADMIN),
  ...each(['create_flavor_service_profile', 'delete_flavor_service_profile'], ADMIN),

  ...each(['get_agent', 'update_agent', 'delete_agent'], ADMIN),
  ...each(['get_l3-agents', 'get_l3-routers', 'create_l3-router', 'delete_l3-router'], ADMIN),
  get_availability_zone: 'rule:regular_user',
  get_quota: READER,
  ...each(['get_quotas', 'update_quota', 'delete_quota'], ADMIN),
};
