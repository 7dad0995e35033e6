"""Private to slipway.kube. What only the hosts can tell of an upgrade's dangers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.json_data import Json
from ..._base.versions import Version, parse_version
from ..._base.wording import by_message, listing, with_verb
from ..._kube import membership
from ..._model import preflight_errors
from ..._model.host import Host
from ..._model.outline import Stage
from ..._model.places import KUBELET_CONFIG
from ..._model.preflight_errors import Finding
from ..._model.refusals import Refusal, coded, refusal
from ..._model.situation import Situation
from ..._nodespec import artifacts, kubeadm_config, layout, preflight
from ..._nodespec.node_config import next_containerd, runtime_source
from . import etcd_moves, kept, removed


def health(members: Sequence[Host]) -> Iterator[Refusal]:
    """A node that is half upgraded may be unhealthy: finishing it is the repair."""
    for host in members:
        if host.control_plane and host.facts and host.facts.unfinished != "upgrade":
            for fault in membership.unhealthy_components(host):
                way_out = "Wait for it, or run rollback." if host.facts.trial else "Repair it first."
                yield refusal(
                    "ControlPlaneUnhealthy", f"The control plane on {host.name} is unhealthy: {fault} {way_out}"
                )


def blockers(situation: Situation, members: Sequence[Host], outline: Sequence[Stage]) -> list[Refusal]:
    return [*(health(members) if outline else ()), *beyond_health(situation, members, outline)]


def beyond_health(
    situation: Situation, members: Sequence[Host], outline: Sequence[Stage], back: bool = False
) -> list[Refusal]:
    touched = {name for step in outline if step["action"] != "replace" for name in step["nodes"]}
    found = [
        (host.name, text)
        for host in members
        if not outline or host.node_name in touched
        for text in layout.missing_downloads(host, None)
    ]
    if not outline:
        return coded("Preflight", by_message(found))
    target = max(parse_version(step["version"]) for step in outline)
    servers = {name for step in outline if step["action"] == "control_plane" for name in step["nodes"]}
    stored = kubeadm_config.as_v1beta4(layout.cluster_configuration(situation))
    # Said once, of the first host that kubeadm runs on.
    if situation.live and (first := next((host for host in members if host.node_name in servers), None)):
        found += preflight_errors.unignored(first, removed.in_cluster(situation.live, target))
    for host in members:
        if host.selected and host.facts and host.node_name in touched:
            findings = [
                *preflight.for_release(host, str(target), _kubelet_settings(situation, host)),
                *removed.on_kubelet(host, target),
                *(() if back else _runtime(host, target)),
            ]
            if host.node_name in servers:
                findings += _control_plane(host, target, outline)
                findings += removed.on_control_plane(host, stored, target)
                findings += etcd_moves.blockers(host, stored, outline)
            found += preflight_errors.unignored(host, findings)
            found += [(host.name, text) for text in _losses(situation, host, host.node_name in servers)]
    return coded("QuorumAtRisk", _etcd_membership(situation, members)) + coded("Preflight", by_message(found))


def warnings(situation: Situation, members: Sequence[Host], outline: Sequence[Stage]) -> list[str]:
    joined = {host.name for host in members}
    found = [
        (host.name, "has not joined. slipway.kube.bootstrap adds it.")
        for host in situation.selected
        if host.name not in joined
    ]
    stored = layout.cluster_configuration(situation)
    found += [(host.name, text) for host in members for text in etcd_moves.warnings(host, stored, outline)]
    return by_message(found)


def _losses(situation: Situation, host: Host, serves: bool) -> Iterator[str]:
    if live := situation.live:
        yield from kept.unreadable(host, live)
        if serves:
            yield from kept.unstored_flags(host, live)
            yield from host.facts.unreadable_after_restart


def _kubelet_settings(situation: Situation, host: Host) -> Json:
    if host.installation.get("kubelet_config", KUBELET_CONFIG) != KUBELET_CONFIG:
        return {"failCgroupV1": host.installation["fails_on_cgroup_v1"]}
    return layout.kubelet_configuration(situation)


def _runtime(host: Host, target: Version) -> Iterator[Finding]:
    upstream = not host.installation and runtime_source(host) == "upstream"
    version = next_containerd(host)
    if version.startswith("1.") and target.minor >= 36:
        way_out = "Raise slipway_containerd_version." if upstream else "Upgrade it first."
        yield "ContainerRuntimeVersion", f"containerd {version} supports Kubernetes only up to 1.35. {way_out}"
    for name in artifacts.RUNTIME if upstream else ():
        running, wanted = host.record["versions"][name], host.settings.runtime_versions[name]
        if parse_version(wanted)[:2] < parse_version(running)[:2]:
            yield "RuntimeDowngrade", f"{name} would go back from {running} to {wanted}. Raise slipway_{name}_version."


def _control_plane(host: Host, target: Version, outline: Sequence[Stage]) -> Iterator[Finding]:
    tags = tuple(f":v{step['version']}" for step in outline)
    if missing := [image for image in host.facts.missing_images if image.endswith(tags)]:
        yield "ImagePull", f"no registry has {listing(missing)}. Check slipway_registry_mirrors, or load it by hand."
    for api, release in host.facts.removed_apis.items():
        if int(release.partition(".")[2]) <= target.minor:
            yield (
                "RemovedAPIs",
                f"{api} is gone in {release}, and has been requested since this API server started. Move its "
                "clients to the newer version, and then ignore this check.",
            )
    yield from preflight.manifest_copies(host)
    if damaged := host.facts.damaged_manifests:
        yield "ManifestDamaged", f"{listing(damaged)} cannot be read as a Pod, so its flags may be lost. Correct it."
    # The host compares with the patches that it finds, and does not know the inventory's.
    unexplained = () if kubeadm_config.patches_folder(host) else host.facts.unexplained_manifests
    if (edited := host.facts.edited_manifests or unexplained) and host.facts.unfinished != "upgrade":
        yield (
            "ManifestEdits",
            f"kubeadm would erase the hand edits to {listing(edited)}. Put them in the "
            "ConfigMap kubeadm-config or in a kubeadm patch, and then ignore this check.",
        )


def _etcd_membership(situation: Situation, members: Sequence[Host]) -> Iterator[str]:
    """Quorum is judged from the hosts, so they must be all of etcd."""
    if stray := membership.stray_etcd_members(members):
        yield f"etcd's quorum is in doubt. {stray}"
    if lost := [host.name for host in members if host.control_plane and not situation.node(host)]:
        yield f"{with_verb(lost, 'has')} no Node. Run slipway.kube.bootstrap first."
