"""Breaks the nodes of a 3+3 cluster in each way that the ladder has a step for. Run by `make lab-test-long`."""

import json
import re
import stat
import threading

import lab_machines
import pytest
from lab_checks import leftovers, node_states, started
from lab_client import (
    LAB,
    ROOT,
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    kill,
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

pytestmark = pytest.mark.long
WORKERS = ["w1", "w2", "w3"]
AT_ONCE = {"unhealthy_after": 0, "repair_cooldown": 0}
FENCE = str(ROOT / "tests/lab/fence.yml")


@pytest.fixture(scope="module", autouse=True)
def kubeconfig(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("repair") / "admin.conf")
    with running_lab(control_planes=3, workers=3):
        play("bootstrap", version="1.34.3", kubeconfig=path, kubeadm_config=quick_to_notice())
        deploy_web()
        yield path


@pytest.fixture(autouse=True)
def no_history():
    yield
    kubectl("annotate", "nodes", "--all", "slipway.kube/repair-")
    kubectl("delete", "configmap/slipway-repairs", "-n", "kube-system", "--ignore-not-found")


def await_down(*names):
    eventually(lambda: all(node_states()[name].startswith("NotReady") for name in names))


def stop_kubelet(name):
    sh(name, "systemctl stop kubelet")
    await_down(name)


def assert_all_well():
    assert {state.split()[0] for state in node_states().values()} == {"Ready"}
    assert leftovers() == []


def history(name):
    return json.loads(objects("nodes")[name]["metadata"]["annotations"]["slipway.kube/repair"])


def boot(name):
    return sh(name, "cat /proc/sys/kernel/random/boot_id")


def test_a_healthy_cluster_gets_no_change_and_no_ssh(kubeconfig):
    run = play("remediate", "-vvv", kubeconfig=kubeconfig)
    assert "6 of 6 healthy" in run.output
    assert (run.changed, "SSH:" in run.output) == (0, False)


def test_machines_are_deleted_or_handed_over_one_at_a_time(kubeconfig):
    def deleting():
        return [name for name, each in objects("machines").items() if "deletionTimestamp" in each["metadata"]]

    def remediate(check):
        return play("remediate", kubeconfig=kubeconfig, health_checks=[check])

    lab_machines.install()
    for name, node in (("m3", "w3"), ("gone-a", "a"), ("gone-b", "b")):
        lab_machines.machine(name, node)
    lab_machines.machine("gone-c", "c", owner="KubeadmControlPlane")
    check = lab_machines.health_check()
    lab_machines.hand_to_cluster_api(check)
    assert "already runs this check" in remediate(check).output
    assert deleting() == []
    kubectl("delete", "machinehealthcheck", "machines")

    template = {"apiVersion": "lab.test/v1", "kind": "KickTemplate", "name": "hard"}
    templated = lab_machines.health_check(remediation={"templateRef": template})
    assert "Machine gone-c was skipped: it is owned by a KubeadmControlPlane" in remediate(templated).output
    ((first, request),) = objects("kicks").items()
    assert (request["spec"], request["metadata"]["ownerReferences"][0]["name"]) == ({"force": 11}, first)
    assert remediate(templated).changed == 0
    lab_machines.machine(first, "w1")
    remediate(templated)
    (second,) = objects("kicks")
    assert ({first, second}, deleting()) == ({"gone-a", "gone-b"}, [])

    remediate(check)
    lab_machines.machine(first, first.removeprefix("gone-"))
    waiting = remediate(check)
    assert f"Machine {first} must wait" in waiting.output, waiting
    assert deleting() == [second]


def is_shielded():
    return "cluster.x-k8s.io/skip-remediation" in objects("machines")["m3"]["metadata"].get("annotations", {})


def test_a_stopped_kubelet_and_a_hung_containerd(kubeconfig, tmp_path):
    sh("w2", "pkill -STOP -x containerd")
    stop_kubelet("w1")
    await_down("w2")
    listed = play("remediate", "--check", **AT_ONCE, kubeconfig=kubeconfig)
    assert "Repair w1: save evidence, restart what is dead. If need be: drain and reboot, give up." in listed.output
    assert sh("w1", "systemctl is-active kubelet", check=False) == "inactive"
    before = started("w1", "containerd")
    run = play("remediate", **AT_ONCE, kubeconfig=kubeconfig, report_dir=str(tmp_path))
    assert 'w1, restart: Restarted kubelet."' in run.output, run
    assert "w2, restart: Restarted containerd" in run.output, run
    assert started("w1", "containerd") == before
    assert_all_well()
    evidence = next(tmp_path.glob("kubernetes/evidence/w1-*.txt"))
    assert stat.S_IMODE(evidence.stat().st_mode) == 0o600
    assert all(part in evidence.read_text() for part in ("Ready Unknown", "inactive (dead)", "MemAvailable", "Inodes"))
    assert "MemAvailable" in sh("w1", "cat /var/log/slipway/evidence-*")


def test_a_corrupted_unit_and_a_deleted_node():
    sh(
        "w1",
        "echo garbage >/etc/systemd/system/kubelet.service; systemctl daemon-reload; systemctl stop kubelet || true",
    )
    kubectl("delete", "node", "w2")
    await_down("w1")
    run = play("remediate", **AT_ONCE, kubeconfig="/nonexistent/admin.conf")
    assert "Put back its configuration" in run.output, run
    assert sorted(node_states()) == ["cp1", "cp2", "cp3", *WORKERS]
    assert (history("w1")["cured_by"], history("w2")["cured_by"]) == ("restart", "restart")
    assert_all_well()


def test_a_node_that_breaks_again_is_rebooted_then_given_up():
    limits = {**AT_ONCE, "repair_limit": 2}
    first_boot = boot("w3")
    stop_kubelet("w3")
    play("remediate", **limits)
    stop_kubelet("w3")
    resting = play("remediate", unhealthy_after=0)
    assert (resting.changed, "slipway_repair_cooldown" in resting.output) == (0, True), resting
    assert boot("w3") == first_boot
    kill_after("Note the reboot", "remediate", seconds=2, **limits)
    assert is_shielded()
    play("remediate", **limits)
    assert not is_shielded()
    assert boot("w3") != first_boot
    assert (history("w3")["cured_by"], history("w3")["attempts"]) == ("reboot", 2)
    assert_all_well()
    stop_kubelet("w3")
    assert_refused(attempt("remediate", **limits), "w3 is given up", "after 2 repairs")
    again = attempt("remediate", **limits)
    assert_refused(again, "it was given up at")
    assert again.changed == 0
    sh("w3", "systemctl start kubelet")
    eventually(lambda: node_states()["w3"].startswith("Ready,SchedulingDisabled"))
    assert "Uncordon it" in play("remediate", **limits).output
    kubectl("uncordon", "w3")
    play("remediate", **limits)
    assert "slipway.kube/repair" not in objects("nodes")["w3"]["metadata"]["annotations"]


def test_a_host_that_is_off_is_fenced_and_loses_its_taint(tmp_path):
    kubectl("run", "pinned", "--image=lab.test/web", '--overrides={"spec": {"nodeName": "w1"}}')
    kubectl("wait", "pod/pinned", "--for=condition=Ready")
    lab("power", "off", "w1")
    await_down("w1")
    unsure = tmp_path / "unsure.yml"
    unsure.write_text("- ansible.builtin.debug: {msg: 'asked for {{ slipway_power }}'}\n")
    run = attempt("remediate", **AT_ONCE, fence=str(unsure), repair_timeout=1)
    assert_refused(run, "asked for off", "not confirmed off", "w1 is given up")
    assert "The step fence did not cure it." in kubectl("get", "events", "--field-selector=reason=RepairFailed")
    assert "out-of-service" not in json.dumps(objects("nodes")["w1"]["spec"])
    kubectl("uncordon", "w1")
    play("remediate", **AT_ONCE, fence=FENCE)
    # Only the taint makes Kubernetes delete a pod of a dead kubelet this soon.
    assert "pinned" not in objects("pods")
    assert "out-of-service" not in json.dumps(objects("nodes")["w1"]["spec"])
    assert_all_well()


def test_a_node_that_lost_its_identity_joins_again():
    flags = "/var/lib/kubelet/kubeadm-flags.env"
    before = sorted(re.findall(r'--[^ "]+', sh("w2", f"cat {flags}")))
    sh("w2", "echo 'maxPods: 77' >> /var/lib/kubelet/config.yaml")
    sh("w2", f"systemctl stop kubelet; rm -r /var/lib/kubelet/pki {flags}; systemctl start kubelet")
    await_down("w2")
    edit = {"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": [{"name": "v", "value": "4"}]}}
    run = play("remediate", "-vvv", **AT_ONCE, repair_ladder="rejoin", kubeadm_config=[edit])
    assert sorted(re.findall(r'--[^ "]+', sh("w2", f"cat {flags}"))) == before
    assert not re.search(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|PRIVATE KEY|LS0tLS1CRUdJTi", run.output)
    assert history("w2")["cured_by"] == "rejoin"
    eventually(lambda: objects("nodes")["w2"]["status"]["capacity"]["pods"] == "77")
    assert_all_well()


def test_a_power_cut_during_a_rejoin_loses_no_edit():
    sh("w3", "echo 'maxPods: 66' >> /var/lib/kubelet/config.yaml")
    sh("w3", "systemctl stop kubelet; rm -r /var/lib/kubelet/pki; systemctl start kubelet")
    await_down("w3")
    run = start("remediate", **AT_ONCE, repair_ladder="rejoin")
    reader = threading.Thread(target=run.stdout.read)
    reader.start()
    # kubeadm is held, so that the cut comes while the kubelet runs with the cluster's file.
    joined = "until test -e /etc/kubernetes/bootstrap-kubelet.conf && test -e /var/lib/kubelet/pki/kubelet.crt"
    sh("w3", f"timeout 200 sh -c '{joined}; do sleep 0.02; done' && systemctl kill -s STOP slipway-kubeadm")
    kill(run)
    reader.join()
    eventually(lambda: node_states()["w3"].startswith("Ready"))
    assert "maxPods: 66" not in sh("w3", "cat /var/lib/kubelet/config.yaml")
    lab("power", "off", "w3")
    lab("power", "on", "w3")
    eventually(lambda: "maxPods: 66" in sh("w3", "cat /var/lib/kubelet/config.yaml"))
    eventually(lambda: node_states()["w3"].startswith("Ready"))
    play("remediate", break_lock=True)
    eventually(lambda: objects("nodes")["w3"]["status"]["capacity"]["pods"] == "66")
    assert_all_well()


def test_a_node_that_a_hand_edit_broke_joins_again_and_the_edit_is_saved():
    sh("w1", "echo 'cpuManagerPolicy: bogus' >> /var/lib/kubelet/config.yaml; systemctl restart kubelet")
    await_down("w1")
    run = play("remediate", **AT_ONCE, repair_ladder="rejoin")
    assert "did not work with its own config.yaml" in run.output
    assert "bogus" in sh("w1", "cat /var/log/slipway/kubelet-config-before-rejoin.yaml")
    assert "bogus" not in sh("w1", "cat /var/lib/kubelet/config.yaml")
    assert_all_well()


def test_over_the_limit_nothing_is_touched(tmp_path):
    check = tmp_path / "workers.yml"
    check.write_text("""
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
metadata: {name: workers}
spec:
  selector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}
  maxUnhealthy: 40%
  unhealthyConditions: [{type: Ready, status: Unknown, timeout: 0s}, {type: Ready, status: False, timeout: 0s}]
""")
    before = {name: (boot(name), started(name, "kubelet")) for name in WORKERS}
    for name in WORKERS:
        lab("partition", name)
    await_down(*WORKERS)
    run = play("remediate", health_checks=str(check), fence=FENCE)
    assert (run.changed, "3 of 3 targets are not healthy" in run.output) == (0, True), run
    assert "maxUnhealthy 40% allows 1" in kubectl("get", "events", "--field-selector=reason=RemediationRestricted")
    assert {name: (boot(name), started(name, "kubelet")) for name in WORKERS} == before
    for name in WORKERS:
        lab("heal", name)
    eventually(lambda: all(state.startswith("Ready") for state in node_states().values()))
    assert_all_well()


def test_an_upgrade_shields_its_machine(tmp_path):
    hook = tmp_path / "hook.yml"
    look = f"{LAB} kubectl get machine m3 -o yaml >{tmp_path}/seen"
    hook.write_text(json.dumps([{"ansible.builtin.shell": look, "delegate_to": "localhost"}]))
    newer = json.loads(lab("offers"))["containerd"][-1]
    play("upgrade", "--limit=w3", version="1.34.3", containerd_version=newer, after_node=str(hook))
    assert "skip-remediation: slipway.kube" in (tmp_path / "seen").read_text()
    assert not is_shielded()


def test_the_control_plane_needs_its_gate_and_its_quorum():
    gate = {**AT_ONCE, "remediate_control_plane": True}
    stop_kubelet("cp2")
    alone = play("remediate", **AT_ONCE)
    assert (alone.changed, "cp2 was left alone: it is a control-plane node" in alone.output) == (0, True), alone
    sh("cp3", "pkill -STOP -x etcd")
    eventually(lambda: kubectl("get", "--raw", "/readyz", "--request-timeout=2s", check=False) == "ok")
    refused = attempt("remediate", "--limit=cp2", **gate)
    sh("cp3", "pkill -CONT -x etcd")
    assert_refused(refused, "1 of etcd's 3 members would work, and quorum needs 2. Down: cp3.")
    assert sh("cp2", "systemctl is-active kubelet", check=False) == "inactive"
    eventually(lambda: attempt("remediate", "--check", **gate).status == 0)
    play("remediate", **gate)
    assert_all_well()


def test_a_node_whose_kubelet_stopped_is_removed_only_with_consent_for_its_pods():
    """They still run, and the reset would erase them."""
    image = objects("deployments")["web"]["spec"]["template"]["spec"]["containers"][0]["image"]
    kubectl("run", "lonely", f"--image={image}", '--overrides={"spec": {"nodeName": "w1"}}')
    stop_kubelet("w1")
    assert_refused(attempt("remove_node", nodes="w1"), "default/lonely", "slipway_evict_bare_pods")
    assert sh("w1", "ls /etc/kubernetes/kubelet.conf")
    play("remove_node", nodes="w1", evict_bare_pods=True)
    assert "w1" not in node_states()
    assert sh("w1", "ls -d /etc/kubernetes", check=False) == ""
    assert_all_well()
