- reason: The class makes a subnet pool as it sets up, and Berth has none.
  tests:
    - tempest.api.network.test_tags.TagsExtTest

- reason: A member who lists agents gets 403, not an empty list.
  tests:
    - tempest.api.network.test_agent_management_negative.AgentManagementNegativeTest.test_list_agents_non_admin
