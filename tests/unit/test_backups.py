import contextlib
import gzip
import io
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import pyrage
import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base import age_keys
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._jobs import backup_files
from ansible_collections.slipway.kube.plugins.module_utils._node.backup import backup_folder
from ansible_collections.slipway.kube.plugins.module_utils._system import archive as archives
from ansible_collections.slipway.kube.plugins.module_utils._system.waiting import await_none
from ansible_collections.slipway.kube.plugins.plugin_utils._backup import age, staging
from ansible_collections.slipway.kube.plugins.plugin_utils._backup.store import BackupStore
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st


@pytest.fixture(scope="module", autouse=True)
def quick_keys():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(age, "WORK", 2)
        yield


def encrypted(data):
    age.encrypt(io.BytesIO(data), target := io.BytesIO(), "pässword")
    return target.getvalue()


def decrypted(data, passphrase="pässword"):
    age.decrypt(io.BytesIO(data), target := io.BytesIO(), passphrase, "file")
    return target.getvalue()


@pytest.mark.parametrize("size", [0, 1, 2**16, 2**17 + 1])
def test_another_implementation_of_age_reads_ours(size):
    data = os.urandom(size)
    assert pyrage.passphrase.decrypt(encrypted(data), "pässword") == decrypted(encrypted(data)) == data


def keys(identity):
    public, secret = f"# mine\r\n{identity.to_public()}\r\n", str(identity)
    return age_keys.keys_in(public, age_keys.PUBLIC, "")[0], age_keys.keys_in(secret, age_keys.SECRET, "")[0]


def test_public_keys_work_with_another_implementation_both_ways():
    first, second, stranger = (pyrage.x25519.Identity.generate() for _each in range(3))
    age.encrypt_to(io.BytesIO(b"data"), ours := io.BytesIO(), [keys(first)[0], keys(second)[0]])
    assert pyrage.decrypt(ours.getvalue(), [second]) == b"data"
    theirs = pyrage.encrypt(b"data", [first.to_public(), second.to_public()])
    age.decrypt(io.BytesIO(theirs), opened := io.BytesIO(), None, "file", [keys(second)[1]])
    assert opened.getvalue() == b"data"
    with pytest.raises(SlipwayError, match="Set slipway_backup_identity"):
        age.decrypt(io.BytesIO(theirs), io.BytesIO(), "pässword", "file", [keys(stranger)[1]])


def test_a_mistyped_key_or_a_secret_one_is_no_recipient_and_is_not_shown():
    public, secret = str((identity := pyrage.x25519.Identity.generate()).to_public()), str(identity)
    for text in (public[:9] + "pq"[public[9] == "p"] + public[10:], public[:-1], secret):
        with pytest.raises(SlipwayError, match="mistyped") as raised:
            age_keys.keys_in(text, age_keys.PUBLIC, "")
        assert text not in str(raised.value)


def test_a_wrong_passphrase_is_told_from_damage():
    with pytest.raises(SlipwayError, match="is not the passphrase"):
        decrypted(encrypted(b"data"), "other")
    with pytest.raises(SlipwayError, match="cut short"):
        decrypted(encrypted(bytes(2**17))[: -(2**16 + 16)])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (folder / "file").write_bytes(os.urandom(3000))
    archives.write(
        str(folder / "whole"), {"cluster": "c"}, dict.fromkeys(("etcd.db", "files/a b"), str(folder / "file"))
    )
    return folder / "whole"


def test_an_archive_is_private_and_lists_its_members(archive):
    assert (list(archives.read(str(archive), "file")["members"]), archive.stat().st_mode & 0o777) == (
        ["etcd.db", "files/a b"],
        0o600,
    )


