import type { RuleTable } from '../../../http/index.ts';

// Ironic's rules, but for one thing: as everywhere in Berth, `admin` on any project administers the whole cloud.
const ADMIN = 'rule:service_or_admin';
const OPERATOR = `${ADMIN} or (role:member and system_scope:all)`;
const OBSERVER = `${ADMIN} or (role:reader and system_scope:all)`;

const owner = (role: string): string => `(role:${role} and project_id:%(node.owner)s)`;
const lessee = (role: string): string => `(role:${role} and project_id:%(node.lessee)s)`;

const ANY_READER = 'role:reader or role:service';
const READER = `${OBSERVER} or ${owner('reader')} or ${lessee('reader')}`;
const OWNING_READER = `${OBSERVER} or ${owner('reader')}`;
const MEMBER = `${OPERATOR} or ${owner('member')} or ${lessee('member')}`;
const OWNING_MEMBER = `${OPERATOR} or ${owner('member')}`;
const DEPLOYER = `${OWNING_MEMBER} or ${lessee('manager')}`;
const OWNING_MANAGER = `${OPERATOR} or ${owner('manager')}`;
const INSTALLER = `${ADMIN} or ${owner('manager')}`;

const rulesOf = (resource: string, rules: RuleTable): RuleTable =>
  Object.fromEntries(Object.entries(rules).map(([action, rule]) => [`baremetal:${resource}:${action}`, rule]));

const PORT_RULES = {
  list: ANY_READER,
  list_all: OBSERVER,
  get: READER,
  create: INSTALLER,
  update: OWNING_MANAGER,
  delete: INSTALLER,
};

export const baremetalRules: RuleTable = {
  ...rulesOf('node', {
    create: ADMIN,
    'create:self_owned_node': 'rule:baremetal:node:create',
    list: ANY_READER,
    list_all: OBSERVER,
    get: READER,
    'get:filter_threshold': OBSERVER,
    'get:last_error': OWNING_READER,
    'get:reservation': OWNING_READER,
    'get:driver_info': OWNING_READER,
    'get:driver_internal_info': OWNING_READER,
    update: MEMBER,
    update_extra: MEMBER,
    update_instance_info: DEPLOYER,
    update_owner_provisioned: ADMIN,
    'update:driver_info': OWNING_MEMBER,
    'update:internal_networks': OPERATOR,
    'update:properties': OWNING_MEMBER,
    'update:instance_uuid': OWNING_MEMBER,
    'update:lessee': OWNING_MEMBER,
    'update:name': OWNING_MEMBER,
    'update:chassis_uuid': ADMIN,
    'update:owner': OPERATOR,
    'update:conductor_group': OPERATOR,
    'update:driver_interfaces': OWNING_MANAGER,
    disable_cleaning: ADMIN,
    delete: ADMIN,
    validate: DEPLOYER,
    set_maintenance: DEPLOYER,
    clear_maintenance: DEPLOYER,
    get_boot_device: OWNING_MANAGER,
    set_boot_device: OWNING_MANAGER,
    get_states: READER,
    set_power_state: MEMBER,
    set_provision_state: DEPLOYER,
    'vif:list': READER,
    'vif:attach': DEPLOYER,
    'vif:detach': DEPLOYER,
    'traits:list': READER,
    'traits:set': OWNING_MANAGER,
    'traits:delete': OWNING_MANAGER,
    'history:get': OWNING_READER,
  }),
  ...rulesOf('chassis', { get: OBSERVER, create: ADMIN, update: OPERATOR, delete: ADMIN }),
  ...rulesOf('port', PORT_RULES),
  ...rulesOf('portgroup', PORT_RULES),
  ...rulesOf('driver', { get: OBSERVER, get_properties: OBSERVER }),
  'berth:port_rules:show': 'rule:context_is_admin',
  'berth:port_rules:check': 'rule:context_is_admin',
  'berth:port_rules:plan': 'rule:context_is_admin',
};
