"""`patch`, and `configure` on the control plane, with 3+3 hosts. Run by `make lab-test-long`."""

import json
import platform
import re

import pytest
from lab_checks import boots, everywhere, leftovers, node_states
from lab_client import (
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    objects,
    play,
    requests_from,
    running_lab,
    sh,
)
from lab_configs import file, kubeadm_config, os_configs, static_pod
from lab_packages import SOURCE, publish_package

pytestmark = pytest.mark.long
VERSION = "1.34.3"
SERVERS, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2", "w3"]
HOSTS = [*SERVERS, *WORKERS]
ASKS_FOR_A_REBOOT = {"DEBIAN/postinst": "#!/bin/sh\n[ -z $2 ] || touch /run/reboot-required\n"}
# Like an image-based system's updater, it reboots by itself, and the new version is there after the boot.
UPDATER = """#!/bin/sh
printf '%s\\n' "$@" >/var/tmp/arguments
[ -e /var/tmp/tried ] || { touch /var/tmp/tried; echo 'Network problems'; exit 3; }
[ -e /var/tmp/broken ] || echo "PRETTY_NAME=\\"Lab $1\\"" >/usr/lib/os-release
systemctl reboot; sleep 60
"""


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=3, workers=3):
        yield


def test_a_cluster_with_a_static_pod_is_built():
    play("bootstrap", version=VERSION, os_configs=os_configs(static_pod("1")))
    deploy_web()
    assert "No drift on 6 nodes." in play("status", os_configs=os_configs(static_pod("1"))).output
    assert "has nothing to change" in play("patch").output


def test_a_static_pod_rolls_one_control_plane_node_at_a_time():
    play("configure", os_configs=os_configs(static_pod("2")), max_unavailable="100%")
    pods = objects("pods")
    assert [pods[f"mine-{host}"]["spec"]["containers"][0]["env"][1]["value"] for host in HOSTS] == ["2"] * 6
    written = everywhere("date -u -r /etc/kubernetes/manifests/mine.yaml +%FT%TZ", SERVERS)
    conditions = (each for host in SERVERS for each in pods[f"mine-{host}"]["status"]["conditions"])
    ready = [each["lastTransitionTime"] for each in conditions if each["type"] == "Ready"]
    assert written[0] <= ready[0] < written[1] <= ready[1] < written[2] <= ready[2]
    play("configure", max_unavailable="100%")


def api_server_flags():
    pods = objects("pods", "-n", "kube-system", "-l", "component=kube-apiserver")
    return [" ".join(pods[f"kube-apiserver-{host}"]["spec"]["containers"][0]["command"]) for host in SERVERS]


def test_an_api_server_that_does_not_return_is_rolled_back():
    before = everywhere("cat /etc/kubernetes/manifests/*", SERVERS)
    cluster = {"apiServer": {"extraArgs": [{"name": "no-such-flag", "value": "1"}]}}
    assert_refused(attempt("configure", kubeadm_config=kubeadm_config(cluster)), "unknown flag", "was rolled back")
    assert everywhere("cat /etc/kubernetes/manifests/*", SERVERS) == before


def test_flags_and_a_new_certificate_name_roll_through_the_control_plane():
    cluster = {
        "apiServer": {"certSANs": ["api.example.com"], "extraArgs": [{"name": "audit-log-maxage", "value": "30"}]},
        "scheduler": {"extraArgs": [{"name": "v", "value": "2"}]},
        "etcd": {
            "local": {
                "extraArgs": [{"name": "snapshot-count", "value": "9000"}],
                "serverCertSANs": ["etcd.example.com"],
            }
        },
    }
    kill_after("Check the lock. Next: batch 2", "configure", seconds=8, kubeadm_config=kubeadm_config(cluster))
    play("configure", kubeadm_config=kubeadm_config(cluster))
    assert all("--audit-log-maxage=30" in flags for flags in api_server_flags())
    ask = "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 get --raw /readyz"
    assert everywhere(f"{ask} --tls-server-name=api.example.com", SERVERS) == ["ok"] * 3
    assert everywhere("grep -c snapshot-count=9000 /etc/kubernetes/manifests/etcd.yaml", SERVERS) == ["1"] * 3
    assert "api.example.com" in kubectl("get", "-n", "kube-system", "configmap/kubeadm-config", "-o", "yaml")
    assert play("configure", kubeadm_config=kubeadm_config(cluster)).changed == 0
    assert "hand edits" not in attempt("plan", version=VERSION, containerd_version="2.1.9").output
    cluster["apiServer"].pop("certSANs")
    play("configure", kubeadm_config=kubeadm_config(cluster))
    assert everywhere(f"{ask} --tls-server-name=api.example.com", SERVERS) == [""] * 3


