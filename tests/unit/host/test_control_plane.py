"""When a control plane counts as running under a new kubelet that has not reported it Ready yet."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import control_plane

OWN = "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podab_12.slice/cri-containerd-1.scope"
OLD = OWN.replace("ab_12", "cd_34")


@pytest.mark.parametrize(
    ("groups", "failures", "probes_suffice", "settled"),
    [
        ([OWN], [], True, True),
        (["0::/kubepods/burstable/podab-12/1"], [], True, True),
        ([OWN], [], False, False),
        ([OWN], ["it fails its readinessProbe"], True, False),
        ([OLD], [], True, False),
        ([OWN, OLD], [], True, False),
        ([], [], True, False),
    ],
)
def test_only_the_new_pods_own_process_can_pass_its_probes(monkeypatch, groups, failures, probes_suffice, settled):
    pod = {"metadata": {"uid": "ab-12"}, "spec": {"containers": [{}]}, "status": {}}
    monkeypatch.setattr(control_plane, "static_pods", lambda: dict.fromkeys(control_plane.COMPONENTS, pod))
    monkeypatch.setattr(control_plane, "_processes", lambda _components: range(len(groups)))
    monkeypatch.setattr(control_plane, "read_text", lambda path: groups[int(path.split("/")[2])])
    monkeypatch.setattr(control_plane.manifests, "has_external_etcd", lambda: False)
    monkeypatch.setattr(control_plane.probes, "faults", lambda _pod: failures)
    assert (not control_plane._unsettled(probes_suffice)) == settled
