counts:
  passed: 42
  skipped: 48
  excluded: 20
  failed: 0
skips:
  Glance API v1 not supported: 27
  Target system is not configured with glance caching: 1
  skipped as image import is not available: 12
  skipped as show_multiple_locations is not available: 8
exclusions:
  Berth has no metadata definitions.: 18
  An empty id leaves a trailing slash, which Berth ignores, so the request reaches the list.: 2
