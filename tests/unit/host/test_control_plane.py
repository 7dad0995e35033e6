import json
from unittest import mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._host import control_plane


def pod(digest):
    return {
        "metadata": {"name": "kube-scheduler-cp1", "uid": "u", "annotations": {"kubernetes.io/config.hash": digest}}
    }


@pytest.fixture
def api(tmp_path, monkeypatch):
    """The scheduler's manifest has just been replaced."""
    (tmp_path / "kube-scheduler").touch()
    connection = mock.Mock()
    connection.getresponse().status = 200
    monkeypatch.setattr(control_plane.manifests, "path_of", lambda component: tmp_path / component)
    monkeypatch.setattr(control_plane, "_static_pods", lambda: {"kube-scheduler": pod("new")})
    monkeypatch.setattr(control_plane, "_connect", lambda _component: connection)
    return connection


@pytest.mark.parametrize(("mirrored", "uids"), [("old", ["u"]), ("new", [])])
def test_only_an_outdated_mirror_pod_is_nudged(api, mirrored, uids):
    api.getresponse().read.return_value = json.dumps(pod(mirrored)).encode()
    control_plane.hasten_replacements()
    patches = [json.loads(call.args[2]) for call in api.request.call_args_list if call.args[0] == "PATCH"]
    assert [patch["metadata"]["uid"] for patch in patches] == uids


def test_a_nudge_that_fails_stops_nothing(api):
    api.request.side_effect = ConnectionRefusedError
    control_plane.hasten_replacements()
    assert api.request.call_count == 1
