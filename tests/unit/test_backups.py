import io
import os

import pyrage
import pytest
from ansible_collections.slipway.kube.plugins.module_utils import _archive
from ansible_collections.slipway.kube.plugins.module_utils._decide.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._host import shelf
from ansible_collections.slipway.kube.plugins.plugin_utils import _age
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture(scope="module", autouse=True)
def quick_keys():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_age, "WORK", 2)
        yield


def encrypted(data):
    _age.encrypt(io.BytesIO(data), target := io.BytesIO(), "pässword")
    return target.getvalue()


def decrypted(data, passphrase="pässword"):
    _age.decrypt(io.BytesIO(data), target := io.BytesIO(), passphrase, "file")
    return target.getvalue()


@pytest.mark.parametrize("size", [0, 1, 2**16, 2**17 + 1])
def test_another_implementation_of_age_reads_ours(size):
    data = os.urandom(size)
    assert pyrage.passphrase.decrypt(encrypted(data), "pässword") == decrypted(encrypted(data)) == data


def test_a_wrong_passphrase_is_told_from_damage():
    with pytest.raises(SlipwayError, match="is not the passphrase"):
        decrypted(encrypted(b"data"), "other")
    with pytest.raises(SlipwayError, match="cut short"):
        decrypted(encrypted(bytes(2**17))[: -(2**16 + 16)])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (folder / "file").write_bytes(os.urandom(3000))
    _archive.write(
        str(folder / "whole"), {"cluster": "c"}, dict.fromkeys(("etcd.db", "files/a b"), str(folder / "file"))
    )
    return folder / "whole"


def test_an_archive_is_private_and_lists_its_members(archive):
    assert (list(_archive.read(str(archive), "file")["members"]), archive.stat().st_mode & 0o777) == (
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
    archive.with_name("damaged").write_bytes(data)
    with pytest.raises(SlipwayError, match="cut short, damaged or no backup"):
        _archive.read(str(archive.with_name("damaged")), "file")


def test_old_backups_go_only_after_a_good_new_one_and_only_this_clusters(tmp_path):
    others = ["c-2-20200101T000000Z.tar.gz", "notes.txt"]
    old = ["c-20200101T000000Z.tar.gz", "c-20210101T000000Z.tar.gz.age"]
    for name in (*others, *old):
        (tmp_path / name).touch()
    new = "c-20220101T000000Z.tar.gz"
    with pytest.raises(SlipwayError, match="not what was sent"):
        shelf.commit(shelf.reserve(str(tmp_path), "c", 1), new, "0", "c", 1)
    assert sorted(os.listdir(tmp_path)) == sorted([*others, *old])
    partial = shelf.reserve(str(tmp_path), "c", 1)
    assert shelf.commit(partial, new, _archive.checksum_of(partial), "c", 2) == old[:1]
    assert shelf.find(str(tmp_path), "c", None) == str(tmp_path / new)
