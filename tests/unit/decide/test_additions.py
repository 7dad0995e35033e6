import pytest
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import kernel
from ansible_collections.slipway.kube.plugins.module_utils._settings.reading import read_settings
from hypothesis import given
from hypothesis import strategies as st
from situations import settings


def problems(**variables):
    return read_settings({f"slipway_{name}": value for name, value in variables.items()}, "w1")[1]


@given(
    st.permutations([("labels", {"a": "0", "b": "0"}), ("labels__2", {"b": "2"}), ("labels__1", {"b": "1", "c": "1"})])
)
def test_parts_count_in_the_order_of_their_suffixes(parts):
    assert settings("w1", **dict(parts)).labels == {"a": "0", "b": "2", "c": "1"}


@pytest.mark.parametrize(
    ("name", "parts", "whole"),
    [
        ("kernel_modules", ["a,b", ["b", "c"]], ["a", "b", "c"]),
        ("mirror_arch", [None, "arm64"], ["amd64", "arm64"]),
        ("no_proxy", [None, ".example.com"], [".example.com"]),
        ("os_configs", ["a.yml", {"spec": {}}], ["a.yml", {"spec": {}}]),
        ("evict_bare_pods", ["false", "ci"], [{"namespace": "ci", "selector": {}}]),
        ("evict_bare_pods", ["ci", True], True),
        ("evict_bare_pods", [None, False], []),
    ],
)
def test_a_part_is_added(name, parts, whole):
    assert getattr(settings("w1", **{name: parts[0], f"{name}__a": parts[1]}), name) == whole


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"nodes__a": "w1"}, "nothing can be added to slipway_nodes"),
        ({"version__a": "1.34"}, "nothing can be added to slipway_version"),
        ({"addons": "", "addons__a": []}, "would be pruned"),
        ({"lables__a": {}}, "slipway_labels"),
        ({"labels__gpu": ["a"]}, "slipway_labels__gpu must be a mapping"),
        ({"sysctls": {"vm.swappiness; id": 1}}, "not a sysctl's name"),
        ({"sysctls": {"vm.swappiness": "1\nkernel.panic = 1"}}, "one line"),
        ({"sysctls": {"net/ipv4/ip_forward": 0}}, "pods have no network"),
        ({"kernel_modules": "-r nf_conntrack"}, "not a module's name"),
    ],
)
def test_a_slip_is_named(variables, words):
    assert [words in each for each in problems(**variables)] == [True]


def test_modules_are_loaded_before_their_sysctls_are_looked_for():
    own = settings("w1", kernel_modules="nf-conntrack", sysctls={"net.ipv4.conf.eth0/100.rp_filter": 2})
    unit = kernel.documents(own)[0]["spec"]["units"][0]["content"]
    assert unit.index("/sys/module/nf_conntrack") < unit.index("/proc/sys/net/ipv4/conf/eth0.100/rp_filter")
    assert kernel.documents(settings("w1")) == []
