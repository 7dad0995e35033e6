"""Private to slipway.kube. When the kubelets' serving certificates are approved, and when they can be verified."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base.wording import by_message, listing
from .._model.node_objects import is_ready, serves_signed
from .._model.plan import Plan
from .._model.situation import Situation
from .._model.steps.api import ApproveServing
from .._nodespec import kubeadm_config
from .._nodespec.hardening import VERIFYING_FLAG


def approval(situation: Situation, awaited: Sequence[str] = ()) -> ApproveServing:
    return ApproveServing("Approve the kubelets' serving certificates", list(awaited), situation.settings.node_timeout)


def begins_to_verify(situation: Situation) -> bool:
    stored = situation.live.configuration if situation.live else {}
    return situation.settings.hardening and not kubeadm_config.api_server_flag(stored, VERIFYING_FLAG)


def out_of_reach(situation: Situation) -> list[str]:
    """The Nodes that this run cannot give a certificate. An API server that verified them would show no pod's log."""
    if not (situation.live and begins_to_verify(situation)):
        return []
    asking = (
        host
        for host in situation.selected
        if kubeadm_config.users(host, "KubeletConfiguration").get("serverTLSBootstrap")
    )
    reached = {host.node_name for host in asking if host.record and is_ready(situation.node(host))}
    return [
        name for name, node in sorted(situation.live.nodes.items()) if name not in reached and not serves_signed(node)
    ]


def describe(situation: Situation) -> Iterator[str]:
    requests = situation.live.serving_requests if situation.live else []
    if rightful := sorted({each.node for each in requests if not each.fault}):
        yield f"The kubelet of {listing(rightful)} waits for a certificate. Run remediate or renew_certificates."
    yield from _refused(situation)


def _refused(situation: Situation) -> list[str]:
    requests = situation.live.serving_requests if situation.live else []
    found = (
        (each.name, f"this request for a serving certificate is not approved, since {each.fault}.")
        for each in requests
        if each.fault
    )
    return by_message(found)


def catch_up(situation: Situation, plan: Plan) -> None:
    """At the end of a job, since a node that it has joined or repaired asks for one."""
    rightful = (
        sorted({each.node for each in situation.live.serving_requests if not each.fault}) if situation.live else []
    )
    plan.summary += [f"Approve the serving certificate of {listing(rightful)}."] * bool(rightful)
    plan.warnings += _refused(situation)
    if rightful or plan.steps:
        plan.steps.append(approval(situation, rightful))
