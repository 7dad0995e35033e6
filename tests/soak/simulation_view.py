"""Shows the model to the planners, as the role `observe` and the API would show a real cluster."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

import json
import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible_collections.slipway.kube.plugins.module_utils._health import assessment
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import Cluster, Watch
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._model.facts import HostFacts
from ansible_collections.slipway.kube.plugins.module_utils._model.host import Access, Host, MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._model.rotation import ROTATED
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._model.situation import Situation
from ansible_collections.slipway.kube.plugins.module_utils._model.trial import LastUpgrade
from ansible_collections.slipway.kube.plugins.module_utils._settings import pools
from simulation_world import THEIRS, Budget, Machine, World

Json = dict[str, Any]
_SUPPORT = runpy.run_path(str(Path(__file__).parents[1] / "unit/support/situations.py"))
AGENT: str = _SUPPORT["AGENT"]
_BARE = _SUPPORT["bare"]("w1").facts
_MEMBER = {server: _SUPPORT["member"]("cp1" if server else "w1", "1.33.4").facts for server in (False, True)}
_ROTATABLE = _SUPPORT["ROTATABLE"]
_UPDATES = {"held": [], "versions": ["12"], "runnable": True, "boot_problems": []}


def situation(world: World, drift_checked: bool = False) -> Situation:
    settings = _SUPPORT["settings"]("any", **world.settings)
    # An inventory has no pool's worker, and loses a pool's server with its machine.
    known = (
        each for each in world.machines.values() if not each.owned or (each.server and (each.exists or each.kubelet))
    )
    hosts = [_host(world, each, settings) for each in known if each.name not in world.unlisted]
    found = Situation("kubernetes", hosts, world.now, drift_checked=drift_checked, route_agent=AGENT)
    for spec in pools.as_pools(world.pools, "slipway_machine_pools"):
        own = (each for each in world.machines.values() if each.exists and each.pool == spec["name"])
        listed = {each.name: {"name": each.name, "zone": each.zone} for each in own}
        found.pools.append(MachinePool({**spec, "overrides": {}}, settings, listed))
    if world.has_api:
        found.live = _live(world, settings)
        if world.job == "rotate":
            _add_keys(world, found.live)
    elif world.voters:
        found.api_error = "no answer."
    return found


def _address(machine: Machine) -> str:
    return f"10.0.0.{machine.number}"


def _host(world: World, machine: Machine, settings: Settings) -> Host:
    own = replace(settings, node_name=machine.name, pool=machine.pool, zone=machine.zone)
    host = Host(machine.name, own, machine.server, not machine.server, replaceable=machine.owned)
    machine = world.at(machine.name)
    if not machine.reachable:
        host.access, host.error = Access.SILENT, "unreachable. Connection timed out."
        return host
    host.facts = HostFacts(**_facts(world, machine))
    state = machine.update
    packages, unfinished = ["linux"] * (state in ("due", "begun")), state not in ("", "due")
    updates = {**_UPDATES, "packages": packages, "reboot": state == "installed", "unfinished": unfinished}
    files, restarted = ["/etc/containerd/config.toml"] * machine.edited, ["kubelet.service"] * machine.drifted
    osc = {"changed": bool(files or restarted), "files": files, "restarted": restarted}
    host.drift_check = DriftCheck(osc, os=updates)
    return host


def _facts(world: World, machine: Machine) -> Json:
    address, begun = _address(machine), machine.joined or machine.unfinished
    facts = {**vars(_MEMBER[machine.server] if begun else _BARE), "components": {}}
    facts.update(addresses=[f"{address}/24"], default_addresses=[address], traces=bool(machine.installed))
    facts.update(joined=machine.joined, migrated=machine.migrated or None)
    facts.update(unfinished=machine.unfinished or None, attempted=machine.attempted)
    if machine.installed:
        record = _MEMBER[machine.server].record
        programs = dict.fromkeys(record["versions"].keys() & {"kubeadm", "kubelet", "kubectl"}, machine.installed)
        facts["record"] = {**record, "versions": {**record["versions"], **programs}}
    if begun:
        facts.update(node_name=machine.name, ca="theirs" if machine.foreign else "ours")
    if machine.apiserver:
        etcd, api = world.runs_etcd(machine.name) and world.has_quorum, world.runs_api(machine.name)
        facts.update(api_address=address, api_image_tag=f"v{machine.apiserver}")
        facts["components"] = {
            "etcd": _answer("3.5.26", etcd),
            "kube-apiserver": _answer(machine.apiserver, api and etcd),
            "kube-controller-manager": _answer(machine.controllers, True),
            "kube-scheduler": _answer(machine.controllers, True),
        }
        if machine.tried:
            _add_trial(facts, machine)
        facts["etcd_members"] = [
            {"id": name, "name": name, "addresses": [_address(world.machines[name])], "learner": name in world.learners}
            for name in sorted(world.voters | world.learners)
            if etcd
        ]
    if world.job == "rotate" and (own := world.follow_keys().nodes.get(machine.name)):
        facts.update(trusted_cas=own.trusts, kubelet_ca=own.kubelet, **_ROTATABLE if machine.server else {})
        facts["rotation"] = {**own.rotation, "kinds": sorted(ROTATED)} if own.rotation else None
    return facts


def _add_trial(facts: Json, machine: Machine) -> None:
    facts["trial"] = {"base": machine.apiserver, "version": machine.tried, "stage": machine.trial_stage}
    if machine.trial_stage != "ending":
        tried = [name for name in facts["components"] if name != "etcd"]
        facts.update(api_image_tag=f"v{machine.tried}", emulated=dict.fromkeys(tried, machine.apiserver[:4]))
        for answer in (facts["components"][name] for name in tried):
            answer["version"] = answer["version"] and machine.tried


def _answer(version: str, well: bool) -> Json:
    return {"version": version, "error": None} if well else {"version": None, "error": "refused."}


def _live(world: World, settings: Settings) -> Cluster:
    configuration = {
        "kubernetesVersion": f"v{world.stored}",
        "controlPlaneEndpoint": settings.api_endpoint,
        "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/12"},
    }
    return Cluster(
        {each.name: node(each) for each in world.nodes},
        "ours",
        configuration,
        world.proxy or None,
        world.network,
        leftover_tokens=world.token,
        stale_lock=world.locked,
        pods=[pod for budget in world.budgets for pod in _pods(world, budget)],
        pdbs=[_budget(world, budget) for budget in world.budgets],
        kubelet_configuration={"kind": "KubeletConfiguration"},
        route=world.route,
        last_upgrade=LastUpgrade(**world.last_upgrade) if world.last_upgrade else None,
        watches=[Watch(policy) for policy in assessment.policies(settings)],
        with_tokens=sorted(world.with_tokens),
        homeless_histories={
            each.name: history
            for each in world.machines.values()
            if not each.kubelet and (history := each.annotations.get("slipway.kube/repair"))
        },
    )


def _add_keys(world: World, live: Cluster) -> None:
    """A DaemonSet's pod stands for all on its node, and a pool's worker has an agent."""
    live.rotated_since = {rotation: f"{time:09}" for rotation, time in world.keys.since.items()}
    for name, own in world.follow_keys().nodes.items():
        owner = {"kind": "DaemonSet", "name": "all", "controller": True}
        metadata = {
            "namespace": "apps",
            "name": name,
            "ownerReferences": [owner],
            "creationTimestamp": f"{own.pods_made:09}",
        }
        live.pods.append({"metadata": metadata, "spec": {"nodeName": name, "containers": []}, "status": {}})
        if world.machines[name].owned and not world.machines[name].server:
            report = {"format": 1, "reads": name, "trusts": own.trusts, "kubelet_ca": own.kubelet}
            live.nodes[name]["metadata"]["annotations"]["slipway.kube/agent"] = json.dumps(report)


def node(machine: Machine) -> Json:
    labels = {"slipway.kube/pool": machine.pool, "topology.kubernetes.io/zone": machine.zone}
    labels["node-role.kubernetes.io/control-plane"] = "" if machine.server else None
    annotations = dict(machine.annotations)
    if machine.cordon not in ("", THEIRS):
        annotations["slipway.kube/cordon"] = json.dumps({"format": 1, "by": f"{machine.cordon} by me"})
    ready = {"type": "Ready", "status": "True" if machine.ready else "Unknown"}
    return {
        "metadata": {
            "name": machine.name,
            "labels": {key: value for key, value in labels.items() if value is not None},
            "annotations": annotations,
        },
        "spec": {"unschedulable": True} if machine.cordon else {},
        "status": {
            "nodeInfo": {"kubeletVersion": f"v{machine.kubelet}", "bootID": f"boot-{machine.boots}"},
            "addresses": [{"type": "InternalIP", "address": _address(machine)}],
            "conditions": [{**ready, "lastTransitionTime": "2025-12-31T00:00:00Z"}],
        },
    }


def _pods(world: World, budget: Budget) -> list[Json]:
    owner = {"kind": "ReplicaSet", "name": budget.name, "uid": budget.name, "controller": True}
    metadata = {"namespace": "apps", "labels": {"app": budget.name}, "ownerReferences": [owner]}
    return [
        {
            "metadata": {**metadata, "name": f"{budget.name}-{number}", "creationTimestamp": "later"},
            "spec": {"nodeName": pod.node, "containers": []},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": str(world.is_ready(pod))}]},
        }
        for number, pod in enumerate(budget.pods)
    ]


def _budget(world: World, budget: Budget) -> Json:
    return {
        "metadata": {"namespace": "apps", "name": budget.name},
        "spec": {**budget.spec, "selector": {"matchLabels": {"app": budget.name}}},
        "status": {"expectedPods": len(budget.pods), "disruptionsAllowed": max(0, world.allowed(budget))},
    }
