import copy

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._rosa import autonode, objects
from ansible_collections.slipway.kube.plugins.module_utils._rosa.autonode import Setting
from ansible_collections.slipway.kube.plugins.module_utils._rosa.schema import foreseen_problems
from autonode_samples import BROKEN_POOLS, node_class, node_pool
from hypothesis import given
from hypothesis import strategies as st
from ocm_server import ROLE

ROLES = st.sampled_from(["", ROLE, f"{ROLE}-2"])
VERSIONS = st.sampled_from(["4.9.0", "4.21.30", "4.22.0-rc.1", "4.22.0", "4.100.1", "5.0.0"])
WISHES = st.tuples(st.sampled_from([None, "enabled", "Enabled", "disabled", "DISABLED"]), ROLES)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=2),
    max_leaves=3,
)


def merged(document, patch):
    changes = {
        key: merged(document.get(key, {}), each) if isinstance(each, dict) else each for key, each in patch.items()
    }
    return {**document, **changes}


def decided(wish, cluster):
    try:
        return autonode.decide(autonode.read_wish(*wish), cluster)
    except SlipwayError:
        return None


@given(WISHES, st.sampled_from([None, "enabled", "disabled"]), ROLES, VERSIONS, st.booleans(), st.booleans())
def test_one_patch_of_ocm_converges_and_never_disables(wish, mode, role, version, hosted, omit_mode):
    document = {
        "auto_node": {"mode": mode},
        "aws": {"auto_node": {"role_arn": role}},
        "version": {"raw_id": version},
        "hypershift": {"enabled": hosted},
    }
    cluster = autonode.from_ocm(document, autonode.Inside(serves_karpenter=mode == "enabled"))
    if (after := decided(wish, cluster)) in (None, cluster.setting):
        return
    assert after == Setting("enabled", wish[1])
    patch = autonode.ocm_patch(cluster.setting, after)
    assert ("auto_node" in patch) == (cluster.setting.mode == "disabled")
    assert "auto_node" not in patch or (hosted and version not in ("4.9.0", "4.21.30"))
    document = merged(merged(document, patch), {"auto_node": {"mode": None}} if omit_mode else {})
    cluster = autonode.from_ocm(document, autonode.Inside(serves_karpenter=True))
    assert cluster.setting == decided(wish, cluster) == after


@given(WISHES, st.sampled_from(["Enabled", "Disabled"]), ROLES, VERSIONS)
def test_cluster_api_is_judged_as_ocm_is_and_gets_only_what_differs(wish, mode, role, version):
    block = {"mode": mode, "roleARN": role}
    plane = {"spec": {"autoNode": block, "version": "4.99.0"}, "status": {"version": version}}
    twin = {"auto_node": {"mode": mode.lower()}, "aws": {"auto_node": {"role_arn": role}}, "openshift_version": version}
    cluster = autonode.from_control_plane(plane)
    after = decided(wish, cluster)
    assert after == decided(wish, autonode.from_ocm({**twin, "hypershift": {"enabled": True}}))
    if after not in (None, cluster.setting):
        patch = autonode.control_plane_patch(cluster.setting, after)
        assert not patch["spec"]["autoNode"].items() & block.items()
        assert merged(plane, patch)["spec"]["autoNode"] == {"mode": "Enabled", "roleARN": wish[1]}


@pytest.mark.parametrize(
    "arn", ["arn:aws:iam::12345678901:role/a", "arn:gcp:iam::123456789012:role/a", f"{ROLE}/", f"{ROLE} b", f"{ROLE}é"]
)
def test_malformed_roles(arn):
    with pytest.raises(SlipwayError, match="not an IAM role"):
        autonode.read_wish("disabled", arn)


def test_the_trust_policy_takes_the_partition_and_account_from_a_role():
    cluster = autonode.from_control_plane({"status": {"oidcEndpointURL": "https://oidc.test/1/"}})
    assert autonode.trust_policy(cluster, "") is None
    (statement,) = autonode.trust_policy(cluster, "arn:aws-cn:iam::210987654321:role/a")["Statement"]
    assert statement["Principal"]["Federated"] == "arn:aws-cn:iam::210987654321:oidc-provider/oidc.test/1"


