"""Private to slipway.kube. Plans `adopt`: describe the cluster, prove the description, and make each node ours."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.versions import readable
from ..._base.wording import by_message, each_of, listing
from ..._kube import membership, quorum
from ..._model import preflight_errors
from ..._model.adoption import AsFound, Rehearsal, Takeover
from ..._model.cluster import Cluster
from ..._model.facts import NodeRecord, Runtime
from ..._model.host import Host
from ..._model.node_objects import kubelet_version
from ..._model.plan import Plan
from ..._model.refusals import coded, refusal
from ..._model.settings import Settings
from ..._model.situation import Situation
from ..._model.steps.adoption import Adopt, WriteVariables
from ..._model.steps.base import Step
from ..._model.steps.kubeadm import KubeadmUploadConfig
from ..._model.work import Work
from ..._nodespec import artifacts, kubeadm_config, layout, node_config, preflight
from ..._nodespec.mirror_query import sources_of
from ..._osc.document import merge
from ..._rollout import steps
from ..._rollout.drift.kubeadm_settings import KubeadmSettings
from ..._rollout.pool_machines import unlisted_workers
from ..._settings.readers import NEWEST, OLDEST
from . import kubelets, static_pods
from .description import Description
from .etcd_move import plan_etcd_move
from .values import common, leaves

# How many hosts are taken over side by side.
_BATCH = 20


def plan_adopt(situation: Situation) -> Plan:
    if not (live := situation.live):
        return Plan(problems=[membership.no_api(situation)])
    if situation.settings.move_etcd:
        return plan_etcd_move(situation, live)
    members = [host for host in membership.members_of(situation) if host.selected]
    foreign, adopted = [host for host in members if host.installation], any(host.is_adopted for host in situation.hosts)
    plan = Plan(
        shortfalls=by_message((host.name, f"was not adopted: {host.error}") for host in members if not host.facts)
    )
    if not foreign and (situation.settings.adopted or not adopted):
        return plan
    found = {host.name: AsFound(**host.facts.as_found) for host in members if host.installation or host.is_adopted}
    faults = [
        (host.name, text)
        for host in members
        if host.name in found
        for text in _faults(situation, host, found[host.name])
    ]
    plan.problems = coded("NotAdoptable", [*dict.fromkeys(_cluster_problems(situation, live)), *by_message(faults)])
    readable_hosts = {name: each for name, each in found.items() if _has_config(each)}
    if not (live.configuration and readable_hosts and any(host.facts.api_address for host in situation.control_planes)):
        return plan
    description = Description(situation, live, readable_hosts)
    plan.problems += coded("NotAdoptable", by_message(description.edits.findings))
    if plan.problems:
        return plan

    adoption = _Adoption(situation, live, description, found, foreign, begun=adopted)
    if foreign and not situation.drift_checked:
        return Plan(work={host.name: adoption.work(host) for host in foreign}, again=True)
    plan.problems += coded(
        "NotAdoptable", by_message((host.name, text) for host in foreign for text in adoption.unproved(host))
    )
    plan.summary += _summary(situation, description, foreign)
    plan.warnings += _warnings(situation, description)
    if not (adopted and situation.settings.adopted):
        path, names = situation.adopt_vars, [f"slipway_{name}" for name in description.variables]
        plan.summary.insert(0, f"Write {listing(names, 20)} to {path}. Every later job needs that file.")
        plan.steps.append(
            WriteVariables(f"Write {path}", path, description.variables, description.by_host, situation.ephemeral)
        )
        plan.warnings += _given_twice(situation, description)
    plan.steps += adoption.steps()
    return plan


def _has_config(found: AsFound) -> bool:
    try:
        return bool(kubelets.config_of(found))
    except SlipwayError:
        return False


def _cluster_problems(situation: Situation, live: Cluster) -> Iterator[str]:
    as_described = [
        replace(host, settings=replace(host.settings, adopted=True, cni_manifests=[])) for host in situation.hosts
    ]
    yield from membership.member_problems(replace(situation, hosts=as_described, entry=None), ours_only=False)
    version = readable(live.configuration.get("kubernetesVersion"))
    if not version:
        yield "The cluster has no ConfigMap kubeadm-config, so kubeadm did not build it."
    elif not OLDEST <= version.minor <= NEWEST:
        yield f"The cluster runs {version}, but only Kubernetes 1.{OLDEST} to 1.{NEWEST} is supported."
    if situation.settings.cni_manifests:
        yield "slipway_cni_manifests is set, but an adopted cluster's pod network stays yours. Take it out."
    for host in (each for each in membership.members_of(situation) if each.control_plane):
        if not host.selected and not host.record:
            yield refusal(
                "LeftOut", f"This run leaves out {host.name}, but the control plane is adopted first, and as a whole."
            )
        elif not host.selected and not situation.settings.adopted:
            yield refusal("NotAdopted", "To adopt more workers, give this run the variables that the first one wrote.")
        elif faults := membership.unhealthy_components(host):
            yield refusal(
                "ControlPlaneUnhealthy", f"The control plane on {host.name} is unhealthy: {faults[0]} Repair it first."
            )
        elif version and (own := host.components["kube-apiserver"]["version"]) != str(version):
            yield refusal(
                "UpgradeUnfinished",
                f"{host.name} runs {own}, and kubeadm's settings say {version}. Finish the upgrade first.",
            )
    workers = [host for host in membership.members_of(situation) if not host.control_plane]
    if workers and not situation.settings.adopted and not any(host.selected and host.facts for host in workers):
        yield refusal(
            "LeftOut",
            "This run reaches no worker, but one is needed to describe how workers find the API. Include one.",
        )
    if len({host.facts.api_port for host in situation.control_planes if host.components}) > 1:
        yield "The API servers listen on different ports. Make them agree."


def _faults(situation: Situation, host: Host, found: AsFound) -> Iterator[str]:
    yield from found.faults
    yield from (text for _name, text in preflight_errors.unignored(host, preflight.manifest_copies(host)))
    if host.facts.unfinished:
        yield f"kubeadm's {host.facts.unfinished} is unfinished there. Run that job again first."
    if not (node := situation.node(host)):
        yield "has no Node. Restart its kubelet, or take it out of the inventory."
    elif found.kubelet_arguments:
        try:
            kubelets.config_of(found)
            kubelets.flags_of(host, found, kubelet_version(node))
        except SlipwayError as error:
            yield str(error)


class _Adoption:
    """Sees the cluster as every later job will. Once it has `begun` on any node, the cluster's settings are stored."""

    def __init__(
        self,
        situation: Situation,
        live: Cluster,
        description: Description,
        found: Mapping[str, AsFound],
        foreign: Sequence[Host],
        begun: bool,
    ) -> None:
        self._description, self._found, self._foreign, self._begun = description, found, foreign, begun
        self._live, self._version = live, live.configuration["kubernetesVersion"].removeprefix("v")
        kubelet = {**kubeadm_config.users(Host("", Settings()), "KubeletConfiguration"), **description.kubelet}
        self._then = live if begun else replace(live, configuration=description.cluster, kubelet_configuration=kubelet)
        self._hosts = {host.name: self._as_ours(situation, host) for host in situation.hosts}
        self._situation = replace(situation, hosts=list(self._hosts.values()), live=self._then, entry=None, pools=[])
        self._settings = KubeadmSettings(self._situation, self._then)

    def _as_ours(self, situation: Situation, host: Host) -> Host:
        """What else the inventory asks for is left to `configure`, which proves each change."""
        own = {name: values[host.name] for name, values in self._description.by_host.items() if host.name in values}
        given = {**self._description.variables, **own}
        if self._begun:
            # Only the run that stores the cluster's settings may change them.
            given["kubeadm_config"] = [each for each in given["kubeadm_config"] if each["kind"] == "InitConfiguration"]
            given["kubeadm_config"] += self._live.asked_before.values()
        kept = {**sources_of(host.settings), **host.settings.pick("cluster", "ignore_preflight_errors")}
        settings = Settings(**{**kept, "node_name": host.node_name, **given})
        if not host.installation:
            return replace(host, settings=settings)
        versions = artifacts.wanted_versions(
            settings, kubelet_version(situation.node(host) or {}), host.control_plane, "existing"
        )
        runtime = Runtime(name=host.installation["runtime"], socket=host.runtime_socket)
        record = NodeRecord(runtime_source="existing", adopted=runtime, versions=versions)
        migrated = self._version if host.control_plane else host.facts.migrated
        return replace(host, settings=settings, facts=replace(host.facts, record=record, migrated=migrated))

    def _rehearsal(self, host: Host) -> Rehearsal:
        wanted = self._settings.for_host(self._hosts[host.name])
        if not wanted:
            raise SlipwayError(f"{host.name}'s Node has no address. Wait until its kubelet has reported one.")
        patches = self._description.edits.patches.get(host.name, {})
        return {"version": wanted["version"], "documents": wanted["documents"], "patches": patches}

    def work(self, host: Host) -> Work:
        """A binary is copied from where it runs, if it is of the version that the node runs."""
        rehearsal, versions = self._rehearsal(host), self._hosts[host.name].versions
        needed = dict.fromkeys([*versions.items(), ("kubeadm", rehearsal["version"])])
        downloads = []
        for name, version in needed:
            [download], own = (
                artifacts.downloads(host.settings, {name: version}, host.facts.arch),
                host.installation["binaries"].get(name),
            )
            if own and own["version"] == version:
                download["copy"] = own["path"]
            elif own and own["package"] == name:
                download["package"] = name
            downloads.append(download)
        work: Work = {"mode": "adopt", "downloads": downloads, "images": {}}
        if host.control_plane:
            work["rehearsal"] = {"rehearsal": rehearsal, "sources": sources_of(host.settings)}
        return work

    def unproved(self, host: Host) -> Iterator[str]:
        if host.drift_check.error:
            yield host.drift_check.error
            return
        for name, present in self._found[host.name].static_pods.items():
            written = host.drift_check.rehearsed.get(name)
            if lost := static_pods.differences(name, present, written) if written else ["the whole pod"]:
                yield f"no setting makes kubeadm write {name}.yaml as it is: {listing(lost)}. Undo that edit."

    def steps(self) -> Iterator[Step]:
        if not self._begun:
            first = self._situation.control_planes[0]
            if self._changes_stored_settings():
                title, documents = "Store the settings in the cluster", self._rehearsal(first)["documents"]
                yield KubeadmUploadConfig(
                    title, *steps.kubeadm_on(first, self._version), config=_without_patches(documents)
                )
            yield steps.remember_settings(kubeadm_config.changeable(first, ()))
        # Only what the user's file has may be recorded as ours, or the next job would take the rest away.
        labelled = (host if host.settings.adopted else self._hosts[host.name] for host in self._foreign)
        yield from steps.relabel(self._situation, list(labelled))
        hosts = sorted(self._foreign, key=lambda host: not host.control_plane)
        for start in range(0, len(hosts), _BATCH):
            batch: Json = {host.name: self._takeover(host) for host in hosts[start : start + _BATCH]}
            yield Adopt(f"Adopt {listing(batch)}", batch)

    def _changes_stored_settings(self) -> bool:
        stored = kubeadm_config.as_v1beta4(self._live.configuration), self._live.kubelet_configuration
        shared = kubelets.shared_settings([stored[1]], {}, [])
        pairs = (self._then.configuration, stored[0]), (self._description.kubelet, shared)
        return any(kubeadm_config.differences(a, b, "") or kubeadm_config.differences(b, a, "") for a, b in pairs)

    def _takeover(self, host: Host) -> Takeover:
        ours, found = self._hosts[host.name], self._found[host.name]
        documents = node_config.node_config(ours, layout.of_members(self._situation), ours.versions)
        asked = kubeadm_config.users(self._situation.control_planes[0], "KubeletConfiguration")
        shared = common([dict(leaves(each)) for each in (asked, kubelets.config_of(found))])
        return {
            "rehearsal": self._rehearsal(host),
            "shared_settings": [".".join(path) for path in shared],
            "kubelet_config": kubelets.text_of(found),
            "kubelet_flags": kubelets.flags_of(host, found, ours.versions["kubelet"]),
            "document": merge(documents),
        }


