"""Takes over a cluster of 1+1 hosts that plain kubeadm made from packages, and that was edited by hand since."""

import json

import pytest
import real_kubespray
from lab_adoption import only_an_inventory, processes, variables_file
from lab_checks import check_network, everywhere, node_states, started
from lab_client import ROOT, assert_refused, attempt, eventually, kubectl, lab, objects, play, running_lab, sh
from lab_packages import publish_kubernetes

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"
HOSTS = ["cp1", "w1"]
PLANTED = "planted-secret"
EDITS = f"""
cd /etc/kubernetes/manifests
sed -i 's/--bind-address=127.0.0.1/--bind-address=0.0.0.0/; s/cpu: 100m/cpu: 150m/' kube-scheduler.yaml
sed -i 's|^    image:|    env: [{{name: CLOUD_TOKEN, value: {PLANTED}}}]\\n&|' kube-controller-manager.yaml
mkdir -p /etc/audit.d
echo '{{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{{"level": "None"}}]}}' >/etc/audit.d/policy
sed -i -e 's|^    - kube-apiserver|&\\n    - --audit-policy-file=/etc/audit.d/policy\\n    - "--bind-address=::"|' \\
  -e 's|^    volumeMounts:|&\\n    - {{name: audit, mountPath: /etc/audit.d}}|' \\
  -e 's|^  volumes:|&\\n  - {{name: audit, hostPath: {{path: /etc/audit.d}}}}|' kube-apiserver.yaml
sysctl -w net.ipv6.conf.all.disable_ipv6=1
"""


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=1, spares=1):
        yield


def is_settled():
    pods = kubectl("get", "pods", "-A", "-o=json", check=False)
    return all(each in pods for each in ("audit-policy", PLANTED, "150m")) and '"ready": false' not in pods


def test_kubeadm_builds_it_and_it_is_edited_by_hand():
    for version in (OLD, NEW):
        publish_kubernetes(version)
    lab(
        "run",
        "--",
        "env",
        f"LAYOUT={ROOT}/tests/integration/layouts/by_hand.sh",
        str(ROOT / "tests/benchmarks/baseline.sh"),
        "bootstrap",
        OLD,
    )
    kubectl("apply", "-f", str(real_kubespray.POD_NETWORK))
    kubectl("taint", "node", "w1", "team=shop:PreferNoSchedule")
    sh("w1", "sed -i 's/^syncFrequency:.*/syncFrequency: 11s/' /var/lib/kubelet/config.yaml")
    sh("w1", "echo KUBELET_EXTRA_ARGS=--max-pods=77 >/etc/default/kubelet; systemctl restart kubelet")
    sh(
        "cp1",
        "sed -i s/v1.33/v1.34/ /etc/apt/sources.list.d/kubernetes.list; apt-get update; apt-get install -y kubeadm",
    )
    assert "ManifestEdits" not in play("plan", *only_an_inventory(adopted=False), version=NEW).output
    sh("cp1", EDITS)
    eventually(is_settled, 240)


def test_every_obstacle_is_named_at_once():
    sh("cp1", "cd /etc/kubernetes/manifests; cp kube-scheduler.yaml kube-scheduler.yaml.bak")
    sh("w1", "sed -i s/77/78/ /etc/default/kubelet; sed -i 's/=--max/=--v=1 --max/' /etc/default/kubelet")
    run = attempt("adopt", "--check", *only_an_inventory(adopted=False))
    sh("cp1", "rm /etc/kubernetes/manifests/*.bak; touch /etc/kubernetes/manifests/*")
    sh("w1", "echo KUBELET_EXTRA_ARGS=--max-pods=77 >/etc/default/kubelet")
    assert_refused(run, "kube-scheduler.yaml.bak", "KUBELET_EXTRA_ARGS has --v, --max-pods")
    eventually(lambda: is_settled() and attempt("adopt", "--check", *only_an_inventory(adopted=False)).status == 0)


def test_adopt_keeps_the_edits_and_restarts_nothing():
    before = processes(HOSTS)
    run = play("adopt", "-vvv", "--diff", *only_an_inventory(adopted=False))
    described = variables_file().read_text()
    assert all(each in described for each in ("audit-policy-file", "150m", "PreferNoSchedule", "registry.k8s.io"))
    assert PLANTED not in described + run.output + kubectl("get", "configmaps", "-A", "-o=json")
    for job in ("configure", "bootstrap"):
        run = play(job, *only_an_inventory())
        assert run.changed == 0, run
    assert processes(HOSTS) == before


def test_a_new_setting_and_the_agent_reach_it():
    variables_file().write_text(
        variables_file()
        .read_text()
        .replace("- kind: KubeletConfiguration", "- kind: KubeletConfiguration\n  podsPerCore: 90")
    )
    runtime = started("w1", "containerd")
    play("configure", *only_an_inventory(), agent=True)
    settings = json.loads(kubectl("get", "--raw", "/api/v1/nodes/w1/proxy/configz"))["kubeletconfig"]
    assert [settings[name] for name in ("podsPerCore", "maxPods", "syncFrequency")] == [90, 77, "11s"]
    assert ("/usr/local/bin/kubelet" in sh("w1", "pgrep -ax kubelet"), started("w1", "containerd")) == (True, runtime)
    sh("w1", "rm /etc/sysctl.d/90-slipway.conf")
    eventually(lambda: sh("w1", "ls /etc/sysctl.d/90-slipway.conf", check=False))


def test_a_second_control_plane_host_joins_with_the_same_edits():
    play("bootstrap", *only_an_inventory(["spare1"]), agent=True)
    pods = {name: json.dumps(pod) for name, pod in objects("pods", "-n", "kube-system").items()}
    assert "audit-policy-file" in pods["kube-apiserver-spare1"]
    assert (PLANTED in pods["kube-controller-manager-spare1"], "150m" in pods["kube-scheduler-spare1"]) == (True, True)
    assert set(node_states().values()) == {f"Ready v{OLD}"}
    check_network()


def test_it_is_upgraded_with_its_edits_and_reset():
    play("remove_node", *only_an_inventory(["spare1"]), nodes="spare1", agent=True)
    assert "kube-apiserver-spare1" not in objects("pods", "-n", "kube-system")
    play("upgrade", *only_an_inventory(), version=NEW, agent=True)
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{NEW}")
    eventually(is_settled)
    assert "No drift on 2 nodes" in play("status", *only_an_inventory(), agent=True).output
    play("reset", *only_an_inventory(), confirm="kubernetes")
    assert everywhere("pgrep -x 'kube.*|pause'; ls -d /var/lib/slipway /opt/slipway", HOSTS) == ["", ""]
