"""Private to slipway.kube. Reaches an API server through SSH, where its port is closed to the controller."""

from __future__ import annotations

import socket
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

SCHEME = "ssh://"
# Run on the host. Unlike `ssh -W`, it also works where sshd forbids forwarding.
RELAY = """\
import os, select, socket, sys
api = socket.create_connection((sys.argv[1], int(sys.argv[2])))
while True:
    asked = 0 in select.select([0, api], [], [])[0]
    data = os.read(0, 65536) if asked else api.recv(65536)
    if not data:
        break
    api.sendall(data) if asked else (sys.stdout.buffer.write(data), sys.stdout.flush())
"""
_LOGIN_SECONDS = 20


def pool(argv: Sequence[str], options: Mapping[str, Any]) -> Any:
    """TLS still runs from the controller to the API server."""
    import urllib3

    class Relayed(urllib3.connection.HTTPSConnection):
        def _new_conn(self) -> socket.socket:
            ours, theirs = socket.socketpair()
            with theirs:
                # It ends when the connection does.
                subprocess.Popen(argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.DEVNULL)
            ours.settimeout(_LOGIN_SECONDS)
            return ours

    relayed = urllib3.HTTPSConnectionPool("kubernetes", **{**options, "server_hostname": "kubernetes"})
    relayed.ConnectionCls = Relayed
    return relayed
