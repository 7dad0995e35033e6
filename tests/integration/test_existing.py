"""Three clusters of 1+1 hosts that the collection did not build, side by side. Run by `make lab-test-long`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab_checks import everywhere
from lab_client import ROOT, assert_refused, attempt, eventually, inventory, kubectl, lab, play, running_lab, sh
from lab_packages import SOURCE, publish_kubernetes, publish_package

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"
PLAIN, PACKAGED, KUBESPRAY = CLUSTERS = "kubernetes", "c2", "c3"
WORKERS = ["w1", "c2-w1", "c3-w1"]


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=1, clusters=3):
        yield


@pytest.fixture
def only_an_inventory(tmp_path):
    """It knows no Node's name, and nothing of how the clusters were built."""
    content = inventory()
    for group in content["all"]["children"].values():
        group["hosts"] = {f"host-{name}": variables for name, variables in group["hosts"].items()}
    kept = ("ansible_", "slipway_release_url", "slipway_ignore_preflight_errors")
    content["all"]["vars"] = {key: value for key, value in content["all"]["vars"].items() if key.startswith(kept)}
    (tmp_path / "inventory.json").write_text(json.dumps(content))
    return "-i", str(tmp_path / "inventory.json")


def get(cluster, *words):
    return kubectl(f"--cluster={cluster}", "get", "-n", "kube-system", *words)


def states(cluster):
    return {f"{row[1]} {row[4]}" for row in map(str.split, get(cluster, "nodes", "--no-headers").splitlines())}


def test_three_clusters_are_built_without_the_collection():
    def build(cluster, layout):
        own = [f"CLUSTER={cluster}", f"LAYOUT={Path(__file__).with_name('layouts')}/{layout}.sh"] if layout else []
        lab("run", "--", "env", *own, str(ROOT / "tests/benchmarks/baseline.sh"), "bootstrap", OLD)

    for version in (OLD, NEW):
        publish_kubernetes(version)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, CLUSTERS, (None, "packages", "kubespray")))
    assert [states(cluster) for cluster in CLUSTERS] == [{f"Ready v{OLD}"}] * 3


def test_status_and_plan_say_what_they_found(only_an_inventory):
    status = play("status", *only_an_inventory).output
    assert status.count("2 of 2 nodes are Ready") == status.count("No alarm") == 3, status
    assert "host-c3-w1 in the inventory" in status
    run = play("plan", *only_an_inventory, version="1.34")
    for found in (
        "etcd is external. It is checked and snapshotted, but not upgraded",
        "Kubernetes comes from apt-get",
        "replaced where they are, as /opt/bin/kubelet",
        "keeps its own /etc/kubernetes/kubelet-config.yaml",
        "its runtime, crio,",
        "patches in /etc/kubernetes/patches",
        "There is no kube-proxy",
        "only its image changes",
        "CoreDNS is not kubeadm's",
    ):
        assert found in run.output, run
    assert everywhere("ls -d /opt/slipway /var/lib/slipway /etc/slipway", WORKERS) == [""] * 3


def test_what_an_upgrade_would_lose_blocks_it(only_an_inventory):
    sh("c2-cp1", "mv /etc/kubernetes/patches /etc/kubernetes/elsewhere")
    run = attempt("plan", *only_an_inventory, version=NEW)
    sh("c2-cp1", "mv /etc/kubernetes/elsewhere /etc/kubernetes/patches")
    assert_refused(run, "kube-scheduler.yaml (annotations, patched)", "[ManifestEdits]")
    assert_refused(attempt("reset", *only_an_inventory, confirm=PLAIN), "did not set up")


