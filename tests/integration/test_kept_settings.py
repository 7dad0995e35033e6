"""Hand edits outlast two minors, in a cluster of ours and one of kubeadm's. Run by `make lab-test-long`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_client import ROOT, kubectl, lab, play, running_lab, sh

pytestmark = pytest.mark.long
OLD, NEW = "1.32.3", "1.34.3"
WORKERS = {"kubernetes": "w1", "c2": "c2-w1"}


@pytest.fixture(scope="module", autouse=True)
def clusters():
    with running_lab(control_planes=1, workers=1, clusters=2):
        with ThreadPoolExecutor() as pool:
            ours = pool.submit(play, "bootstrap", "--limit=cp1,w1", version=OLD)
            lab("run", "--", "env", "CLUSTER=c2", str(ROOT / "tests/benchmarks/baseline.sh"), "bootstrap", OLD)
            ours.result()
        yield


def in_system(cluster, *words):
    return kubectl(f"--cluster={cluster}", "-n", "kube-system", *words)


def container(cluster, name):
    return json.loads(in_system(cluster, "get", name, "-o=json"))["spec"]["template"]["spec"]["containers"][0]


def test_untouched_clusters_have_nothing_to_keep_and_stray_folders_are_no_patches():
    sh("c2-cp1", "cp -r /etc/kubernetes/manifests /root/before-patching; mkdir /root/patch-ideas")
    sh("c2-cp1", "echo 'metadata: {annotations: {idea: x}}' >/root/patch-ideas/kube-scheduler.yaml")
    sh("c2-w1", "mkdir /root/patch-ideas; echo 'maxPods: 5' >/root/patch-ideas/kubeletconfiguration.yaml")
    run = play("plan", version=NEW)
    assert not any(words in run.output for words in ("keeps its", "applies the patches", "would undo")), run


def test_edits_are_named_and_kept():
    images = {}
    for cluster, worker in WORKERS.items():
        sh(worker, "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet")
        in_system(cluster, "set", "env", "deployment/coredns", "daemonset/kube-proxy", "MINE=kept")
        no_limit = [{"op": "remove", "path": "/spec/template/spec/containers/0/resources/limits"}]
        in_system(cluster, "patch", "deployment/coredns", "--type=json", "-p", json.dumps(no_limit))
        images[cluster] = container(cluster, "deployment/coredns")["image"]
    run = play("upgrade", version=NEW, evict_emptydir_pods=True)
    for words in ("the kubelet keeps its own maxPods,", "coredns keeps its edits: env, resources", "kube-proxy keeps"):
        assert run.output.count(words) >= 2, run
    for cluster, worker in WORKERS.items():
        assert '"maxPods":77' in in_system(cluster, "get", "--raw", f"/api/v1/nodes/{worker}/proxy/configz")
        dns, proxy = container(cluster, "deployment/coredns"), container(cluster, "daemonset/kube-proxy")
        assert all({"name": "MINE", "value": "kept"} in each["env"] for each in (dns, proxy))
        assert not dns["resources"].get("limits")
        assert dns["image"] != images[cluster] and proxy["image"].endswith(NEW)
    assert "idea" not in sh("c2-cp1", "cat /etc/kubernetes/manifests/kube-scheduler.yaml")


def test_the_next_upgrade_finds_the_same_and_no_more():
    offered = json.loads(lab("offers"))["containerd"][-1]
    output = play("plan", "--limit=cp1,w1", version=NEW, containerd_version=offered).output
    assert "w1: the kubelet keeps its own maxPods, whatever" in output and "cp1: the kubelet" not in output
    assert "coredns keeps its edits: env, resources." in output
    assert "No drift on 2 nodes" in play("status", "--limit=cp1,w1").output
