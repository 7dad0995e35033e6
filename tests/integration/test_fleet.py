"""Three small clusters in two waves."""

import pytest
from lab_checks import leftovers
from lab_client import assert_refused, inventory, kubectl, running_lab, sh
from lab_fleet import jam_drains, roll

pytestmark = pytest.mark.long
OLD, NEW, WAVES = "1.34.0", "1.34.3", {"kubernetes": 1, "c2": 2, "c3": 2}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(1, 1, clusters=3):
        yield


def outcomes(clusters):
    return [each["outcome"] for each in clusters.values()]


def kubelets(cluster):
    return set(kubectl("--cluster", cluster, "get", "nodes", "-o", "jsonpath={..kubeletVersion}").split())


def test_three_clusters_are_made_and_share_nothing():
    run, clusters = roll("bootstrap", WAVES, version=OLD)
    assert outcomes(clusters) == ["done"] * 3, run
    assert len({sh(host, "cat /etc/kubernetes/pki/ca.crt") for host in ("w1", "c2-w1", "c3-w1")}) == 3


def test_a_failing_canary_holds_the_second_wave_back():
    jam_drains("w1")
    given = {"version": NEW, "evict_bare_pods": True}
    run, planned = roll("plan", WAVES, **given)
    assert outcomes(planned) == ["planned"] * 3, run
    hashes = [each["plan_hash"] for each in planned.values()]
    run, clusters = roll("upgrade", WAVES, plan_hash=hashes, drain_timeout=10, **given)
    assert_refused(run, "default/stuck (terminating)", "kubernetes failed in an earlier wave")
    assert outcomes(clusters) == ["failed", "held", "held"]
    assert kubelets("c2") == kubelets("c3") == {f"v{OLD}"}
    assert clusters["c2"]["api_servers"] == {OLD: 1}
    assert leftovers() == []


def test_the_rerun_finishes():
    jam_drains("w1", jammed=False)
    run, clusters = roll("upgrade", WAVES, version=NEW, wave_soak=10)
    assert outcomes(clusters) == ["done"] * 3, run
    assert [kubelets(name) for name in WAVES] == [{f"v{NEW}"}] * 3
    canary, *others = clusters.values()
    assert all(canary["ended"] <= each["started"] < other["ended"] for each in others for other in others)
    assert "DrainStarted" in kubectl("get", "events", "--field-selector=source=slipway.kube")


def test_configure_and_patch_go_by_waves_too():
    motd = {"spec": {"files": [{"path": "/etc/motd", "content": {"inline": {"data": "fleet"}}}]}}
    given = {"os_configs": [*inventory()["all"]["vars"]["slipway_os_configs"], motd]}
    assert all(each["drift"] for each in roll("status", WAVES, **given)[1].values())
    kubectl("--cluster", "c3", "annotate", "namespace/kube-system", "slipway.kube/paused=true")
    run, clusters = roll("configure", WAVES, **given)
    assert outcomes(clusters) == ["done", "done", "paused"], run
    assert [sh(host, "cat /etc/motd") == "fleet" for host in ("w1", "c2-w1", "c3-w1")] == [True, True, False]
    run, clusters = roll("patch", WAVES)
    assert outcomes(clusters) == ["unchanged"] * 3, run
