- reason: They create or change a domain. Berth has one.
  tests:
    - tempest.api.identity.admin.v3.test_default_project_id
    - tempest.api.identity.admin.v3.test_domain_configuration
    - tempest.api.identity.admin.v3.test_domains
    - tempest.api.identity.admin.v3.test_domains_negative
    - tempest.api.identity.admin.v3.test_list_users.UsersV3TestJSON.test_list_user_domains
    - tempest.api.identity.admin.v3.test_projects.ProjectsTestJSON.test_create_is_domain_project
    - tempest.api.identity.admin.v3.test_projects.ProjectsTestJSON.test_project_create_with_domain
    - tempest.api.identity.admin.v3.test_tokens.TokensV3TestJSON.test_get_available_domain_scopes

- reason: They nest projects.
  tests:
    - tempest.api.identity.admin.v3.test_list_projects.ListProjectsTestJSON
    - tempest.api.identity.admin.v3.test_projects.ProjectsTestJSON.test_project_create_with_parent

- reason: They change regions, services or endpoints. Berth's catalog follows from what it serves.
  tests:
    - tempest.api.identity.admin.v3.test_endpoint_groups
    - tempest.api.identity.admin.v3.test_endpoints
    - tempest.api.identity.admin.v3.test_endpoints_negative
    - tempest.api.identity.admin.v3.test_regions
    - tempest.api.identity.admin.v3.test_services

- reason: Groups, inherited roles, trusts, OAuth and stored policies are not served.
  tests:
    - tempest.api.identity.admin.v3.test_groups
    - tempest.api.identity.admin.v3.test_inherits
    - tempest.api.identity.admin.v3.test_oauth_consumers
    - tempest.api.identity.admin.v3.test_policies
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_grant_list_revoke_role_to_group_on_domain
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_grant_list_revoke_role_to_group_on_project
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_grant_list_revoke_role_to_group_on_system
    - tempest.api.identity.admin.v3.test_trusts

- reason: They make one role imply another, or make a role of a domain. Berth's implications are fixed, and its roles are global.
  tests:
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_assignments_for_domain_roles
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_assignments_for_implied_roles_create_delete
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_domain_roles_create_delete
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_implied_domain_roles
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_implied_roles_create_check_show_delete
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_list_all_implied_roles
    - tempest.api.identity.admin.v3.test_roles.RolesV3TestJSON.test_roles_hierarchy

- reason: Application, EC2 and stored credentials are not served.
  tests:
    - tempest.api.identity.admin.v3.test_application_credentials
    - tempest.api.identity.admin.v3.test_credentials
    - tempest.api.identity.v3.test_access_rules
    - tempest.api.identity.v3.test_application_credentials
    - tempest.api.identity.v3.test_ec2_credentials

- reason: Berth keeps no password history, and slows wrong passwords down in place of locking the account.
  tests:
    - tempest.api.identity.v3.test_users.IdentityV3UsersTest.test_password_history_check_self_service_api
    - tempest.api.identity.v3.test_users.IdentityV3UsersTest.test_user_account_lockout