def _without_patches(documents: Sequence[Json]) -> list[Json]:
    """Their folder may not be there yet, and what is stored is never patched."""
    return [{key: value for key, value in each.items() if key != "patches"} for each in documents]


def _summary(situation: Situation, description: Description, foreign: Sequence[Host]) -> list[str]:
    if not foreign:
        return []
    ours = "the kubelet's unit, flags and settings, Kubernetes' binaries and kubeadm's static pods"
    lines = [f"{listing(host.name for host in foreign)}: {ours} become ours. Nothing restarts."]
    taints = description.by_host.get("taints", {}).items()
    lines += by_message(
        (name, f"keeps the taint {each['key']}, until you take it out of the file.")
        for name, own in taints
        for each in own
    )
    lines += description.edits.summary
    lines += [f"kubeadm goes on applying the patches in {description.patches}."] * bool(description.patches)
    lines += by_message((host.name, text) for host in foreign for text in _yours(host))
    etcd = ["etcd, until you move it with slipway_move_etcd"] * quorum.has_external_etcd(situation)
    return [*lines, f"Yours still: {', '.join(['the pod network', 'the load balancer', 'DNS', *etcd])}."]


def _yours(host: Host) -> Iterator[str]:
    yield f"its runtime, {host.installation['runtime']}, stays yours."
    if any(each["package"] for each in host.binaries.values()):
        yield "its Kubernetes packages stay installed, but unused. Upgrades come from slipway_release_url."
    if host.facts.proxied_servers:
        yield "its API proxy stays yours, and is told when API servers come and go."


def _given_twice(situation: Situation, description: Description) -> Iterator[str]:
    for name, value in description.variables.items():
        if getattr(situation.settings, name) not in (value, getattr(Settings(), name)):
            yield f"The inventory sets slipway_{name} too, and only one of the two will count. Join them in one place."


def _warnings(situation: Situation, description: Description) -> Iterator[str]:
    yield from description.runtimes.warnings
    yield from by_message(description.edits.warnings)
    if description.variables.get("api_proxy"):
        workers = (host for host in situation.selected if host.installation and not host.control_plane)
        if unknown := [host.name for host in workers if not host.facts.proxied_servers]:
            yield f"The API proxy on {listing(unknown)} is of an unknown kind. Tell it yourself of new API servers."
    if unlisted := unlisted_workers(situation):
        yield f"{each_of(unlisted)} is a Node that the inventory lacks, so it is not adopted."
