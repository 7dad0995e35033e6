"""Private to slipway.kube. Waits for the pods of changed manifests, by their mirrors in the API."""

from __future__ import annotations

import glob
import time
from collections.abc import Collection, Iterator
from urllib.parse import quote, urlencode

from ..._base.json_data import Json
from ..._model.node_objects import is_ready
from ..._system.waiting import await_none
from .. import node_api
from ..node_health import log_tail

# The kubelet reads its manifests every 20 s at the latest.
_NOTICE_SECONDS = 25
# A container without a probe is Ready until it crashes.
_STEADY_SECONDS = 3


class StaticPods:
    """Notes the pods, given as namespace/name, as they are before their manifests are written."""

    def __init__(self, pods: Collection[str]) -> None:
        self._node = node_api.node_name()
        self._before = {pod: self._mirror(pod) for pod in pods}

    def _mirror(self, pod: str) -> Json:
        namespace, _slash, name = pod.partition("/")
        # A kubelet is forbidden to get a pod that does not exist, but it may list its own.
        query = urlencode({"fieldSelector": f"spec.nodeName={self._node},metadata.name={name}-{self._node}"})
        return next(
            iter(node_api.ask(f"/api/v1/namespaces/{quote(namespace, safe='')}/pods?{query}").get("items") or []), {}
        )

    def await_ready(self, timeout: float) -> None:
        began = time.monotonic()

        def faults() -> Iterator[str]:
            for pod, old in self._before.items():
                if not (mirror := self._mirror(pod)):
                    yield f"The static pod {pod} has not appeared. Check its namespace, and the kubelet's journal."
                elif not is_ready(mirror):
                    yield f"The static pod {pod} is not Ready.{self._explain(mirror)}"
                elif old and _hash(old) == _hash(mirror) and time.monotonic() - began < _lingering(old):
                    yield f"The static pod {pod} has not been replaced."

        patience = max([timeout, *(_lingering(old) for old in self._before.values() if old)])
        await_none(faults, patience, "A static pod does not run", _STEADY_SECONDS)

    def _explain(self, mirror: Json) -> str:
        states = (each.get("state", {}).get("waiting") for each in mirror["status"].get("containerStatuses") or [])
        reasons = "".join(f" {state.get('reason')}: {state.get('message', '')}." for state in states if state)
        return reasons + log_tail(f"*_{glob.escape(_hash(mirror))}")


def _hash(mirror: Json) -> str:
    return mirror["metadata"].get("annotations", {}).get("kubernetes.io/config.hash", "")


def _lingering(old: Json) -> int:
    """A pod that outlives this is the new one too: only a comment or a default has changed in its manifest."""
    return _NOTICE_SECONDS + old.get("spec", {}).get("terminationGracePeriodSeconds", 0)
