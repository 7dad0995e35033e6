import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base import setting_changes
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade import kept
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import artifacts, kubeadm_config
from hypothesis import given
from hypothesis import strategies as st
from situations import decide, edit, host_of, kinds, node, running, settings

SHARED = {"kind": "KubeletConfiguration", "maxPods": 100, "evictionHard": {"a": "1%"}}
OWN = {"kind": "KubeletConfiguration", "evictionHard": {"b": "2%"}}


def with_own(*documents, name="w1", **given):
    situation = running("cp1 w1", kubeadm_config=[SHARED], **given)
    edit(host_of(situation, name).settings, kubeadm_config=[SHARED, *documents])
    return situation


def test_a_workers_settings_are_laid_over_the_clusters_and_not_stored():
    work = decide("configure", with_own(OWN)).work
    assert [work[name]["settings"]["documents"][2]["evictionHard"] for name in ("cp1", "w1")] == [
        {"a": "1%"},
        {"a": "1%", "b": "2%"},
    ]


def test_a_node_joins_with_its_own_settings_but_no_edit_that_the_cluster_lacks():
    plan = decide("bootstrap", with_own(OWN, name="w2", new="w2"))
    own = next(step.config[1] for step in plan.steps if step.kind == "kubeadm_join")
    assert own == {**OWN, "apiVersion": "kubelet.config.k8s.io/v1beta1"}


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        ({"kind": "KubeletConfiguration", "cgroupDriver": "cgroupfs"}, "cannot have its own cgroupDriver"),
        ({"kind": "KubeProxyConfiguration", "mode": "ipvs"}, "set mode for kube_control_plane"),
    ],
)
def test_what_a_worker_cannot_have_of_its_own_is_refused(document, problem):
    assert problem in decide("configure", with_own(document)).problems[0]


def test_an_upgrade_keeps_a_false_that_kubeadm_does_not_write():
    situation = with_own({"kind": "KubeletConfiguration", "protectKernelDefaults": False})
    situation.live.kubelet_configuration["protectKernelDefaults"] = True
    edit((host := host_of(situation, "w1")).facts, kubelet_config="kind: KubeletConfiguration")
    assert json.loads(kept.patches_for(host, situation.live)["kubeletconfiguration"]) == {
        "protectKernelDefaults": False
    }


def test_no_host_gets_a_flag_that_names_the_first():
    flags = [{"name": "node-ip", "value": "10.0.0.11"}, {"name": "v", "value": "2"}]
    situation = running(
        "cp1 w1", kubeadm_config=[{"kind": "InitConfiguration", "nodeRegistration": {"kubeletExtraArgs": flags}}]
    )
    assert list(map(kubeadm_config.kubelet_flags, situation.hosts)) == [flags[1:], []]


def with_addons(asked=(), before=(), **given):
    situation = running("cp1 w1", kubeadm_config=[{"kind": "KubeProxyConfiguration", **dict(asked)}], **given)
    situation.drift_checked, live = True, situation.live
    live.proxy_configuration = {"kind": "KubeProxyConfiguration", "mode": "ipvs", "byHand": 1, "sync": "1m0s"}
    live.proxy_configuration["apiVersion"] = "kubeproxy.config.k8s.io/v1alpha1"
    live.asked_before = {"KubeProxyConfiguration": dict(before)}
    found = {"text": ".:53 {}", "image": "own/a:1", "original": "", "asked": {}, "unfinished": False}
    live.system_addons = {"kube-proxy": dict(found), "coredns": dict(found)}
    return situation


def rolled(situation):
    return {step.name: step.text for step in decide("configure", situation).steps if step.kind == "change_system_addon"}


def test_kube_proxy_follows_edits_and_keeps_what_was_made_by_hand():
    assert rolled(with_addons({"mode": "ipvs", "sync": "60s"})) == {}
    assert json.loads(rolled(with_addons({"maxPerCore": 0}))["kube-proxy"])["maxPerCore"] == 0
    dropped = json.loads(rolled(with_addons(before={"mode": "ipvs"}))["kube-proxy"])
    assert ("mode" in dropped, dropped["byHand"]) == (False, 1)


def test_a_killed_rollout_is_finished_and_a_dropped_corefile_goes_back():
    situation = with_addons()
    situation.live.system_addons["kube-proxy"]["unfinished"] = True
    situation.live.system_addons["coredns"]["original"] = "as it was"
    assert rolled(situation) == {"kube-proxy": None, "coredns": "as it was"}


def test_nothing_is_rolled_or_recorded_while_a_node_is_down():
    situation = with_addons({"mode": "nftables"})
    situation.live.nodes["w1"] = node("w1", "1.33.4", "Unknown")
    plan = decide("configure", situation)
    assert (kinds(plan), "wait until w1 is Ready" in plan.shortfalls[0]) == ([], True)


def test_a_corefile_that_would_find_no_service_is_refused():
    assert (
        "no line `kubernetes cluster.local`" in decide("configure", with_addons(corefile=".:53 { cache }")).problems[0]
    )


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        *(("a", each, each) for each in ("110", "1h30m", "10%", "/etc/a", "Node,RBAC", "MyGate=true", "10.0.0.1:80")),
        ("token-ttl", "5m", "5m"),
        ("a", "- x\n- y", "x,y"),
        *(("a", each, "(hidden)") for each in ("https://u:p@a.example", "hunter2", "1234567890", "planted-in-a-file")),
        *(("password", each, "(hidden)") for each in ("hunter", "1234", "/abc")),
        *(("a", each, each) for each in ("single-numa-node", "cpu=500m", "https://10.0.0.1:2379", "fd00::/56")),
    ],
)
def test_only_a_value_of_a_known_shape_is_shown(name, value, shown):
    assert setting_changes.between({}, {name: value}, "") == [(name, "unset", shown)]


@given(st.binary(min_size=16))
def test_no_key_in_hexadecimal_is_shown(key):
    assert setting_changes.between({"a": key.hex()}, {}, "")[0][1] == "(hidden)"


@pytest.mark.parametrize(
    ("given", "tried"),
    [
        ({}, True),
        ({"release_url": "http://mirror"}, False),
        ({"release_url": "http://mirror", "crictl_url": "http://mirror"}, True),
    ],
)
def test_a_closed_network_does_not_look_for_crictl_upstream(given, tried):
    assert bool(artifacts.optional_downloads(settings("w1", **given), {"kubeadm": "1.34.3"}, "amd64")) == tried


def test_a_mode_that_kube_proxy_lacks_is_refused():
    assert "has no mode 'nftable'" in decide("configure", with_addons({"mode": "nftable"})).problems[0]
