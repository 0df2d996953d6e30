"""Three classes that test quotas and zones make a share group type as they set up, even with group tests turned off.

Only the tests that are then skipped use it, so it is not made.
"""

from manila_tempest_tests.tests.api.base import BaseSharesAdminTest

BaseSharesAdminTest._create_share_group_type = classmethod(lambda cls: {"id": None})
