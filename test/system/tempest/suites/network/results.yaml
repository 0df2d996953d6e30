counts:
  passed: 240
  skipped: 21
  excluded: 3
  failed: 0
skips:
  Extra DHCP Options extension not enabled.: 4
  dhcp_agent_scheduler extension not enabled.: 3
  metering extension not enabled.: 12
  subnet_allocation extension not enabled.: 1
  tag extension not enabled.: 1
exclusions:
  The class makes a subnet pool as it sets up, and Berth has none.: 2
  A member who lists agents gets 403, not an empty list.: 1
