"""Private to slipway.kube. The signs by which a trial is judged: workloads, restarts and the API's errors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .._base.json_data import Json, field_at
from .._model.node_objects import is_ready
from .._model.trial import TRIED

# A few errors prove nothing, and nor do those that the cluster had before.
_FEWEST_ERRORS, _LEAST_SHARE, _TIMES_THE_USUAL = 20, 0.01, 2


class Requests(NamedTuple):
    total: float = 0
    failed: float = 0

    @property
    def share(self) -> float:
        return self.failed / self.total if self.total else 0


def requests_in(metrics: str) -> dict[str, Requests]:
    """By the time at which the API server started, which tells those behind a load balancer apart."""
    started = re.search(r"(?m)^process_start_time_seconds (\S+)", metrics)
    counts = re.findall(r'(?m)^apiserver_request_total\{code="(\d+)".*\} (\S+)$', metrics)
    failed = sum(float(count) for code, count in counts if code.startswith("5"))
    return {started[1]: Requests(sum(float(count) for _code, count in counts), failed)} if started else {}


def too_many_errors(first: Mapping[str, Requests], last: Mapping[str, Requests], usual: float) -> Iterator[str]:
    for server, now in last.items():
        since = Requests(now.total - first[server].total, now.failed - first[server].failed)
        if since.failed >= _FEWEST_ERRORS and since.share > max(_LEAST_SHARE, _TIMES_THE_USUAL * usual):
            yield f"an API server failed {since.failed:.0f} of {since.total:.0f} requests, against {usual:.1%} before"


def is_short(kind: str, workload: Json) -> bool:
    """Of more pods than its own rollout takes."""
    status = workload.get("status", {})
    if kind == "Deployment":
        conditions = {each["type"]: each["status"] for each in status.get("conditions") or ()}
        return bool(workload["spec"].get("replicas", 1)) and conditions.get("Available") != "True"
    wanted = status.get("desiredNumberScheduled", workload["spec"].get("replicas", 1))
    ready = status.get("numberAvailable", status.get("readyReplicas", 0))
    return bool(wanted and ready < max(1, wanted - 1))


def starts(pods: Sequence[Json]) -> dict[str, list[str]]:
    """Of each static pod, when its containers last started. A mirror pod that is made anew forgets its restarts."""
    return {
        pod["metadata"]["name"]: [
            field_at(each, "state.running.startedAt") or "" for each in field_at(pod, "status.containerStatuses") or ()
        ]
        for pod in pods
    }


def unwell_components(pods: Sequence[Json], servers: Sequence[str], version: str) -> Iterator[str]:
    by_name = {pod["metadata"]["name"]: pod for pod in pods}
    for name in (f"{component}-{server}" for server in servers for component in TRIED):
        images = [each["image"] for each in field_at(by_name.get(name), "spec.containers") or ()]
        if not (is_ready(by_name.get(name)) and any(image.endswith(f":v{version}") for image in images)):
            yield f"{name} is not Ready on {version}"


def restarted(first: Mapping[str, list[str]], now: Mapping[str, list[str]]) -> Iterator[str]:
    return (f"{name} restarted" for name, times in now.items() if times and times != (first.get(name) or times))
