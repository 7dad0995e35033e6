import os
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import boot, os_update
from fake_host import BOOT_ID

OFFERED = "Inst kubelet [1] (2)\nInst libc6:amd64 [1] (2)\n"


def runs(monkeypatch, kernel):
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release=kernel))


@pytest.fixture(autouse=True)
def debian(host, monkeypatch):
    runs(monkeypatch, "6.1.0-8-amd64")
    host.install("apt-get", "kubelet")
    host.write({"/etc/os-release": 'VERSION_ID="12"\n', "/boot/vmlinuz-6.1.0-8-amd64": ""})
    host.answer("is-system-running", "running")
    host.answer("kubelet --version", "Kubernetes v1.34.3")
    host.answer("--simulate", OFFERED)
    host.answer("Dir::Etc::Preferences", "Inst libc6:amd64 [1] (2)\n")


def test_the_kubelet_is_held_and_a_check_downloads_nothing(host):
    found = os_update.check([], download=False)
    assert (found["packages"], found["held"], found["reboot"]) == (["libc6"], ["kubelet"], False)
    assert host.commands("--download-only") == []


def test_an_apt_that_ignores_the_pins_is_refused(host):
    host.answer("--simulate", OFFERED)
    with pytest.raises(SlipwayError, match="would change kubelet"):
        os_update.check([], download=True)


def test_a_new_libc_needs_one_reboot(host):
    assert os_update.start([], None, ["libc6"])
    assert (os_update.await_end([]), os_update.needs_reboot()) == ("", True)
    host.write({BOOT_ID: "second"})
    assert not os_update.needs_reboot()
    os_update.confirm()
    assert not os.path.exists(os_update.RECORD)


def test_an_update_that_is_running_is_not_started_again(host):
    host.units[os_update.UNIT]["ActiveState"] = "activating"
    assert (os_update.start([], None, ["libc6"]), host.commands("systemd-run")) == (False, [])
    assert "still running" in os_update.await_end([])


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (lambda host: host.write({"/boot/vmlinuz-6.1.0-9-amd64": ""}), "on kernel 6.1.0-8-amd64, and not 6.1.0-9"),
        (lambda host: host.answer("kubelet --version", "Kubernetes v1.35.0"), "v1.34.3 became Kubernetes v1.35.0"),
    ],
)
def test_an_update_that_went_astray_is_not_confirmed(host, mishap, words):
    os_update.start([], None, ["libc6"])
    mishap(host)
    with pytest.raises(SlipwayError, match=words):
        os_update.confirm()
    assert os_update.check([], download=False)["unfinished"]


def test_only_network_problems_are_tried_again(host):
    os_update.start(["/bin/update", "$x"], "13", [])
    assert host.commands("systemd-run")[0].endswith("-- /bin/update $$x")
    host.units[os_update.UNIT]["ActiveState"] = "failed"
    host.answer("journalctl", "Network problems")
    assert os_update.await_end(["/bin/update"]) == "the update has network problems"
    host.answer("journalctl", "No space")
    with pytest.raises(SlipwayError, match="ends:\nNo space"):
        os_update.await_end(["/bin/update"])


def test_a_reboot_that_is_only_ordered_has_not_happened():
    boot.reboot()
    assert os_update.await_boot() == "the host has not rebooted"


@pytest.mark.parametrize(
    ("flavour", "releases"),
    [
        ("amd64", ["6.1.0-40-amd64", "6.12.43+deb13-amd64", "6.12.9+bpo-amd64", "6.12.73+deb13+1-amd64"]),
        ("cloud-amd64", ["6.1.0-40-cloud-amd64", "6.12.43+deb13-cloud-amd64"]),
        ("generic-64k", ["6.8.0-45-generic-64k"]),
        ("x86_64", ["5.14.0-427.13.1.el9_4.x86_64", "6.12.0-55.el10.x86_64"]),
        ("x86_64+rt", ["5.14.0-427.el9.x86_64+rt"]),
    ],
)
def test_a_kernels_flavour(flavour, releases):
    assert set(map(os_update.kernel_flavour, releases)) == {flavour}


def test_a_new_kernel_of_another_flavour_is_no_rollback(host):
    os_update.start([], None, ["linux-image-rt-amd64"])
    host.write({"/boot/vmlinuz-6.1.0-9-rt-amd64": "", BOOT_ID: "second"})
    os_update.confirm()
    assert not os.path.exists(os_update.RECORD)


def test_falling_back_on_another_flavour_is_one(host, monkeypatch):
    host.write({"/boot/vmlinuz-6.1.0-8-rt-amd64": ""})
    os_update.start([], None, ["linux-image-amd64"])
    host.write({"/boot/vmlinuz-6.1.0-9-amd64": "", BOOT_ID: "second"})
    runs(monkeypatch, "6.1.0-8-rt-amd64")
    with pytest.raises(SlipwayError, match="rolled back"):
        os_update.confirm()
