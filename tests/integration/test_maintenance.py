"""Maintenance by hand, sysctls, add-ons, the history of runs and backups to public keys, on 1+2 hosts."""

import gzip
import re

import pyrage
import pytest
from lab_checks import boots, leftovers, node_states
from lab_client import (
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
)

pytestmark = pytest.mark.long
HOSTS = ["cp1", "w1", "w2"]
FIRST_ADDONS = [
    {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": name, "labels": {"a": "b"}},
    }
    for name in ("first", "cluster-admin")
]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=1, workers=2):
        play("bootstrap", version="1.34.3", addons=FIRST_ADDONS)
        deploy_web()
        yield


def web_nodes():
    return {pod["spec"].get("nodeName") for pod in objects("pods", "--selector=app=web").values()}


def cordoned():
    return [name for name, node in objects("nodes").items() if node["spec"].get("unschedulable")]


def test_bootstrap_applies_add_ons_and_what_kubeadm_made_is_never_pruned():
    assert [play(job, addons=FIRST_ADDONS).changed for job in ("bootstrap", "configure")] == [0, 0]
    play("configure", addons=[])
    assert list(objects("clusterroles", "--selector=a=b")) == ["cluster-admin"]


def test_a_drained_node_stays_out_until_uncordon():
    assert_refused(attempt("drain"), "slipway_nodes is not set")
    play("drain", nodes="w1", reason="{a} new disk")
    assert (web_nodes(), cordoned(), play("drain", nodes="w1").changed) == ({"w2"}, ["w1"], 0)
    assert "{a} new disk" in play("status").output
    play("reboot", nodes="w1")
    sh("w1", "systemctl stop kubelet")
    eventually(lambda: "NotReady" in kubectl("get", "node/w1"))
    assert "it is in maintenance since" in attempt("remediate", unhealthy_after=0).output
    assert (sh("w1", "pgrep -x kubelet", check=False), cordoned()) == ("", ["w1"])
    sh("w1", "systemctl start kubelet")
    kubectl("wait", "--for=condition=Ready", "node/w1")
    play("uncordon", nodes="w1")
    assert (leftovers(), play("uncordon", nodes="w1").changed) == ([], 0)


def test_a_killed_reboot_takes_no_node_twice_and_no_other_until_its_host_is_back():
    before = boots(HOSTS)
    kill_after("Wait until w1 is Ready on its new boot", "reboot", "--limit=w1,w2")
    lab("power", "off", "w1")
    assert_refused(attempt("reboot", "--limit=w1,w2"), "BatchUnfinished", "w1")
    assert node_states()["w2"].startswith("Ready ")
    lab("power", "on", "w1")
    eventually(lambda: sh("w1", "systemctl is-active ssh", check=False) == "active")
    between = boots(HOSTS)
    play("reboot", "--limit=w1,w2")
    after = boots(HOSTS)
    assert [(before[name] != between[name], between[name] != after[name]) for name in HOSTS] == [
        (False, False),
        (True, False),
        (False, True),
    ]
    assert leftovers() == []


def test_the_module_does_the_same():
    (kubeconfig := beside_the_inventory("admin.conf")).unlink(missing_ok=True)
    kubeconfig.write_text(sh("cp1", "sed 's,server: .*,server: https://10.77.0.11:6443,' /etc/kubernetes/admin.conf"))

    def node_drain(words, *options):
        command = (
            "ansible",
            "localhost",
            "-m",
            "slipway.kube.node_drain",
            "-a",
            f"kubeconfig={kubeconfig} nodes=w2 {words}",
        )
        return lab("run", "--", *command, *options, check=False)

    kubectl("run", "bare", "--image=lab.test/web", '--overrides={"spec": {"nodeName": "w2"}}')
    assert "no controller" in node_drain("")
    assert ("CHANGED" in node_drain("evict_bare_pods=default", "--check"), cordoned()) == (True, [])
    assert ("CHANGED" in node_drain("evict_bare_pods=default"), web_nodes()) == (True, {"w1"})
    assert "SUCCESS" in node_drain("")
    assert ("CHANGED" in node_drain("state=schedulable"), leftovers()) == (True, [])


