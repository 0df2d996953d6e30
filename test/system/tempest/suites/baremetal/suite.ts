export const title = 'Bare metal';

export const modules = ['ironic_tempest_plugin.tests.api'];

export const tempestConfig = {
  service_available: { ironic: true },
  baremetal: { driver: 'fake-hardware', min_microversion: '1.1', power_timeout: 60, unprovision_timeout: 60 },
};
