counts:
  passed: 470
  skipped: 669
  excluded: 204
  failed: 0
skips:
  CEPHX rule tests for cephfs protocol are disabled: 6
  CERT rule tests for glusterfs protocol are disabled: 10
  Cephx rule tests for cephfs protocol are disabled.: 25
  Cert rule tests for glusterfs protocol are disabled: 10
  Create share from snapshot tests are disabled.: 3
  IP rule tests for cifs protocol are disabled: 38
  Manage/unmanage snapshot tests are disabled.: 35
  Manage/unmanage tests are disabled.: 72
  Mountable snapshots tests are disabled.: 1
  Multitenancy tests are disabled.: 40
  Only for multitenancy.: 5
  Replication tests are disabled.: 71
  Revert to snapshot tests are disabled.: 16
  Share Group tests disabled.: 109
  Share migration tests are disabled.: 41
  Share servers can be tested only with multitenant drivers.: 11
  "Skipped until bug: https://launchpad.net/bugs/1914363 is resolved.": 1
  Skipped. Test requires microversion '1.0'.: 1
  Snapshot tests are disabled.: 77
  USER rule tests for cifs protocol are disabled: 26
  USER rule tests for nfs protocol are disabled: 26
  cephfs tests are disabled: 4
  cifs tests are disabled: 4
  cifs tests are disabled.: 25
  glusterfs tests are disabled: 4
  hdfs tests are disabled: 4
  maprfs tests are disabled: 4
exclusions:
  Berth has no share networks, share servers or security services.: 119
  The quotas of snapshots, replicas and share networks are always 0, and it sets one.: 25
  Berth has no snapshots of shares, so no type has `snapshot_support`, even by default below 2.24.: 9
  Berth has no share groups.: 3
  Berth does not migrate, manage or unmanage shares.: 9
  Berth has no recycle bin.: 6
  Berth does not serve version 1 of the API.: 3
  A status cannot be reset to one that says that work is under way, or that the volume may be gone.: 8
  "An extend cannot be forced: a pool is never overfilled.": 2
  An unknown or too new query parameter is refused, where Manila ignores it.: 6
  A share that is gone, or is another project's, answers 404, where Manila gives 400 or 403.: 4
  An empty id or key leaves a trailing or doubled slash, so the request reaches another route.: 5
  A type's `availability_zones` bind a share at every microversion, and not only from 2.48.: 1
  Hints are not copied into metadata, and two that contradict each other are refused at once.: 2
  It expects Manila's wording of a message. Berth's says which demand no pool met.: 1
  It assumes that a share takes over a second to fail.: 1