def test_sysctls_of_several_groups_add_up_and_one_that_the_kernel_lacks_stops_the_run():
    parts = {
        "sysctls": {"net.ipv4.tcp_fin_timeout": 31},
        "sysctls__web": {"net.ipv4.ip_local_port_range": "33000 60000"},
    }
    play("configure", "--limit=w1", **parts)
    typo = {"net.ipv4.nosuch": 1}
    assert_refused(attempt("configure", "--check", **parts, sysctls__typo=typo), "has no net.ipv4.nosuch")
    assert_refused(attempt("configure", "--check", **parts, kernel_modules=["nosuch"]), "nosuch needs modprobe")
    play("reboot", nodes="w1")
    assert sh("w1", "cd /proc/sys/net/ipv4; cat tcp_fin_timeout ip_local_port_range").split() == [
        "31",
        "33000",
        "60000",
    ]
    assert play("configure", "--limit=w1", **parts).changed == 0
    play("configure", "--limit=w1")


def addon(kind, name, api="v1", namespace="tools", **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def test_add_ons_are_applied_awaited_and_pruned():
    def server(image):
        pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": image}]}}
        return addon("Deployment", "server", "apps/v1", spec={"selector": {"matchLabels": {"a": "b"}}, "template": pod})

    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {
        "group": "lab.test",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [version],
    }
    kubectl("create", "configmap", "theirs")
    rest = [
        addon("Widget", "one", "lab.test/v1", None),
        addon("Secret", "login", stringData={"a": "planted-secret"}),
        addon("ConfigMap", "theirs", namespace="default", data={"a": "b"}),
        addon("CustomResourceDefinition", "widgets.lab.test", "apiextensions.k8s.io/v1", None, spec=spec),
        addon("Namespace", "tools", namespace=None),
    ]
    good = [server("lab.test/web"), *rest]
    assert_refused(
        attempt("configure", addons=[addon("ConfigMap", "a", namespace="default", dtaa={})]),
        "dtaa",
        "nothing was changed",
    )
    assert "planted-secret" not in play("configure", "-vvv", "--diff", addons=good).output
    assert objects("deployments", "-n", "tools")["server"]["status"]["availableReplicas"] == 1
    assert [play("configure", **given).changed for given in ({"addons": good}, {})] == [0, 0]
    broken = attempt("configure", addons=[server("lab.test/none"), *rest[2:]], node_timeout=5)
    assert_refused(broken, "from lab.test/web to lab.test/none", "tools/server has not rolled out")
    assert "login" in objects("secrets", "-n", "tools")
    assert "until slipway_prune names it" in play("configure", addons=[]).output
    assert (
        kubectl("get", "deployments,secrets", "-n", "tools", "-o=name"),
        "theirs" in objects("configmaps"),
    ) == ("", True)
    play("configure", addons=[], prune="Namespace/tools,CustomResourceDefinition/widgets.lab.test")
    eventually(lambda: "tools" not in objects("namespaces"))


def test_status_lists_the_last_runs():
    assert re.findall(r"Z +configure +(\w+)", play("status").output)[-3:] == ["failed", "done", "done"]


def test_a_backup_to_a_public_key_needs_the_secret_one_only_to_be_restored(tmp_path):
    identity, place = pyrage.x25519.Identity.generate(), {"backup_dir": str(tmp_path)}
    for _again in range(2):
        play("backup", **place, backup_recipients=str(identity.to_public()), backup_keep=1)
    [archive] = tmp_path.glob("*.age")
    assert b"etcd.db" in gzip.decompress(pyrage.decrypt(archive.read_bytes(), [identity]))
    assert_refused(attempt("restore", "--check", **place, confirm="kubernetes"), "Set slipway_backup_identity")
    run = play("restore", "--check", "-vvv", **place, confirm="kubernetes", backup_identity=str(identity))
    assert (archive.name in run.output, str(identity) in run.output) == (True, False)
