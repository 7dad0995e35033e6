"""Private to slipway.kube. Waits on a host for a condition."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from .._base.errors import SlipwayError


class Hopeless(SlipwayError):
    """Ends a wait early."""


def await_none(faults: Callable[[], Iterable[str]], timeout: float, complaint: str, steady: float = 0) -> None:
    """Until there has been no fault for `steady` seconds. An error is a fault too."""
    deadline, clear_since = time.monotonic() + timeout, None
    while True:
        try:
            found = list(faults())
        except Hopeless:
            raise
        except SlipwayError as error:
            found = [str(error)]
        now = time.monotonic()
        clear_since = None if found else clear_since or now
        if clear_since and now - clear_since >= steady:
            return
        if found and now > deadline:
            raise SlipwayError("\n".join([f"{complaint} after {timeout:g} s.", *found]))
        time.sleep(0.5)
