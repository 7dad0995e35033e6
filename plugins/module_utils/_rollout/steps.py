"""Private to slipway.kube. Makes the steps that several jobs take, from the hosts that they are for."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.json_data import Json, field_at
from .._base.setting_changes import UNSET
from .._base.wording import by_message, listing
from .._kube import identity
from .._kube.quorum import member_name
from .._model.facts import EtcdMember
from .._model.host import Host
from .._model.node_objects import CONTROL_PLANE_LABEL, KEPT_ANNOTATION, record_on, taint_name
from .._model.situation import Situation
from .._model.steps.api import AwaitNodes, AwaitSilence, CheckLock, Drain, IssueToken, Label, RememberSettings, Uncordon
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
    host: Host,
    title: str,
    version: str | None = None,
    new_kubelet: bool = False,
    advice: str = "",
    probes_suffice: bool = False,
) -> Step:
    return AwaitControlPlane(title, host.name, host.settings.node_timeout, version, new_kubelet, advice, probes_suffice)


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
    change, before = _kept_taints(host, node), record_on(node, KEPT_ANNOTATION).get("labels", ())
    dropped = dict.fromkeys(key for key in before if key in labels and key not in wanted)
    if missing := {**dropped, **{key: value for key, value in wanted.items() if labels.get(key) != value}}:
        change["labels"] = missing
    if registered_alone and host.facts:
        # Without it, kubeadm up to 1.33 does not upgrade the node.
        change["annotations"] = {"kubeadm.alpha.kubernetes.io/cri-socket": host.runtime_socket}
    if host.worker and CONTROL_PLANE_LABEL in taints and not host.keeps_taint(CONTROL_PLANE_LABEL):
        change["tainted"] = False
    elif returning and not host.worker:
        change["tainted"] = True
    return change


def _kept_taints(host: Host, node: Json | None) -> Json:
    """With the record by which a later run knows what the inventory has dropped."""
    present = {taint_name(each): each.get("value", "") for each in (node or {}).get("spec", {}).get("taints") or ()}
    wanted, before = {taint_name(each): each for each in host.settings.taints}, record_on(node, KEPT_ANNOTATION)
    kept = {"labels": sorted(host.settings.labels), "taints": sorted(wanted)}
    change = {
        "taints": [each for name, each in wanted.items() if present.get(name) != each["value"]],
        "untainted": [name for name in before.get("taints", ()) if name in present and name not in wanted],
        "kept": any(before.get(key, []) != names for key, names in kept.items()) and kept,
    }
    return {key: value for key, value in change.items() if value}


def relabel(situation: Situation, hosts: Sequence[Host], vanished: Sequence[Host] = ()) -> list[Label]:
    changes = {
        host.node_name: node_change(host, situation.node(host), registered_alone=host in vanished) for host in hosts
    }
    due = {name: change for name, change in changes.items() if change}
    return [Label("Set labels and taints", changes=due)] if due else []


def with_marks(situation: Situation, hosts: Sequence[Host]) -> list[Host]:
    """Those whose Nodes have, or had, labels or taints from the inventory."""
    nodes = ((host, situation.node(host)) for host in hosts)
    return [
        host
        for host, node in nodes
        if node and (host.settings.labels or host.settings.taints or record_on(node, KEPT_ANNOTATION))
    ]


def describe_marks(situation: Situation, step: Label) -> list[str]:
    """Labels and taints hold no secret."""
    found = []
    for name, change in step.changes.items():
        node = situation.live.nodes.get(name) if situation.live else None
        labels = field_at(node, "metadata.labels") or {}
        taints = {taint_name(each): each.get("value", "") for each in field_at(node, "spec.taints") or ()}
        wanted = {
            **{taint_name(each): each["value"] for each in change.get("taints", ())},
            **dict.fromkeys(change.get("untainted", ())),
        }
        words = [
            f"{what} {key} from {_mark(old.get(key))} to {_mark(value)}"
            for what, old, new in (("label", labels, change.get("labels", {})), ("taint", taints, wanted))
            for key, value in new.items()
        ]
        found.append((name, f"set {listing(words) or 'labels and taints'}."))
    return by_message(found)


def _mark(value: str | None) -> str:
    return UNSET if value is None else value or '""'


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
