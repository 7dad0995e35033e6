from __future__ import annotations

import copy
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.documents import parse_documents
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._health.evaluation import default_policy, validate_policy
from ansible_collections.slipway.kube.plugins.module_utils._health.policy import Rule, read_check, without_templates
from ansible_collections.slipway.kube.plugins.module_utils._health.schema import (
    CAPI_V1BETA1,
    CAPI_V1BETA2,
    MEDIK8S,
    OPENSHIFT,
)
from hypothesis import given
from hypothesis import strategies as st

SAMPLES = Path(__file__).resolve().parents[4] / "shared/samples/mhc"


def policy(api_version, **spec):
    kind = "NodeHealthCheck" if api_version == MEDIK8S else "MachineHealthCheck"
    return {"apiVersion": api_version, "kind": kind, "spec": {"selector": {}, **spec}}


def rule(**fields):
    return [{"type": "Ready", "status": "False", "timeout": "5m", **fields}]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="upstream's samples are not beside the checkout")
def test_upstreams_samples():
    for path in SAMPLES.glob("*.yaml"):
        (document,) = parse_documents(path.read_text().replace("${CAPI_VERSION}", "v1beta2"), path.name)
        assert read_check(document, path.name).node_rules


def test_an_unquoted_status_means_the_text():
    check = read_check(policy(OPENSHIFT, unhealthyConditions=rule(status=False)), "file")
    assert check.node_rules == [Rule("Ready", "False", timedelta(minutes=5))]


@pytest.mark.parametrize(("api_version", "seconds"), [(CAPI_V1BETA1, 1), (OPENSHIFT, 1.5)])
def test_only_cluster_api_drops_fractions(api_version, seconds):
    check = read_check(policy(api_version, unhealthyConditions=rule(timeout="1500ms")), "file")
    assert check.node_rules[0].timeout.total_seconds() == seconds


@pytest.mark.parametrize(
    ("document", "start"),
    [
        ({"kind": "Pod"}, "kind: must be 'MachineHealthCheck' or"),
        (policy("cluster.x-k8s.io/v1alpha4"), "apiVersion:"),
        ({**policy(OPENSHIFT), "spek": {}}, "spek: unknown field. Did you mean spec?"),
        ({**policy(OPENSHIFT), "metadata": {"anotations": {}}}, "metadata.anotations: unknown"),
        (policy(OPENSHIFT, selector=None), "spec.selector: is required"),
        (policy(OPENSHIFT, maxUnhealthy="101%"), "spec.maxUnhealthy:"),
        (policy(OPENSHIFT, unhealthyRange="[1-2]"), "spec.unhealthyRange: unknown"),
        (policy(CAPI_V1BETA1, maxUnhealty=1), "spec.maxUnhealty: unknown field. Did you mean maxUnhealthy?"),
        (policy(CAPI_V1BETA1, maxUnhealthy="3"), "spec.maxUnhealthy:"),
        (policy(CAPI_V1BETA1, unhealthyRange="[5-3]"), "spec.unhealthyRange:"),
        (policy(CAPI_V1BETA1, unhealthyRange=["3-5"]), "spec.unhealthyRange:"),
        (policy(CAPI_V1BETA1, nodeStartupTimeout="10s"), "spec.nodeStartupTimeout:"),
        (policy(CAPI_V1BETA1, unhealthyConditions=rule(timeout="1d")), "spec.unhealthyConditions[0].timeout:"),
        (policy(CAPI_V1BETA1, unhealthyConditions=rule(timeout="-1s")), "spec.unhealthyConditions[0].timeout:"),
        (policy(CAPI_V1BETA1, unhealthyConditions=rule(status=None)), "spec.unhealthyConditions[0].status:"),
        (policy(CAPI_V1BETA1, unhealthyMachineConditions=rule()), "spec.unhealthyMachineConditions[0].type:"),
        (
            policy(CAPI_V1BETA1, clusterName="a", selector={"matchLabels": {"cluster.x-k8s.io/cluster-name": "b"}}),
            "spec.selector.matchLabels.cluster.x-k8s.io/cluster-name:",
        ),
        (policy(CAPI_V1BETA2, maxUnhealthy=1), "spec.maxUnhealthy: unknown"),
        (policy(CAPI_V1BETA2, checks={"nodeStartupTimeoutSeconds": "10m"}), "spec.checks.nodeStartupTimeoutSeconds:"),
        (policy(MEDIK8S), "spec: needs exactly one"),
        (policy(MEDIK8S, minHealthy=1, maxUnhealthy=1), "spec: needs exactly one"),
        (policy(MEDIK8S, minHealthy=1, unhealthyConditions=rule()), "spec.unhealthyConditions[0].timeout: unknown"),
    ],
)
def test_refusals_start_with_the_file_and_the_path(document, start):
    with pytest.raises(SlipwayError) as caught:
        validate_policy(document, "check.yaml")
    assert str(caught.value).startswith(f"check.yaml: {start}")


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}
VALID = [
    default_policy(300, "40%"),
    policy(CAPI_V1BETA1, clusterName="c", selector=SELECTOR, unhealthyConditions=rule(), unhealthyRange="[1-2]"),
    {**policy(OPENSHIFT, maxUnhealthy=1, nodeStartupTimeout="0"), "metadata": {"namespace": "n", "annotations": {}}},
    policy(MEDIK8S, minHealthy=1, pauseRequests=["x"], escalatingRemediations=[{"timeout": "1m"}], healthyDelay="1s"),
]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(VALID), ANYTHING)
def test_any_value_anywhere_is_read_or_refused_in_words(document, value):
    document = copy.deepcopy(document)
    validate_policy(document, "file")
    for holder, key in slots(document):
        original, holder[key] = holder[key], value
        with suppress(SlipwayError):
            validate_policy(document, "file")
        holder[key] = original


def test_a_remediation_template_may_share_the_checks_file():
    check, template = policy(MEDIK8S), {"kind": "SelfNodeRemediationTemplate"}
    assert (without_templates([template, check]), without_templates([template])) == ([check], [template])
