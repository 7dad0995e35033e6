"""Nodes that Karpenter or Cluster API owns."""

import copy
from datetime import timedelta

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.versions import parse_version
from ansible_collections.slipway.kube.plugins.module_utils._jobs import claim_repair
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace import deployment_checks, karpenter
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import LocalVolume, Owners, Watch
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route.outline import plan_rollout
from situations import NOW, decide, node, running

MARKS = [
    {"labels": {"karpenter.sh/nodepool": "spot"}},
    {"finalizers": ["karpenter.sh/termination"]},
    {"ownerReferences": [{"kind": "NodeClaim", "name": "any"}]},
    {"annotations": {"cluster.x-k8s.io/machine": "any"}},
    {"annotations": {"cluster.x-k8s.io/owner-kind": "MachinePool", "cluster.x-k8s.io/owner-name": "any"}},
    {"annotations": {"machine.openshift.io/machine": "openshift-machine-api/any"}},
]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("job", ["configure", "patch", "bootstrap"])
def test_no_job_changes_one_in_place(job, mark):
    situation = running("cp1 w1 w2")
    situation.live.nodes["w1"]["metadata"].update(mark)
    plan = decide(job, situation)
    assert plan.work.keys() == {"cp1", "w2"}
    assert "never changed in place" in plan.warnings[-1]


@pytest.mark.parametrize("mark", MARKS)
def test_one_counts_in_skew_and_is_replaced_before_it_falls_behind(mark):
    nodes = [node("cp1", "1.33.4"), node("w1", "1.30.1")]
    nodes[1]["metadata"].update(mark)
    plan = plan_rollout("1.34.3", {}, {"cp1": "1.33.4"}, nodes, [], [], 1, now=NOW)
    own = [(step["action"], step["version"]) for step in plan["steps"] if "w1" in step["nodes"]]
    assert own == [("replace", "1.33.4"), ("replace", "1.34.3")]
    assert plan["steps"][0]["nodes"] == ["w1"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(("job", "given"), [("remove_node", {"nodes": "w1"}), ("reset", {"confirm": "kubernetes"})])
def test_one_is_neither_removed_behind_its_owners_back_nor_stranded(job, given, mark):
    situation = running("cp1", **given)
    situation.live.nodes["w1"] = node("w1", "1.33.4")
    situation.live.nodes["w1"]["metadata"].update(mark)
    [problem] = decide(job, situation).problems
    assert problem.startswith("w1: belongs to")


@pytest.mark.parametrize("job", ["upgrade", "replace"])
def test_no_job_deletes_the_claim_of_a_node_with_a_local_volume(job):
    situation = running("cp1", "1.34.3", version="1.34.3")
    situation.live.nodes["w1"] = node("w1", "1.33.4")
    situation.live.nodes["w1"]["metadata"].update(MARKS[0])
    claim = {"metadata": {"name": "c", "uid": "u", **MARKS[0]}, "status": {"nodeName": "w1"}}
    situation.live.owners = Owners({"spot": {"metadata": {"name": "spot"}, "spec": {}}}, [claim])
    assert decide(job, copy.deepcopy(situation)).problems == []
    affinity = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["w1"]}]}]}
    situation.live.local_volumes = [LocalVolume("disk", "n/db", affinity)]
    [problem] = decide(job, situation).problems
    assert "slipway_abandon_local_volumes" in problem


def test_a_control_plane_that_cluster_api_owns_blocks_an_upgrade():
    server = node("cp1", "1.33.4")
    server["metadata"].update(MARKS[-1])
    plan = plan_rollout("1.34.3", {}, {"cp1": "1.33.4"}, [server], [], [], 1, now=NOW)
    assert [blocker["reason"] for blocker in plan["blockers"]] == ["ControlPlaneOwned"]


@pytest.mark.parametrize(
    ("budgets", "allowed"),
    [
        (None, 2),
        ([], 11),
        ([{"nodes": "50%"}, {"nodes": "4"}], 4),
        ([{"nodes": "0", "reasons": ["Empty"]}, {"nodes": "3", "reasons": ["Drifted"]}], 3),
        ([{"nodes": "0", "schedule": "0 23 * * wed", "duration": "2h"}], 0),
        ([{"nodes": "0", "schedule": "0 23 * * wed", "duration": "1h"}], 11),
        ([{"nodes": "0", "schedule": "@daily", "duration": "10m"}], 0),
    ],
)
def test_the_tightest_budget_that_applies_wins(budgets, allowed):
    pool = {"metadata": {"name": "spot"}, "spec": {"disruption": {} if budgets is None else {"budgets": budgets}}}
    assert karpenter.budget(pool, 11, NOW) == allowed


