"""Hosts as their installers leave them, with 1+1 hosts. Run by `make lab-test-long`."""

import hashlib
import json
import time

import pytest
from lab_checks import check_network, everywhere, footprint, started
from lab_client import INSTALL, assert_refused, attempt, eventually, kubectl, lab, objects, play, running_lab, sh

pytestmark = pytest.mark.long
# Its etcd image has no etcdutl.
VERSION = "1.34.0"
HOSTS = ["cp1", "w1"]
# As cloud images have it: the uplink by name, and any other Ethernet interface by DHCP.
NETWORKD = """
set -- $(ip -4 route show default); gateway=$3 uplink=$5
address=$(ip -4 -brief address show $uplink | awk '{print $3}')
cd /etc/systemd/network
printf '%s\\n' [Match] Name=$uplink [Network] Address=$address Gateway=$gateway >10-uplink.network
printf '%s\\n' [Match] Type=ether [Network] DHCP=yes >90-any.network
systemctl unmask systemd-networkd.service systemd-networkd.socket; systemctl restart systemd-networkd
"""
POD_ROUTES = "ip route show proto 113"


@pytest.fixture(scope="module", autouse=True)
def bare():
    with running_lab(control_planes=1, workers=1):
        # It did not set up the uplink, so it would write a resolv.conf without any server.
        sh(
            "cp1",
            "mkdir -p /etc/NetworkManager/conf.d; printf '[main]\\ndns=none' >/etc/NetworkManager/conf.d/dns.conf",
        )
        sh("cp1", f"{INSTALL} network-manager needrestart unattended-upgrades; systemctl start NetworkManager")
        sh("w1", f"{NETWORKD} echo net.ipv4.ip_forward=0 >/etc/sysctl.d/99-hardening.conf")
        yield footprint("w1")


def test_a_setting_that_costs_containerd_its_cri_is_rolled_back(tmp_path):
    sh("w1", f"{INSTALL} containerd")
    before = sh("w1", "cat /etc/containerd/config.toml")
    patch = {"path": ["io.containerd.grpc.v1.cri", "containerd"], "values": {"default_runtime_name": "none"}}
    config = {"spec": {"criConfig": {"name": "containerd", "containerd": {"plugins": [patch]}}}}
    arguments = ("-b", "-m", "slipway.kube.osc", "-a", json.dumps({"config": config}))
    output = lab("run", "--", "ansible", "w1", *arguments, check=False)
    assert all(words in output for words in ("without its CRI plugin", "no corresponding runtime", "rolled back")), (
        output
    )
    assert sh("w1", "cat /etc/containerd/config.toml") == before
    sh("w1", "apt-get purge -y --autoremove containerd; rm -rf /var/lib/containerd /opt/containerd /etc/cni")


def test_a_download_must_have_its_pinned_checksum():
    wrong = {f"kubelet-{VERSION}-amd64": hashlib.sha256(b"another").hexdigest()}
    assert_refused(attempt("bootstrap", version=VERSION, checksums=wrong), f"kubelet-{VERSION}-amd64 is pinned to")
    assert everywhere("ls /opt/slipway", HOSTS) == ["", ""]


def test_a_cluster_is_built_that_works():
    url = f"http://10.77.0.1/kubernetes/v{VERSION}/bin/linux/amd64/kubelet.sha256"
    digest = sh("w1", f"python3 -c 'import urllib.request as r; print(r.urlopen(\"{url}\").read(64).decode())'")
    play("bootstrap", version=VERSION, checksums={f"kubelet-{VERSION}-amd64": digest})
    check_network()


def test_network_managers_leave_pods_interfaces_alone():
    everywhere("ip link add cali0123456789a type veth peer name other0; ip link set other0 up", HOSTS)
    eventually(lambda: "other0" in sh("w1", "networkctl list --no-legend | grep -v unmanaged", check=False), 20)
    assert sh("w1", "networkctl list --no-legend cali0123456789a").split()[-1] == "unmanaged"
    states = dict(line.split(":") for line in sh("cp1", "nmcli -t -f DEVICE,STATE device").splitlines())
    assert (states["cali0123456789a"], states["other0"] != "unmanaged") == ("unmanaged", True)
    everywhere("ip link delete other0", HOSTS)


def test_the_pod_routes_outlast_networkd_and_come_back_at_once_from_anything_else():
    routes = sh("w1", POD_ROUTES)
    sh("w1", "systemctl stop slipway-routes; systemctl restart systemd-networkd")
    time.sleep(3)
    assert sh("w1", POD_ROUTES) == routes != ""
    sh("w1", "ip route flush proto 113; systemctl start slipway-routes")
    eventually(lambda: sh("w1", POD_ROUTES) == routes, 15)
    sh("w1", "ip route flush proto 113")
    eventually(lambda: sh("w1", POD_ROUTES) == routes, 15)


def test_our_sysctls_win_and_are_checked_in_the_kernel():
    assert sh("w1", "/usr/lib/systemd/systemd-sysctl --prefix=/net/ipv4; sysctl -n net.ipv4.ip_forward") == "1"
    sh("w1", "sysctl -w net.ipv4.ip_forward=0; echo 'net.ipv4.ip_forward = 0' >/etc/sysctl.conf")
    before = started("w1", "kubelet", "containerd")
    assert "/etc/sysctl.conf sets net.ipv4.ip_forward to 0" in " ".join(play("configure").output.split())
    assert sh("w1", "rm /etc/sysctl.conf; sysctl -n net.ipv4.ip_forward") == "1"
    assert started("w1", "kubelet", "containerd") == before


def test_automatic_updates_restart_neither_containerd_nor_the_kubelet():
    sh("cp1", "cp /bin/sleep /usr/bin/own-daemon; systemd-run --unit=own -p Type=exec /usr/bin/own-daemon 999")
    replace = "for path in /usr/bin/own-daemon /opt/slipway/*/bin/kubelet /opt/slipway/*/bin/containerd"
    sh("cp1", f"{replace}; do cp $path $path.new; mv $path.new $path; done")
    before = started("cp1", "own", "kubelet", "containerd")
    sh("cp1", "needrestart -l -r a")
    assert [unit for unit, start in started("cp1", *before).items() if start != before[unit]] == ["own"]
    assert "Initial blacklist: containerd runc$" in sh("cp1", "unattended-upgrade --dry-run --verbose 2>&1 || true")


@pytest.mark.parametrize("push", [False, True])
def test_a_backup_is_restored_although_etcds_image_has_no_etcdutl(tmp_path, push):
    backups = {"backup_dir": str(tmp_path / "backups"), "backup_passphrase": "correct horse"}
    closed = {"push": push, "mirror_dir": str(tmp_path / "mirror")}
    play("backup", **backups)
    kubectl("create", "configmap", "after-the-backup")
    sh("cp1", "ctr -n k8s.io images remove registry.k8s.io/etcd:3.6.5-0")
    if push:
        play("mirror", version=VERSION, **closed)
        sh("cp1", "ip rule add to 10.77.0.1 dport 5000 prohibit")
    play("restore", **backups, **closed, confirm="kubernetes")
    assert "after-the-backup" not in objects("configmaps")
    assert "etcd:3.6.5-0" in sh("cp1", "ctr -n k8s.io images list --quiet")


def test_reset_undoes_it_and_a_leftover_interface_refuses_no_new_cluster(bare):
    play("reset", confirm="kubernetes")
    assert [path for path in footprint("w1") if "slipway" in path and path not in bare] == []
    sh("w1", "ip link add cni0 type bridge; ip address add 10.244.1.1/24 dev cni0")
    play("bootstrap", "--check", version=VERSION)
