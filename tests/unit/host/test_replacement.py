import json
from unittest import mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import control_plane, replacement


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
    monkeypatch.setattr(control_plane, "static_pods", lambda: {"kube-scheduler": pod("new")})
    monkeypatch.setattr(control_plane, "connect", lambda _component: connection)
    return connection


@pytest.mark.parametrize(("mirrored", "uids"), [("old", ["u"]), ("new", [])])
def test_only_an_outdated_mirror_pod_is_nudged(api, mirrored, uids):
    api.getresponse().read.return_value = json.dumps(pod(mirrored)).encode()
    replacement.Hastener().poke()
    patches = [json.loads(call.args[2]) for call in api.request.call_args_list if call.args[0] == "PATCH"]
    assert [patch["metadata"]["uid"] for patch in patches] == uids


def test_a_nudge_that_fails_stops_nothing(api):
    api.request.side_effect = ConnectionRefusedError
    replacement.Hastener().poke()
    assert api.request.call_count == 1


@pytest.mark.parametrize(
    ("listens", "pod", "cut"), [(False, "etcd", True), (False, "mine", False), (True, "etcd", False)]
)
def test_only_a_kubelet_that_waits_for_etcd_loses_its_connection_and_once(
    api, tmp_path, monkeypatch, listens, pod, cut
):
    (tmp_path / "etcd").touch()
    sockets = (
        '0 0 10.0.0.1:4001 10.0.0.1:6443 users:(("kube-proxy",pid=7,fd=3))\n'
        '0 0 [fd00::1]:4002 [fd00::1]:6443 users:(("kubelet",pid=8,fd=3))\n'
    )
    log = f'kubelet.go:3202] "Trying to delete pod" pod="kube-system/{pod}-cp1"'
    run = mock.Mock(side_effect=lambda argv: mock.Mock(stdout=sockets if argv[0] == "ss" else log))
    monkeypatch.setattr(replacement, "run", run)
    monkeypatch.setattr(replacement, "read_text", lambda _path: "    server: https://10.0.0.1:6443\n")
    monkeypatch.setattr(replacement, "_etcd_listens", lambda: listens)
    monkeypatch.setattr(replacement, "time", mock.Mock(time=lambda: (tmp_path / "etcd").stat().st_ctime + 12))
    api.request.side_effect = ConnectionRefusedError
    hastener = replacement.Hastener()
    hastener.poke()
    hastener.poke()
    killed = [" ".join(call.args[0]) for call in run.call_args_list if "-Kt" in call.args[0]]
    assert killed == ["ss -Kt state established dport = :6443 sport = :4002"] * cut