def versions(package):
    return everywhere(f"dpkg-query -W -f '${{Version}}' {package}", HOSTS)


def test_an_update_that_needs_no_reboot_gets_none_and_kubernetes_is_held():
    for name in ("tool", "core", "kubelet"):
        publish_package(name, "1")
    install = (
        f"echo '{SOURCE}' >/etc/apt/sources.list.d/extra.list; apt-get update; apt-get install -y tool core kubelet"
    )
    everywhere(install, HOSTS)
    for name in ("tool", "kubelet"):
        publish_package(name, "2")
    before = boots(HOSTS)
    output = play("patch", "--check").output
    assert "drain, update tool, and reboot if that needs it" in output, output
    assert "patch leaves kubelet as it is" in output
    assert versions("tool") == ["1"] * 6
    play("patch", "--limit=w1")
    assert (versions("tool"), versions("kubelet")) == (["1", "1", "1", "2", "1", "1"], ["1"] * 6)
    assert boots(HOSTS) == before


def test_all_nodes_reboot_and_no_request_fails():
    publish_package("core", "3", ASKS_FOR_A_REBOOT)
    count = "journalctl --list-boots --quiet | wc -l"
    before, counts = boots(HOSTS), everywhere(count, HOSTS)
    # The client is on a node, so it moves before that node's turn.
    with requests_from("cp3") as first:
        kill_after("Reboot cp1", "patch", "--limit=!cp3")
        eventually(lambda: boots(["cp1"])["cp1"] not in ("", before["cp1"]) and sh("cp1", "pgrep sshd", check=False))
        play("patch", "--limit=!cp3")
    with requests_from("cp1") as second:
        play("patch")
    print(first, second)
    assert all(re.fullmatch(r"Failed requests: 0 of \d{3,}", line) for line in (*first, *second)), (first, second)
    assert not set(boots(HOSTS).items()) & set(before.items())
    assert everywhere(count, HOSTS) == [str(int(each) + 1) for each in counts]
    assert (versions("core"), versions("tool"), versions("kubelet")) == (["3"] * 6, ["2"] * 6, ["1"] * 6)
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{VERSION}")
    assert leftovers() == []
    assert play("patch").changed == 0


def test_a_host_that_comes_back_on_the_old_kernel_stops_the_rollout():
    publish_package("tool", "3", {f"boot/vmlinuz-99.{platform.release()}": ""})
    assert_refused(attempt("patch"), "w1: The update was rolled back: the host came back on kernel", "and not 99")
    assert versions("tool") == ["2", "2", "2", "3", "2", "2"]
    assert leftovers() == ["w1"]
    sh("w1", "rm /var/lib/slipway/os-update.json")
    play("patch", "--limit=w1")
    assert leftovers() == []


def test_a_service_that_still_runs_an_updated_binary_gets_a_reboot():
    publish_package("tool", "4", {"usr/bin/own-daemon": "4"})
    sh("w2", "cp /bin/sleep /usr/bin/own-daemon; systemd-run /usr/bin/own-daemon 999")
    before = boots(["w1", "w2"])
    play("patch", "--limit=w1,w2")
    assert [name for name, boot in boots(["w1", "w2"]).items() if boot != before[name]] == ["w2"]


def test_the_configurations_own_command_updates_or_is_reported_as_rolled_back():
    arguments = ["14.1", "$HOME %n `id` a b"]
    configs = os_configs(
        file("/opt/bin/update", UPDATER, 0o755),
        spec={"inPlaceUpdates": {"operatingSystemVersion": "14.1.0", "kubelet": VERSION}},
        status={"inPlaceUpdates": {"osUpdate": {"command": "/opt/bin/update", "args": arguments}}},
    )
    limit = "--limit=w1,w2"
    assert_refused(attempt("patch", limit, os_configs=configs), "run slipway.kube.configure first")
    play("configure", limit, os_configs=configs)
    sh("w1", "touch /var/tmp/broken")
    sh("w2", "touch /var/tmp/tried")
    assert_refused(attempt("patch", limit, os_configs=configs), "came back on version 13, and not 14.1.0")
    assert everywhere("cat /var/tmp/arguments", ["w1", "w2"]) == ["\n".join(arguments), ""]
    sh("w1", "rm /var/tmp/broken")
    play("patch", limit, os_configs=configs)
    nodes = json.loads(kubectl("get", "nodes", "w1", "w2", "-o", "json"))["items"]
    assert [node["status"]["nodeInfo"]["osImage"] for node in nodes] == ["Lab 14.1"] * 2
    assert play("patch", limit, os_configs=configs).changed == 0
