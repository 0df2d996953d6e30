export const title = 'The base list';

export const modules = [
  'tempest.api.compute.flavors.test_flavors',
  'tempest.api.compute.flavors.test_flavors_negative',
  'tempest.api.compute.admin.test_flavors',
  'tempest.api.compute.admin.test_flavors_extra_specs',
  'tempest.api.compute.admin.test_flavors_extra_specs_negative',
  'tempest.api.compute.admin.test_aggregates',
  'tempest.api.compute.admin.test_aggregates_negative',
  'tempest.api.compute.servers.test_create_server',
  'tempest.api.compute.servers.test_servers',
  'tempest.api.network.test_routers',
  'tempest.api.network.test_routers_negative',
  'tempest.api.network.admin.test_routers',
  'tempest.api.network.admin.test_routers_dvr',
  'tempest.api.network.test_service_providers',
];
