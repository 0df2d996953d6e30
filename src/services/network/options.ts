import { OperatorError } from '../../base/errors.ts';
import { option, type Option, type OptionTable, type Settings } from '../../base/options.ts';
import { ovnOptions } from './backends/ovn/options.ts';
import type { Limits } from './db/quotas.ts';
import { readMac } from './model/mac.ts';
import { providerOptions } from './providers/options.ts';
import { routerOptions } from './routing/options.ts';

const baseMac: Option<string> = {
  type: 'MAC address',
  default: 'fa:16:3e:00:00:00',
  help: 'New ports keep the first three octets of this address, and the fourth unless it is 00.',
  parse(text) {
    const mac = readMac(text);
    if (mac === undefined) throw new OperatorError('expected a unicast MAC address such as fa:16:3e:00:00:00');
    return mac;
  },
};

const quota = (what: string) =>
  option.integer(-1, `How many ${what} a project may have; -1 for no limit.`, { min: -1 });

export const networkOptions = {
  quotas: {
    quota_network: quota('networks'),
    quota_subnet: quota('subnets'),
    quota_port: quota('ports'),
    quota_security_group: quota('security groups'),
    quota_security_group_rule: quota('security group rules'),
    quota_router: quota('routers'),
    quota_floatingip: quota('floating IPs'),
  },
  ...ovnOptions,
  ...providerOptions,
  DEFAULT: {
    ...routerOptions.DEFAULT,
    ...ovnOptions.DEFAULT,
    base_mac: baseMac,
    global_physnet_mtu: option.integer(1500, 'The MTU of the physical networks. Tunnels get less.', {
      min: 576,
      max: 65_535,
    }),
    max_allowed_address_pair: option.integer(10, 'The most allowed address pairs that a port may have.', {
      min: 0,
      max: 1000,
    }),
    max_dns_nameservers: option.integer(5, 'The most DNS name servers that a subnet may have.', { min: 0, max: 1000 }),
    max_subnet_host_routes: option.integer(20, 'The most host routes that a subnet may have.', { min: 0, max: 1000 }),
    pagination_max_limit: option.integer(1000, 'The most items in one page of a network list; -1 for no limit.', {
      min: -1,
    }),
  },
} satisfies OptionTable;

export type NetworkSettings = Settings<typeof networkOptions>['DEFAULT'];

export const defaultLimits = ({ quotas }: Settings<typeof networkOptions>): Limits => ({
  network: quotas.quota_network,
  subnet: quotas.quota_subnet,
  port: quotas.quota_port,
  security_group: quotas.quota_security_group,
  security_group_rule: quotas.quota_security_group_rule,
  router: quotas.quota_router,
  floatingip: quotas.quota_floatingip,
});
