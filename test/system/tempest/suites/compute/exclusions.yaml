- reason: They use Nova's deprecated proxies for images, networks, floating IPs and security groups. Berth serves only the reading of security groups there.
  tests:
    - tempest.api.compute.admin.test_networks
    - tempest.api.compute.admin.test_security_groups
    - tempest.api.compute.floating_ips
    - tempest.api.compute.images.test_image_metadata
    - tempest.api.compute.images.test_image_metadata_negative
    - tempest.api.compute.images.test_list_image_filters
    - tempest.api.compute.images.test_list_image_filters_negative
    - tempest.api.compute.images.test_list_images
    - tempest.api.compute.security_groups
    - tempest.api.compute.test_tenant_networks

- reason: '`os-hosts`, `os-agents`, `/extensions` and `resetNetwork` are deprecated or gone in Nova, and are not served.'
  tests:
    - tempest.api.compute.admin.test_agents
    - tempest.api.compute.admin.test_hosts
    - tempest.api.compute.admin.test_hosts_negative
    - tempest.api.compute.admin.test_servers.ServersAdminTestJSON.test_reset_network_inject_network_info
    - tempest.api.compute.test_extensions

- reason: Usage reports are not served.
  tests:
    - tempest.api.compute.admin.test_instance_usage_audit_log
    - tempest.api.compute.admin.test_instance_usage_audit_log_negative
    - tempest.api.compute.admin.test_simple_tenant_usage
    - tempest.api.compute.admin.test_simple_tenant_usage_negative

- reason: Hosts report neither their uptime nor a guest's diagnostics.
  tests:
    - tempest.api.compute.admin.test_hypervisor.HypervisorAdminTestJSON.test_get_hypervisor_uptime
    - tempest.api.compute.admin.test_server_diagnostics
    - tempest.api.compute.admin.test_server_diagnostics_negative

- reason: A guest cannot post its password, since there is no metadata service.
  tests:
    - tempest.api.compute.servers.test_server_password

- reason: '`os-server-external-events` is how other services call Nova. Berth has them in one process.'
  tests:
    - tempest.api.compute.admin.test_server_external_events

- reason: A delete is final, so there is no `restore`.
  tests:
    - tempest.api.compute.servers.test_servers_negative.ServersNegativeTestJSON.test_restore_nonexistent_server_id
    - tempest.api.compute.servers.test_servers_negative.ServersNegativeTestJSON.test_restore_server_invalid_state

- reason: It shelves a server, though Tempest is told that shelving is off.
  tests:
    - tempest.api.compute.admin.test_servers_on_multinodes.UnshelveToHostMultiNodesTest

- reason: It wants the legacy v2.0 API to be listed first. Berth has only v2.1.
  tests:
    - tempest.api.compute.test_versions.TestVersions.test_list_api_versions

- reason: It needs a longer console log than the two lines of a simulated guest.
  tests:
    - tempest.api.compute.servers.test_server_actions.ServerActionsTestJSON.test_get_console_output_with_unlimited_size
