"""An operator's mistakes on one cluster, beside a bare host that a second inventory takes for its control plane."""

import json
import os
import signal
import time

import pytest
from lab_checks import leftovers, node_states, started
from lab_client import (
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    inventory,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    quick_to_notice,
    running_lab,
    sh,
    start,
)
from lab_configs import file, os_configs

pytestmark = pytest.mark.long
RUNC = ["io.containerd.grpc.v1.cri", "containerd", "runtimes", "runc"]
VERSION = "1.33.4"
DATA = "/srv/etcd"
WAIT = "touch /run/waiting; until [ -e /run/go-on ]; do sleep 1; done"
LEASE = ("lease", "slipway-lock", "-n", "kube-system")
# containerd starts with it, but without its CRI plugin.
BAD_RUNTIME = [{"path": ["io.containerd.grpc.v1.cri", "containerd"], "values": {"default_runtime_name": "absent"}}]


def only(servers, workers, **moved):
    """The options for an inventory of these hosts. `moved` gives a host another's address."""
    content = inventory()
    hosts = {name: own for group in content["all"]["children"].values() for name, own in group["hosts"].items()}
    groups = {
        group: {"hosts": {name: hosts[moved.get(name, name)] for name in names.split()}}
        for group, names in (("kube_control_plane", servers), ("kube_node", workers))
    }
    cluster = {"kind": "ClusterConfiguration", "etcd": {"local": {"dataDir": DATA}}}
    settings = [*quick_to_notice(), *[cluster] * (servers == "cp1")]
    shared = {**content["all"]["vars"], "slipway_version": VERSION, "slipway_kubeadm_config": settings}
    path = beside_the_inventory(f"{servers}-{'-'.join([*workers.split(), *moved.values()])}.json")
    path.write_text(json.dumps({"all": {"vars": shared, "children": groups}}))
    return "-i", str(path)


def ours():
    return only("cp1", "w1 w2 w3")


def is_node(host):
    return bool(sh(host, "ls /etc/kubernetes/kubelet.conf", check=False))


def lease():
    return json.loads(kubectl("get", *LEASE, "-o", "json", check=False) or "{}").get("spec", {})


def reboot_is_due(host):
    sh(host, "touch /run/reboot-required")


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=2, workers=3):
        yield


def test_etcd_data_that_was_there_is_neither_used_nor_erased():
    sh("cp2", "mkdir -p /var/lib/etcd/member; echo precious >/var/lib/etcd/member/db")
    assert_refused(attempt("bootstrap", *only("cp2", "")), "/var/lib/etcd holds data that is not this cluster's")
    sh("cp2", "mv /var/lib/etcd /root/etcd")
    # The first cluster keeps its data elsewhere, so this is in nobody's way.
    sh("cp1", "mkdir -p /var/lib/etcd/member; echo precious >/var/lib/etcd/member/db")


def test_a_second_first_bootstrap_is_refused_and_kube_proxy_runs_at_the_end():
    first = start("bootstrap", *ours())
    eventually(lambda: sh("cp1", "ls /var/lib/slipway/lock.json", check=False))
    assert_refused(attempt("bootstrap", *ours(), "--limit=cp1"), "locked by bootstrap")
    output = first.communicate()[0]
    assert first.returncode == 0, output[-4000:]
    proxies = objects("pods", "-n", "kube-system", "-l", "k8s-app=kube-proxy").values()
    assert [pod["status"]["containerStatuses"][0]["ready"] for pod in proxies] == [True] * 4
    assert (leftovers(), sh("cp1", "ls /var/lib/slipway/lock.json", check=False)) == ([], "")
    deploy_web()


def test_another_clusters_worker_and_kubeconfig_are_not_trusted(tmp_path):
    run = attempt("reset", *only("cp2", "w3"), confirm="kubernetes")
    assert_refused(run, "w3: is a node of the cluster at 10.77.0.11")
    heedless = attempt("reset", *only("cp2", "w3"), confirm="kubernetes", ignore_preflight_errors="OtherControlPlane")
    assert_refused(heedless, "It is the Node w3 of a running cluster")
    play("bootstrap", *ours(), "--limit=cp1", kubeconfig=str(kubeconfig := tmp_path / "admin.conf"))
    no_ssh = ("-e", '{"ansible_port": 23, "ansible_control_path": "none"}')
    run = attempt("remove_node", *only("cp2", "w3"), *no_ssh, nodes="w3", kubeconfig=str(kubeconfig))
    assert_refused(run, "may be another cluster's")
    assert (is_node("w3"), node_states()["w3"]) == (True, f"Ready v{VERSION}")


