import { Type } from 'typebox';
import { notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type Route } from '../../../../http/index.ts';
import type { SecurityGroup } from '../../../network/index.ts';
import { pageLimit } from '../links.ts';
import { features } from '../versions.ts';
import type { Needs } from './dependencies.ts';
import { serverAction } from './operations.ts';

export const groupReference = closed({
  name: Type.String({ maxLength: 255, pattern: '\\S', description: 'a name or an id' }),
});

/** Nova's format is older than Neutron's. It has only ingress rules, and spells out "any". */
function ruleView(parentId: string, rule: SecurityGroup['rules'][number]): object {
  const { id, protocol, port_range_min: min, port_range_max: max, remote_ip_prefix, remoteGroup } = rule;
  const [first, last] = protocol === 'tcp' || protocol === 'udp' ? [1, 65_535] : [-1, -1];
  const isOpen = protocol !== null && min === null && max === null;
  return {
    id,
    parent_group_id: parentId,
    ip_protocol: protocol,
    from_port: isOpen ? first : min,
    to_port: isOpen ? last : max,
    group: remoteGroup ? { name: remoteGroup.name, tenant_id: remoteGroup.projectId } : {},
    ip_range: remoteGroup ? {} : { cidr: remote_ip_prefix ?? (rule.ethertype === 'IPv4' ? '0.0.0.0/0' : '::/0') },
  };
}

const groupView = ({ id, name, description, projectId, rules }: SecurityGroup) => ({
  id,
  name,
  description,
  tenant_id: projectId,
  rules: rules.filter(({ direction }) => direction === 'ingress').map((rule) => ruleView(id, rule)),
});

export function securityGroupRoutes({ db, lookup, networks }: Needs<'db' | 'lookup' | 'networks'>): Route[] {
  const groups = networks.securityGroups;
  const change = (verb: 'add' | 'remove', key = `${verb}SecurityGroup`) =>
    route({
      ...serverAction(lookup, key, `os-security-groups:${verb}`),
      body: closed({ [key]: groupReference }),
      handle({ caller, body, resource: { server } }) {
        const group = body[key]?.name ?? '';
        return db.write((tx) => groups[verb](tx, caller, { deviceId: server.id, projectId: server.project_id, group }));
      },
    });
  // `openstack server add security group` still looks the group up here.
  const proxy = { method: 'GET', until: features.noProxies } as const;

  return [
    change('add'),
    change('remove'),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/os-security-groups',
      policy: 'os_compute_api:os-security-groups:list',
      ...lookup.guard,
      async handle({ caller, resource: { server } }) {
        const found = await db.read((tx) => groups.ofDevice(tx, caller, server.id));
        return { security_groups: found.toSorted((a, b) => a.name.localeCompare(b.name, 'en')).map(groupView) };
      },
    }),
    route({
      ...proxy,
      path: '/v2.1/os-security-groups',
      policy: 'os_compute_api:os-security-groups:get',
      async handle(request) {
        const { caller, query } = request;
        const projectId = caller.isAdmin && query.boolean('all_tenants') ? undefined : caller.projectId;
        const page = { projectId, offset: query.integer('offset') ?? 0, limit: pageLimit(request) };
        return { security_groups: (await db.read((tx) => groups.list(tx, caller, page))).map(groupView) };
      },
    }),
    route({
      ...proxy,
      path: '/v2.1/os-security-groups/:id',
      policy: 'os_compute_api:os-security-groups:show',
      async handle({ caller, params }) {
        const group = await db.read((tx) => groups.find(tx, caller, params.id));
        if (!group) throw notFound(`Security group ${clip(params.id)} could not be found.`);
        return { security_group: groupView(group) };
      },
    }),
  ];
}
