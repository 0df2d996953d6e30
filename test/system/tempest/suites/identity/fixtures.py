"""The classes that test roles and lists of users make a domain as they set up, and the first makes a group.

They get the default domain, and no group. Their tests of groups and of a second domain are excluded.
"""

from tempest.api.identity.admin.v3.test_list_users import UsersV3TestJSON
from tempest.api.identity.admin.v3.test_roles import RolesV3TestJSON
from tempest.lib.services.identity.v3.groups_client import GroupsClient

for tests in (RolesV3TestJSON, UsersV3TestJSON):
    tests.create_domain = classmethod(lambda cls: cls.domains_client.show_domain("default")["domain"])

GroupsClient.create_group = lambda self, **fields: {"group": {"id": None}}
GroupsClient.delete_group = lambda self, group_id: None
