"""A cluster's soak, on a clock that only its sleeps move."""

import types
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.rollout import soak
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError

START = datetime(2030, 1, 1, tzinfo=timezone.utc)


class Cluster:
    """`ill` and `paused` hold seconds since the start."""

    def __init__(self):
        self.now, self.ill, self.paused, self.record, self.writes = 0, (), (), {}, 0

    def sleep(self, seconds):
        self.now += seconds

    def items(self, path):
        return [{"status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}}}]

    def remember(self, name, data):
        self.record, self.writes = data or {}, self.writes + 1


@pytest.fixture
def cluster(monkeypatch):
    api = Cluster()
    monkeypatch.setattr(soak, "time", api)
    monkeypatch.setattr(soak, "datetime", types.SimpleNamespace(now=lambda zone: START + timedelta(seconds=api.now)))
    monkeypatch.setattr(soak, "_faults", lambda api, wanted: ["w1 is not Ready"] if api.now in api.ill else [])
    monkeypatch.setattr(soak, "_reason_to_pause", lambda api: "paused" if api.now in api.paused else "")
    monkeypatch.setattr(soak.manifests, "recall", lambda api, name: api.record)
    monkeypatch.setattr(soak.manifests, "remember", Cluster.remember)
    return api


@pytest.mark.parametrize(("seconds", "writes"), [(0, 0), (62, 1)])
def test_a_healthy_cluster_soaks_for_just_its_time(cluster, seconds, writes):
    assert soak.soak(cluster, seconds, [], patience=30) == ""
    assert (cluster.now, cluster.writes) == (seconds, writes)


def test_the_time_between_two_healthy_looks_is_lost_if_a_fault_lay_between(cluster):
    cluster.ill = range(10, 20)
    soak.soak(cluster, 60, [], patience=30)
    assert cluster.now == 60 + 15
    assert cluster.record == {"soaking_since": "2030-01-01T00:00:15Z", "kubelets": "1.34.3"}


def test_faults_add_up_and_a_failed_soak_begins_again(cluster):
    cluster.ill = [*range(10, 20), *range(40, 54)]
    with pytest.raises(SlipwayError, match=r"not been healthy for 30 s of its soak\. Now, w1 is not Ready"):
        soak.soak(cluster, 60, [], patience=30)
    assert (cluster.now, cluster.record) == (50, {})


@pytest.mark.parametrize(("kubelets", "end"), [("1.34.3", 60), ("1.33.0", 80)])
def test_a_paused_soak_goes_on_unless_the_kubelets_have_changed(cluster, kubelets, end):
    cluster.paused = [20]
    assert soak.soak(cluster, 60, [], patience=30) == "paused"
    cluster.paused, cluster.record["kubelets"] = (), kubelets
    assert soak.soak(cluster, 60, [], patience=30) == ""
    assert cluster.now == end
