import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.adoption import etcd_service

FILES = ["ca-key.pem", "ca.pem", "member-cp1-key.pem", "node-cp2-key.pem"]


@pytest.mark.parametrize(
    ("name", "moved", "left"),
    [("etcd", True, ["ca.pem"]), ("private", True, ["ca.pem", "node-cp2-key.pem"]), ("etcd", False, FILES)],
)
def test_only_the_keys_of_a_member_that_has_moved_are_erased(monkeypatch, tmp_path, name, moved, left):
    (folder := tmp_path / name).mkdir()
    for each in FILES:
        (folder / each).touch()
    service = {"flags": {"key-file": str(folder / FILES[2])}, "ca_key": str(folder / FILES[0]), "begun": moved}
    monkeypatch.setattr(etcd_service, "find", lambda: service)
    warnings = etcd_service.erase_keys()
    assert sorted(path.name for path in folder.iterdir()) == left
    assert any("goes on running" in each for each in warnings) != moved
