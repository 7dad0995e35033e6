from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.tests.lab.slipway_lab import inventory, topology
from ansible_collections.slipway.kube.tests.lab.slipway_lab.system import LabError

OFFERS = {"containerd": ["1.7.24", "2.1.9"], "runc": ["1.1.15"], "cni_plugins": ["1.1.1"]}


def build(control_planes=1, workers=1, spares=0, clusters=1):
    return inventory.build(topology.lay_out(control_planes, workers, spares, clusters), OFFERS)["all"]


def members(lab):
    return {name: list(group["hosts"]) for name, group in lab["children"].items()}


def test_spares_are_in_no_cluster_group():
    assert members(build(1, 2, 1)) == {"kube_control_plane": ["cp1"], "kube_node": ["w1", "w2"], "spares": ["spare1"]}


def test_without_workers_the_control_plane_runs_workloads():
    assert members(build(3, 0))["kube_node"] == ["cp1", "cp2", "cp3"]


def test_only_later_clusters_are_named():
    assert build(clusters=2)["children"]["kube_node"]["hosts"] == {
        "w1": {"ansible_host": "10.77.0.12"},
        "c2-w1": {"ansible_host": "10.77.0.14", "slipway_cluster": "c2"},
    }


def test_the_version_and_privilege_are_left_to_the_playbooks():
    variables = build()["vars"]
    assert not {"slipway_version", "ansible_become"} & set(variables)
    assert variables["slipway_containerd_version"] == "1.7.24"


def test_the_largest_lab_has_distinct_addresses():
    hosts = topology.lay_out(3, 45, 8, 4)
    assert len({host.address for host in hosts} - {topology.GATEWAY}) == topology.MAX_HOSTS
    assert max(host.number for host in hosts) < 255


@pytest.mark.parametrize("counts", [(0, 1, 0, 1), (1, -1, 0, 1), (1, 1, -1, 1), (1, 1, 0, 0), (1, 200, 0, 1)])
def test_impossible_sizes_are_refused(counts):
    with pytest.raises(LabError):
        topology.lay_out(*counts)
