"""Which pods a drain may evict, waits for, or leaves."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._base.selectors import matches, parse_selector
from ansible_collections.slipway.kube.plugins.module_utils._kube.workloads.eviction import (
    DRAIN_LABEL,
    SAFE_TO_EVICT,
    SAFE_VOLUMES,
)
from ansible_collections.slipway.kube.plugins.module_utils._kube.workloads.jobs import failure_by
from ansible_collections.slipway.kube.plugins.module_utils._kube.workloads.successors import Successors
from ansible_collections.slipway.kube.plugins.module_utils._model.findings import Findings
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._rollout.batches.batcher import read_limits
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route.fleet import Scope, fleet_of
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route.outline import (
    Workloads,
    drain_findings,
    split_rounds,
)
from ansible_collections.slipway.kube.plugins.module_utils._settings.pod_choices import as_pod_choice
from hypothesis import given
from hypothesis import strategies as st
from situations import node

SCRATCH = {"name": "cache", "emptyDir": {}}
SHUT = {"metadata": {"name": "shut", "namespace": "shop"}, "spec": {"selector": {}, "maxUnavailable": 0}}


def pod(name="a", owner="apps/v1 ReplicaSet web", on="w1", labels=(), annotations=(), **spec):
    owners = [dict(zip(("apiVersion", "kind", "name"), owner.split()), controller=True)] if owner else []
    metadata = {"name": name, "uid": name, "namespace": "shop", "ownerReferences": owners}
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    marks = {"labels": dict(labels), "annotations": dict(annotations)}
    return {"metadata": {**metadata, **marks}, "spec": {"nodeName": on, **spec}, "status": status}


def judged(*pods, pdbs=(), erasing=False, **choices):
    scope = Scope(consent=Settings(**{name: as_pod_choice(each, name) for name, each in choices.items()}).consent)
    workloads, findings = Workloads(pods, pdbs, ()), Findings()
    if erasing:
        drain_findings({"w1"}, scope, workloads, findings)
    else:
        fleet = fleet_of({"cp1": "1.34.3"}, [node(name, "1.34.3") for name in ("cp1", "w1", "w2")], scope)
        split_rounds(fleet, [["w1"]], {"w1"}, read_limits(1), scope, workloads, findings)
    return [each.reason for each in findings.blockers], {each.reason for each in findings.warnings}


@pytest.mark.parametrize(
    ("choice", "covers"),
    [
        ("true", True),
        ("no", False),
        ("other,shop", True),
        (["other"], False),
        ({"selector": "app=web"}, True),
        ([{"namespace": "shop", "selector": {"matchLabels": {"app": "db"}}}], False),
        ([{"namespace": "other", "selector": "app"}], False),
    ],
)
def test_consent_by_namespace_or_selector(choice, covers):
    bare = pod(owner="", labels={"app": "web"}, volumes=[SCRATCH])
    choices = dict.fromkeys(("evict_bare_pods", "evict_emptydir_pods", "bypass_budgets"), choice)
    expected = [] if covers else ["BudgetNeverAllowsEviction", "BarePod", "EmptyDirData"]
    assert judged(bare, pdbs=[SHUT], **choices)[0] == expected


@pytest.mark.parametrize(
    "choice",
    [
        "ture",
        "Shop",
        [{}],
        [{"namespace": ""}],
        [{"namespace": "a", "selector": {}}],
        {"selector": {"matchLabels": {}}},
        {"selector": {"app": "web"}},
        {"selector": "a=b=c"},
        {"namespaces": ["a"]},
        [None],
        [True],
    ],
)
def test_a_slip_never_widens_consent(choice):
    with pytest.raises(SlipwayError, match="evict_bare_pods"):
        as_pod_choice(choice, "evict_bare_pods")


def test_a_misspelt_namespace_is_pointed_out():
    assert "UnknownNamespace" in judged(pod(), evict_bare_pods="shpo")[1]


@given(st.dictionaries(st.sampled_from("abc"), st.sampled_from("xyz")))
def test_a_selector_in_text(labels):
    expected = labels.get("a") in ("x", "y") and labels.get("b") != "x" and "c" not in labels
    assert matches(parse_selector("a in (x, y), b!=x,!c", "it"), labels) == expected


@pytest.mark.parametrize(
    ("given_pod", "blockers"),
    [
        (pod(owner="", volumes=[SCRATCH], annotations={SAFE_TO_EVICT: "true"}), []),
        (pod(volumes=[SCRATCH], annotations={SAFE_VOLUMES: "logs, cache"}), []),
        (pod(volumes=[SCRATCH], annotations={SAFE_VOLUMES: "logs"}), ["EmptyDirData"]),
        (pod(volumes=[{"name": "a", "emptyDir": {"medium": "Memory"}}]), []),
    ],
)
def test_what_is_no_loss(given_pod, blockers):
    assert judged(given_pod)[0] == blockers


def test_not_safe_to_evict_only_warns():
    assert judged(pod(annotations={SAFE_TO_EVICT: "false"})) == ([], {"NotSafeToEvict", "SingleReplica"})


def test_a_skipped_pod_counts_only_before_erasing():
    skipped = pod(owner="", labels={DRAIN_LABEL: "skip"})
    assert judged(skipped, pdbs=[SHUT]) == ([], set())
    assert judged(skipped, pdbs=[SHUT], erasing=True)[0] == ["BudgetNeverAllowsEviction", "BarePod"]


def test_a_job_that_is_awaited_needs_no_consent():
    job = pod(owner="batch/v1 Job migrate", volumes=[SCRATCH])
    assert judged(job, pdbs=[SHUT], wait_for_jobs="shop") == ([], {"PodAwaited"})


@pytest.mark.parametrize(
    ("owner", "other", "blocks"),
    [
        ("apps/v1 StatefulSet db", "apps/v1 StatefulSet db", False),
        ("apps/v1 StatefulSet db", "apps/v1 StatefulSet other", True),
        ("apps/v1 ReplicaSet web", "apps/v1 ReplicaSet web", True),
        ("apps.kruise.io/v1alpha1 CloneSet web", "apps.kruise.io/v1alpha1 CloneSet web", True),
        ("db.example.com/v1 Store a", "db.example.com/v1 Store a", False),
        ("db.example.com/v1 Store a", "apps/v1 ReplicaSet web", True),
    ],
)
def test_a_shut_pdb_gets_an_attempt_only_if_something_could_take_over(owner, other, blocks):
    pdb = {**SHUT, "spec": {"selector": {"matchLabels": {"role": "primary"}}, "minAvailable": 1}}
    assert bool(judged(pod(owner=owner, labels={"role": "primary"}), pod("b", other, "w2"), pdbs=[pdb])[0]) == blocks


DISRUPTION = {"onPodConditions": [{"type": "DisruptionTarget"}]}


@pytest.mark.parametrize(
    ("spec", "rules", "failed", "fails"),
    [
        ({}, [], 5, False),
        ({}, [], 6, True),
        ({"backoffLimit": 0}, [{"action": "Ignore", **DISRUPTION}], 0, False),
        ({}, [{"action": "FailJob", **DISRUPTION}], 0, True),
        ({}, [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [1]}}], 0, True),
        ({}, [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}], 0, False),
        ({"backoffLimitPerIndex": 0}, [], 0, True),
    ],
)
def test_when_an_eviction_fails_a_job(spec, rules, failed, fails):
    job = {"spec": {**spec, "podFailurePolicy": {"rules": rules}}, "status": {"failed": failed}}
    assert bool(failure_by(job, 1)) == fails


@pytest.mark.parametrize(("tolerations", "evicted"), [([{"operator": "Exists"}], ["0"]), ([], ["0", "1"])])
def test_a_pod_that_keeps_coming_back_is_left(tolerations, evicted):
    successors, listings = Successors(), ([pod(name, tolerations=tolerations)] for name in "0123")
    assert [each["metadata"]["name"] for pods in listings for each in successors.without_them(pods)] == evicted
    assert successors.without_them([late := pod("late", "batch/v1 Job other", tolerations=tolerations)]) == [late]
