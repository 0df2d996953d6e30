export const title = 'Network';

export const modules = ['tempest.api.network'];

export const tempestConfig = {
  'network-feature-enabled': { ipv6_subnet_attributes: true, port_security: true },
};
