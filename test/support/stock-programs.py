"""Runs OpenStack's own programs as forks of one process, because each would spend seconds on the same imports.

The arguments name the modules to import. Each line of input is JSON: a `module` with a `main`, its `args`, and the file
for its `output`. The answer is a line with its exit code if `wait` is set, and else with 0 at once.
"""
import importlib
import json
import os
import sys
from os import waitpid  # Before eventlet replaces it.

import eventlet

eventlet.monkey_patch()

from oslo_utils import netutils

# Nova works out a default for `my_ip` as it is imported, by asking for a route to the outside.
netutils.get_my_ipv4 = lambda: '127.0.0.1'
# Glance would leave the process group, by which the test ends everything.
os.setpgid = lambda *_: None

for name in sys.argv[1:]:
    importlib.import_module(name)

for line in sys.stdin:
    order = json.loads(line)
    child = os.fork()
    if child == 0:
        eventlet.hubs.use_hub()
        output = os.open(order['output'], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(output, 1)
        os.dup2(os.open(order['output'] + '.err', os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        sys.argv[:] = [order['module'], *order['args']]
        sys.exit(importlib.import_module(order['module']).main())
    print(os.waitstatus_to_exitcode(waitpid(child, 0)[1]) if order['wait'] else 0, flush=True)
