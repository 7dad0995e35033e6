"""When a control plane counts as running under a new kubelet that has not reported it Ready yet."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import control_plane


@pytest.mark.parametrize(
    ("kubelet", "processes", "failures", "probes_suffice", "settled"),
    [
        (5, [6], [], True, True),
        (5, [6], [], False, False),
        (5, [6], ["it fails its readinessProbe"], True, False),
        (5, [4], [], True, False),
        (5, [6, 4], [], True, False),
        (5, [], [], True, False),
        (0, [6], [], True, False),
    ],
)
def test_only_a_process_that_this_kubelet_started_can_pass_its_probes(
    monkeypatch, kubelet, processes, failures, probes_suffice, settled
):
    """A process's id is also when it started."""
    pod = {"spec": {"containers": [{}]}, "status": {}}
    monkeypatch.setattr(control_plane, "static_pods", lambda: dict.fromkeys(control_plane.COMPONENTS, pod))
    monkeypatch.setattr(control_plane, "_processes", lambda _components: processes)
    monkeypatch.setattr(control_plane, "read_text", lambda path: "1 (a b) " + "0 " * 19 + path.split("/")[2])
    monkeypatch.setattr(control_plane.systemd, "show", lambda units, _names: {units[0]: {"MainPID": str(kubelet)}})
    monkeypatch.setattr(control_plane.manifests, "has_external_etcd", lambda: False)
    monkeypatch.setattr(control_plane.probes, "faults", lambda _pod: failures)
    assert (not control_plane._unsettled(probes_suffice)) == settled
