"""The short list of Nodes that is read before each drain, from a real API server."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import nodes
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import Connection
from api_server import api_server


@pytest.fixture(scope="module")
def api():
    with api_server() as server:
        yield server


@pytest.mark.parametrize(
    ("ready", "cordoned", "serves"),
    [
        (None, False, False),
        ("True", False, True),
        ("True", True, False),
        ("False", False, False),
        ("Unknown", False, False),
    ],
)
def test_only_a_ready_node_without_a_cordon_serves(api, ready, cordoned, serves):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w1"}, "spec": {"unschedulable": cordoned}}
    api.apply(node, ready and {"conditions": [{"type": "Ready", "status": ready}]})
    connection = Connection.from_params({"kubeconfig": str(api.kubeconfig)})
    assert (nodes.all_serve(connection, besides=[]), nodes.all_serve(connection, besides=["w1"])) == (serves, True)
