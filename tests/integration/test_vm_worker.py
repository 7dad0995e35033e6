"""A worker with its own kernel, swap and firewall, whose power fails in each job. Run by `make vm-test`."""

import hashlib
import json

import pytest
from lab_checks import boots, check_network, leftovers, node_states
from lab_client import INSTALL, assert_refused, attempt, eventually, inventory, kubectl, lab, play, running_lab, sh
from lab_configs import file
from lab_packages import SOURCE, publish_package
from power_cuts import cut_during, damage

pytestmark = pytest.mark.vm
OLD, NEW = "1.33.4", "1.34.3"
# In fstab, by a unit of its own, as zram, and by a script at boot.
SWAP = """
for name in fstab unit script; do fallocate -l 16M /swap$name; chmod 600 /swap$name; mkswap -q /swap$name; done
echo '/swapfstab none swap sw 0 0' >>/etc/fstab
printf '%s\\n' [Swap] What=/swapunit [Install] WantedBy=multi-user.target >/etc/systemd/system/swapunit.swap
printf '%s\\n' '#!/bin/sh' 'swapon /swapscript' >/etc/rc.local; chmod +x /etc/rc.local; /etc/rc.local
systemctl daemon-reload; systemctl enable swapunit.swap; systemctl start swapunit.swap swapfstab.swap dev-zram0.swap
"""
# The lab's GRUB boots a link. Debian moves that only at a kernel's first unpacking, where update-grub takes the newest.
NEWEST_FIRST = """#!/bin/sh
cd /
for name in vmlinuz initrd.img; do
  ln -sf $(ls -v boot/$name-* | tail -1) $name; ln -sf $(ls -v boot/$name-* | head -1) $name.old
done
"""
ALL_SWAP = ["/dev/zram0", "/swapfstab", "/swapscript", "/swapunit"]
ONLY_W1 = "--limit=w1"


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=1, vms="w1"):
        yield


def swap():
    return sorted(sh("w1", "swapon --show=NAME --noheadings").split())


def await_ready():
    boot = sh("w1", "cat /proc/sys/kernel/random/boot_id")
    eventually(lambda: boot in kubectl("get", "node/w1", "-o", "json") and node_states()["w1"].startswith("Ready"), 300)


def test_a_host_with_swap_and_a_firewall_joins():
    sh("w1", f"{INSTALL} firewalld systemd-zram-generator; systemctl start firewalld; {SWAP}")
    assert swap() == ALL_SWAP
    output = play("bootstrap", version=OLD).output
    assert all(words in output for words in ("w1: swap (", "w1: firewalld is opened")), output
    assert (swap(), sh("w1", "stat -fc %T /sys/fs/cgroup")) == ([], "cgroup2fs")
    kubelet = json.loads(kubectl("get", "--raw", "/api/v1/nodes/w1/proxy/configz"))["kubeletconfig"]
    assert (kubelet["oomScoreAdj"], kubelet["shutdownGracePeriod"]) == (-999, "30s")
    check_network()


def test_an_image_that_the_kubelet_has_just_pulled_outlasts_a_power_cut():
    image = "registry.k8s.io/kube-scheduler:v" + OLD
    pod = ["run", f"--image={image}", '--overrides={"spec": {"nodeName": "w1"}}', "--restart=Never", "--command"]
    kubectl(*pod, "first", "--", "kube-scheduler", "--version")
    sh("w1", "until ctr -n k8s.io images list -q | grep -q kube-scheduler@; do sleep 0.2; done")
    lab("power", "cycle", "w1")
    await_ready()
    kubectl(*pod, "second", "--", "kube-scheduler", "--version")
    eventually(lambda: OLD in kubectl("logs", "second", check=False))
    kubectl("delete", "pod", "first", "second")


def test_a_power_cut_in_an_apply():
    files = [file(f"/etc/example/{number}", str(number) * 5000) for number in range(10)]
    unit = {"name": "example.service", "content": "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=sleep 5\n"}
    configs = [{"spec": {"files": files, "units": [unit]}}]
    cut_during("configure", "w1", "[ -e /etc/example/2 ]", ONLY_W1, os_configs=configs)
    await_ready()
    assert (swap(), damage("w1")) == ([], [])
    play("configure", ONLY_W1, os_configs=configs)
    assert sh("w1", "cat /etc/example/* | wc -c; systemctl is-active example").split() == ["50000", "active"]


def test_an_upgrade_with_power_cuts_in_a_pull_and_in_the_kubelets_switch():
    pulled = f"[ -e /var/lib/slipway/unsynced-images.json ] && ctr -n k8s.io images ls -q | grep -q proxy:v{NEW}"
    cut_during("upgrade", "w1", pulled, within=0.5, version=NEW)
    await_ready()
    cut_during("upgrade", "w1", f"readlink /usr/local/bin/kubelet | grep -q {NEW}", version=NEW)
    assert damage("w1") == []
    await_ready()
    play("upgrade", version=NEW)
    assert (node_states(), leftovers()) == (dict.fromkeys(("cp1", "w1"), f"Ready v{NEW}"), [])
    check_network()


