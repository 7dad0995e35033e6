"""Private to slipway.kube. The node agent's main process. It only waits, and has a child take each turn."""

from __future__ import annotations

import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from urllib.parse import urlencode

from ..._base.json_data import Json
from ..._model.node_objects import record_on
from ..._nodespec.agent_protocol import LAST_GOOD, RELEASE, TRUST
from ..._system import files
from .. import node_api, node_health
from ..osc.apply import Change, opened
from ..osc.disk import Disk
from ..osc.state import Store
from . import turn

TURN_SECONDS = 30


def main(arguments: list[str]) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if arguments == ["rescue"]:
        # Not waited for: it restarts the unit, which is still stopping.
        if os.environ.get("SERVICE_RESULT") != "success":
            _fork(_rescue)
        return
    with open(sys.argv[0], "rb") as file:
        program = file.read()
    _prove()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ.pop("NOTIFY_SOCKET").replace("@", "\0", 1))
    kept = False
    while True:
        seen = node_health.reachable_node()
        if os.waitpid(_fork(lambda: turn.take(program)), 0)[1] == 0 and not kept:
            files.write_atomically(LAST_GOOD, program, 0o600)
            kept = True
        _await_release(seen)


def _prove() -> None:
    """While an update can still be rolled back, a new agent shows that it could take the next."""
    store = Store(Disk("/"), "node")
    if store.load().pending is not None and (applied := store.document()):
        turn.rehearse(applied, store)


def _rescue() -> None:
    """After a power cut in the middle of an update, there is no old agent left to roll it back."""
    with opened("/", "node") as store:
        if store.load().pending is not None and (applied := store.document()):
            logging.warning("Going back to the configuration that last worked.")
            Change(applied, store).make()


def _fork(work: Callable[[], None]) -> int:
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        logging.exception("The agent has a fault.")
        os._exit(1)
    os._exit(0)


def _await_release(seen: Json) -> None:
    """Or the next turn's time. A Node that has just appeared needs a report at once."""
    deadline, taken = time.monotonic() + TURN_SECONDS, record_on(seen, RELEASE).get("id")
    while (left := int(deadline - time.monotonic())) > 0:
        try:
            node = node_api.own_node()
            is_asked = record_on(node, TRUST) not in ({}, record_on(seen, TRUST))
            if record_on(node, RELEASE).get("id") not in (None, taken) or (node and not seen) or is_asked:
                return
            name = node["metadata"]["name"]
            since = {"fieldSelector": f"metadata.name={name}", "resourceVersion": node["metadata"]["resourceVersion"]}
            node_api.ask(f"/api/v1/nodes?{urlencode({**since, 'watch': 1, 'timeoutSeconds': left})}", timeout=left + 5)
            # A watch may end at once, again and again.
            time.sleep(0.2)
        except (KeyError, node_api.NoAnswer):
            time.sleep(2)
