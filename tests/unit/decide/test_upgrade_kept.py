import hashlib
import json
import types

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import addons
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade.planner import plan_upgrade
from situations import edit, host_of, running

CLUSTER = {"kind": "KubeletConfiguration", "syncFrequency": "1m", "evictionHard": {"a": "1"}, "podPidsLimit": 9}
UNTOUCHED = """\
kind: KubeletConfiguration
syncFrequency: 1m0s
evictionHard: {a: "1"}
crashLoopBackOff: {}
fileCheckFrequency: 0s
logging: {verbosity: 0, options: {text: {infoBufferSize: "0"}}}
resolvConf: /run/systemd/resolve/resolv.conf
"""


def kept_by(plan, name):
    given = [vars(step) for step in plan.steps if step.runner == "kubeadm" and step.host == name]
    given += [{"kept": step.kept[name]} for step in plan.steps if step.runner == "switch" and name in step.hosts]
    assert given and all(each["kept"] == given[0]["kept"] for each in given)
    return {target: json.loads(patch) for target, patch in given[0]["kept"].items()}


def test_only_a_nodes_own_kubelet_settings_are_kept_and_named():
    situation = running("cp1 w1", at="1.32.3", version="1.34.3", versions={"1.33": "1.33.4"})
    situation.live.kubelet_configuration = CLUSTER
    edit(host_of(situation, "cp1").facts, kubelet_config=UNTOUCHED)
    edited = UNTOUCHED.replace('{a: "1"}', '{a: "1", b: "2"}') + "maxPods: 77\nfailSwapOn: false\n"
    edit(host_of(situation, "w1").facts, kubelet_config=edited)
    plan = plan_upgrade(situation)
    own = {"evictionHard": {"b": "2"}, "failSwapOn": False, "maxPods": 77}
    assert (kept_by(plan, "cp1"), kept_by(plan, "w1")) == ({}, {"kubeletconfiguration": own})
    assert any(each.startswith("w1: the kubelet keeps its own evictionHard.b, fail") for each in plan.warnings)


@pytest.mark.parametrize(
    ("stored", "runs", "blocked"), [(False, True, True), (True, True, False), (False, False, False)]
)
def test_a_flag_that_only_the_nodes_have_blocks(stored, runs, blocked):
    server = {"extraArgs": [{"name": "event-ttl", "value": "2h"}]}
    situation = running("cp1", version="1.34.3", kubeadm_config=[{"kind": "ClusterConfiguration", "apiServer": server}])
    situation.live.configuration["apiServer"] = server if stored else {}
    flags = {"event-ttl": hashlib.sha256(b"2h").hexdigest()} if runs else {}
    edit(host_of(situation, "cp1").facts, component_flags={"kube-apiserver": flags})
    assert ["would drop --event-ttl" in each for each in plan_upgrade(situation).problems] == [True] * blocked


def workload(name, managed=None, **container):
    own = {"resources": {"limits": {"memory": "1"}, "requests": {"cpu": "1"}}, "livenessProbe": 1, "readinessProbe": 1}
    containers = [{"name": name, "image": f"registry.k8s.io/{name}:v1", **own, **container}]
    pod = {"containers": containers, "nodeSelector": {"a": "b"}, "tolerations": [{}], "priorityClassName": "p"}
    template = {"f:metadata": {"f:annotations": {".": {}, "f:kubectl.kubernetes.io/restartedAt": {}}}}
    if managed:
        template["f:spec"] = {"f:containers": {f'k:{{"name":"{name}"}}': managed}}
    entries = [
        {"manager": "kubeadm"},
        {"manager": "kubectl", "fieldsV1": {"f:spec": {"f:replicas": {}, "f:template": template}}},
    ]
    annotations = {"kubectl.kubernetes.io/restartedAt": "now"}
    spec = {"replicas": 5, "template": {"metadata": {"annotations": annotations}, "spec": pod}}
    return {"metadata": {"managedFields": entries}, "spec": spec}


def found(coredns=None, proxy=None, corefile=None, live=None):
    edited = [{"manager": "kubectl", "fieldsV1": {"f:data": {"f:Corefile": {}}}}]
    objects = {
        "deployments/coredns": coredns or workload("coredns"),
        "daemonsets/kube-proxy": proxy or workload("kube-proxy"),
        "services/kube-dns": {"metadata": {}},
        "configmaps/kube-proxy": {"data": {"kubeconfig.conf": "server: https://api.slipway.internal:6444"}},
        "configmaps/coredns": {
            "metadata": {"managedFields": edited if corefile else []},
            "data": {"Corefile": corefile},
        },
    }
    api = types.SimpleNamespace(find=lambda path: objects.get("/".join(path.split("/")[-2:])))
    addons.read_unusual(api, live := live or running("cp1").live)
    return live.addons


ENV = {"managed": {"f:env": {".": {}, 'k:{"name":"A"}': {".": {}, "f:name": {}, "f:value": {}}}}}
ENV["env"] = [{"name": "theirs", "value": "0"}, {"name": "A", "value": "1"}]


def test_scaling_a_restart_and_another_tag_of_kube_proxy_are_no_edits():
    assert found(proxy=workload("kube-proxy", {"f:image": {}})) == {}


def test_corednss_edits_become_a_patch_and_kube_proxy_only_follows_the_version():
    situation = running("cp1 w1", version="1.34.3")
    dns = workload("coredns", **ENV, resources={"requests": {"cpu": "1"}})
    found(dns, workload("kube-proxy", **ENV), live=situation.live)
    plan = plan_upgrade(situation)
    [container] = kept_by(plan, "cp1")["corednsdeployment"]["spec"]["template"]["spec"]["containers"]
    assert container == {"name": "coredns", "env": ENV["env"][1:], "resources": {"limits": {"memory": None}}}
    assert {"coredns keeps its edits: env, resources.", "kube-proxy keeps its edits: env."} <= {*plan.summary}
    first = next(step for step in plan.steps if step.runner == "kubeadm")
    assert first.skip_phases == ["addon/kube-proxy"]


def test_an_edit_that_an_old_kubeadm_cannot_keep_blocks():
    situation = running("cp1", at="1.30.3", version="1.31.4")
    found(proxy=workload("kube-proxy", **ENV), live=situation.live)
    assert "would undo the edits to kube-proxy: env" in plan_upgrade(situation).problems[0]


@pytest.mark.parametrize(("more", "state"), [("", "own"), ("  rewrite name a b\n", None)])
def test_a_corefile_that_kubeadm_would_take_for_its_default_is_left_alone(more, state):
    corefile = f".:53 {{\n  kubernetes cluster.local in-addr.arpa ip6.arpa {{\n  }}\n  forward . 192.0.2.1\n{more}}}\n"
    assert found(corefile=corefile).get("coredns") == state