def test_each_is_upgraded_the_way_it_was_built(only_an_inventory):
    # Not the spec's text: API servers up to 1.33 print an empty creationTimestamp in it.
    coredns = ("deployment/coredns", "-o=jsonpath={.metadata.uid} {.metadata.generation} {..image}")
    dns, etcd = get(KUBESPRAY, *coredns), sh("c3-cp1", "pgrep -x etcd")
    play("upgrade", *only_an_inventory, version=NEW)
    assert [states(cluster) for cluster in CLUSTERS] == [{f"Ready v{NEW}"}] * 3

    packages = "dpkg-query -W -f '${Version} ${db:Status-Want}\\n' kubeadm kubelet kubectl | uniq"
    assert everywhere(packages, ["c2-cp1", "c2-w1"]) == [f"{NEW}-1.1 hold"] * 2
    assert "/v1.34/" in sh("c2-w1", "cat /etc/apt/sources.list.d/kubernetes.list")
    assert "patched" in sh("c2-cp1", "cat /etc/kubernetes/manifests/kube-scheduler.yaml")
    assert get(PACKAGED, "daemonsets,deployments", "-o=name") == ""

    assert "server: https://127.0.0.1:6443" in get(KUBESPRAY, "configmap/kube-proxy", "-o=yaml")
    assert f"kube-proxy:v{NEW}" in get(KUBESPRAY, "daemonset/kube-proxy", "-o=wide")
    assert (get(KUBESPRAY, *coredns), sh("c3-cp1", "pgrep -x etcd")) == (dns, etcd)
    assert '"maxPods":99' in get(KUBESPRAY, "--raw", "/api/v1/nodes/c3-w1/proxy/configz")
    assert sh("c3-cp1", "ls /var/lib/slipway/snapshots").endswith(f"before-{NEW}.tar.gz")
    assert play("upgrade", *only_an_inventory, version=NEW).changed == 0


def test_patch_and_remediate_work_on_them(only_an_inventory):
    publish_package("tool", "1")
    everywhere(f"echo '{SOURCE}' >/etc/apt/sources.list.d/extra.list; apt-get update; apt-get install -y tool", WORKERS)
    publish_package("tool", "2")
    play("patch", *only_an_inventory)
    assert everywhere("dpkg-query -W -f '${Version}' tool", WORKERS) == ["2"] * 3
    for host, unit in zip(WORKERS, ("kubelet", "crio", "kubelet")):
        sh(host, f"systemctl stop {unit}")
    eventually(lambda: all(f"NotReady v{NEW}" in states(cluster) for cluster in CLUSTERS))
    play("remediate", *only_an_inventory, unhealthy_after=0)
    assert [states(cluster) for cluster in CLUSTERS] == [{f"Ready v{NEW}"}] * 3


def test_the_inventory_plugin_lists_a_live_cluster(tmp_path):
    kubectl(
        f"--cluster={KUBESPRAY}", "label", "node/c3-w1", "slipway.kube/pool=gpu", "topology.kubernetes.io/zone=eu-1"
    )
    kubectl(f"--cluster={KUBESPRAY}", "annotate", "--overwrite", "node/c3-w1", "note={{ 6 * 7 }}")
    address = inventory()["all"]["children"]["kube_control_plane"]["hosts"]["c3-cp1"]["ansible_host"]
    (tmp_path / "admin.conf").write_text(sh("c3-cp1", "cat /etc/kubernetes/admin.conf").replace("127.0.0.1", address))
    source = {
        "plugin": "slipway.kube.nodes",
        "kubeconfig": "admin.conf",
        "compose": {"note": "kube_annotations.note"},
        "keyed_groups": [{"key": "kube_info.architecture", "prefix": "arch"}],
    }
    (tmp_path / "c3.slipway.yml").write_text(json.dumps(source))
    given = ("-i", str(tmp_path / "c3.slipway.yml"))
    listed = json.loads(lab("run", "--", "ansible-inventory", *given, "--list"))
    assert {name: group["hosts"] for name, group in listed.items() if "hosts" in group} == {
        "kube_control_plane": ["c3-cp1"],
        "arch_amd64": ["c3-cp1", "c3-w1"],
        **{name: ["c3-w1"] for name in ("kube_node", "pool_gpu", "zone_eu_1")},
    }
    assert "{{ 6 * 7 }}" in lab("run", "--", "ansible", *given, "c3-w1", "-m", "debug", "-a", "var=note")
    logins = {key: value for key, value in inventory()["all"]["vars"].items() if key.startswith("ansible_")}
    assert "2 of 2 nodes are Ready" in play("status", *given, "-e", json.dumps(logins)).output


def test_day_two_jobs_work_on_them(only_an_inventory, tmp_path):
    play("backup", *only_an_inventory, backup_dir=str(tmp_path / "backups"))
    assert len(list((tmp_path / "backups").iterdir())) == 3
    play("renew_certificates", *only_an_inventory)
    kubectl("create", "configmap", "later")
    play("restore", *only_an_inventory, "--limit=host-cp1,host-w1", backup_dir=str(tmp_path / "backups"), confirm=PLAIN)
    assert "later" not in kubectl("get", "configmaps")
    play("remove_node", *only_an_inventory, "--limit=host-c2-*", nodes="c2-w1")
    assert (get(PACKAGED, "nodes", "-o=name"), sh("c2-w1", "pgrep -c pause", check=False)) == ("node/c2-cp1", "0")
