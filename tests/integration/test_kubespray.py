"""Takes over Kubespray's cluster of 3+1 hosts: an imitation, unless KUBESPRAY names a checkout. See docs/lab.md."""

import json
import os

import pytest
import real_kubespray
import yaml
from lab_adoption import only_an_inventory, processes, variables_file
from lab_checks import check_network, etcd_members, everywhere, leftovers, node_states
from lab_client import (
    ROOT,
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    lab,
    play,
    requests_from,
    running_lab,
    sh,
)

OLD, NEW = "1.33.4", "1.34.3"
SERVERS = ["cp1", "cp2", "cp3"]
HOSTS = [*SERVERS, "w1"]
ANYWHERE = {"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=3, workers=1, spares=2):
        yield


def kubelet_settings(name):
    return json.loads(kubectl("get", "--raw", f"/api/v1/nodes/{name}/proxy/configz"))["kubeletconfig"]


def proxied():
    return sh("w1", "grep -o 'server [0-9.]*:' /etc/nginx/nginx.conf | tr -d 'a-z: '").split()


def test_kubespray_builds_it():
    if os.environ.get("KUBESPRAY"):
        real_kubespray.install(OLD)
    else:
        layout = f"LAYOUT={ROOT}/tests/integration/layouts/kubespray.sh"
        lab("run", "--", "env", layout, str(ROOT / "tests/benchmarks/baseline.sh"), "bootstrap", OLD)


def test_before_adoption_a_job_says_what_it_needs():
    kubectl("apply", "-f", str(real_kubespray.POD_NETWORK))
    kubectl("-n", "kube-system", "rollout", "status", "daemonset/pod-network")
    kubectl("label", "--overwrite", "node/w1", "team=shop")
    deploy_web()
    kubectl("patch", "deployment/web", "-p", json.dumps({"spec": {"template": {"spec": {"tolerations": [ANYWHERE]}}}}))
    kubectl("rollout", "status", "deployment/web")
    assert_refused(attempt("configure", *only_an_inventory(adopted=False)), "Run slipway.kube.adopt")
    output = play("adopt", "--check", *only_an_inventory(adopted=False)).output
    assert all(words in output for words in ("become ours", "its API proxy stays yours", "slipway_move_etcd")), output
    assert (variables_file().exists(), everywhere("ls -d /opt/slipway /var/lib/slipway", HOSTS)) == (False, [""] * 4)


def test_adopt_restarts_nothing_and_finishes_after_a_kill():
    before = processes(HOSTS)
    with requests_from("w1") as load:
        kill_after("Set labels and taints", "adopt", *only_an_inventory(adopted=False), seconds=1.5)
        play("adopt", *only_an_inventory(adopted=False))
    assert (load[-1].startswith("Failed requests: 0 of"), processes(HOSTS)) == (True, before), load
    described = yaml.safe_load(variables_file().read_text())
    assert (described["slipway_api_proxy"], described["adopted_hosts"]["w1"]["labels"]) == (
        "localhost:6443",
        {"team": "shop"},
    )


def test_with_its_variables_nothing_changes():
    assert_refused(attempt("configure", *only_an_inventory(adopted=False)), "lacks the variables that adopt wrote")
    variables_file().write_text(variables_file().read_text() + "# mine\n")
    assert "adopted.yml.new" in play("adopt", *only_an_inventory(adopted=False)).output
    for job in ("configure", "bootstrap", "adopt"):
        run = play(job, *only_an_inventory())
        assert run.changed == 0, run


def test_a_kubelet_that_restarts_has_the_settings_that_it_had():
    before = {name: kubelet_settings(name) for name in ("cp2", "w1")}
    everywhere("systemctl restart kubelet", list(before))
    eventually(
        lambda: all(kubectl("get", "--raw", f"/api/v1/nodes/{name}/proxy/healthz", check=False) for name in before)
    )
    assert {name: kubelet_settings(name) for name in before} == before
    assert "--config=/var/lib/kubelet/config.yaml" in sh("w1", "pgrep -ax kubelet")


@pytest.mark.long
def test_hosts_join_and_the_proxies_learn_of_them():
    grown = only_an_inventory(["spare1"], ["spare2"])
    play("bootstrap", *grown)
    assert proxied() == ["10.77.0.11", "10.77.0.12", "10.77.0.13", "10.77.0.15"]
    assert "localhost:6443" in sh("spare2", "grep server: /etc/kubernetes/kubelet.conf")
    assert kubelet_settings("spare2")["maxPods"] == kubelet_settings("w1")["maxPods"]
    check_network()
    assert_refused(attempt("adopt", *grown, move_etcd=True), "spare1: runs no etcd")
    play("remove_node", *grown, nodes="spare1,spare2")
    assert proxied() == ["10.77.0.11", "10.77.0.12", "10.77.0.13"]
    assert "kube-apiserver-spare1" not in kubectl("get", "pods", "-n", "kube-system")


@pytest.mark.long
def test_etcd_moves_into_static_pods_and_finishes_after_a_kill():
    kubectl("create", "configmap", "before-the-move")
    kubesprays_tokens = set(leftovers())
    kill_after("Verify cp1", "adopt", *only_an_inventory(), seconds=10, move_etcd=True)
    assert_refused(attempt("configure", *only_an_inventory()), "move of etcd that is unfinished")
    play("adopt", *only_an_inventory(), move_etcd=True)
    old = "readlink /etc/systemd/system/etcd.service; grep ssl/etcd/ssl /etc/kubernetes/manifests/*"
    assert everywhere(old, SERVERS) == ["/dev/null"] * 3
    assert (etcd_members("cp1"), "before-the-move" in kubectl("get", "configmaps")) == (SERVERS, True)
    assert (play("configure", *only_an_inventory()).changed, set(leftovers()) - kubesprays_tokens) == (0, set())


@pytest.mark.long
def test_the_first_host_is_replaced_though_it_was_the_endpoint():
    play("remove_node", *only_an_inventory(), nodes="cp1")
    assert sh("cp1", "grep -rl 'PRIVATE KEY' /etc/ssl/etcd /etc/kubernetes", check=False) == ""
    assert "https://10.77.0.12:6443" in kubectl("-n", "kube-public", "get", "configmap/cluster-info", "-o=yaml")
    lab("reinstall", "cp1")
    play("bootstrap", *only_an_inventory())
    assert (sorted(etcd_members("cp1")), node_states()) == (SERVERS, dict.fromkeys(HOSTS, f"Ready v{OLD}"))


@pytest.mark.long
def test_a_worker_joins_again_with_its_proxy():
    sh("w1", "rm /var/lib/kubelet/pki/kubelet-client-*; systemctl restart kubelet")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    play("remediate", *only_an_inventory(), repair_ladder=["rejoin"], unhealthy_after=0, max_unhealthy="100%")
    assert (node_states()["w1"], "team=shop" in kubectl("get", "node/w1", "--show-labels")) == (f"Ready v{OLD}", True)
    assert "localhost:6443" in sh("w1", "grep server: /etc/kubernetes/kubelet.conf")


@pytest.mark.long
def test_it_is_upgraded():
    play("upgrade", *only_an_inventory(), version=NEW)
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{NEW}")
    assert play("configure", *only_an_inventory()).changed == 0


@pytest.mark.long
def test_it_is_restored_on_fresh_hosts():
    backups = str(beside_the_inventory("backups"))
    play("backup", *only_an_inventory(), backup_dir=backups)
    for host in SERVERS:
        lab("reinstall", host)
    play("restore", *only_an_inventory(), backup_dir=backups, confirm="kubernetes")
    assert "before-the-move" in kubectl("get", "configmaps")
    check_network()


@pytest.mark.long
def test_it_is_hardened_and_gets_new_keys():
    play("configure", *only_an_inventory(), hardening=True)
    play("rotate", *only_an_inventory(), hardening=True, rotate="service_account_key,ca")
    check_network()
    assert play("configure", *only_an_inventory(), hardening=True).changed == 0


@pytest.mark.long
def test_it_is_reset():
    play("reset", *only_an_inventory(), confirm="kubernetes")
    assert (
        everywhere("pgrep -x 'kube.*|pause|nginx'; ls -d /etc/kubernetes /var/lib/slipway /opt/slipway", HOSTS)
        == [""] * 4
    )
