import json
import os
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.install import packages
from ansible_collections.slipway.kube.plugins.module_utils._node.repair import reset

BUILT = {"versions": {"kubeadm": "1.34.3"}, "runtime_source": "upstream", "pod_network": "routes"}
RECORD = {"/etc/slipway/node.json": json.dumps(BUILT)}
ETCD = "/etc/kubernetes/manifests/etcd.yaml"


def test_a_host_that_never_was_a_node_loses_nothing(host):
    host.write(theirs := {"/var/lib/etcd/member/db": "", "/var/lib/containerd/x": "", "/etc/cni/net.d/own.conf": ""})
    assert reset.reset() == []
    assert all(map(os.path.exists, theirs))


def test_only_etcds_own_data_goes_from_the_folder_that_its_pod_names(host):
    kept = {"/data/notes": "", "/var/lib/etcd/member/db": ""}
    host.write({**RECORD, **kept, ETCD: "# - --data-dir=/var/lib/etcd\n- --data-dir=/data\n", "/data/member/db": ""})
    reset.erase_node()
    assert all(map(os.path.exists, kept))
    assert not any(map(os.path.exists, ("/data/member", "/etc/kubernetes")))


def test_only_the_pods_logs_go_from_the_kubelets_own_log_folder(host):
    logs = [
        f"/logs/kube-system_etcd-cp1_{'a' * 32}/etcd/0.log",
        "/logs/shop_web_0b1c2d3e-0b1c-2d3e-4f50-0b1c2d3e4f50/web/1.log.20260101-120000.gz",
    ]
    kept = ["/logs/my_own_notes/today/0.log", f"/logs/pg_backup_{'b' * 32}/base/dump.sql", "/srv/data/db/01.log"]
    config = "/var/lib/kubelet/config.yaml"
    host.write({**RECORD, config: "podLogsDir: /logs", **dict.fromkeys([*logs, *kept], "")})
    os.symlink("/srv/data", f"/logs/linked_pod_{'c' * 32}")
    host.answer("cleanup-node", lambda: os.unlink(config), status=1)
    with pytest.raises(SlipwayError, match="reset phase"):
        reset.erase_node()
    host.answer("cleanup-node")
    reset.erase_node()
    assert list(filter(os.path.exists, [*logs, *kept])) == kept
    assert [name.split("_")[0] for name in sorted(os.listdir("/logs"))] == ["linked", "my", "pg"]


def test_a_reset_that_is_cut_short_still_finds_etcds_data(host):
    host.write({**RECORD, ETCD: "- --data-dir=/data\n", "/data/member/db": "", "/var/lib/kubelet/config.yaml": ""})
    host.answer("cleanup-node", lambda: os.unlink(ETCD), status=1)
    with pytest.raises(SlipwayError, match="reset phase"):
        reset.erase_node()
    host.answer("cleanup-node")
    reset.erase_node()
    assert not os.path.exists("/data")


def test_a_volume_that_cannot_be_unmounted_is_not_reached_into(host):
    data = "/var/lib/kubelet/pods/a volume/data"
    host.write({**RECORD, data: "", "/proc/self/mounts": r"nfs /var/lib/kubelet/pods/a\040volume nfs rw 0 0"})
    with pytest.raises(SlipwayError, match="a volume cannot be unmounted"):
        reset.erase_node()
    assert (os.path.exists(data), host.commands("cleanup-node")) == (True, [])


def test_only_kubernetes_shims_and_their_children_are_killed(host):
    processes = {2: ("containerd-shim\0k8s.io", 1), 3: ("pause", 2), 4: ("containerd-shim\0moby", 1), 5: ("db", 4)}
    for pid, (command, parent) in processes.items():
        host.write({f"/proc/{pid}/cmdline": command, f"/proc/{pid}/stat": f"{pid} (a) b) S {parent}"})
    host.write(RECORD)
    reset.erase_node()
    assert sorted(host.killed) == [2, 3]


def test_a_containerd_that_was_there_before_keeps_its_data(host):
    host.install("containerd")
    host.write({**RECORD, "/var/lib/containerd/image": ""})
    reset.erase_node()
    assert os.path.exists("/var/lib/containerd/image")


def test_a_node_that_we_did_not_build_keeps_its_binaries_and_network(host):
    host.write({"/etc/kubernetes/kubelet.conf": "", "/etc/kubernetes/tmp/db": "", "/etc/cni/net.d/own.conf": ""})
    assert "did not put them there" in reset.reset()[0]
    assert (os.listdir("/etc/kubernetes"), os.listdir("/etc/cni/net.d")) == ([], ["own.conf"])


def test_only_the_packages_and_plugins_that_we_brought_are_removed(host):
    installed = ["bash"]
    host.install("apt-get")
    host.write({"/usr/lib/cni/loopback": "", "/usr/lib/cni/bridge": "ours", "/opt/cni/bin/bridge": "theirs"})
    host.answer("dpkg-query", lambda: "".join(f"installed {name}\n" for name in installed))
    host.answer("apt-get install", lambda: installed.extend(["haproxy", "liblua"]))
    host.answer("dpkg --purge", lambda: installed.remove("haproxy"))
    assert packages.provide(["haproxy", "cni_plugins"], None)
    assert reset.reset() == ["Other packages need liblua, which stay installed."]
    assert host.commands("--purge") == ["dpkg --purge haproxy liblua"]
    assert [path.read_text() for path in Path("/opt/cni/bin").iterdir()] == ["theirs"]


@pytest.mark.parametrize(("network", "removed"), [("routes", []), ("manifests", ["flannel.1", "tunl0"])])
def test_only_a_pod_networks_interfaces_go(host, network, removed):
    host.write({"/etc/slipway/node.json": json.dumps({**BUILT, "pod_network": network})})
    host.answer("-json link", json.dumps([{"ifname": name} for name in ("eth0", "flannel.1", "tunl0", "docker0")]))
    reset.erase_node()
    assert [line.split()[-1] for line in host.commands("address flush")] == removed
