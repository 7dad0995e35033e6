"""What is read about Nodes before a drain, after a timeout or a restore, and for kube-proxy, from a real API server."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import addons, nodes, proxy_cpu, restored_pods
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import Connection
from ansible_collections.slipway.kube.plugins.module_utils._api.lock import Lock
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.addon_edits import edits_of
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


def test_kube_proxy_gets_a_cpu_request_unless_that_could_displace_a_pod_or_be_refused(api):
    connection = Connection.from_params({"kubeconfig": str(api.kubeconfig)})
    assert not proxy_cpu.is_missing(connection)
    labels, container = {"k8s-app": "kube-proxy"}, {"name": "kube-proxy", "image": "a"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    daemons = {"metadata": {"name": "kube-proxy"}, "spec": {"selector": {"matchLabels": labels}, "template": template}}
    made = connection.request("POST", f"{addons.KUBE_PROXY.rpartition('/')[0]}?fieldManager=kubeadm", daemons)
    status = {"allocatable": {"cpu": "1"}, "conditions": [{"type": "Ready", "status": "True"}]}
    for name in ("small", "spare"):
        api.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}, status)

    def place(name, cpu, node="small", **metadata):
        spec = {"nodeName": node, "containers": [{**container, "resources": {"requests": {"cpu": cpu}}}]}
        metadata = {"name": name, "namespace": "kube-system", **metadata}
        api.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "kube-proxy", "uid": made["metadata"]["uid"]}
    place("kube-proxy-a", "100m", ownerReferences=[{**owner, "controller": True}])
    place("large", "900m")
    assert (proxy_cpu.is_missing(connection), proxy_cpu.obstacle(connection, [])) == (True, "")
    place("mover", "50m", "spare", ownerReferences=[{**owner, "kind": "ReplicaSet", "controller": True}])
    assert "the drains will evict" in proxy_cpu.obstacle(connection, [["spare"]])
    place("last", "1m")
    assert proxy_cpu.obstacle(connection, []) == "less than 100m is free on small"
    api.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "a", "namespace": "kube-system"}})
    assert "ResourceQuota" in proxy_cpu.obstacle(connection, [])
    proxy_cpu.request(connection)
    assert (proxy_cpu.is_missing(connection), edits_of(connection.get(addons.KUBE_PROXY))) == (False, {})


@pytest.mark.parametrize(
    ("message", "retried"), [("services have not yet been read at least once", True), ("secret not found", False)]
)
def test_a_kube_proxy_that_its_kubelet_tried_too_early_is_touched(api, message, retried):
    connection, name = Connection.from_params({"kubeconfig": str(api.kubeconfig)}), f"early-{retried}".lower()
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "kube-proxy", "uid": "u", "controller": True}
    metadata, container = {"name": name, "namespace": "kube-system"}, {"name": "a", "image": "a"}
    waiting = {
        **container,
        "imageID": "",
        "ready": False,
        "restartCount": 0,
        "state": {"waiting": {"message": message}},
    }
    spec = {"nodeName": name, "containers": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {**metadata, "ownerReferences": [owner]}, "spec": spec}
    api.apply(pod, {"containerStatuses": [waiting]})
    nodes.retry_early_proxy(connection, name)
    assert ("annotations" in api.find(f"/api/v1/namespaces/kube-system/pods/{name}")["metadata"]) == retried


def test_restored_pods_are_replaced_unless_a_pdb_or_their_data_holds_them(api):
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    api.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "back"}}, ready)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "1", "controller": True}
    ca = {"name": "ca", "projected": {"sources": [{"configMap": {"name": "kube-root-ca.crt"}}]}}

    def place(name, volumes=(ca,), is_ready=True, node="back", owners=(owner,), app="free"):
        spec = {"nodeName": node, "volumes": volumes, "containers": [{"name": "a", "image": "a"}]}
        metadata = {"name": name, "namespace": "default", "ownerReferences": owners, "labels": {"app": app}}
        pod = {"metadata": metadata, "spec": {**spec, "terminationGracePeriodSeconds": 0}}
        api.apply({"apiVersion": "v1", "kind": "Pod", **pod}, {"phase": "Running", **(ready if is_ready else {})})

    guarded = {"key": "app", "operator": "In", "values": ["guarded", "hooked"]}
    rule = {"maxUnavailable": 0, "selector": {"matchExpressions": [guarded]}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}, "spec": rule}
    api.apply(budget, {"observedGeneration": 1, "desiredHealthy": 2, "currentHealthy": 1, "disruptionsAllowed": 0})
    place("r-free")
    place("r-plain", volumes=[{"name": "ca", "configMap": {"name": "kube-root-ca.crt"}}])
    place("r-unready", is_ready=False, app="guarded")
    place("r-guarded", app="guarded")
    daemon = {**owner, "kind": "DaemonSet"}
    place("r-daemon", owners=[daemon])
    place("r-guarded-daemon", owners=[daemon], app="guarded")
    place("r-unready-daemon", owners=[daemon], is_ready=False, app="guarded")
    place("r-bare", owners=[])
    place("r-data", volumes=[ca, {"name": "data", "emptyDir": {}}])
    place("r-without-ca", volumes=[])
    api.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "late"}})
    place("r-not-yet-ready", node="late")
    lock = Lock(Connection.from_params({"kubeconfig": str(api.kubeconfig)}), {"name": "me"}, bool)

    def after(**consent):
        left = restored_pods.replace(lock, {**Settings().consent, **consent}, timeout=2)
        present = {f"default/{pod['metadata']['name']}" for pod in api.items("/api/v1/namespaces/default/pods")}
        assert {name for name in present if "/r-" in name} == {*left, "default/r-without-ca"}
        return [name.removeprefix("default/r-") for name in left]

    hook = {"name": "a.lab.test", "clientConfig": {"url": "https://127.0.0.1:1"}, "sideEffects": "None"}
    hook |= {"admissionReviewVersions": ["v1"], "objectSelector": {"matchLabels": {"app": "hooked"}}}
    hook["rules"] = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}]
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    api.apply({**kind, "metadata": {"name": "down"}, "webhooks": [hook]})
    assert after() == ["bare", "data", "guarded", "guarded-daemon", "unready"]
    place("r-hooked", app="hooked")
    assert after(bypass_budgets=True, evict_emptydir_pods=True, evict_bare_pods=True) == ["hooked"]
