"""sudo-rs, the distribution's runtime, and a firewall that comes later, with 1+1 hosts. Run by `make lab-test-long`."""

from pathlib import Path

import pytest
import yaml
from lab_checks import everywhere, leftovers, node_states, started
from lab_client import INSTALL, ROOT, assert_refused, attempt, eventually, lab, play, running_lab, sh
from lab_packages import SOURCE, publish_package
from slipway_lab import debian

pytestmark = pytest.mark.long
HOSTS = ["cp1", "w1"]
SUDO_RS = f"""{INSTALL} sudo-rs; ln -s /usr/bin/sudo-rs /usr/local/bin/sudo
echo lab:correct-horse | chpasswd; echo 'lab ALL=(ALL:ALL) ALL' >/etc/sudoers.d/lab"""
PASSWORD = "-eansible_become_password=correct-horse"
NETWORK = (ROOT / "extensions/molecule/alternatives/files/network.yml").read_text()
SETTINGS = {
    "version": "1.34.3",
    "runtime_source": "distribution",
    "cni_manifests": list(yaml.safe_load_all(NETWORK.replace('"hairpinMode"', '"ipMasq": true, "hairpinMode"'))),
}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=1, spares=1):
        yield


def test_sudo_rs_takes_its_password():
    for host in HOSTS:
        sh(host, SUDO_RS)
    assert_refused(attempt("bootstrap", "-eansible_become_password=wrong", **SETTINGS), "Incorrect sudo password")
    play("bootstrap", PASSWORD, **SETTINGS)
    assert node_states() == dict.fromkeys(HOSTS, "Ready v1.34.3")


def test_a_firewall_that_comes_later_lets_nodes_have_any_port_and_strangers_none():
    def reaches(source, port):
        connect = f"import socket; socket.create_connection(('10.77.0.11', {port}), 1.5); print('open')"
        return lab("exec", source, "--", "python3", "-c", connect, check=False) == "open"

    sh("cp1", f"systemd-run python3 -m http.server 179 -d /srv; {INSTALL} firewalld; systemctl start firewalld")
    eventually(lambda: reaches("w1", 179), 30)
    assert (reaches("spare1", 179), reaches("spare1", 6443)) == (False, False)
    assert play("bootstrap", PASSWORD, **SETTINGS).changed == 0
    # For the lab's own kubectl.
    sh("cp1", "firewall-cmd --zone=trusted --add-source=10.77.0.1")


def publish_runc(version, program):
    publish_package("runc", version, {"usr/sbin/runc": program, "usr/bin/runc": program})


def test_upgrade_moves_the_runtime_on_drained_nodes():
    publish_runc("9", (debian.tree() / "usr/bin/runc").read_bytes())
    everywhere(f"echo '{SOURCE}' >/etc/apt/sources.list.d/extra.list", HOSTS)
    assert (
        "the distribution's update of runc is installed within the drain" in play("plan", PASSWORD, **SETTINGS).output
    )
    before = started("w1", "containerd")
    output = play("upgrade", PASSWORD, **SETTINGS).output
    assert output.index(": Drain batch 1 of 2: w1]") < output.index("Update the runtime's packages on w1]")
    assert everywhere("dpkg-query -W -f '${Version}' runc", HOSTS) == ["9", "9"]
    assert (started("w1", "containerd") != before, leftovers()) == (True, [])
    assert play("upgrade", PASSWORD, **SETTINGS).changed == 0


def test_a_runtime_that_starts_no_pod_keeps_its_node_out_of_service():
    publish_runc("10", "#!/bin/sh\nexit 1\n")
    assert_refused(attempt("upgrade", PASSWORD, "--limit=w1", **SETTINGS), "starts no pod", "stays cordoned")
    assert_refused(attempt("upgrade", PASSWORD, "--limit=w1", **SETTINGS), "starts no pod")
    assert leftovers() == ["w1"]
    publish_runc("11", (debian.tree() / "usr/bin/runc").read_bytes())
    play("upgrade", PASSWORD, "--limit=w1", **SETTINGS)
    assert leftovers() == []


def test_the_lab_goes_down_with_a_frozen_container():
    task = sh("cp1", "ctr -n k8s.io tasks list | awk '/RUNNING/ {print $1; exit}'")
    sh("cp1", f"ctr -n k8s.io tasks pause {task}")
    lab("down")
    assert not list(Path("/sys/fs/cgroup").glob("**/slipway-lab-*"))
