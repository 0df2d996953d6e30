export const title = 'Compute';

export const modules = ['tempest.api.compute'];

const FILTERS = [
  'AvailabilityZoneFilter',
  'ComputeFilter',
  'ComputeCapabilitiesFilter',
  'ImagePropertiesFilter',
  'ServerGroupAntiAffinityFilter',
  'ServerGroupAffinityFilter',
  'SameHostFilter',
  'DifferentHostFilter',
];

export const tempestConfig = {
  compute: { min_compute_nodes: 3 },
  'compute-feature-enabled': {
    resize: true,
    personality: true,
    hostname_fqdn_sanitization: true,
    // Without it, Tempest does not try to edit a server's metadata.
    xenapi_apis: true,
    scheduler_enabled_filters: FILTERS,
    interface_attach: false,
    live_migration: false,
    metadata_service: false,
    pause: false,
    rescue: false,
    shelve: false,
    snapshot: false,
    suspend: false,
  },
};
