import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.client import proxies


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("https://api.example.com", "example.com", True),
        ("https://example.com", "other, EXAMPLE.com", True),
        ("https://example.com", ".example.com", False),
        ("https://api.example.com", "*.example.com", True),
        ("https://notexample.com", "example.com", False),
        ("https://example.com:6443", "example.com:6443", True),
        ("https://example.com", "example.com:6443", False),
        ("https://10.1.2.3:6443", "10.0.0.0/8", True),
        ("https://10.1.2.3:6443", "2.3", False),
        ("https://[fd00::1]:6443", "fd00::/64", True),
        ("https://[fd00::1]:6443", "fd00::1", True),
        ("https://[fd00::1]:6443", "[fd00::1]:443", False),
        ("https://[::1]", "", True),
        ("https://anything", "*", True),
    ],
)
def test_no_proxy_has_the_rules_of_go(monkeypatch, server, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy or ",")
    assert proxies.from_environment(server) == ("" if direct else "http://proxy:3128")
