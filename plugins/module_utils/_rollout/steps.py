"""Private to slipway.kube. Makes the steps that several jobs take, from the hosts that they are for."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.json_data import Json
from .._kube import identity
from .._kube.quorum import member_name
from .._model.facts import EtcdMember
from .._model.host import Host
from .._model.node_objects import CONTROL_PLANE_LABEL
from .._model.places import CRI_SOCKET
from .._model.situation import Situation
from .._model.steps.api import AwaitNodes, AwaitSilence, CheckLock, Drain, IssueToken, RememberSettings, Uncordon
from .._model.steps.base import Step
from .._model.steps.hosts import AwaitControlPlane, ReadCredentials, Reset, Restart
from .._model.steps.node_actions import RemoveMember

# By default, Kubernetes notices within 50 s that a kubelet has gone silent.
_NOTICE_SECONDS = 90


def token() -> Step:
    return IssueToken("Make a short-lived join token")


def credentials(host: Host) -> Step:
    return ReadCredentials(f"Read the administrator's credentials from {host.name}", host.name)


def remove_member(member: EtcdMember, helper: Host, only_if_dead: bool = False) -> Step:
    name = member_name(member)
    return RemoveMember(f"Remove etcd's member {name}", helper.name, name, member["id"], only_if_dead)


def reset(situation: Situation, host: Host, if_dead: AwaitSilence | None = None) -> Step:
    return Reset(f"Reset {host.name}", host.name, identity.proof(situation, host), if_dead)


def death_of(host: Host) -> AwaitSilence:
    """For a host that is leaving. If it dies first, the run goes on as it would have, had it been dead before."""
    warning = f"{host.name} died before it was reset. If it may come back, reinstall it first."
    return AwaitSilence("", host.node_name, _NOTICE_SECONDS, warning)


def kubeadm_on(host: Host, version: str) -> tuple[str, str, list[str]]:
    """What every KubeadmStep has after its title."""
    return host.name, version, host.settings.ignore_preflight_errors


def await_nodes(hosts: Sequence[Host], title: str, version: str | None = None, heartbeat: bool = False) -> AwaitNodes:
    timeout = max(host.settings.node_timeout for host in hosts)
    return AwaitNodes(title, [host.node_name for host in hosts], timeout, version, heartbeat)


def await_control_plane(
    host: Host, title: str, version: str | None = None, new_kubelet: bool = False, advice: str = ""
) -> Step:
    return AwaitControlPlane(title, host.name, host.settings.node_timeout, version, new_kubelet, advice)


def check_quorum_without(host: Host, control_planes: Sequence[Host], purpose: str) -> list[Step]:
    """Each other member must serve a quorum read, and have a working API server, just before this one stops."""
    others = (other for other in control_planes if other is not host)
    checks = [
        await_control_plane(other, f"Check that {other.name} serves, before stopping {host.name}") for other in others
    ]
    return [*checks, check_lock(purpose)]


def check_lock(purpose: str) -> Step:
    return CheckLock(f"Check the lock. Next: {purpose}", purpose)


def node_change(host: Host, node: Json | None, returning: bool = False, registered_alone: bool = False) -> Json:
    """The labels and taint that a Node lacks. One that registers again has lost those that kubeadm gave it."""
    labels = (node or {}).get("metadata", {}).get("labels") or {}
    taints = [taint["key"] for taint in (node or {}).get("spec", {}).get("taints") or []]
    returning = (returning or bool(host.components)) and CONTROL_PLANE_LABEL not in labels
    wanted = {**host.labels, **({CONTROL_PLANE_LABEL: ""} if returning else {})}
    change: Json = {}
    if missing := {key: value for key, value in wanted.items() if labels.get(key) != value}:
        change["labels"] = missing
    if registered_alone and host.facts:
        # Without it, kubeadm up to 1.33 does not upgrade the node.
        socket = host.installation.get("socket", CRI_SOCKET)
        change["annotations"] = {"kubeadm.alpha.kubernetes.io/cri-socket": socket}
    if host.worker and CONTROL_PLANE_LABEL in taints:
        change["tainted"] = False
    elif returning and not host.worker:
        change["tainted"] = True
    return change


def drain(hosts: Sequence[Host], title: str, leaving: bool = False) -> Step:
    """Nodes that are to stay also wait for room in their pool."""
    settings, timeout = hosts[0].settings, max(host.settings.drain_timeout for host in hosts)
    names = [host.node_name for host in hosts]
    return Drain(title, names, timeout, settings.consent, leaving, None if leaving else settings.max_unavailable)


def uncordon(hosts: Sequence[Host]) -> Step:
    return Uncordon(f"Uncordon {', '.join(host.name for host in hosts)}", [host.node_name for host in hosts])


def remember_settings(asked: dict[str, Json]) -> Step:
    return RememberSettings("Record what slipway_kubeadm_config asks for", asked)


def restart(host: Host, services: list[str]) -> Step:
    return Restart(f"Restart {' and '.join(services)} on {host.name}", host.name, services)
