"""Shared folders, killed runs, the way back from an upgrade, and lost hosts, on 1+1 hosts and a spare."""

import json
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from lab_checks import node_states
from lab_client import (
    LAB,
    assert_refused,
    attempt,
    beside_the_inventory,
    eventually,
    inventory,
    kill,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
    start,
)

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"
STRANGER = "kubernetes-20990101T000000Z-ca-0123456789abcdef.tar.gz"
# What a run may not leave on a host.
COPIES = "find /var/lib/slipway/backup /var/lib/slipway/restore /var/lib/slipway-transfer -type f 2>/dev/null || true"
UNNAMED = "find /proc/[0-9]*/fd -lname '/var/lib/slipway/*(deleted)' 2>/dev/null || true"


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=1, spares=1):
        play("bootstrap", version=OLD)
        yield


def folder():
    return beside_the_inventory("backups")


def there(**more):
    return {"backup_dir": str(folder()), **more}


def left_on_the_controller():
    files = Path.home().glob(".ansible/tmp/ansible-local-*/slipway-*")
    return [path for path in files if path.is_file() and tarfile.is_tarfile(path)]


def test_an_empty_passphrase_and_a_full_disk_are_refused():
    assert_refused(attempt("backup", **there(backup_passphrase="")), "slipway_backup_passphrase is empty")
    sh("cp1", "mount -t tmpfs -o size=64m tmpfs /var/lib/slipway")
    assert_refused(attempt("backup", **there()), "The disk of /var/lib/slipway has", "the backup needs")
    sh("cp1", "umount /var/lib/slipway")
    assert not folder().exists()


def test_a_killed_backup_leaves_no_plain_text_and_clears_what_an_earlier_release_left(tmp_path):
    sh("cp1", "cd /var/lib; mkdir slipway/backup slipway-transfer; touch slipway/backup/etcd.db slipway-transfer/a")
    process = start("backup", backup_dir=str(tmp_path))
    sh("cp1", "timeout 60 sh -c " + shlex.quote(f'until [ -n "$({UNNAMED})" ]; do :; done'))
    kill(process)
    assert process.wait() == -9
    assert (sh("cp1", COPIES), left_on_the_controller()) == ("", [])
    kill_after("Take the backup", "backup", backup_dir=str(tmp_path))
    assert (sh("cp1", COPIES), left_on_the_controller()) == ("", [])


def test_only_this_clusters_backups_are_pruned_and_picked():
    play("backup", **there(backup_passphrase="words"))
    sealed = max(folder().glob("*.age"))
    sealed.rename(folder() / "kubernetes-20200101T000000Z.tar.gz.age")
    (folder() / STRANGER).write_text("another cluster's")
    check = there(backup_passphrase="words", confirm="kubernetes")
    assert f"Restore {folder()}/kubernetes-2020" in play("restore", "--check", **check).output
    play("backup", **there(backup_passphrase="words", backup_keep=1))
    own, other = sorted(path.name for path in folder().iterdir())
    assert (bool(re.fullmatch(r"kubernetes-\w+-ca-\w+\.tar\.gz\.age", own)), other) == (True, STRANGER)
    assert (sh("cp1", COPIES), left_on_the_controller()) == ("", [])


def test_a_failed_upgrade_names_a_command_that_takes_it_back():
    old_snapshot = "/var/lib/slipway/snapshots/etcd-20200101T000000Z-before-1.30.0.db"
    sh("cp1", f"mkdir -m 700 /var/lib/slipway/snapshots; touch {old_snapshot}")
    process = start("upgrade", version=NEW)
    began = "timeout 5 sh -c 'until test -s /run/slipway/kubeadm-log; do sleep 0.5; done; echo yes'"
    eventually(lambda: process.poll() is not None or sh("cp1", began, check=False), timeout=240)
    sh("cp1", "systemctl stop slipway-kubeadm", check=False)
    output = process.communicate()[0]
    command = re.search(r"ansible-playbook slipway.kube.restore [-\w ,=./]+", output)
    assert command, output[-4000:]
    way_back = subprocess.run(
        [LAB, "run", "--", *command[0].split()], input="", capture_output=True, text=True, check=False
    )
    assert way_back.returncode == 0, way_back.stdout[-4000:]
    assert json.loads(kubectl("get", "--raw", "/version"))["gitVersion"] == f"v{OLD}"
    assert node_states() == dict.fromkeys(["cp1", "w1"], f"Ready v{OLD}")
    assert sh("cp1", f"stat -c %a /var/lib/slipway/snapshots/*{NEW}.tar.gz; ls {old_snapshot}").split()[0] == "600"
    assert sh("cp1", f"{COPIES}; {UNNAMED}") == ""


def test_a_node_that_we_did_not_build_gets_its_own_static_pods_back(tmp_path):
    sh("cp1", "mv /etc/slipway/node.json /root/")
    play("backup", backup_dir=str(tmp_path))
    with tarfile.open(next(tmp_path.iterdir())) as archive:
        assert not json.load(archive.extractfile("manifest.json"))["ours"]
    kubectl("create", "configmap", "later")
    sh("cp1", f"sed -i s/apiserver:v{OLD}/apiserver:v{NEW}/ /etc/kubernetes/manifests/kube-apiserver.yaml")
    confirmed = {"backup_dir": str(tmp_path), "confirm": "kubernetes"}
    kill_after("Unpack the backup", "restore", **confirmed)
    assert left_on_the_controller() == []
    assert sh("cp1", COPIES) == ""
    play("restore", **confirmed)
    assert json.loads(kubectl("get", "--raw", "/version"))["gitVersion"] == f"v{OLD}"
    assert "later" not in objects("configmaps")


def test_a_restore_on_bare_hosts_spares_other_data_and_calls_no_erased_worker_ready(tmp_path):
    lab("power", "off", "cp1")
    lab("reinstall", "w1")
    content = inventory()
    groups = content["all"]["children"]
    groups["kube_control_plane"]["hosts"] = groups["spares"]["hosts"]
    (tmp_path / "inventory.json").write_text(json.dumps(content))
    bare, given = ("-i", str(tmp_path / "inventory.json")), there(backup_passphrase="words", confirm="kubernetes")
    own = min(folder().iterdir()).name
    assert_refused(attempt("restore", *bare, **given), "-e slipway_backup=NAME", own, STRANGER)

    sh("spare1", "mkdir -p /var/lib/etcd/member")
    assert_refused(attempt("restore", *bare, **given, backup=own), "spare1: /var/lib/etcd holds data that is not")
    assert sh("spare1", "ls -d /var/lib/slipway /etc/slipway", check=False) == ""
    sh("spare1", "rm -r /var/lib/etcd")

    shutil.move(folder() / STRANGER, tmp_path)
    assert_refused(attempt("restore", *bare, **given), "is incomplete", "w1: is in the backup, but has been reset")
    states = sh("spare1", "kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes --no-headers")
    assert [line.split()[:2] for line in states.splitlines()] == [["spare1", "Ready"], ["w1", "NotReady"]]
