"""A node that dies, or whose Node is deleted, around its drain."""

import json
from unittest.mock import Mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import manifests, nodes
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import ApiError
from ansible_collections.slipway.kube.plugins.module_utils._api.rollout import drain, settle
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from situations import node

CONSENT = Settings().consent
STATEFUL_SET = "/apis/apps/v1/namespaces/n/statefulsets/db"


def cluster(objects, pods=()):
    def get(path):
        if path not in objects:
            raise ApiError("not found", 404)
        return objects[path]

    def patch(path, change):
        objects[path]["spec"].update(change["spec"])
        objects[path]["metadata"]["annotations"].update(change["metadata"]["annotations"])

    api = Mock(get=get, find=objects.get, patch=patch, items=lambda *_path, **_query: list(pods))
    return Mock(api=api, holder={"name": "upgrade by me"}, ticks=lambda *_given, **_named: range(2))


def only_w2():
    present = node("w2", "1.34.3")
    present["metadata"]["resourceVersion"] = "1"
    return present, cluster({f"{nodes.NODES}/w2": present})


def test_a_node_that_is_leaving_may_have_lost_its_node():
    present, lock = only_w2()
    drain.drain(lock, ["w1", "w2"], 1, CONSENT, drain.Repair(data_survives=False))
    assert present["spec"]["unschedulable"]


def test_one_that_is_to_stay_stops_its_batch_and_leaves_no_cordon():
    present, lock = only_w2()
    with pytest.raises(SlipwayError, match="The Node w1 was deleted"):
        drain.drain(lock, ["w2", "w1"], 1, CONSENT)
    assert present["spec"] == {**present["spec"], "unschedulable": None}


def test_a_stateful_sets_pod_is_awaited_only_if_its_node_can_end_it(monkeypatch):
    monkeypatch.setattr(manifests, "recall", lambda *_given: {"workloads": json.dumps({STATEFUL_SET: 3})})
    monkeypatch.setattr(manifests, "remember", remember := Mock())
    owner = {"kind": "StatefulSet", "metadata": {"namespace": "n", "name": "db", "uid": "u"}}
    owner.update(spec={"replicas": 3}, status={"readyReplicas": 2})
    metadata = {"deletionTimestamp": "now", "ownerReferences": [{"uid": "u", "controller": True}]}
    holder = node("w1", "1.34.3")
    lock = cluster(
        {STATEFUL_SET: owner, f"{nodes.NODES}/w1": holder}, [{"metadata": metadata, "spec": {"nodeName": "w1"}}]
    )
    with pytest.raises(SlipwayError, match="has 2 of its 3 pods Ready"):
        settle.await_workloads(lock, 1)
    holder["status"]["conditions"][0]["status"] = "Unknown"
    settle.await_workloads(lock, 1)
    assert remember.call_args.args[2] == {}

    # One that was dead before the drain is no part of the baseline, and excuses no other.
    monkeypatch.setattr(manifests, "recall", lambda *_given: {"workloads": json.dumps({STATEFUL_SET: 2})})
    owner["status"]["readyReplicas"] = 1
    with pytest.raises(SlipwayError, match="has 1 of its 2 pods Ready"):
        settle.await_workloads(lock, 1)
