"""Private to slipway.kube. The work that goes on by itself on a host, after the run that began it has died."""

from __future__ import annotations

import contextlib
import time

from ..._base.errors import SlipwayError
from .. import systemd
from ..kubeadm import kubeadm
from ..os import os_update

PATIENCE = kubeadm.TIMEOUT


def running() -> list[str]:
    """The units."""
    shown = systemd.show([kubeadm.UNIT, os_update.UNIT], ["ActiveState", "Job"])
    return [
        unit
        for unit, state in shown.items()
        if state["ActiveState"] in ("activating", "deactivating") or state["Job"] not in ("", "0")
    ]


def wait() -> None:
    """What outlasts the wait is for the plan to report."""
    deadline = time.monotonic() + PATIENCE
    with contextlib.suppress(SlipwayError):
        kubeadm.wait_until_idle()
    while running() and time.monotonic() < deadline:
        time.sleep(1)