def test_a_stale_address_erases_nothing():
    for job in ("remove_node", "reset"):
        run = attempt(job, *only("cp1", "w1 w2", w2="w3"), nodes="w2", confirm="kubernetes")
        assert_refused(run, "the Node w3 answers at")
    assert all(map(is_node, ("w2", "w3")))


def test_bootstrap_heeds_a_pause_and_takes_a_bad_runtime_setting_back():
    bad = [
        {
            "kind": "OperatingSystemConfig",
            "spec": {"criConfig": {"name": "containerd", "containerd": {"plugins": BAD_RUNTIME}}},
        }
    ]
    before = [started(host, "containerd") for host in ("cp1", "w2", "w3")]
    kubectl("annotate", "namespace", "kube-system", "slipway.kube/paused=true")
    assert_refused(attempt("bootstrap", *ours(), os_configs=bad), "is paused")
    kubectl("annotate", "namespace", "kube-system", "slipway.kube/paused-")
    assert_refused(attempt("bootstrap", *ours(), os_configs=bad, node_timeout=20), "was rolled back")
    assert [started(host, "containerd") for host in ("cp1", "w2", "w3")] == before
    assert (set(node_states().values()), leftovers()) == ({f"Ready v{VERSION}"}, [])


@pytest.mark.parametrize("job", ["bootstrap", "configure"])
def test_a_misspelt_sandbox_image_is_refused(job):
    misspelt = [{"spec": {"criConfig": {"containerd": {"sandboxImage": "registry.k8s.io/pasue:3.10"}}}}]
    before = started("w1", "containerd")
    assert_refused(attempt(job, *ours(), os_configs=misspelt), "no registry has registry.k8s.io/pasue:3.10")
    assert (started("w1", "containerd"), leftovers()) == (before, [])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"sandboxImage": "127.0.0.1:1/pause:3.10"}, "127.0.0.1:1/pause:3.10"),
        (
            {"plugins": [{"path": [*RUNC, "options"], "values": {"BinaryName": "/usr/bin/rnuc"}}]},
            "/usr/bin/rnuc",
        ),
    ],
)
def test_a_runtime_that_starts_no_pod_is_rolled_back(edit, cause):
    configs = [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": {"criConfig": {"containerd": edit}}}]
    run = attempt("configure", *ours(), os_configs=configs, nodes="w2")
    assert_refused(run, "cannot start a pod", cause, "was rolled back")
    assert (sh("w2", f"grep -c {cause} /etc/containerd/config.toml || true"), leftovers()) == ("0", [])


def test_an_interrupted_drain_goes_on_beside_a_cordon_by_hand():
    values = {"max_container_log_line_size": 20000}
    edit = {"criConfig": {"containerd": {"plugins": [{"path": ["io.containerd.grpc.v1.cri"], "values": values}]}}}
    given = {"os_configs": [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": edit}], "nodes": "w1,w2"}
    kubectl("cordon", "w1")
    first = start("configure", *ours(), **given)
    eventually(lambda: objects("nodes")["w2"]["spec"].get("unschedulable"))
    os.killpg(first.pid, signal.SIGINT)
    first.communicate()
    assert first.returncode
    play("configure", *ours(), **given)
    assert [bool(objects("nodes")[name]["spec"].get("unschedulable")) for name in ("w1", "w2")] == [True, False]
    kubectl("uncordon", "w1")
    play("configure", *ours(), nodes="w1,w2")


def test_a_repair_puts_back_what_was_accepted_and_no_edit():
    sh("w1", "systemctl stop kubelet; echo broken >/etc/systemd/system/kubelet.service; systemctl daemon-reload")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    edit = os_configs(file("/etc/never-rolled-out", "x"))
    play("remediate", *ours(), os_configs=edit, unhealthy_after=0, repair_ladder="restart")
    assert (node_states()["w1"], sh("w1", "ls /etc/never-rolled-out", check=False)) == (f"Ready v{VERSION}", "")


def test_the_lock_lives_with_its_run_and_a_run_that_lost_it_stops(tmp_path):
    (hook := tmp_path / "hook.yml").write_text(json.dumps([{"ansible.builtin.shell": WAIT, "become": True}]))
    reboot_is_due("w1")
    boot = sh("w1", "cat /proc/sys/kernel/random/boot_id")
    run = start("patch", *ours(), nodes="w1", before_node=str(hook))
    eventually(lambda: sh("w1", "ls /run/waiting", check=False))
    seen = lease()
    assert seen["leaseDurationSeconds"] <= 100
    eventually(lambda: lease()["renewTime"] != seen["renewTime"], 30)
    kubectl("delete", *LEASE)
    sh("w1", "touch /run/go-on")
    output = run.communicate()[0]
    assert (run.returncode, "has lost the cluster's lock" in output) == (2, True), output[-3000:]
    assert sh("w1", "cat /proc/sys/kernel/random/boot_id") == boot


def test_a_dead_run_stops_renewing_and_its_missed_hook_is_run(tmp_path):
    (hook := tmp_path / "hook.yml").write_text(
        json.dumps([{"ansible.builtin.shell": f"echo {{{{ slipway_batch | join }}}} >>{tmp_path}/ran"}])
    )
    kill_after("Uncordon w1", "patch", *ours(), nodes="w1", after_batch=str(hook))
    (tmp_path / "ran").write_text("")
    time.sleep(2)
    renewed = lease()["renewTime"]
    sh("w3", "systemd-run --no-block --unit=slipway-os-update -p Type=oneshot sh -c 'sleep 25; touch /run/updated'")
    time.sleep(12)
    assert lease()["renewTime"] == renewed
    play("patch", *ours(), "--limit=w1", after_batch=str(hook))
    assert sh("w3", "ls /run/updated")
    assert ((tmp_path / "ran").read_text(), leftovers()) == ("w1\n", [])


def test_a_cordon_stays_with_its_job_or_with_the_operator_who_renewed_it(tmp_path):
    (hook := tmp_path / "hook.yml").write_text(json.dumps([{"ansible.builtin.fail": {"msg": "no"}}]))
    rules = [{"path": "/etc/mine", "action": "drain"}]
    mine = {"nodes": "w2", "os_configs": os_configs(file("/etc/mine", "x")), "disruption_rules": rules}
    assert_refused(attempt("configure", *ours(), **mine, after_node=str(hook)), "stays cordoned")
    play("upgrade", *ours())
    assert "SchedulingDisabled" in node_states()["w2"]
    kubectl("uncordon", "w2")
    kubectl("cordon", "w2")
    play("configure", *ours(), nodes="w2", disruption_rules=rules)
    assert ("SchedulingDisabled" in node_states()["w2"], leftovers()) == (True, [])
    kubectl("uncordon", "w2")


def test_a_local_volume_and_a_homeless_pod_need_consent():
    terms = [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["w3"]}]}]
    size = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    disk = {
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/srv"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    claim = {**size, "resources": {"requests": {"storage": "1Gi"}}}
    for kind, spec in (("PersistentVolume", {**size, **disk}), ("PersistentVolumeClaim", claim)):
        kubectl(
            "apply",
            "-f-",
            stdin=json.dumps({"apiVersion": "v1", "kind": kind, "metadata": {"name": "db"}, "spec": spec}),
        )
    kubectl("create", "deployment", "pinned", "--image=lab.test/web", "--replicas=0")
    pin = {"spec": {"replicas": 1, "template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "w3"}}}}}
    kubectl("patch", "deployment", "pinned", "-p", json.dumps(pin))
    kubectl("rollout", "status", "deployment/pinned", "--timeout=2m")
    eventually(lambda: objects("pv")["db"]["status"]["phase"] == "Bound")
    assert_refused(attempt("remove_node", *ours(), nodes="w3"), "has its data on w3", "would stay Pending")
    play("reset", *ours(), nodes="w3", confirm="kubernetes", abandon_local_volumes=True, evict_unschedulable_pods=True)
    assert (sorted(node_states()), list(map(is_node, ("w2", "w3")))) == (["cp1", "w1", "w2"], [True, False])


def test_a_host_that_dies_as_it_is_removed_is_not_waited_for():
    kubectl("scale", "deployment/web", "--replicas=6")
    kubectl("rollout", "status", "deployment/web", "--timeout=2m")
    run, lines = start("remove_node", *only("cp1", "w1 w2"), nodes="w2", drain_timeout=100), []
    for line in run.stdout:
        lines.append(line)
        if "PLAY [Prepare the hosts]" in line:
            lab("power", "off", "w2")
    assert (run.wait(), "w2 died before it was reset" in "".join(lines)) == (0, True), "".join(lines[-40:])
    assert sorted(node_states()) == ["cp1", "w1"]
    assert "NodeRemoved" in kubectl("get", "events")


def test_reset_erases_our_etcd_data_and_no_other():
    play("reset", *only("cp1", "w1"), confirm="kubernetes")
    assert sh("cp1", f"find {DATA}", check=False) == ""
    assert sh("cp1", "cat /var/lib/etcd/member/db") == "precious"
    lab("power", "on", "w2")
    eventually(lambda: sh("w2", "systemctl is-active ssh", check=False) == "active")
    play("reset", *only("cp1", "w1 w2"), confirm="kubernetes")
    assert not is_node("w2")
