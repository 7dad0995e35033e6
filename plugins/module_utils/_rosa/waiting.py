"""Private to slipway.kube. Waits on a cluster whose API may be away for a while."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .._api.client.connection import ApiError
from .._system.waiting import Hopeless, await_none


def await_cluster(faults: Callable[[], Iterable[str]], timeout: float, complaint: str, steady: float = 0) -> None:
    """Outlasts an outage, but not a refusal."""

    def look() -> list[str]:
        try:
            return list(faults())
        except ApiError as error:
            if error.status in (401, 403):
                raise Hopeless(str(error)) from None
            raise

    await_none(look, timeout, complaint, steady)
