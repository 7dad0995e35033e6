"""Each of the watcher's rules can fail."""

import pytest
from rules import CONTROL_PLANE, Look, availability, budget, evictions, hops, quorum, skew


def conditions(*names):
    return [{"type": name, "status": "True"} for name in names]


def node(ready=True, cordoned=False, version="v1.33.4", boot="1"):
    status = {"conditions": conditions("Ready") * ready, "nodeInfo": {"kubeletVersion": version, "bootID": boot}}
    return {"metadata": {"labels": {}}, "spec": {"unschedulable": cordoned}, "status": status}


def pod(*more, **metadata):
    return {"metadata": metadata, "spec": {"nodeName": "a"}, "status": {"conditions": conditions("Ready", *more)}}


@pytest.mark.parametrize(
    ("before", "after", "victim", "age", "breach"),
    [
        ("abc", "bc", "", 0, False),
        ("bc", "c", "", 0, True),
        ("bc", "c", "a", 60, True),
        ("bc", "c", "a", 5, False),
        ("bc", "c", "b", 60, False),
        ("bc", "", "a", 5, True),
    ],
)
def test_quorum(before, after, victim, age, breach):
    looks = (Look({name: name in up for name in "abc"}) for up in (before, after))
    assert bool(list(quorum(*looks, victim, age))) == breach


@pytest.mark.parametrize(("other", "breach"), [(node(), False), (node(ready=False), True), (node(cordoned=True), True)])
def test_availability(other, breach):
    before, after = (Look(nodes={"a": node(cordoned=cordoned), "b": other}) for cordoned in (False, True))
    assert bool(list(availability(before, after, {"": 1}, ()))) == breach


@pytest.mark.parametrize("after", [dict.fromkeys("ab", node(ready=False)), {}])
def test_nodes_that_go_without_a_cordon_count_too(after):
    assert list(availability(Look(nodes=dict.fromkeys("ab", node())), Look(nodes=after), {"": 1}, ()))


def test_a_fault_is_no_breach_of_the_allowance():
    before, after = (Look(nodes=dict.fromkeys("ab", node(ready=ready))) for ready in (True, False))
    assert not list(availability(before, after, {"": 1}, "ab"))


def test_the_control_plane_has_a_floor():
    role = {"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}
    before, after = (Look(nodes={key: {**node(cordoned=shut), **role} for key in "ab"}) for shut in (False, True))
    assert list(availability(before, after, {CONTROL_PLANE: 1}, ()))


@pytest.mark.parametrize(("left", "victims", "breach"), [("xy", "", False), ("x", "", True), ("", "a", False)])
def test_budget(left, victims, breach):
    before, after = (Look(pods=dict.fromkeys(names, pod())) for names in ("xyz", left))
    assert bool(list(budget(before, after, 2, tuple(victims)))) == breach


@pytest.mark.parametrize(("now", "breach"), [(33, False), (34, False), (35, True), (32, True)])
def test_hops(now, breach):
    assert bool(list(hops({"a": 33}, Look(servers={"a": now})))) == breach


@pytest.mark.parametrize(
    ("later", "nodes", "breach"),
    [
        (pod("DisruptionTarget", deletionTimestamp="now"), {"a": node()}, False),
        (pod(deletionTimestamp="now"), {"a": node()}, True),
        (pod(), {}, True),
        (pod(), {"a": node(boot="2")}, True),
        (pod(), {"a": node(version="v1.34.0")}, True),
    ],
)
def test_evictions(later, nodes, breach):
    before, after = Look(nodes={"a": node()}, pods={"web": pod()}), Look(nodes=nodes, pods={"web": later})
    assert bool(list(evictions(before, after, ()))) == breach
    assert not list(evictions(before, after, ["a"]))


@pytest.mark.parametrize(("servers", "breach"), [((33, 34), False), ((33, 35), True), ((32, 33), True), ((37,), True)])
def test_skew(servers, breach):
    assert bool(list(skew(Look(servers=dict(zip("ab", servers)), nodes={"a": node()})))) == breach
