"""Private to slipway.kube. What the jobs ask of a host's firewall, and of the service that keeps it open."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence

from ..._base.errors import SlipwayError
from ..._nodespec.firewall import OPTIONS, UNIT
from ..._system.commands import run, which
from ..._system.files import remove
from .. import systemd
from ..firewall import keeper, peers

# Longer than a run takes to join its hosts.
_ADMISSION_SECONDS = 3600


def drops_by_nftables() -> bool:
    chains = run(["nft", "--terse", "list", "chains"], check=False).stdout if which("nft") else ""
    return bool(re.search(r"hook input .*policy drop", chains))


def observe() -> tuple[str | None, str]:
    """The firewall that is on, and why it cannot be opened."""
    if not (names := keeper.active()):
        fault = "nftables drops what comes in by its policy, and only firewalld and ufw are opened for you."
        return ("nftables", fault) if drops_by_nftables() else (None, "")
    try:
        # A node's firewall has been opened already, or is left alone.
        return names[0], "" if os.path.exists(OPTIONS) else keeper.FIREWALLS[names[0]].obstacle()
    except OSError as error:
        return names[0], f"{error}."


def admit(nodes: Sequence[str], members: Sequence[str]) -> None:
    """A host needs the API before it has a Node, and etcd before it is a member."""
    systemd.systemctl("stop", UNIT)
    known = peers.load()
    known.admit(nodes, members, time.time() + _ADMISSION_SECONDS)
    peers.save(known)
    if systemd.systemctl("start", UNIT, check=False).returncode:
        raise SlipwayError(f"The firewall was not opened. {UNIT}'s journal ends:\n{systemd.journal(UNIT, 5)}")


def close() -> None:
    """Also after an apply that was rolled back, and so left rules without their service."""
    systemd.systemctl("stop", UNIT, check=False)
    try:
        keeper.clear()
    except OSError as error:
        raise SlipwayError(f"The firewall was not closed: {error}") from error
    remove(peers.RECORD)
