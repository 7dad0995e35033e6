import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.backup import backup, handover, restore
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import etcd
from ansible_collections.slipway.kube.plugins.module_utils._node.observe import identity as host_identity
from ansible_collections.slipway.kube.plugins.module_utils._system import archive, scratch

DATABASE = b"pages" * 1000
WHOLE = [DATABASE[:100], DATABASE[100:], hashlib.sha256(DATABASE).digest()]
ABOUT = {"authority": "ours", "node": "cp1", "version": "1.31.4"}
LOGIN = [os.getuid(), os.getgid()]


def stream(monkeypatch, blobs):
    lines = [json.dumps({"result": {"blob": base64.b64encode(blob).decode()}}) for blob in blobs]
    monkeypatch.setattr(etcd, "_post", lambda url, path: lines)


def present(monkeypatch, ca, node):
    for module in (host_identity, restore):
        monkeypatch.setattr(module, "presented", lambda: (ca, node))


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    stream(monkeypatch, WHOLE)
    present(monkeypatch, "ours", "cp1")
    monkeypatch.setattr(etcd, "serving", lambda: "")
    monkeypatch.setattr(etcd, "state_of", lambda url: {"size": len(DATABASE), "revision": 7})
    monkeypatch.setattr(backup.control_plane, "ask", lambda name: {"version": "1.33.4"})
    monkeypatch.setattr(backup, "_files", lambda patches: [__file__])
    monkeypatch.setattr(backup, "clear_leftovers", lambda: False)
    monkeypatch.setattr(handover, "FOLDER", str(tmp_path))
    monkeypatch.setattr(restore, "STAGE", str(tmp_path / "restore"))
    monkeypatch.setattr(restore.kubeadm, "UNFINISHED", str(tmp_path / "unfinished"))
    monkeypatch.setattr(restore.systemd, "systemctl", lambda *words, check=True: pytest.fail("A unit was touched."))


def keep(folder, second=0, minor=34):
    backup.keep(path := str(folder / f"etcd-20260101T00000{second}Z-before-1.{minor}.0.tar.gz"), ABOUT, None)
    return path


def wait_until_gone(path):
    for _look in range(600):
        if not os.path.exists(path):
            return
        time.sleep(0.05)
    pytest.fail(f"{path} stays.")


