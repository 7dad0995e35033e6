"""What is read about Nodes before a drain and after a timeout, from a real API server."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import nodes
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import Connection
from api_server import api_server
from lab_client import eventually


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


def test_a_daemon_that_does_not_start_is_explained_by_its_last_warning(api):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "proxy", "uid": "1", "controller": True}
    metadata = {"name": "proxy-a", "namespace": "default", "uid": "2", "ownerReferences": [owner]}
    spec = {"nodeName": "w1", "containers": [{"name": "a", "image": "a"}]}
    api.load([{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}])
    for second, kind, reason in ((2, "Warning", "FailedMount"), (1, "Warning", "Earlier"), (3, "Normal", "Pulled")):
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": reason.lower()}, "type": kind}
        event |= {"involvedObject": {"namespace": "default", "uid": "2"}, "reason": reason, "message": "denied"}
        api.apply({**event, "lastTimestamp": f"2027-01-01T00:00:0{second}Z"})
    connection = Connection.from_params({"kubeconfig": str(api.kubeconfig)})
    eventually(lambda: nodes.daemons_warnings(connection, ["w1"]) == "\nPod default/proxy-a: FailedMount: denied", 5)
