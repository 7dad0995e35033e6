"""Where the lab keeps things. Nothing is written inside the checkout."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parents[2]

CACHE = Path(os.environ.get("SLIPWAY_LAB_CACHE", "/var/cache/slipway-lab")).resolve()
HOME = Path(os.environ.get("SLIPWAY_LAB_STATE", "/var/lib/slipway-lab")).resolve()

# `down` removes this folder, so it is never one that the user named.
STATE = HOME / "up"
TOPOLOGY = STATE / "hosts.json"
INVENTORY = STATE / "inventory.json"
NETWORK = STATE / "net"
HOSTS = STATE / "hosts"
LOGS = STATE / "logs"
PROCESSES = STATE / "processes"
SSH = STATE / "ssh"
OVERLAY = STATE / "mirror"
BIN = STATE / "bin"
