"""Private to slipway.kube. The service that keeps a node's firewall open to its cluster, as nodes come and go."""

from __future__ import annotations

import contextlib
import copy
import http.client
import itertools
import json
import logging
import os
import sys
import threading
import time
from pathlib import Path

from . import firewalld, node_ports, peers, rules, ufw
from .rules import Options, Peers

FIREWALLS = {"firewalld": firewalld, "ufw": ufw}
# Asking firewalld or etcd takes a noticeable time, so it is done only at each look.
_TICK_SECONDS, _TICKS_TO_A_LOOK = 2, 5
_FAULTS = (OSError, LookupError, ValueError, http.client.HTTPException)


def active() -> list[str]:
    return [name for name, firewall in FIREWALLS.items() if firewall.is_active()]


def sync(options: Options, known: Peers, names: list[str]) -> None:
    for name in names:
        FIREWALLS[name].sync(rules.wanted(options, known))
    if names and options.node_ports:
        node_ports.sync(options, known)
    else:
        node_ports.clear()


def clear() -> None:
    for part in (*FIREWALLS.values(), node_ports):
        part.clear()


def _fingerprint(options: Options, names: list[str]) -> list[str]:
    """It changes when anyone edits the rules."""
    return [*(FIREWALLS[name].fingerprint() for name in names), *node_ports.fingerprint(options)] if names else []


class Keeper:
    def __init__(self, options: Options) -> None:
        self._options, self._known, self._active = options, peers.load(), active()
        self._synced: tuple[Peers, list[str]] | None = copy.deepcopy(self._known), self._active
        self._left = _fingerprint(options, self._active)
        self._ticks_off, self._reported = 0, set[str]()

    def run(self) -> None:
        threading.Thread(target=self._follow_nodes, daemon=True).start()
        for tick in itertools.count(1):
            try:
                self._keep(tick)
            except _FAULTS as error:
                self._synced = None
                self._report(f"Cannot open the firewall: {error}")
            time.sleep(_TICK_SECONDS)

    def _keep(self, tick: int) -> None:
        names, looks = active(), tick % _TICKS_TO_A_LOOK == 1
        self._ticks_off = 0 if names else self._ticks_off + 1
        # ufw reloads by going off and on, and the NodePorts must not open meanwhile.
        if 0 < self._ticks_off < _TICKS_TO_A_LOOK:
            return
        self._active = names
        if names and self._options.control_plane and looks:
            # While etcd is down, its members are as they were.
            with contextlib.suppress(*_FAULTS):
                self._known.members = peers.etcd_members()
        self._known.settle(time.time())
        now = copy.deepcopy(self._known), names
        if now != self._synced or (looks and _fingerprint(self._options, names) != self._left):
            sync(self._options, *now)
            peers.save(now[0])
            self._synced, self._left = now, _fingerprint(self._options, names)

    def _follow_nodes(self) -> None:
        while True:
            try:
                for addresses in peers.follow_nodes() if self._active and os.path.exists(peers.IDENTITY) else ():
                    self._known.nodes = addresses
            except _FAULTS as error:
                self._report(f"Cannot follow the Nodes: {error}")
            time.sleep(_TICK_SECONDS)

    def _report(self, fault: str) -> None:
        if fault not in self._reported:
            self._reported.add(fault)
            logging.warning("%s. It is tried again.", fault.rstrip("."))


def main(verb: str, path: str) -> None:
    options = Options(**json.loads(Path(path).read_bytes()))
    if verb == "keep":
        logging.basicConfig(format="%(message)s")
        Keeper(options).run()
    try:
        sync(options, peers.load(), active())
    except OSError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