@settings(deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_no_cut_and_no_changed_byte_goes_unnoticed(archive, share, cut):
    data = bytearray(archive.read_bytes())
    if cut:
        del data[int(share * len(data)) :]
    else:
        # Past gzip's own header, which says nothing of the content.
        data[30 + int(share * (len(data) - 30))] ^= 0xFF
        # A match may be found at another distance, with the same result.
        with contextlib.suppress(OSError, EOFError, zlib.error):
            assume(gzip.decompress(data) != gzip.decompress(archive.read_bytes()))
    archive.with_name("damaged").write_bytes(data)
    with pytest.raises(SlipwayError, match="cut short, damaged or no backup"):
        archives.read(str(archive.with_name("damaged")), "file")


def store(folder, passphrase="pässword"):
    return BackupStore(str(folder), "c", passphrase, lambda action, **given: backup_folder.ACTIONS[action](**given))


def old_backup(folder, year, ca, passphrase=None):
    """Its name has no CA. It is large, and so is its manifest."""
    about = {"cluster": "c", "authority": ca, "nodes": os.urandom(100_000).hex()}
    archives.write(str(path := folder / f"c-{year}0101T000000Z.tar.gz"), about, {"etcd.db": __file__})
    if not passphrase:
        return path.name
    with open(f"{path}.age", "wb") as target:
        age.encrypt(io.BytesIO(path.read_bytes()), target, passphrase)
    path.unlink()
    return f"{path.name}.age"


def test_old_backups_go_only_after_a_good_new_one_and_only_this_clusters(tmp_path, archive):
    others = ["c-2-20200101T000000Z.tar.gz", "notes.txt", "c-20100101T000000Z-ca-b.tar.gz", ".c-ca-b.partial"]
    for name in (*others, damaged := "c-20090101T000000Z.tar.gz"):
        (tmp_path / name).touch()
    others += [damaged, old_backup(tmp_path, 2011, "b"), old_backup(tmp_path, 2012, "b", "pässword")]
    others += [old_backup(tmp_path, 2013, "a", "another passphrase")]
    own = [
        old_backup(tmp_path, 2014, "a"),
        old_backup(tmp_path, 2015, "a", "pässword"),
        old_backup(tmp_path, 2016, "a"),
    ]
    (tmp_path / ".c.partial").touch()
    new = "c-20220101T000000Z-ca-a.tar.gz"
    with pytest.raises(SlipwayError, match="not what was sent"):
        store(tmp_path).add(str(archive), new, "a", 1, lambda source, target: None)
    assert sorted(os.listdir(tmp_path)) == sorted([*others, *own])
    store(tmp_path).add(str(archive), new, "a", 2, shutil.copyfile)
    assert sorted(os.listdir(tmp_path)) == sorted([*others, own[-1], new])
    assert store(tmp_path).choose("a").name == new


def test_a_run_that_is_killed_as_it_stores_leaves_no_plain_text(tmp_path, archive, monkeypatch):
    monkeypatch.setattr(backup_folder, "IDLE_SECONDS", 0.3)

    def die_halfway(source, target):
        shutil.copyfile(source, target)
        os.kill(os.getpid(), signal.SIGKILL)

    run = multiprocessing.get_context("fork").Process(
        target=store(tmp_path, None).add, args=(str(archive), "new", "a", None, die_halfway)
    )
    run.start()
    run.join()
    assert run.exitcode == -signal.SIGKILL
    await_none(lambda: os.listdir(tmp_path), 30, "The copy stays")


def test_a_copy_that_stalls_is_dropped_and_says_so(tmp_path, archive, monkeypatch):
    monkeypatch.setattr(backup_folder, "IDLE_SECONDS", 0.1)
    with pytest.raises(SlipwayError, match="without progress"):
        store(tmp_path).add(str(archive), "new", "a", None, lambda *_: await_none(lambda: os.listdir(tmp_path), 30, ""))


def test_an_old_archive_is_picked_by_the_ca_inside_it(tmp_path):
    ours = old_backup(tmp_path, 2014, "a", "pässword")
    assert store(tmp_path).choose(None).name == ours
    theirs, locked = old_backup(tmp_path, 2015, "b"), old_backup(tmp_path, 2016, "c", "another passphrase")
    assert store(tmp_path).choose("a") == (ours, [locked])
    with pytest.raises(SlipwayError, match=rf"slipway_backup=NAME.*{theirs} \(CA b\); {ours} \(CA a\)"):
        store(tmp_path).choose(None)
    with pytest.raises(SlipwayError, match="a newer one cannot be opened"):
        store(tmp_path, passphrase=None).choose("b")
    (tmp_path / locked).unlink()
    with pytest.raises(SlipwayError, match="only another cluster's backups"):
        store(tmp_path).choose("c")


@seed(1)
@given(st.lists(st.tuples(st.sampled_from(["a", "b"]), st.sampled_from(["named", "old", "locked"]))), st.integers(1, 3))
def test_no_other_clusters_backup_is_ever_pruned_or_picked(kinds, keep):
    owners, readable = {}, {}
    for year, (ca, kind) in enumerate(kinds, 2000):
        name = f"c-{year}0101T000000Z{f'-ca-{ca}' * (kind == 'named')}.tar.gz"
        owners[name], readable[name] = ca, None if kind == "locked" else ca
    files, proved = backup_files.named_for("c", owners), [name for name in owners if readable[name] == "a"]
    assert (
        sorted(backup_files.surplus(files, "a", "new", keep, readable.get)) == proved[: max(0, len(proved) - keep + 1)]
    )
    for ca in ("a", None) if files else ():
        try:
            name = backup_files.choose(files, ca, readable.get, "folder").name
        except SlipwayError:
            assert set(readable.values()) != {"a"}
        else:
            assert not readable[name] or name == max(each for each in owners if owners[each] == (ca or owners[name]))
            assert ca or len(set(readable.values())) == 1


def test_the_controller_has_no_plain_text_under_any_name(monkeypatch, tmp_path, archive):
    (own := tmp_path / f"ansible-local-{os.getpid()}abcdefgh").mkdir()
    (killed := tmp_path / "ansible-local-9999999abcdefgh").mkdir()
    for name in ("slipway-c-plain", "slipway-c-sealed", "slipway-c.age", "another-programs"):
        (killed / name).touch()
    monkeypatch.setattr(staging.constants, "DEFAULT_LOCAL_TMP", str(own))
    (stash := staging.Stash("c", "key")).put(str(archive))
    staging.clear_leftovers()
    with stash.opened() as path:
        assert Path(path).read_bytes() == archive.read_bytes()
        assert [each.read_bytes()[:14] for each in own.iterdir()] == [b"age-encryption"]
    assert os.listdir(killed) == ["another-programs"]


@pytest.mark.parametrize(
    ("extra", "refused"),
    [
        ({}, "blank lookup null"),
        ({"slipway_backup_passphrase": ""}, "blank lookup null unset"),
        ({"slipway_backup_passphrase": "", "awx_job_id": 7}, "blank lookup null"),
    ],
)
@pytest.mark.playbook
def test_an_empty_passphrase_is_refused_but_not_an_unanswered_survey(tmp_path, extra, refused):
    values = {"blank": "", "lookup": "{{ lookup('env', 'NO_SUCH_VARIABLE') }}", "null": None, "given": "words"}
    hosts = {"unset": {}, **{name: {"slipway_backup_passphrase": value} for name, value in values.items()}}
    tasks = [
        {"slipway.kube.host_settings": {"job": "backup"}, "register": "read"},
        {"debug": {"msg": "refused {{ inventory_hostname }}"}, "when": "'is empty' in read.problems | join"},
        {"assert": {"that": "read.settings.backup_passphrase == 'words'"}, "when": "inventory_hostname == 'given'"},
    ]
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": {"ansible_connection": "local"}}}))
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    argv = [Path(sys.executable).with_name("ansible-playbook"), "-i", "hosts.json", "play.yml", "-e", json.dumps(extra)]
    run = subprocess.run(argv, cwd=tmp_path, input="", capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert sorted(name for name in hosts if f"refused {name}" in run.stdout) == refused.split()
