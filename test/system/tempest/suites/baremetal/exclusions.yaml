- reason: 'Berth has no allocations: a bare-metal flavor picks the node.'
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_allocations

- reason: 'Berth has no conductors to list: the control plane drives every node itself.'
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_conductor

- reason: Berth has no deploy templates.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_deploy_templates

- reason: Booting from a volume is out of scope.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_volume_connector
    - ironic_tempest_plugin.tests.api.admin.test_volume_target

- reason: Berth has no RAID, inspection or consoles of nodes.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_drivers.TestDrivers.test_driver_logical_disk_properties
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodes.test_get_console
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodes.test_set_console_mode
    - ironic_tempest_plugin.tests.api.admin.test_nodestates.TestNodeStatesV1_11.test_set_node_provision_state
    - ironic_tempest_plugin.tests.api.admin.test_nodestates.TestNodeStatesV1_12.test_set_node_raid_config
    - ironic_tempest_plugin.tests.api.admin.test_nodestates.TestNodeStatesV1_6.test_set_node_provision_state

- reason: It asks for a rebuild, and writing an image to a node is out of scope.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodeProtected.test_node_protected

- reason: It expects the interfaces of Ironic's drivers. In Berth, one that a node does not name follows its driver, and `ipmi` deploys with `fake`.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestResetInterfaces.test_no_reset_by_default
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestResetInterfaces.test_reset_all_interfaces

- reason: It expects a new fake node to have a boot device. A simulated node has none until one is set.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodes.test_get_node_boot_device

- reason: A route that is too new for the microversion gets 404 with the version that it needs, not 405 or 406.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodesTraitsOldApi.test_add_node_trait_old_api
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodesTraitsOldApi.test_list_node_traits_old_api
    - ironic_tempest_plugin.tests.api.admin.test_nodes.TestNodesTraitsOldApi.test_set_node_traits_old_api

- reason: It patches a group's `properties` at 1.23, and they came with 1.26.
  tests:
    - ironic_tempest_plugin.tests.api.admin.test_portgroups.TestPortGroups.test_update_portgroup_add
