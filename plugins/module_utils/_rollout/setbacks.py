"""Private to slipway.kube. Whether a batch whose change has failed may return to service."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._base.errors import RolledBack
from .._base.json_data import Json


def is_whole(failure: Json, batch: Sequence[str], second_half_owed: bool) -> bool:
    """`failure` is the result of the task that failed, perhaps with one for each host.

    If `second_half_owed`, a host on which that task worked has its new configuration, and lacks kubeadm's settings.
    """
    results: Sequence[Mapping[str, object]] = failure.get("results") or ()
    setbacks = [each for each in results if each.get("failed") or each.get("unreachable")] or [failure]
    undone = all(each.get("code") == RolledBack.code for each in setbacks)
    return undone and not (second_half_owed and len(setbacks) < len(batch))
