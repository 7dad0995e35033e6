import pytest
from ansible_collections.slipway.kube.plugins.module_utils._osc.entry import Entry
from ansible_collections.slipway.kube.plugins.module_utils._osc.showing import diff


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/etc/slipway/routes.py", "(a program of slipway.kube, 5 bytes, after)\n"),
        ("/etc/slipway/firewall/ufw.py", "(a program of slipway.kube, 5 bytes, after)\n"),
        ("/etc/slipway/routes.json", "text\n"),
        ("/opt/routes.py", "text\n"),
    ],
)
def test_only_our_own_programs_are_left_out_of_a_diff(path, shown):
    assert diff(path, None, Entry(b"text\n", 0o644), hidden=False)["after"] == shown
