import { fileURLToPath } from 'node:url';
import { ok } from '../../../../support/client.ts';

export const title = 'Shares';

export const modules = ['manila_tempest_tests.tests.api'];

export const fixtures = fileURLToPath(new URL('fixtures.py', import.meta.url));

const BACKENDS = ['first', 'second'];

export const fleet = {
  pools: BACKENDS.map((name) => ({ name: `filer@${name}#pool`, zone: `zone-${name}`, total_gb: 10_000 })),
};

export const berthConfig = { DEFAULT: { default_share_type: 'default' } };

export async function prepare(admin) {
  const share_type = { name: 'default', extra_specs: { driver_handles_share_servers: false } };
  await ok(admin.http.post('/share/v2/types', { share_type }));
}

export const tempestConfig = {
  service_available: { manila: true },
  share: {
    catalog_type: 'sharev2',
    max_api_microversion: '2.73',
    build_interval: 0,
    build_timeout: 20,
    default_share_type_name: 'default',
    multi_backend: true,
    backend_names: BACKENDS,
    enable_protocols: 'nfs',
    enable_ip_rules_for_protocols: 'nfs',
    enable_cephx_rules_for_protocols: '',
    capability_storage_protocol: 'NFS',
    run_ipv6_tests: true,
    multitenancy_enabled: false,
    run_snapshot_tests: false,
    run_share_group_tests: false,
  },
};
