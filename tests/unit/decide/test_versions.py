from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._base.versions import Version, parse_version, parse_wanted
from hypothesis import given
from hypothesis import strategies as st

VERSIONS = st.builds(Version, st.integers(0, 9), st.integers(0, 200), st.integers(0, 200))
SUFFIXES = st.sampled_from(["", "-eks-113cf36", "-gke.1233000", "+k3s1", "+rke2r1", "+4fab27b", "-rc.0"])


@given(VERSIONS, st.sampled_from(["", "v"]), SUFFIXES)
def test_every_distributions_spelling(version, prefix, suffix):
    assert parse_version(f"{prefix}{version}{suffix}") == version


def test_order_is_numeric():
    assert parse_version("1.9.10") < parse_version("1.10.9") < parse_version("1.10.10")


@pytest.mark.parametrize("text", ["", "1.30", "1.30.1.2", "latest", "vv1.30.1", 1.3, None])
def test_bad_reported_versions(text):
    with pytest.raises(SlipwayError, match=r"^kubelet: "):
        parse_version(text, "kubelet")


@given(VERSIONS)
def test_wanted_versions_lose_the_v(version):
    assert parse_wanted(f"v{version}", "version") == str(version)
    assert parse_wanted(f"v{version.series}", "version") == version.series


@pytest.mark.parametrize(("value", "message"), [(1.3, "in quotes"), ("1", "not a version"), ("1.34.3-rc.0", "not a")])
def test_bad_wanted_versions(value, message):
    with pytest.raises(SlipwayError, match=message):
        parse_wanted(value, "slipway_version")
