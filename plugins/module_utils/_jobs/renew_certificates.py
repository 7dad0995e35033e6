"""Private to slipway.kube. Plans `renew_certificates`, also for when they have already expired."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._base.wording import by_message, listing
from .._kube import membership
from .._model.facts import Renewal
from .._model.host import Host
from .._model.node_objects import is_ready
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.api import RevokeTokens
from .._model.steps.base import Step
from .._model.steps.node_actions import ConfirmCertificates, EnrolKubelet, LoadCertificates, SignCertificates
from .._nodespec import layout
from .._rollout import steps

DAY = 86400
# A host whose one of these has ended serves nobody.
_VITAL = {"apiserver", "apiserver-etcd-client", "etcd/server", "etcd/peer"}
_RECENT = 3600


def ending(host: Host, situation: Situation, days: int = 0) -> set[str]:
    """The certificates that have expired, or will within so many days."""
    return _within(host.facts.certificates["expiries"], situation, days)


def expiring_cas(host: Host, situation: Situation, days: int = 0) -> set[str]:
    return _within(host.facts.certificates["ca_expiries"], situation, days)


def _within(expiries: Mapping[str, float], situation: Situation, days: int) -> set[str]:
    return {name for name, expiry in expiries.items() if expiry <= situation.now.timestamp() + days * DAY}


def plan_renewal(situation: Situation) -> Plan:
    plan = Plan()
    servers = [host for host in situation.control_planes if host.components]
    due = [host for host in servers if host.selected and _is_due(host, situation)]
    down = [host for host in due if ending(host, situation) & _VITAL or _renewal(host).get("urgent")]
    ended = [host for host in due if ending(host, situation) or host in down]
    plan.problems += coded(
        "NotRenewable", by_message((host.name, text) for host in due for text in _obstacles(host, situation))
    )
    if not situation.live and not ended:
        plan.problems.append(membership.no_api(situation, "No certificate has expired, so that has another cause."))
    rolling = [host for host in due if host not in down]
    rolling.sort(key=lambda host: "urgent" not in _renewal(host))
    if rolling:
        plan.problems += coded("QuorumAtRisk", _ailing(situation, ended))
    if plan.problems:
        return plan

    plan.host_locks = [host.name for host in servers if host.selected and due]
    plan.shortfalls = [f"{host.name} was not renewed: {host.error}" for host in situation.selected if not host.facts]
    plan.steps += [_sign(host, situation, host in down) for host in ended]
    # None of them serves, and each needs the others for a quorum, so they do not wait for one another.
    plan.steps += [*(_restart(host, situation, True) for host in down), *map(_confirm, down)]
    plan.steps += [] if situation.live else [steps.credentials(ended[0])]
    returning = [*down, *(host for host in servers if host not in due and _is_just_renewed(host, situation))]
    if returning and rolling:
        plan.steps.append(steps.await_nodes(returning, "Wait until the renewed hosts are Ready", heartbeat=True))
    for host in rolling:
        plan.steps += steps.check_quorum_without(host, servers, f"{host.name}'s certificates")
        plan.steps += [] if host in ended else [_sign(host, situation, False)]
        plan.steps += [_restart(host, situation, False), _confirm(host)]
        # Its kubelet has been without an API server meanwhile.
        if is_ready(situation.node(host)) or "urgent" in _renewal(host):
            plan.steps.append(steps.await_nodes([host], f"Wait until {host.name} is Ready", heartbeat=True))
    if down:
        plan.summary.append(f"Renew the expired certificates of {listing(host.name for host in down)}, together.")
    if rolling:
        plan.summary.append(f"Renew the certificates of {listing(host.name for host in rolling)}, one host at a time.")
    _add_kubelets(situation, [host for host in due if _renews_kubelet(host, situation)], plan)
    if due:
        plan.warnings.append("Copies of admin.conf keep their old expiry. Take new ones from a control-plane host.")
    if recent := [host.name for host in servers if host.selected and host not in due]:
        plan.warnings.append(f"{listing(recent)} was renewed within the last hour, and is left alone.")
    return plan


def _renewal(host: Host) -> Renewal:
    return host.facts.certificates["renewal"]


def _is_due(host: Host, situation: Situation) -> bool:
    return bool(ending(host, situation)) or situation.now.timestamp() - _renewal(host).get("done", 0) > _RECENT


def _is_just_renewed(host: Host, situation: Situation) -> bool:
    """A run that stopped may not have seen it Ready. One that is not Ready much later must not hold up the others."""
    return situation.now.timestamp() - _renewal(host).get("done", 0) < host.settings.node_timeout


def _renews_kubelet(host: Host, situation: Situation) -> bool:
    """A kubelet that works rotates its own well before."""
    return "kubelet" in ending(host, situation, days=14) or bool(_renewal(host).get("kubelet"))


def _obstacles(host: Host, situation: Situation) -> Iterator[str]:
    if ended := expiring_cas(host, situation):
        yield f"the CA {listing(sorted(ended))} has expired. slipway.kube.rotate replaces only one that still works."
    if not host.facts.certificates["can_sign"]:
        yield "has no ca.key, so the CA is external. Renew the certificates there."
    if host.facts.unfinished:
        yield f"kubeadm {host.facts.unfinished} is unfinished there. Run that job again first."


def _ailing(situation: Situation, excused: Sequence[Host]) -> Iterator[str]:
    for host in situation.control_planes:
        begun = host.facts and "urgent" in _renewal(host)
        if host not in excused and not begun and (faults := membership.unhealthy_components(host)):
            yield f"No control-plane node can be spared while {host.name} is unhealthy: {faults[0]} Repair it first."


def certificate_settings(situation: Situation) -> dict[str, str]:
    cluster = layout.cluster_configuration(situation)
    return {key: cluster[key] for key in ("certificateValidityPeriod", "encryptionAlgorithm") if key in cluster}


def _sign(host: Host, situation: Situation, urgent: bool) -> Step:
    stored = certificate_settings(situation)
    title = f"Sign new certificates on {host.name}"
    return SignCertificates(title, host.name, stored=stored, kubelet=_renews_kubelet(host, situation), urgent=urgent)


def _restart(host: Host, situation: Situation, urgent: bool) -> Step:
    title = f"Restart the control plane on {host.name}"
    return LoadCertificates(title, host.name, _renews_kubelet(host, situation), urgent, host.settings.node_timeout)


def _confirm(host: Host) -> Step:
    title = f"Check the certificates that {host.name} serves"
    return ConfirmCertificates(title, host.name, timeout=host.settings.node_timeout)


def _add_kubelets(situation: Situation, servers: Sequence[Host], plan: Plan) -> None:
    workers = [host for host in situation.selected if not host.components and "kubelet" in ending(host, situation)]
    if workers:
        plan.summary.append(f"Have the kubelets of {listing(host.name for host in workers)} ask for new certificates.")
    for index, host in enumerate(workers):
        # A token lasts half an hour.
        plan.steps += [] if index % 50 else [steps.token()]
        plan.steps.append(EnrolKubelet(f"Renew {host.name}'s kubelet", host.name, host.settings.node_timeout))
    if workers or (situation.live and situation.live.leftover_tokens):
        plan.steps.append(RevokeTokens("Remove the join tokens"))
    if renewed := [*servers, *workers]:
        plan.steps.append(steps.await_nodes(renewed, "Wait until the nodes are Ready", heartbeat=True))
