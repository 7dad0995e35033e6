import os

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import boot, os_update
from fake_host import BOOT_ID

OFFERED = "Inst kubelet [1] (2)\nInst libc6:amd64 [1] (2)\n"


@pytest.fixture(autouse=True)
def debian(host):
    host.install("apt-get", "kubelet")
    host.write({"/etc/os-release": 'VERSION_ID="12"\n', "/boot/vmlinuz-old": ""})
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
        (lambda host: host.write({"/boot/vmlinuz-new": ""}), "came back on kernel .*, and not new"),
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
