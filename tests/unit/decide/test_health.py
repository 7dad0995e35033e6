from __future__ import annotations

from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._health.evaluation import default_policy, evaluate_health
from ansible_collections.slipway.kube.plugins.module_utils._health.schema import (
    CAPI_V1BETA1,
    CAPI_V1BETA2,
    MEDIK8S,
    OPENSHIFT,
)
from hypothesis import given
from hypothesis import strategies as st

NOW = datetime(2026, 1, 31, 12, tzinfo=timezone.utc)
SKIP, PAUSED, REMEDIATE = (f"cluster.x-k8s.io/{name}" for name in ("skip-remediation", "paused", "remediate-machine"))
IN_CLUSTER = {"cluster.x-k8s.io/cluster-name": "c"}


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).isoformat()


def condition(kind, status, age=9999):
    return {"type": kind, "status": status, "lastTransitionTime": None if age is None else ago(age)}


def node(name="n", ready="True", age=9999, **metadata):
    return {"metadata": {"name": name, **metadata}, "status": {"conditions": [condition("Ready", ready, age)]}}


def machine(name="m", node_name="n", age=9999, status=None, **metadata):
    return {
        "metadata": {"name": name, "labels": IN_CLUSTER, "creationTimestamp": ago(age), **metadata},
        "status": {"nodeRef": node_name and {"name": node_name}, **(status or {})},
    }


def cluster(initialized="True", infrastructure="True", age=9999):
    conditions = [
        condition("ControlPlaneInitialized", initialized, age),
        condition("InfrastructureReady", infrastructure),
    ]
    return {"status": {"conditions": conditions}}


def policy(api_version=CAPI_V1BETA1, metadata=None, **spec):
    base = {"selector": {}}
    if api_version != MEDIK8S:
        base["unhealthyConditions"] = [{"type": "Ready", "status": "False", "timeout": "5m"}]
    if api_version == CAPI_V1BETA1:
        base["clusterName"] = "c"
    kind = "NodeHealthCheck" if api_version == MEDIK8S else "MachineHealthCheck"
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": {**base, **spec}}


def pool(healthy, unhealthy=0, pending=0):
    states = [("True", 9999)] * healthy + [("False", 301)] * unhealthy + [("False", 1)] * pending
    return [node(f"n{index}", *state) for index, state in enumerate(states)]


def evaluate(document, nodes, **options):
    return evaluate_health(document, nodes, now=NOW, **options)


def verdict(document, nodes, **options):
    (target,) = evaluate(document, nodes, **options)["targets"]
    return target["verdict"], target["reason"], target["seconds_left"]


HEALTHY = ("healthy", "HealthCheckSucceeded", None)


@pytest.mark.parametrize(
    "document", [default_policy(300, "40%"), policy(), policy(OPENSHIFT), policy(MEDIK8S, minHealthy=0)]
)
@pytest.mark.parametrize(
    ("ready", "age", "expected"),
    [
        ("True", 9999, HEALTHY),
        ("False", 100, ("pending", "UnhealthyNode", 200)),
        ("False", 300, ("pending", "UnhealthyNode", 0)),
        ("False", 301, ("unhealthy", "UnhealthyNode", None)),
        (False, None, ("unhealthy", "UnhealthyNode", None)),
    ],
)
def test_timers_expire_strictly_after_the_timeout(document, ready, age, expected):
    assert verdict(document, [node(ready=ready, age=age)]) == expected


def test_there_are_no_implicit_rules():
    assert verdict(policy(unhealthyConditions=None), [node(ready="False")]) == HEALTHY


@pytest.mark.parametrize(
    ("document", "nodes", "allowed", "headroom"),
    [
        (policy(maxUnhealthy="40%"), pool(5, 1), True, 1),
        (policy(maxUnhealthy="40%"), pool(4, 2), True, 0),
        (policy(maxUnhealthy="40%"), pool(3, 2, 1), False, 0),
        (policy(maxUnhealthy=10), pool(2, 1), True, 9),
        (policy(maxUnhealthy=0), pool(2, 1), False, 0),
        (policy(maxUnhealthy=-1), pool(2), False, 0),
        (policy(), [], True, 0),
        (policy(unhealthyRange="[1-3]", maxUnhealthy=0), pool(2, 2), True, 1),
        (policy(unhealthyRange="[1-3]"), pool(4), False, 0),
        (policy(OPENSHIFT, maxUnhealthy=-1), pool(2), True, 0),
        (policy(OPENSHIFT, maxUnhealthy="2"), pool(2, 1), True, 1),
        (policy(MEDIK8S, maxUnhealthy="40%"), pool(3, 3), True, 0),
        (policy(MEDIK8S, minHealthy="51%"), pool(3, 3), False, 0),
        (policy(MEDIK8S, minHealthy="51%"), pool(5, 1), True, 1),
        (policy(MEDIK8S, minHealthy=4), pool(3), False, 0),
    ],
)
def test_short_circuit(document, nodes, allowed, headroom):
    result = evaluate(document, nodes)
    assert (result["remediation_allowed"], result["remediations_allowed"]) == (allowed, headroom)
    assert result["to_remediate"] == (result["unhealthy"] if allowed else [])


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 9), st.integers(0, 100), st.randoms())
def test_the_limit_counts_everything_that_is_not_healthy(healthy, unhealthy, pending, percent, random):
    nodes, document = pool(healthy, unhealthy, pending), default_policy(300, f"{percent}%")
    result = evaluate(document, nodes)
    assert (result["expected_machines"], result["current_healthy"]) == (len(nodes), healthy)
    assert len(result["unhealthy"]) == unhealthy
    assert result["remediation_allowed"] == ((unhealthy + pending) * 100 <= percent * len(nodes))
    random.shuffle(nodes)
    assert evaluate(document, nodes) == result


