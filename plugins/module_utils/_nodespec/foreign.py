"""Private to slipway.kube. What an upgrade keeps, leaves out or stops at, in a cluster that we did not build."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base.versions import parse_version
from .._base.wording import by_message
from .._kube import quorum
from .._model.cluster import Cluster
from .._model.facts import Binary
from .._model.host import Host
from .._model.outline import Stage
from .._model.places import KUBELET_CONFIG
from .._model.situation import Situation
from . import artifacts, kubeadm_config
from .node_config import runtime_source

# From this release on, kubeadm's upgrade has a phase for each add-on.
_FIRST_WITH_PHASES = (1, 32)
_ADDON_WORDS = {
    ("coredns", "absent"): "There is no CoreDNS of kubeadm's, and none is added.",
    ("coredns", "own"): "CoreDNS is not kubeadm's, or has edits that kubeadm would undo, so it is not upgraded.",
    ("kube-proxy", "absent"): "There is no kube-proxy, and none is added.",
    ("kube-proxy", "own"): "kube-proxy has settings that kubeadm would undo, so only its image changes.",
}


def versions_at(host: Host, version: str) -> dict[str, str]:
    """What the host runs once it is switched. A runtime that is not ours stays."""
    if host.installation:
        return dict.fromkeys(host.binaries, version)
    return artifacts.wanted_versions(host.settings, version, host.control_plane, runtime_source(host))


def downloads(host: Host, versions: dict[str, str]) -> Iterator[dict[str, str]]:
    """A program comes the way that it came before. The one to go back to is copied from where it runs."""
    for download in artifacts.downloads(host.settings, versions, host.facts.arch):
        own = host.binaries.get(download["name"])
        if own and own["package"]:
            yield {**download, "package": own["package"]}
        else:
            yield {**download, "copy": own["path"]} if own and own["version"] == download["version"] else download


def patches(host: Host) -> str | None:
    """Only an upgrade has the host prove a folder. A backup may hold one too many."""
    return kubeadm_config.patches_folder(host) or host.facts.patches


def has_phases(version: str) -> bool:
    return parse_version(version)[:2] >= _FIRST_WITH_PHASES


def skipped_phases(live: Cluster, version: str) -> list[str]:
    """An older kubeadm leaves out an absent add-on by itself."""
    return [f"addon/{name}" for name in sorted(live.addons)] if has_phases(version) else []


def blockers(live: Cluster, members: Sequence[Host], outline: Sequence[Stage]) -> Iterator[str]:
    versions = [step["version"] for step in outline if step["action"] == "control_plane"]
    for name, state in sorted(live.addons.items()) if versions else ():
        if state == "pinned":
            yield f"{name}'s image is named by a digest, so it cannot follow the control plane. Name it by its tag."
        elif state == "dormant" and not skipped_phases(live, versions[0]):
            yield f"kubeadm {versions[0]} would bring {name} back, since its ConfigMap is there. Delete that."
        elif state == "own" and not skipped_phases(live, versions[0]):
            if edits := live.addon_edits.get(name):
                yield f"kubeadm {versions[0]} would undo the edits to {name}: {edits}. Take them back until 1.31 runs."
            else:
                yield f"kubeadm {versions[0]} would overwrite the cluster's own {name}. Reach 1.31 with its own tool."
    if versions and live.coredns_patch and parse_version(versions[0])[:2] < (1, 31):
        edits = live.addon_edits["coredns"]
        yield f"kubeadm {versions[0]} would undo the edits to coredns: {edits}. From 1.31 on it can keep them."
    touched = {name for step in outline if step["action"] != "replace" for name in step["nodes"]}
    yield from by_message(
        (host.name, _unmovable(name, host.installation["binaries"].get(name)))
        for host in members
        for name in ("kubeadm", "kubelet")
        if host.installation and host.node_name in touched and name not in host.binaries
    )


def _unmovable(name: str, found: Binary | None) -> str:
    if found and found["version"]:
        return f"{found['path']} belongs to the package {found['package']}. Only one named {name} can be upgraded."
    return f"has no working {name}, beside the kubelet that systemd starts or on the path."


def summary(situation: Situation, live: Cluster, members: Sequence[Host]) -> list[str]:
    states = ((name, "absent" if state == "dormant" else state) for name, state in sorted(live.addons.items()))
    lines = [_ADDON_WORDS[each] for each in states if each in _ADDON_WORDS]
    lines += [f"{name} keeps its edits: {edits}." for name, edits in live.addon_edits.items()]
    if quorum.has_external_etcd(situation):
        lines.append("etcd is external. It is checked and snapshotted, but not upgraded.")
    return lines + by_message((host.name, text) for host in members if host.installation for text in _findings(host))


def _findings(host: Host) -> Iterator[str]:
    kubelet, own = host.binaries.get("kubelet"), host.installation
    if kubelet and kubelet["package"]:
        yield f"Kubernetes comes from {host.facts.package_manager}. Its repository follows, and holds stay."
    elif kubelet:
        yield f"the binaries are replaced where they are, as {kubelet['path']}."
    yield f"its runtime, {own['runtime']}, is not upgraded."
    if own["kubelet_config"] != KUBELET_CONFIG:
        yield f"the kubelet keeps its own {own['kubelet_config']}."
    if folder := patches(host):
        yield f"kubeadm applies the patches in {folder}."