@pytest.mark.parametrize(
    ("plane", "state"),
    [
        ({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}, "status": {"ready": True}}, "paused"),
        ({"status": {"ready": True, "conditions": [{"type": "Paused", "status": "True"}]}}, "paused"),
        ({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}, "uninstalling"),
        ({"status": {"failureMessage": "No quota"}}, "error"),
        ({"status": {"conditions": [{"type": "ROSAControlPlaneReady", "reason": "hibernating"}]}}, "hibernating"),
    ],
)
def test_a_control_plane_that_no_wait_makes_ready(plane, state):
    with pytest.raises(SlipwayError, match=state):
        autonode.takes_changes(autonode.from_control_plane(plane))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({**node_pool(), "apiVersion": "hypershift.openshift.io/v1beta1"}, "must be karpenter.sh/v1"),
        ({**node_class(), "kind": "OpenShiftEC2NodeClass"}, "Did you mean OpenshiftEC2NodeClass"),
        ({**node_class(), "kind": "EC2NodeClass"}, "ROSA makes these"),
        (node_class("default"), "ROSA owns"),
        ({**node_pool(), "spec": []}, "nodeClassRef: must be a mapping"),
        (node_pool(template={"spec": {"nodeClassRef": {"kind": "OpenshiftEC2NodeClass"}}}), "must be 'EC2NodeClass'"),
    ],
)
def test_manifests_that_can_never_work(document, cause):
    with pytest.raises(SlipwayError, match=cause):
        objects.validate(document, "pools.yml")


def test_twins_and_unknown_classes():
    documents = [node_pool("a", "default"), node_pool("a", "live"), node_pool("b", "larg"), node_class("large")]
    twin, unknown = objects.problems_together(documents, ["live"])
    assert twin == "NodePool a is given 2 times."
    assert unknown.endswith("Did you mean large?")


@pytest.mark.parametrize(
    "pool",
    [
        *BROKEN_POOLS,
        node_pool(disruption={"budgets": [{"nodes": "1"}]}),
        node_class(blockDeviceMappings=[{"ebs": {"volumeSizeGiB": 200, "volumeType": "gp3"}}]),
        node_class(blockDeviceMappings=[{"ebs": {"volumeType": "GP3"}}]),
        node_class(subnetSelectorTerms=[{"id": "subnet-0a", "tags": {"a": "b"}}]),
        node_class(tags={"kubernetes.io/cluster/shop": "owned"}),
        node_class(kubelet={"evictionSoft": {"memory.available": "1Gi"}}),
        node_pool(disruption={"consolidateAfter": "0s", "consolidationPolicy": "Balanced"}),
    ],
)
def test_what_rosa_will_refuse_is_foreseen(pool):
    assert len(foreseen_problems(pool)) == 1


@given(st.sampled_from([node_pool(), node_class(), *BROKEN_POOLS]), st.data())
def test_no_manifest_ends_in_a_traceback(sample, data):
    document = place = copy.deepcopy(sample)
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (place[key] and isinstance(place[key], (dict, list))) or data.draw(st.integers(0, 3)) == 0:
            break
        place = place[key]
    place[key] = data.draw(JUNK)
    try:
        objects.validate(document, "pools.yml")
    except SlipwayError:
        return
    assert all([*foreseen_problems(document), *objects.problems_together([document], [])])


@pytest.mark.parametrize(
    ("ready", "why"),
    [
        ({"status": "True", "observedGeneration": 2}, ""),
        ({"status": "True"}, ""),
        ({"status": "True", "observedGeneration": 1}, "its controller has not judged this spec yet"),
        ({"status": "False", "reason": "Unhealthy"}, "Ready is False (Unhealthy); Other is Unknown"),
    ],
)
def test_ready_must_be_about_the_present_spec(ready, why):
    conditions = [{"type": "Ready", **ready}, {"type": "Other", "status": "Unknown"}]
    assert objects.why_not_ready({"metadata": {"generation": 2}, "status": {"conditions": conditions}}) == why


def test_a_role_of_another_account_is_refused():
    cluster = autonode.Rosa("It", "1", "a", "ready", True, "4.22.0", Setting("disabled"), installer_role=ROLE)
    with pytest.raises(SlipwayError, match="role_arn is in 999999999999"):
        autonode.decide(Setting("enabled", "arn:aws:iam::999999999999:role/x"), cluster)