@given(st.lists(st.integers(0, 600), max_size=8), st.integers(0, 600))
def test_waiting_changes_verdicts_but_not_the_short_circuit(ages, wait):
    nodes = [node(f"n{index}", "False", age) for index, age in enumerate(ages)]
    before = evaluate(default_policy(300, 3), nodes)
    after = evaluate_health(default_policy(300, 3), nodes, now=NOW + timedelta(seconds=wait))
    assert after["unhealthy"] == [
        row["name"] for row in before["targets"] if wait > (-1 if row["seconds_left"] is None else row["seconds_left"])
    ]
    assert after["remediation_allowed"] == before["remediation_allowed"]


def test_a_restriction_gives_the_numbers():
    assert evaluate(policy(maxUnhealthy="40%"), pool(3, 2, 1))["message"] == (
        "Remediation is restricted: 3 of 6 targets are not healthy (2 unhealthy, 1 pending), "
        "and maxUnhealthy 40% allows 2."
    )


@pytest.mark.parametrize("document", [policy(maxUnhealthy="40%"), policy(MEDIK8S, minHealthy="51%")])
def test_a_percentage_that_rounds_to_zero(document):
    assert "rounds to zero" in evaluate(document, pool(1, 1))["warnings"][0]
    floored = evaluate(document, pool(1, 1), floor_of_one=True)
    assert (floored["to_remediate"], floored["warnings"]) == (["n1"], [])
    assert not evaluate(document, pool(0, 2), floor_of_one=True)["remediation_allowed"]


@pytest.mark.parametrize(
    "document", [policy(maxUnhealthy="0%"), policy(maxUnhealthy=0), policy(MEDIK8S, minHealthy="100%")]
)
def test_the_floor_respects_a_check_that_forbids_repair(document):
    assert not evaluate(document, pool(1, 1), floor_of_one=True)["remediation_allowed"]


@pytest.mark.parametrize(
    ("kind", "status", "warned"),
    [("READY", "False", True), ("Ready.", "False", True), ("Ready", "false", True), ("KernelDeadlock", "True", False)],
)
def test_a_rule_that_seems_misspelt_is_warned_of(kind, status, warned):
    document = policy(unhealthyConditions=[{"type": kind, "status": status, "timeout": "5m"}])
    assert bool(evaluate(document, pool(1))["warnings"]) == warned


def test_a_vanished_node_is_noticed_through_its_host():
    hosts = {"gone": {"pool": "a"}, "other": {"pool": "b"}, "moved": {"pool": "a"}}
    result = evaluate(policy(selector={"matchLabels": {"pool": "a"}}), [node("moved")], hosts=hosts)
    assert [(row["name"], row["reason"]) for row in result["targets"]] == [("gone", "NodeDeleted")]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (machine(), HEALTHY),
        (machine(node_name="gone"), ("unhealthy", "NodeDeleted", None)),
        (machine(node_name=None, age=600), ("pending", "NodeStartupTimeout", 0)),
        (machine(node_name=None, age=601), ("unhealthy", "NodeStartupTimeout", None)),
        (
            machine(node_name=None, status={"conditions": [condition("InfrastructureReady", "True", 100)]}),
            ("pending", "NodeStartupTimeout", 500),
        ),
        (machine(deletionTimestamp=ago(1)), ("pending", "MachineDeleting", None)),
        (machine(annotations={REMEDIATE: "false"}), ("unhealthy", "HasRemediateAnnotation", None)),
        (machine(annotations={REMEDIATE: "", SKIP: ""}), ("skipped", "HasSkipRemediationAnnotation", None)),
        (machine(annotations={PAUSED: ""}), ("skipped", "Paused", None)),
        (machine(status={"failureReason": "CreateError"}), ("unhealthy", "MachineHasFailure", None)),
    ],
)
def test_cluster_api_machines(target, expected):
    assert verdict(policy(), [node(), node("no-machine", "False")], machines=[target], cluster=cluster()) == expected


