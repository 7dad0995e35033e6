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
# Asking either firewall takes a noticeable time, so rules that nobody should have touched are checked seldom.
_TICK_SECONDS, _TICKS_TO_A_LOOK, _TICKS_TO_A_SYNC = 2, 5, 150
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


class Keeper:
    def __init__(self, options: Options) -> None:
        self._options, self._known, self._active = options, peers.load(), active()
        self._synced: tuple[Peers, list[str]] | None = copy.deepcopy(self._known), self._active
        self._reported: set[str] = set()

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
        self._active, looks = active(), tick % _TICKS_TO_A_LOOK == 1
        if self._active and self._options.control_plane and looks:
            # While etcd is down, its members are as they were.
            with contextlib.suppress(*_FAULTS):
                self._known.members = peers.etcd_members()
        self._known.settle(time.time())
        now = copy.deepcopy(self._known), self._active
        flushed = self._active and looks and self._options.node_ports and not node_ports.is_in_place(self._options)
        if now != self._synced or flushed or (self._active and not tick % _TICKS_TO_A_SYNC):
            sync(self._options, *now)
            if now != self._synced:
                peers.save(now[0])
            self._synced = now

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
            logging.warning("%s", fault)


def main(verb: str, path: str) -> None:
    options = Options(**json.loads(Path(path).read_bytes()))
    if verb == "keep":
        Keeper(options).run()
    try:
        sync(options, peers.load(), active())
    except OSError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
