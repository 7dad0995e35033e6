import os

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import next_boot

FSTAB = {"/etc/fstab": "/dev/a / ext4 defaults 0 1\n/swap none swap sw 0 0\n", "/swap": ""}
ZRAM = {"/usr/lib/systemd/system-generators/zram-generator": "", "/usr/lib/systemd/zram-generator.conf": "[zram0]\n"}
PERMISSIVE = {"/etc/selinux/config": "SELINUX=enforcing\n", "/sys/fs/selinux/enforce": "0"}
NFTABLES = {"/etc/nftables.conf": "chain input {\n type filter hook input priority 0;\n policy drop;\n}"}


@pytest.mark.parametrize(
    ("files", "units", "cause"),
    [
        (FSTAB, {}, "/swap in /etc/fstab"),
        ({"/etc/fstab": 'UUID="a" none swap', "/dev/disk/by-uuid/a": ""}, {}, 'UUID="a" in /etc/fstab'),
        (ZRAM, {}, "zram in"),
        ({"/etc/systemd/system/multi-user.target.wants/a.swap": ""}, {"swap.target": "masked"}, "a.swap"),
        ({}, {"zramswap.service": "enabled"}, "zramswap"),
        (PERMISSIVE, {}, "SELinux enforcing"),
        ({}, {"firewalld.service": "enabled"}, "firewalld on"),
        (NFTABLES, {"nftables.service": "enabled"}, "nftables on"),
        (FSTAB, {"slipway-swap.service": "enabled"}, ""),
        (FSTAB, {"swap.target": "masked"}, ""),
        ({**FSTAB, "/var/lib/kubelet/config.yaml": "failSwapOn: false\n"}, {}, ""),
        ({**FSTAB, "/etc/fstab": "#/swap none swap sw\n/swap none swap noauto\n/gone none swap sw\n"}, {}, ""),
        ({**ZRAM, "/etc/systemd/zram-generator.conf": ""}, {}, ""),
        ({**PERMISSIVE, "/proc/cmdline": "ro enforcing=0"}, {}, ""),
        ({}, {"firewalld.service": "enabled", "slipway-firewall.service": "enabled"}, ""),
        (NFTABLES, {}, ""),
    ],
)
def test_a_host_reboots_only_into_what_it_can_run(host, files, units, cause):
    host.write(files)
    host.install("nft")
    for unit, state in units.items():
        host.units[unit]["UnitFileState"] = state
    if cause:
        with pytest.raises(SlipwayError, match=f"was not rebooted.*{cause}"):
            next_boot.reboot()
    else:
        next_boot.reboot()
    assert bool(host.commands("systemctl reboot")) == os.path.exists("/run/slipway/rebooting") == (not cause)


@pytest.mark.parametrize(("inhibitors", "stops_first"), [("", True), ("kubelet 0 root shutdown delay", False)])
def test_the_api_server_ends_before_etcd_unless_the_kubelet_sees_to_that(host, inhibitors, stops_first):
    host.write({"/proc/7/comm": "kube-apiserver\n", "/proc/8/comm": "etcd\n"})
    host.answer("systemd-inhibit", inhibitors)
    next_boot.reboot()
    [order] = host.commands("systemctl reboot")
    assert ("systemctl stop kubelet.service; kill 7;" in order, "kill 8" in order) == (stops_first, False)
