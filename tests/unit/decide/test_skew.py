from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._kube.skew import judge_skew
from hypothesis import given
from hypothesis import strategies as st


def at(*minors, prefix="n"):
    return {f"{prefix}{index}": f"v1.{minor}.3" for index, minor in enumerate(minors)}


def openshift(release, kubelets):
    return judge_skew(at(32), kubelets, policy="openshift", openshift_version=release)


def reasons(result):
    return [(violation["name"], violation["reason"]) for violation in result["violations"]]


@pytest.mark.parametrize(
    ("servers", "kubelet", "supported", "upgradeable", "reason"),
    [
        ([34], 34, True, True, "KubeletMinorVersionsSynced"),
        ([34], 32, True, True, "KubeletMinorVersionSupportedNextUpgrade"),
        ([34], 31, True, False, "KubeletMinorVersionUnsupportedNextUpgrade"),
        ([34], 30, False, False, "KubeletMinorVersionUnsupported"),
        ([34], 35, False, False, "KubeletMinorVersionAhead"),
        ([33, 34], 34, False, False, "KubeletMinorVersionAhead"),
        ([33, 34], 31, True, True, "KubeletMinorVersionSupportedNextUpgrade"),
        ([27], 24, False, False, "KubeletMinorVersionUnsupported"),
        ([28], 25, True, False, "KubeletMinorVersionUnsupportedNextUpgrade"),
        ([32, 34], 32, False, False, "KubeletMinorVersionSupportedNextUpgrade"),
    ],
)
def test_upstream_policy(servers, kubelet, supported, upgradeable, reason):
    result = judge_skew(at(*servers), at(kubelet))
    assert (result["supported"], result["upgradeable"]) == (supported, upgradeable)
    assert result["condition"]["reason"] == reason


def within_policy(servers, kubelet, proxy, controller):
    """The policy's table, written out on its own."""
    low, high = min(servers), max(servers)
    return (
        high - low <= 1
        and all(high - (2 if minor < 25 else 3) <= minor <= low for minor in (kubelet, proxy))
        and abs(kubelet - proxy) <= (2 if proxy < 25 else 3)
        and high - 1 <= controller <= low
    )


@given(st.integers(24, 37), st.lists(st.integers(0, 2), max_size=2))
def test_agrees_with_the_table_now_and_one_step_on(base, offsets):
    servers = [base, *(base + offset for offset in offsets)]
    stepped = [max(minor, base + 1) for minor in servers]
    near = range(base - 4, base + 2)
    for others in ((kubelet, proxy, controller) for kubelet in near for proxy in near for controller in near[2:]):
        result = judge_skew(at(*servers), at(others[0]), kube_proxies=at(others[1]), schedulers=at(others[2]))
        assert result["supported"] == within_policy(servers, *others)
        assert result["upgradeable"] == (result["supported"] and within_policy(stepped, *others))


@given(st.integers(28, 36), st.integers(0, 99), st.sampled_from(["", "-eks-113cf36", "-gke.12", "+k3s1", "+rke2r1"]))
def test_patches_and_suffixes_never_decide(minor, patch, suffix):
    spelt = judge_skew({"cp": f"v1.34.0{suffix}"}, {"n0": f"1.{minor}.{patch}{suffix}"})
    assert reasons(spelt) == reasons(judge_skew(at(34), at(minor)))


def test_a_lagging_node_is_reported_once_with_the_way_out():
    (violation,) = judge_skew(at(34), {"w1": "v1.30.2"}, kube_proxies={"w1": "v1.34.3"})["violations"]
    assert (violation["component"], violation["name"], violation["when"]) == ("kubelet", "w1", "now")
    assert "on w1 runs 1.30.2" in violation["message"]
    assert "Upgrade it to 1.31" in violation["message"]


def test_other_components_have_their_own_reasons():
    result = judge_skew(at(32, 34), {}, controller_managers=at(32), schedulers=at(34), kube_proxies={"n0": "latest"})
    assert [violation["reason"] for violation in result["violations"]] == [
        "APIServerMinorVersionUnsupported",
        "ControllerManagerMinorVersionUnsupported",
        "SchedulerMinorVersionAhead",
        "KubeProxyVersionUnknown",
    ]


@pytest.mark.parametrize(
    ("release", "lag", "status", "reason"),
    [
        ("4.19", 0, "True", "KubeletMinorVersionsSynced"),
        ("4.19", 1, "True", "KubeletMinorVersionSupportedNextUpgrade"),
        ("4.19.3", 2, "False", "KubeletMinorVersionUnsupported"),
        ("4.19", -1, "Unknown", "KubeletMinorVersionAhead"),
        ("4.20", 1, "False", "KubeletMinorVersionUnsupportedNextUpgrade"),
        ("4.20.0-ec.1", 2, "False", "KubeletMinorVersionUnsupportedNextUpgrade"),
        ("4.20", 3, "False", "KubeletMinorVersionUnsupported"),
        ("5.0", 1, "True", "KubeletMinorVersionSupportedNextUpgrade"),
        ("5.0", 2, "False", "KubeletMinorVersionUnsupported"),
        ("5.1", 2, "True", "KubeletMinorVersionSupportedNextUpgrade"),
        ("5.2", 1, "False", "KubeletMinorVersionUnsupportedNextUpgrade"),
        ("5.2", 3, "False", "KubeletMinorVersionUnsupportedNextUpgrade"),
    ],
)
def test_openshift_conditions(release, lag, status, reason):
    result = openshift(release, at(32 - lag))
    assert (result["condition"]["status"], result["condition"]["reason"]) == (status, reason)
    assert result["cluster_operator_reason"] == ("AsExpected" if status == "True" else f"KubeletMinorVersion_{reason}")
    assert result["upgradeable"] == (status == "True")


@pytest.mark.parametrize("text", ["", None, "1.32", "v1.032.3", "1.32.3-01", "1.32.3+", "vv1.32.3"])
def test_openshift_reads_only_strict_semver(text):
    assert openshift("4.19", {"w1": text})["condition"]["reason"] == "KubeletVersionUnknown"


def test_violations_list_the_node_that_unknown_hides():
    result = openshift("4.20", at(33, 31))
    assert result["condition"]["status"] == "Unknown"
    assert reasons(result) == [("n0", "KubeletMinorVersionAhead"), ("n1", "KubeletMinorVersionUnsupportedNextUpgrade")]


@pytest.mark.parametrize(
    ("count", "words"), [(1, "(1.30.3) on node n0 "), (2, "n0 and n1"), (3, "n0, n1, and n2"), (4, "on 4 nodes")]
)
def test_the_condition_names_up_to_three_nodes(count, words):
    assert words in openshift("4.19", at(*[30] * count))["condition"]["message"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"apiservers": {}}, "apiservers is empty"),
        ({"apiservers": {"cp1": "soon"}}, "API server on cp1"),
        ({"kubelets": {"w1": 1.3}}, "w1.*quotes"),
        ({"policy": "eks"}, "policy"),
        ({"policy": "openshift"}, "needs an openshift_version"),
        ({"policy": "openshift", "openshift_version": "1.32"}, "needs an openshift_version"),
        ({"policy": "openshift", "openshift_version": 4.2}, "openshift_version.*quotes"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(SlipwayError, match=message):
        judge_skew(**{"apiservers": at(34), "kubelets": {}, **arguments})
