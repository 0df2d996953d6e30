#!/usr/bin/python3 -IS
"""Stands on PATH as `openstack`, and hands its words, environment and streams to stock-client-server.py."""
import json
import os
import socket
import sys

home = os.path.dirname(sys.argv[0])

# A fork of the server would use the server's network, so a caller in another namespace starts its own client.
with open(os.path.join(home, 'network')) as network:
    if network.read() != os.readlink('/proc/self/ns/net'):
        os.execv('/usr/bin/openstack', sys.argv)

server = socket.socket(socket.AF_UNIX)
server.connect(os.path.join(home, 'socket'))
socket.send_fds(server, [b'.'], [0, 1, 2])
server.sendall(json.dumps({'words': sys.argv[1:], 'env': dict(os.environ), 'cwd': os.getcwd()}).encode() + b'\n')
code = server.recv(1)
sys.exit(code[0] if code else 'The stock client ended without an exit code.')