@pytest.mark.parametrize(
    ("value", "phase", "held"),
    [
        ("true", "Running", True),
        ("true", "Succeeded", False),
        ("30m", "Running", True),
        ("5m", "Running", False),
        ("yes", "Running", False),
    ],
)
def test_a_pod_protects_its_node(value, phase, held):
    metadata = {"name": "job", "namespace": "a", "annotations": {"karpenter.sh/do-not-disrupt": value}}
    pod = {"metadata": metadata, "status": {"phase": phase, "startTime": (NOW - timedelta(minutes=10)).isoformat()}}
    assert bool(karpenter.protection({}, None, [pod], NOW)) == held


@pytest.mark.parametrize("mark", MARKS[-2:])
@pytest.mark.parametrize(("kubelet", "refused"), [("1.33.4", False), ("1.30.1", True)])
def test_a_node_that_only_its_owner_can_move_holds_the_control_plane_only_at_the_skew_limit(mark, kubelet, refused):
    situation = running("cp1", version="1.34.3")
    situation.live.nodes["w1"] = node("w1", kubelet)
    situation.live.nodes["w1"]["metadata"].update(mark)
    plan = decide("upgrade", situation)
    assert (bool(plan.problems), "Have its owner replace it" in plan.shortfalls[0]) == (refused, True)


@pytest.mark.parametrize(
    ("selector", "asks"),
    [
        ({}, False),
        ({"matchLabels": {"kubernetes.io/os": "linux"}}, False),
        ({"matchExpressions": [{"key": "karpenter.sh/do-not-repair", "operator": "DoesNotExist"}]}, False),
        ({"matchExpressions": [{"key": "karpenter.sh/nodepool", "operator": "Exists"}]}, True),
        ({"matchLabels": {"karpenter.k8s.aws/instance-family": "m5"}}, True),
    ],
)
def test_only_a_check_that_selects_by_karpenters_labels_has_its_nodes_replaced(selector, asks):
    assert claim_repair.asks_for_karpenter(Watch({"spec": {"selector": selector}})) is asks


def deployment(labels=None, **spec):
    reference = {"apiGroup": "any.test", "kind": "HostTemplate", "name": "old"}
    inner = {"spec": {"version": "v1.33.4", "infrastructureRef": reference}}
    metadata = {"namespace": "fleet", "name": "md", "labels": labels}
    return {"metadata": metadata, "spec": {"clusterName": "shop", "template": inner, **spec}}


def obstacles(subject, machine=None, named=None):
    template = {"kind": "HostTemplate", "metadata": {"namespace": "fleet", "name": "old"}}
    owners = Owners(templates=[{**template, "spec": {"template": {"spec": machine or {}}}}])
    return " ".join(deployment_checks.against_version(subject, owners, parse_version("1.34.3"), named))


@pytest.mark.parametrize(
    ("machine", "pins"),
    [
        ({"ami": {"id": "ami-1"}}, True),
        ({"template": "ubuntu-kube-v1.33.4"}, True),
        ({"templateID": 100}, True),
        ({"image": {"url": "any"}}, True),
        ({"customImage": "any"}, True),
        ({"ami": {}, "imageLookupOrg": "1"}, False),
        ({"ami": {"eksLookupType": "AmazonLinux2023"}}, False),
    ],
)
def test_a_template_that_names_an_image_needs_the_users_word(machine, pins):
    assert ("old image" in obstacles(deployment(), machine), obstacles(deployment(), machine, "old")) == (pins, "")


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (deployment(strategy={"type": "OnDelete"}), "OnDelete"),
        (deployment(rollout={"strategy": {"type": "OnDelete"}}), "OnDelete"),
        (
            deployment({"topology.cluster.x-k8s.io/owned": ""}),
            """kubectl -n fleet patch cluster shop --type=merge -p '{"spec": {"topology": {"version": "v1.34.3"}}}'""",
        ),
    ],
)
def test_a_deployment_that_would_not_roll_is_refused(subject, words):
    assert words in obstacles(subject)
