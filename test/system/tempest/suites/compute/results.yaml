counts:
  passed: 316
  skipped: 154
  excluded: 125
  failed: 0
skips:
  Change password not available.: 1
  Instance validation tests are disabled.: 6
  Interface attachment is not available.: 5
  Live migration is not enabled: 2
  Nova cert is not available: 2
  Pause is not available.: 6
  Server rescue not available.: 16
  Shelve is not available.: 7
  Skipped because the volume service is not available: 6
  "Skipped until bug: https://launchpad.net/bugs/1186354 is resolved.": 2
  Snapshotting not available, backup not possible.: 2
  Suspend is not available.: 7
  Swapping volumes is not supported.: 2
  The microversion range[3.27 - latest] of this test is out of the configuration range[None - None].: 1
  VNC Console feature is disabled.: 3
  Validation must be enabled: 3
  Volume service not enabled.: 5
  "``[compute]/certified_image_ref`` required to test image certificate validation.": 1
  auto-allocated-topology extension is not available: 2
  nova-network is gone: 3
  nova-network is not available.: 1
  skipped as Cinder is not available: 30
  skipped as instance snapshotting is not supported: 22
  skipped as live-migration is not available: 11
  skipped as neutron is available: 8
exclusions:
  They use Nova's deprecated proxies for images, networks, floating IPs and security groups. Berth serves only the reading of security groups there.: 76
  "`os-hosts`, `os-agents`, `/extensions` and `resetNetwork` are deprecated or gone in Nova, and are not served.": 27
  Usage reports are not served.: 10
  Hosts report neither their uptime nor a guest's diagnostics.: 4
  A guest cannot post its password, since there is no metadata service.: 2
  "`os-server-external-events` is how other services call Nova. Berth has them in one process.": 1
  A delete is final, so there is no `restore`.: 2
  It shelves a server, though Tempest is told that shelving is off.: 1
  It wants the legacy v2.0 API to be listed first. Berth has only v2.1.: 1
  It needs a longer console log than the two lines of a simulated guest.: 1