def test_a_backup_on_a_host_outlasts_a_power_cut_at_once():
    backups = {"backup_host": "w1", "backup_dir": "/home/lab/backups", "backup_passphrase": "correct horse"}
    cut_during("backup", "w1", "find /home/lab/backups -name '*.age' 2>/dev/null | grep -q .", within=0.3, **backups)
    play("restore", "--check", **backups, confirm="kubernetes")
    await_ready()


def test_patch_boots_a_new_kernel_after_a_power_cut_in_its_installation():
    old = sh("w1", "uname -r")
    hook = "/etc/kernel/postinst.d/zz-newest-first"
    sh("w1", f"cat >{hook} <<'END'\n{NEWEST_FIRST}END\nchmod +x {hook}; sync")
    # The mirror has the real package, which brings the newest kernel.
    publish_package("linux-image-cloud-amd64", "1")
    sh("w1", f"echo '{SOURCE}' >/etc/apt/sources.list.d/extra.list; {INSTALL} linux-image-cloud-amd64=1")
    cut_during("patch", "w1", "[ $(ls /boot/vmlinuz-* | wc -l) = 2 ]", ONLY_W1, within=5)
    assert leftovers() == ["w1"]
    play("patch", ONLY_W1)
    assert old != sh("w1", "uname -r")
    assert sh("w1", "uname -r") in kubectl("get", "node/w1", "-o", "json")
    assert (swap(), damage("w1"), leftovers(), sh("w1", "dpkg --audit")) == ([], [], [], "")
    check_network()


def test_patch_stops_at_a_kernel_that_the_bootloader_falls_back_from():
    working = sh("w1", "uname -r")
    publish_package("linux-image-own", "1")
    sh("w1", f"{INSTALL} linux-image-own")
    kernel = "boot/vmlinuz-99.0.0-cloud-amd64"
    links = f"#!/bin/sh\ncp -P /vmlinuz /vmlinuz.old; cp -P /initrd.img /initrd.img.old; ln -sf {kernel} /vmlinuz\n"
    publish_package("linux-image-own", "2", {kernel: hashlib.sha256().digest() * 999, "DEBIAN/postinst": links})
    assert_refused(attempt("patch", ONLY_W1), f"rolled back: the host came back on kernel {working}, and not 99")
    assert leftovers() == ["w1"]
    sh("w1", "cp -P /vmlinuz.old /vmlinuz; rm /var/lib/slipway/os-update.json")
    play("patch", ONLY_W1)


def test_no_reboot_into_swap_that_nothing_would_turn_off():
    sh("w1", "systemctl disable slipway-swap; touch /run/reboot-required")
    causes = ("/swapfstab in /etc/fstab", "zram in", "swapunit.swap", "its kubelet would not start")
    assert_refused(attempt("patch", ONLY_W1), *causes)
    assert leftovers() == []
    sh("w1", "systemctl enable slipway-swap; rm /run/reboot-required")


def test_remediate_reboots_it_and_a_bare_pod_keeps_its_data():
    container = {"name": "a", "image": "lab.test/web", "volumeMounts": [{"name": "a", "mountPath": "/data"}]}
    spec = {"nodeName": "w1", "containers": [container], "volumes": [{"name": "a", "emptyDir": {}}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec}
    kubectl("apply", "-f", "-", stdin=json.dumps(pod))
    eventually(lambda: kubectl("exec", "bare", "--", "sh", "-c", "echo kept >/data/a; cat /data/a", check=False))
    before = boots(["w1"])
    # The kubelet lives on, and so would shut the node down gracefully.
    sh("w1", "systemctl stop slipway-routes; rm /etc/cni/net.d/*")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    play("remediate", repair_ladder=["reboot"], unhealthy_after=0, max_unhealthy="100%")
    assert (boots(["w1"]) != before, node_states()["w1"], leftovers(), swap()) == (True, f"Ready v{NEW}", [], [])
    eventually(lambda: kubectl("exec", "bare", "--", "sh", "-c", "cat /data/a", check=False) == "kept")


def test_reset_brings_back_swap_and_the_firewall_and_the_host_joins_again():
    play("reset", confirm="kubernetes")
    eventually(lambda: {"/dev/zram0", "/swapfstab"} <= set(swap()), 30)
    assert "slipway" not in sh("w1", "firewall-cmd --permanent --get-policies; ls /etc/systemd/* /var/lib")
    own = inventory()["all"]["children"]["kube_control_plane"]["hosts"]["cp1"]["slipway_kubeadm_config"]
    play("bootstrap", version=NEW, kubeadm_config=[*own, {"kind": "KubeletConfiguration", "failSwapOn": False}])
    assert {"/dev/zram0", "/swapfstab"} <= set(swap())
    check_network()


def test_patch_names_a_host_whose_new_kernel_hangs():
    links = "#!/bin/sh\nln -sf boot/initrd.img-empty /initrd.img; touch /run/reboot-required\n"
    publish_package("linux-image-own", "3", {"boot/initrd.img-empty": "none", "DEBIAN/postinst": links})
    assert_refused(attempt("patch", ONLY_W1, reboot_timeout=90), "w1", "After 90 s", "stays cordoned")
    assert leftovers() == ["w1"]
