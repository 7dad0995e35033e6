"""Private to slipway.kube. The steps of a plan. `runner` names the task file in the role `run` that carries one out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._base.json_data import Json
from .._kube import identity
from .._kube.quorum import member_name
from .._model.facts import EtcdMember
from .._model.host import Host
from .._model.node_objects import CONTROL_PLANE_LABEL
from .._model.places import CRI_SOCKET
from .._model.situation import Situation

_SHOWN = ("title", "runner", "host", "batch", "path", "advice")
# By default, Kubernetes notices within 50 s that a kubelet has gone silent.
_NOTICE_SECONDS = 90


def in_cluster(action: str, title: str, **arguments: Any) -> Json:
    return {"runner": "cluster", "title": title, "action": action, "arguments": arguments}


def on_host(runner: str, title: str, host: Host, **arguments: Any) -> Json:
    return {"runner": runner, "title": title, "host": host.name, "arguments": arguments}


def on_node(action: str, title: str, host: Host | str, **arguments: Any) -> Json:
    """One of the module node_step's actions."""
    name = host if isinstance(host, str) else host.name
    return {"runner": "node", "title": title, "host": name, "action": action, "arguments": arguments}


def token() -> Json:
    return {"runner": "token", "title": "Make a short-lived join token", "action": "token", "arguments": {}}


def credentials(host: Host) -> Json:
    return on_host("credentials", f"Read the administrator's credentials from {host.name}", host)


def remove_member(member: EtcdMember, helper: Host, only_if_dead: bool = False) -> Json:
    title = f"Remove etcd's member {member_name(member)}"
    step = on_node("remove_member", title, helper, member_id=member["id"], only_if_dead=only_if_dead)
    return {**step, "member": member_name(member)}


def reset(situation: Situation, host: Host) -> Json:
    return on_host("reset", f"Reset {host.name}", host, proof=identity.proof(situation, host))


def unless_dead(step: Json, host: Host) -> Json:
    """For a host that is leaving. If it dies first, the run goes on as it would have, had it been dead before."""
    warning = f"{host.name} died before it was reset. If it may come back, reinstall it first."
    return {**step, "if_dead": {"name": host.node_name, "timeout": _NOTICE_SECONDS, "warning": warning}}


def kubeadm(command: str, title: str, host: Host, version: str, **arguments: Any) -> Json:
    ignored = host.settings.ignore_preflight_errors
    return on_host(
        "kubeadm", title, host, command=command, version=version, ignore_preflight_errors=ignored, **arguments
    )


def await_nodes(hosts: Sequence[Host], title: str, **proof: Any) -> Json:
    """A dead kubelet's Node stays Ready for a while, so `proof` can ask for a `version` or a new `heartbeat`."""
    timeout = max(host.settings.node_timeout for host in hosts)
    return in_cluster("await_nodes", title, names=[host.node_name for host in hosts], timeout=timeout, **proof)


def await_control_plane(host: Host, title: str, version: str | None = None, new_kubelet: bool = False) -> Json:
    return on_host(
        "control_plane", title, host, version=version, new_kubelet=new_kubelet, timeout=host.settings.node_timeout
    )


def spare(host: Host, control_planes: Sequence[Host], purpose: str) -> list[Json]:
    """Each other member must serve a quorum read, and have a working API server, just before this one stops."""
    others = (other for other in control_planes if other is not host)
    checks = [await_control_plane(other, f"Check that {other.name} can stand in for {host.name}") for other in others]
    return [*checks, hold(purpose)]


def hold(purpose: str) -> Json:
    """Ansible prints a step's title when it ends, so this also announces a slow one."""
    return in_cluster("hold", f"Check the lock. Next: {purpose}", purpose=purpose)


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


def drain(hosts: Sequence[Host], title: str, **manner: Any) -> Json:
    return in_cluster(
        "drain",
        title,
        names=[host.node_name for host in hosts],
        timeout=max(host.settings.drain_timeout for host in hosts),
        consent=hosts[0].settings.consent,
        **manner,
    )


def uncordon(hosts: Sequence[Host]) -> Json:
    title = f"Uncordon {', '.join(host.name for host in hosts)}"
    return in_cluster("uncordon", title, names=[host.node_name for host in hosts])


def remember_settings(asked: Mapping[str, Json]) -> Json:
    return in_cluster("remember_settings", "Record what slipway_kubeadm_config asks for", asked=dict(asked))


def restart(host: Host, services: Sequence[str]) -> Json:
    return on_host("restart", f"Restart {' and '.join(services)} on {host.name}", host, services=list(services))


def outline(step: Json, index: int) -> Json:
    """Ansible logs the items of a loop, and a step's arguments may hold secrets."""
    return {"index": index, **{key: step[key] for key in _SHOWN if key in step}}
