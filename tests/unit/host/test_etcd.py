import base64
import hashlib
import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._decide.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._host import etcd

DATABASE = b"pages" * 1000
WHOLE = [DATABASE[:100], DATABASE[100:], hashlib.sha256(DATABASE).digest()]


def stream(monkeypatch, blobs):
    lines = [json.dumps({"result": {"blob": base64.b64encode(blob).decode()}}) for blob in blobs]
    monkeypatch.setattr(etcd, "_post", lambda url, path: lines)
    monkeypatch.setattr(etcd, "serving", lambda: "")


@pytest.mark.parametrize("blobs", [[], WHOLE[:2], [b"other", *WHOLE[1:]]])
def test_a_damaged_snapshot_is_not_kept(monkeypatch, tmp_path, blobs):
    stream(monkeypatch, blobs)
    with pytest.raises(SlipwayError, match="checksum"):
        etcd.snapshot(str(tmp_path / "etcd-1-before-1.34.3.db"))
    assert list(tmp_path.iterdir()) == []


def test_retries_never_push_out_the_first_snapshot_of_a_version(monkeypatch, tmp_path):
    stream(monkeypatch, WHOLE)
    for number, minor in enumerate([31, 32, 33, 34, 34, 34, 34, 34]):
        etcd.snapshot(str(tmp_path / f"etcd-{number}-before-1.{minor}.0.db"))
    assert sorted(path.name.split("-")[1] for path in tmp_path.iterdir()) == ["1", "2", "3", "7"]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
