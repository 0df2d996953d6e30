counts:
  passed: 159
  skipped: 0
  excluded: 76
  failed: 0
skips: {}
exclusions:
  "Berth has no allocations: a bare-metal flavor picks the node.": 13
  "Berth has no conductors to list: the control plane drives every node itself.": 3
  Berth has no deploy templates.: 24
  Booting from a volume is out of scope.: 22
  Berth has no RAID, inspection or consoles of nodes.: 6
  It asks for a rebuild, and writing an image to a node is out of scope.: 1
  It expects the interfaces of Ironic's drivers. In Berth, one that a node does not name follows its driver, and `ipmi` deploys with `fake`.: 2
  It expects a new fake node to have a boot device. A simulated node has none until one is set.: 1
  A route that is too new for the microversion gets 404 with the version that it needs, not 405 or 406.: 3
  It patches a group's `properties` at 1.23, and they came with 1.26.: 1