def test_skipped_targets_are_not_counted():
    result = evaluate(policy(maxUnhealthy=0), [node("a"), node("b", "False", annotations={SKIP: ""})])
    assert (result["expected_machines"], result["remediation_allowed"]) == (1, True)


def test_a_start_up_timeout_of_zero_is_off():
    found = verdict(policy(nodeStartupTimeout=0), [], machines=[machine(node_name=None)])
    assert found == ("pending", "WaitingForNode", None)


def test_machine_conditions_come_first_and_from_the_current_list():
    rules = [{"type": "NodeReady", "status": "Unknown", "timeoutSeconds": 5}]
    spec = {"clusterName": "c", "selector": {}, "checks": {"unhealthyMachineConditions": rules}}
    document = {"apiVersion": CAPI_V1BETA2, "kind": "MachineHealthCheck", "spec": spec}
    status = {
        "conditions": [condition("NodeReady", "True")],
        "v1beta2": {"conditions": [condition("NodeReady", "Unknown")]},
    }
    assert verdict(document, [], machines=[machine(status=status)]) == ("unhealthy", "UnhealthyMachine", None)


@pytest.mark.parametrize(
    ("target", "state", "expected"),
    [
        (machine(), cluster(infrastructure="False"), ("healthy", "ClusterNotReady", None)),
        (machine(node_name="gone"), cluster(infrastructure="False"), ("pending", "ClusterNotReady", None)),
        (machine(), cluster(initialized="False"), ("pending", "ClusterNotReady", None)),
        (
            machine(labels={**IN_CLUSTER, "cluster.x-k8s.io/control-plane": ""}),
            cluster(initialized="False"),
            ("unhealthy", "NodeStartupTimeout", None),
        ),
        (machine(node_name=None), cluster(age=60), ("pending", "NodeStartupTimeout", 540)),
    ],
)
def test_the_cluster_gates_its_machines(target, state, expected):
    assert verdict(policy(), [node(ready="False")], machines=[target], cluster=state) == expected


def test_only_machines_of_the_cluster_and_namespace_are_targets():
    machines = [machine("a", namespace="x"), machine("b", namespace="y"), machine("c", namespace="x", labels={})]
    assert evaluate(policy(metadata={"namespace": "x"}), [], machines=machines)["unhealthy"] == ["a"]
    with pytest.raises(SlipwayError, match="namespaces x, y"):
        evaluate(policy(), [], machines=machines)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (machine(annotations={SKIP: "", REMEDIATE: ""}, labels={}), HEALTHY),
        (machine(status={"phase": "Failed"}), ("unhealthy", "MachineHasFailure", None)),
        (machine(node_name=None), ("pending", "NodeStartupTimeout", 600)),
        (machine(node_name=None, status={"lastUpdated": ago(601)}), ("unhealthy", "NodeStartupTimeout", None)),
        (machine(annotations={"host.metal3.io/external-remediation": ""}), ("pending", "ExternalRemediation", None)),
    ],
)
def test_openshift_machines(target, expected):
    metadata = {"annotations": {"machine.openshift.io/remediation-strategy": "external-baremetal"}}
    assert verdict(policy(OPENSHIFT, metadata), [node()], machines=[target]) == expected


def test_an_excluded_node_is_counted_but_not_repaired():
    excluded = node(ready="False", labels={"remediation.medik8s.io/exclude-from-remediation": "true"})
    result = evaluate(policy(MEDIK8S, minHealthy=0), [excluded], machines=[machine()])
    assert (result["unhealthy"], result["remediation_allowed"], result["to_remediate"]) == (["n"], True, [])


@pytest.mark.parametrize(
    ("document", "state"),
    [
        (policy(metadata={"annotations": {PAUSED: "false"}}), None),
        (policy(OPENSHIFT, {"annotations": {PAUSED: ""}}), None),
        (policy(), {"spec": {"paused": True}}),
        (policy(MEDIK8S, minHealthy=0, pauseRequests=["maintenance"]), None),
    ],
)
def test_a_paused_check_allows_nothing(document, state):
    result = evaluate(document, pool(1, 1), cluster=state)
    assert (result["paused"], result["remediation_allowed"], result["unhealthy"]) == (True, False, [])
    assert result.keys() == evaluate(policy(), []).keys()


@pytest.mark.parametrize(
    ("document", "nodes", "options", "message"),
    [
        (policy(), [{"kind": "List"}], {}, "no metadata.name"),
        (policy(), [node(), node()], {}, "listed twice"),
        (policy(MEDIK8S, maxUnhealthy=3), pool(2), {}, "more than the 2 selected"),
        (policy(clusterName=None), [], {"machines": [machine()]}, "spec.clusterName"),
    ],
)
def test_refusals(document, nodes, options, message):
    with pytest.raises(SlipwayError, match=message):
        evaluate(document, nodes, **options)
