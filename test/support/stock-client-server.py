"""Imports the stock OpenStack client once, and forks it for each call that stock-client-call.py passes on."""
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback

# These work out their paths from HOME and the working directory as they are imported.
READ_THE_ENVIRONMENT = ['openstack.config.loader', 'ironicclient.common.filecache']
PLUGIN_GROUPS = ('openstack.', 'cliff.formatter.', 'keystoneauth1.plugin')


def load_client():
    from importlib.metadata import entry_points

    import openstackclient.shell  # noqa: F401
    from openstackclient.compute.v2.flavor import ListFlavor

    installed = entry_points()
    for group in installed.groups:
        for entry in installed.select(group=group) if group.startswith(PLUGIN_GROUPS) else []:
            try:
                entry.load()
            except Exception:
                pass  # The client meets the same failure, if it needs this plugin.
    # The first parser reads the metadata of every installed package.
    ListFlavor(None, None).get_parser('openstack')
    gc.freeze()


def run_client(words):
    from openstackclient.shell import main

    sys.argv = ['openstack', *words]
    try:
        code = main()
    except SystemExit as end:
        code = end.code
    except BaseException:
        traceback.print_exc()
        code = 1
    if not isinstance(code, (int, type(None))):
        print(code, file=sys.stderr)
        code = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return code or 0


def answer(caller):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(caller, 1, 3)
    call = json.loads(caller.makefile().readline())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(call['cwd'])
    os.environ.clear()
    os.environ.update(call['env'])
    for name in READ_THE_ENVIRONMENT:
        importlib.reload(importlib.import_module(name))
    # A caller that is killed takes its client with it.
    threading.Thread(target=lambda: (caller.recv(1), os._exit(1)), daemon=True).start()
    caller.send(bytes([run_client(call['words']) % 256]))


def serve(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen(64)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print('listening', flush=True)
    # Standard input closes when the test run ends, however it ends.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if 'openstackclient.shell' not in sys.modules:
            load_client()
        with listener.accept()[0] as caller:
            if os.fork() == 0:
                try:
                    answer(caller)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(0)


serve(sys.argv[1])
