"""Private to slipway.kube. The control-plane hosts' own lock, for jobs that may find the API absent, down or full."""

from __future__ import annotations

import contextlib
import os
import time

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._system.files import locked, read_record, remove, write_atomically, write_record

PATH = "/var/lib/slipway/lock.json"
# The holder touches it while it lives. It does so without sudo, so the file belongs to the user who logs in.
HEARTBEAT = "/run/slipway-lock-heartbeat"


def read() -> Json | None:
    """With `idle`, the seconds since the holder's last sign of life, by this host's clock."""
    record = read_record(PATH)
    with contextlib.suppress(FileNotFoundError):
        return {**record, "idle": time.time() - os.path.getmtime(HEARTBEAT)} if record else None
    return record or None


def take(holder: Json, until: str, seen: Json | None) -> bool:
    """The controller has judged what it has `seen`, so any other holder came later, and stays."""
    with locked("/run/slipway/host.lock"):
        if (present := read()) and present["holder"] not in (holder, (seen or {}).get("holder")):
            raise SlipwayError(f"was just locked by {present['holder']['name']}.")
        write_record(PATH, {"holder": holder, "until": until})
        user = os.environ.get("SUDO_UID")
        write_atomically(HEARTBEAT, b"", 0o600 if user else 0o622, (int(user), -1) if user else None)
    return False


def check(holder: Json) -> None:
    if (present := read_record(PATH)).get("holder") != holder:
        taker = present["holder"]["name"] if present else "nobody"
        raise SlipwayError(f"This run has lost the host's lock, so it stops. The holder is now {taker}.")


def release(holder: Json) -> bool:
    with locked("/run/slipway/host.lock"):
        if read_record(PATH).get("holder") == holder:
            remove(PATH)
            remove(HEARTBEAT)
            # A bare host stays bare.
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(PATH))
    return False