@pytest.mark.parametrize("blobs", [[], WHOLE[:2], [b"other", *WHOLE[1:]]])
def test_a_damaged_snapshot_is_not_kept(monkeypatch, tmp_path, blobs):
    stream(monkeypatch, blobs)
    with pytest.raises(SlipwayError, match="checksum"):
        keep(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_upgrades_snapshot_is_a_backup_of_the_version_that_runs_by_then(tmp_path):
    manifest = archive.read(keep(tmp_path), "it")
    assert (manifest["version"], list(manifest["members"])) == ("1.33.4", ["etcd.db", f"files{__file__}"])


def test_retries_never_push_out_the_first_snapshot_of_a_version_nor_an_earlier_releases(tmp_path):
    (old := tmp_path / "etcd-20200101T000000Z-before-1.30.0.db").touch(0o600)
    for second, minor in enumerate([31, 32, 33, 34, 34, 34, 34, 34]):
        keep(tmp_path, second, minor)
    assert sorted(path.name[19] for path in tmp_path.glob("*.tar.gz")) == ["1", "2", "3", "7"]
    assert old.exists()
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("take", [keep, lambda folder: backup.take(ABOUT, None, LOGIN)])
def test_nothing_is_written_to_a_disk_that_etcd_needs(monkeypatch, tmp_path, take):
    usage = shutil.disk_usage(tmp_path)._replace(free=100 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(etcd, "snapshot", lambda path: pytest.fail("It was written."))
    with pytest.raises(SlipwayError, match="has 100 MiB free, and the backup needs 257"):
        take(tmp_path)


def test_a_backup_waits_for_the_controller_without_a_name(tmp_path):
    held = backup.take(ABOUT, None, LOGIN)
    assert (archive.read(held["path"], "it")["revision"], list(tmp_path.iterdir())) == (7, [])
    handover.release({**held, "inode": held["inode"] + 1})
    assert os.path.getsize(held["path"])
    handover.release(held)
    wait_until_gone(held["path"])


def test_a_backup_that_nobody_fetches_goes(monkeypatch):
    monkeypatch.setattr(handover, "IDLE_SECONDS", 1)
    wait_until_gone((held := backup.take(ABOUT, None, LOGIN))["path"])
    with pytest.raises(SlipwayError, match="was dropped"), handover.claimed(held):
        pass


@pytest.mark.parametrize("own_files", ["/proc/self/fd", "/as/on/macos"])
def test_scratch_goes_with_a_process_that_is_killed(tmp_path, own_files):
    script = (
        f"import os, scratch; scratch._OWN_FILES = {own_files!r}\n"
        f"with scratch.unnamed({str(tmp_path)!r}) as path:\n"
        "    with open(path, 'w') as file: file.write('key')\n"
        "    os.killpg(0, 9)"
    )
    run = subprocess.run(
        [sys.executable, "-Bc", script], cwd=Path(scratch.__file__).parent, start_new_session=True, check=False
    )
    assert run.returncode == -9
    for path in tmp_path.iterdir():
        wait_until_gone(path)


@pytest.mark.parametrize(
    ("observed", "now"),
    [
        (("ours", "cp1"), ("ours", "w3")),
        (("ours", "cp1"), ("other", "cp1")),
        (("ours", "cp1"), (None, None)),
        ((None, None), ("ours", "w3")),
    ],
)
def test_no_step_of_a_restore_touches_another_host_than_the_observed(monkeypatch, tmp_path, observed, now):
    held, identity = backup.take(ABOUT, None, LOGIN), dict(zip(("ca", "node_name"), observed), orphan=False)
    (member := tmp_path / "etcd/member").mkdir(parents=True)
    recipe = {
        "data": str(member.parent),
        "version": "1.33.4",
        "images": None,
        "reverted": False,
        "keeps_keys": False,
        "options": [],
    }
    monkeypatch.setattr(restore, "_etcd_image", lambda recipe, files: "etcd")
    monkeypatch.setattr(restore.installation, "ctr", lambda: None)
    monkeypatch.setattr(restore.manifests, "etcd_data", lambda: None)
    monkeypatch.setattr(restore, "which", lambda name: name)
    monkeypatch.setattr(restore, "run", lambda argv, timeout: None)
    present(monkeypatch, *now)
    for step in (
        lambda: restore.expect(identity, 1, LOGIN),
        lambda: restore.stop(identity),
        lambda: restore.start(held, identity, recipe, str(tmp_path / "aside"), None, fresh=False),
    ):
        with pytest.raises(SlipwayError, match="This address now leads to"):
            step()
    assert sorted(tmp_path.rglob("*")) == [member.parent, member]


def test_only_a_strangers_data_refuses_a_fresh_host(monkeypatch, tmp_path):
    present(monkeypatch, None, None)
    (tmp_path / "etcd/lost+found").mkdir(parents=True)
    restore.refuse_foreign_data(data := str(tmp_path / "etcd"))
    (tmp_path / "etcd/member").mkdir()
    with pytest.raises(SlipwayError, match="not this cluster's"):
        restore.refuse_foreign_data(data)
    restore.kubeadm.begin("restore", "1.33.4")
    restore.refuse_foreign_data(data)


def test_a_rehearsal_keeps_nothing_and_a_start_puts_the_nodes_own_static_pods_back(monkeypatch, tmp_path):
    pods = {name: tmp_path / f"{name}.yaml" for name in restore.manifests.COMPONENTS}
    for name, path in pods.items():
        path.write_text(f"    image: registry.test/{name}:old\n")
    monkeypatch.setattr(restore.manifests, "path_of", lambda name: str(pods[name]))
    monkeypatch.setattr(backup, "_files", lambda patches: map(str, pods.values()))
    first, second = (backup.take(ABOUT, None, LOGIN) for _step in range(2))
    for path in pods.values():
        path.write_text("new")
    for name in ("CHECKSUMS", "FINISHED"):
        monkeypatch.setattr(restore.kubeadm, name, str(tmp_path / name))
    images = []
    monkeypatch.setattr(restore, "_etcdutl", lambda image, mounts: images.append(image))
    monkeypatch.setattr(restore, "run", lambda argv, timeout: os.makedirs(f"{restore.STAGE}/data/member/restored"))
    monkeypatch.setattr(restore.shutil, "copytree", lambda *paths, **options: None)
    monkeypatch.setattr(restore.renewal, "observe", lambda: {"expiries": {"apiserver": 2**40}})
    monkeypatch.setattr(restore.systemd, "systemctl", lambda *words: None)
    monkeypatch.setattr(os, "sync", lambda: None)
    (tmp_path / "data/member/old").mkdir(parents=True)
    restore.kubeadm.begin("upgrade_apply", "1.34.3")
    identity, before = {"ca": "ours", "node_name": "cp1", "orphan": False}, sorted(tmp_path.rglob("*"))
    recipe = {
        "data": str(tmp_path / "data"),
        "version": "1.33.4",
        "images": None,
        "reverted": True,
        "keeps_keys": False,
        "options": [],
    }
    restore.rehearse(first, identity, recipe)
    assert sorted(tmp_path.rglob("*")) == before
    restore.start(second, identity, recipe, str(tmp_path / "aside"), None, fresh=False)
    assert [os.listdir(tmp_path / f"{name}/member") for name in ("data", "aside")] == [["restored"], ["old"]]
    assert (set(images), restore.kubeadm.unfinished()) == ({"registry.test/etcd:old"}, {})
    assert all(path.read_text().endswith(":old\n") for path in pods.values())
