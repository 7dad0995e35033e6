"""Private to slipway.kube. Whether the control plane is in the middle of a rotation."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.host import Host
from .._model.rotation import Rotation, Stage


def under_way(servers: Sequence[Host]) -> Rotation:
    """Keys that are only staged bind nobody, and the next run makes others."""
    records = [host.facts.rotation for host in servers if host.facts.rotation]
    return next((each for each in records if each["begun"] > Stage.STAGED), Rotation())


def unfinished(servers: Sequence[Host]) -> list[str]:
    return under_way(servers).get("kinds", [])


def how_to_finish(servers: Sequence[Host]) -> str:
    return f"a rotation is unfinished. Run slipway.kube.rotate with -e slipway_rotate={','.join(unfinished(servers))}"
