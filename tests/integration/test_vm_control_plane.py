"""A cluster on one virtual host, with SELinux enforcing and none of the containers' settings. Run by `make vm-test`."""

import re

import pytest
from lab_checks import boots, leftovers, node_states
from lab_client import assert_refused, attempt, eventually, inventory, kubectl, objects, play, running_lab, sh
from power_cuts import cut_during, damage

pytestmark = pytest.mark.vm
VERSION = "1.34.3"
# Emulation is about ten times as slow as a real host.
PATIENCE = {"node_timeout": 900}
SELINUX = """
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
sed -i 's/mitigations=off/& security=selinux/' /boot/grub/grub.cfg
setfiles -F -T0 -m -e /proc -e /sys -e /dev -e /run -e /tmp /etc/selinux/default/contexts/files/file_contexts /
systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot
"""
VOLUMES = """
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  nodeName: cp1
  terminationGracePeriodSeconds: 1
  volumes:
    - {name: config, configMap: {name: kube-root-ca.crt}}
    - {name: memory, emptyDir: {medium: Memory}}
    - {name: disk, emptyDir: {}}
    - {name: token, projected: {sources: [serviceAccountToken: {path: token}]}}
  containers:
    - name: web
      image: lab.test/web:latest
      volumeMounts:
        - {name: config, mountPath: /ca.crt, subPath: ca.crt}
        - {name: memory, mountPath: /memory, subPath: part}
        - {name: disk, mountPath: /disk, subPath: part}
        - {name: token, mountPath: /token, subPath: token}
"""


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=0, vms="cp1"):
        yield


def test_the_cluster_is_built_with_selinux_enforcing():
    assert "slipway_kubeadm_config" not in str(inventory())
    sh("cp1", SELINUX)
    eventually(lambda: sh("cp1", "getenforce", check=False) == "Enforcing", 120)
    play("bootstrap", version=VERSION, **PATIENCE)
    assert node_states() == {"cp1": f"Ready v{VERSION}"}
    assert sh("cp1", "getenforce; ps -o label= -C haproxy").split() == ["Enforcing", "system_u:system_r:haproxy_t:s0"]


@pytest.mark.parametrize("relabelled", [False, True])
def test_the_kubelet_mounts_and_unmounts_volumes(relabelled):
    if relabelled:
        sh("cp1", "restorecon -R /var/lib/kubelet")
    kubectl("apply", "-f", "-", stdin=VOLUMES)
    kubectl("wait", "pod/volumes", "--for=condition=Ready", "--timeout=180s")
    uid = objects("pods")["volumes"]["metadata"]["uid"]
    kubectl("delete", "pod/volumes", "--timeout=180s")
    eventually(lambda: uid not in sh("cp1", "cat /proc/mounts; ls /var/lib/kubelet/pods"), 60)


def test_no_reboot_into_a_mode_of_selinux_that_is_not_running():
    sh("cp1", "setenforce 0; touch /run/reboot-required")
    assert_refused(attempt("patch", **PATIENCE), "would boot with SELinux enforcing")
    sh("cp1", "setenforce 1")


@pytest.mark.parametrize("graceful", [True, False])
def test_a_reboot_sits_out_no_timeout(graceful):
    if not graceful:
        # As in a cluster from before it was on.
        sh("cp1", "sed -i /^shutdownGracePeriod/d /var/lib/kubelet/config.yaml; systemctl restart kubelet")
    sh("cp1", "touch /run/reboot-required")
    before = boots(["cp1"])
    play("patch", **PATIENCE)
    assert (boots(["cp1"]) != before, leftovers()) == (True, [])
    log = sh("cp1", "journalctl --boot=-1 --output=short-unix | sed -n '/Started run-.*service.*systemctl reboot/,$p'")
    times = [float(each) for each in re.findall(r"(?m)^(\d+\.\d+) ", log)]
    print(f"The shutdown took {times[-1] - times[0]:.0f} s.")
    assert ("node is shutting down" in log) == graceful
    assert not re.findall(r".*(?:Stopping|State '\S+') timed out.*", log)


def test_a_power_cut_in_a_backup_loses_no_write_and_leaves_no_key(tmp_path):
    backups = {"backup_dir": str(tmp_path), "backup_passphrase": "correct horse", **PATIENCE}
    kubectl("create", "configmap", "before-the-cut")
    cut_during(
        "backup",
        "cp1",
        "ls -l /proc/[0-9]*/fd 2>/dev/null | grep -q '/var/lib/slipway.*deleted'",
        within=0.5,
        **backups,
    )
    ready = ("get", "--raw=/readyz")
    eventually(lambda: kubectl(*ready, check=False) == "ok", 900)
    eventually(lambda: attempt("backup", **backups).status == 0, 600)
    assert (damage("cp1"), sh("cp1", "grep -rlE 'PRIVATE KEY|before-the-cut' /var/lib/slipway || true")) == ([], "")
    assert "before-the-cut" in objects("configmaps")


def test_reset_takes_the_policy_module_away():
    play("reset", confirm="kubernetes", **PATIENCE)
    assert "slipway" not in sh("cp1", "semodule --list; ls /var/lib /etc /opt")
