"""Private to slipway.kube. The control-plane hosts' own lock, for jobs that may find the API down or full."""

from __future__ import annotations

from .._decide.errors import SlipwayError
from .._decide.model import Json
from .files import locked, read_record, remove, write_record

PATH = "/var/lib/slipway/lock.json"


def read() -> Json | None:
    return read_record(PATH) or None


def take(holder: Json, until: str, seen: Json | None) -> bool:
    """The controller has judged what it has `seen`, so any other holder came later, and stays."""
    with locked("/run/slipway/host.lock"):
        if (present := read()) and present != seen:
            raise SlipwayError(f"was just locked by {present['holder']['name']}.")
        write_record(PATH, {"holder": holder, "until": until})
    return False


def check(holder: Json) -> None:
    if (present := read_record(PATH)).get("holder") != holder:
        taker = present["holder"]["name"] if present else "nobody"
        raise SlipwayError(f"This run has lost the host's lock, so it stops. The holder is now {taker}.")


def release(holder: Json) -> bool:
    with locked("/run/slipway/host.lock"):
        if read_record(PATH).get("holder") == holder:
            remove(PATH)
    return False
