from unittest.mock import Mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import addons, nodes
from ansible_collections.slipway.kube.plugins.module_utils._api.pools import pool_nodes
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from situations import node


def pod(daemon_set, on, ready):
    owner = {"kind": "DaemonSet", "name": daemon_set, "controller": True}
    return {
        "metadata": {"name": daemon_set, "namespace": "kube-system", "uid": on, "ownerReferences": [owner]},
        "spec": {"nodeName": on},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
    }


def join(pods):
    """w9 joins beside w1, which is Ready, and w2, which is dead."""
    known = {f"{nodes.NODES}/{name}": node(name, "1.34.3") for name in ("w1", "w2", "w9")}
    known[f"{nodes.NODES}/w2"]["status"]["conditions"][0]["status"] = "Unknown"
    known[addons.KUBE_PROXY] = {"spec": {"template": {"spec": {}}}}

    def items(path, fieldSelector=None, **_query):
        here = (each for each in pods if fieldSelector in (None, f"spec.nodeName={each['spec']['nodeName']}"))
        return list(here) if path.endswith("/pods") else []

    api = Mock(find=known.get, get=known.get, items=items)
    pool_nodes.await_joined(Mock(api=api, ticks=lambda _timeout: [0]), {"w9": {"labels": {}}}, 1)
    return [call.args[0] for call in api.patch.call_args_list]


@pytest.mark.parametrize(
    ("pods", "fault"),
    [
        ([], "its kube-proxy"),
        ([pod("kube-proxy", "w9", False), pod("kube-proxy", "w1", False)], "its kube-proxy"),
        ([pod("kube-proxy", "w9", True), pod("csi", "w9", False), pod("csi", "w2", False)], "kube-system/csi"),
    ],
)
def test_a_machine_has_not_joined_without_its_daemon_sets(pods, fault):
    with pytest.raises(SlipwayError, match=fault):
        join(pods)


def test_a_daemon_set_that_fails_on_a_working_node_too_holds_no_machine_back():
    assert join([pod("kube-proxy", "w9", True), pod("csi", "w9", False), pod("csi", "w1", False)]) == [
        f"{nodes.NODES}/w9"
    ]
