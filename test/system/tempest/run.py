"""Runs Tempest tests as `python3 -m unittest` does, and writes one JSON line for each.

Usage: run.py PLAN RESULTS. PLAN is a JSON file with `modules` (modules or packages), `only` (a pattern for test ids),
`excluded` (names of tests, classes, modules or packages, which are reported and not run) and maybe `fixtures` (a Python
file to run first).
"""

import importlib
import json
import pkgutil
import re
import runpy
import sys
import time
import unittest
from types import SimpleNamespace

POLL_SECONDS = 0.05


def module_names(name):
    module = importlib.import_module(name)
    if not hasattr(module, "__path__"):
        return [name]
    found = pkgutil.walk_packages(module.__path__, name + ".")
    return [each.name for each in found if each.name.rpartition(".")[2].startswith("test_")]


def flatten(suite):
    for each in suite:
        if isinstance(each, unittest.TestSuite):
            yield from flatten(each)
        else:
            yield each


def name_of(test):
    """Without the tags that Tempest appends in brackets."""
    return re.sub(r"\[.*?\]$", "", test.id())


def is_within(name, scope):
    return (name + ".").startswith(scope + ".")


class Recorder(unittest.TestResult):
    def __init__(self, tests, output):
        super().__init__()
        self.names = [name_of(test) for test in tests]
        self.output = output

    def write(self, name, outcome, detail="", **more):
        print(json.dumps({"name": name, "outcome": outcome, "detail": detail, **more}), file=self.output, flush=True)

    def record(self, test, outcome, detail=""):
        fixture = re.fullmatch(r"(setUp|tearDown)Class \((.*)\)", test.id())
        if not fixture:
            self.write(name_of(test), outcome, detail)
        elif fixture[1] == "tearDown":
            self.write(fixture[2] + ".tearDownClass", outcome, detail)
        else:
            for name in self.names:
                if is_within(name, fixture[2]):
                    self.write(name, outcome, detail, withClass=fixture[2])

    def addSuccess(self, test):
        self.record(test, "passed")

    def addSkip(self, test, reason):
        self.record(test, "skipped", reason)

    def addError(self, test, error):
        self.record(test, "failed", self._exc_info_to_string(error, test))

    addFailure = addError

    def addExpectedFailure(self, test, error):
        self.record(test, "skipped", "Tempest expects it to fail.")

    def addUnexpectedSuccess(self, test):
        self.record(test, "failed", "Tempest expects it to fail.")


def shorten_waits():
    # Tempest's intervals are whole seconds: 1 is slow, and 0 would spin.
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(seconds or POLL_SECONDS)
    # Debian's build waits ten seconds before it deletes a subnet, for Neutron's sake. Berth needs no such grace.
    importlib.import_module("tempest.lib.services.network.subnets_client").time = SimpleNamespace(sleep=lambda _: None)


def main(plan_file, results_file):
    with open(plan_file) as file:
        plan = json.load(file)

    shorten_waits()
    if "fixtures" in plan:
        runpy.run_path(plan["fixtures"])

    modules = [importlib.import_module(each) for name in plan["modules"] for each in module_names(name)]
    loaded = flatten(map(unittest.defaultTestLoader.loadTestsFromModule, modules))
    # A class that one module imports from another is loaded with both.
    tests = [test for name, test in {name_of(test): test for test in loaded}.items() if re.search(plan["only"], name)]

    with open(results_file, "w") as output:
        wanted = []
        excluded = []
        for test in tests:
            scope = next((scope for scope in plan["excluded"] if is_within(name_of(test), scope)), None)
            if scope:
                excluded.append((name_of(test), scope))
            else:
                wanted.append(test)
        recorder = Recorder(wanted, output)
        for name, scope in excluded:
            recorder.write(name, "excluded", scope)
        unittest.TestSuite(wanted).run(recorder)


main(*sys.argv[1:])
