"""Versions that are newer than the lab's, as data."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade.planner import plan_upgrade
from ansible_collections.slipway.kube.plugins.module_utils._kube import removals
from situations import edit, running

PATCHES = {"1.33": "1.33.4", "1.34": "1.34.3", "1.35": "1.35.7", "1.36": "1.36.3"}


def planned(at, to, stored=None, **facts):
    situation = running("cp1", at=at, version=to, versions=PATCHES)
    situation.live.configuration.update(stored or {})
    edit(situation.hosts[0].facts, **facts)
    return plan_upgrade(situation)


def flag(name, value="1"):
    return {"extraArgs": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"stored": {"apiServer": flag("cloud-provider")}}, "kube-apiserver 1.33 and later reject --cloud-provider"),
        ({"stored": {"apiServer": {"extraArgs": {"cloud-config": "/a"}}}}, "reject --cloud-config"),
        ({"component_flags": {"kube-apiserver": {"cloud-provider": ""}}}, "reject --cloud-provider"),
        ({"stored": {"scheduler": flag("feature-gates", "kube:AppArmor=true")}}, "no feature gate AppArmor"),
        ({"component_gates": {"kube-scheduler": {"SidecarContainers": False}}}, "SidecarContainers off"),
        ({"kubelet_gates": {"/k.yaml": {"AppArmor": True}}}, "no feature gate AppArmor. Take it out of /k.yaml"),
        ({"stored": {"featureGates": {"EtcdLearnerMode": True}}}, "kubeadm 1.33 and later have no feature gate"),
    ],
)
def test_what_a_minor_on_the_way_refuses_blocks(given, cause):
    assert cause in planned("1.32.3", "1.34.3", **given).problems[0]
    assert planned("1.31.4", "1.32.3", **given).problems == []


@pytest.mark.parametrize("name", ["kubelet", "proxy"])
def test_the_config_maps_count_too(name):
    situation = running("cp1", at="1.32.3", version="1.33.4")
    setattr(situation.live, f"{name}_configuration", {"featureGates": {"AppArmor": True, "SidecarContainers": True}})
    [problem] = plan_upgrade(situation).problems
    assert "AppArmor. Take it out of the ConfigMap kube" in problem


def test_gates_are_read_as_kubernetes_reads_them():
    assert removals.gates_in("A=True, kube:B=0,,C = t") == {"A": True, "B": False, "C": True}


@pytest.mark.parametrize(
    ("at", "tag", "stored", "cause"),
    [
        ("1.36.3", "3.6.8", None, "etcd 3.6.8 cannot move to 3.7, which needs 3.6.11"),
        ("1.33.4", "3.5.21", None, "etcd 3.6.8 cannot move to 3.7"),
        ("1.36.3", "3.6.11", flag("experimental-initial-corrupt-check"), "etcd 3.7 rejects --experimental-initial"),
        ("1.36.3", "3.6.11", None, None),
        ("1.36.3", "3.6.8", {"imageTag": "3.6.8-0", **flag("experimental-memory-mlock")}, None),
        ("1.36.3", None, None, None),
    ],
)
def test_the_move_to_etcd_3_7(at, tag, stored, cause):
    kubeadms = {"etcd": {"experimental-initial-corrupt-check": ""}}
    problems = planned(at, "1.37.0", {"etcd": {"local": stored}}, etcd_tag=tag, component_flags=kubeadms).problems
    assert [cause in problem for problem in problems] == [True] * bool(cause)


@pytest.mark.parametrize(("at", "tag", "start"), [("1.33.4", "3.5.26", "3.5.26"), ("1.32.3", "3.5.16", "3.5.21")])
def test_the_move_to_etcd_3_6_comes_with_advice(at, tag, start):
    result = planned(at, "1.34.3", etcd_tag=tag)
    assert result.problems == []
    assert f"cp1: etcd moves to 3.6 from {start}. Its maintainers advise 3.5.32 first." in result.warnings
