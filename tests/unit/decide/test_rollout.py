from __future__ import annotations

import itertools
from collections import Counter
from datetime import datetime, timezone

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route.fleet import Scope
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route.outline import (
    describe,
    minors_to_resolve,
    plan_rollout,
)
from hypothesis import given
from hypothesis import strategies as st

PATCHES = {f"1.{minor}": f"1.{minor}.4" for minor in range(20, 40)}
READY = [{"type": "Ready", "status": "True"}]
POOL, ZONE = "slipway.kube/pool", "topology.kubernetes.io/zone"


def node(name, version="1.33.4", ready=True, labels=(), annotations=(), cpu="4", **spec):
    role = {"node-role.kubernetes.io/control-plane": ""} if name.startswith("cp") else {}
    return {
        "metadata": {"name": name, "labels": {**role, **dict(labels)}, "annotations": dict(annotations)},
        "spec": spec,
        "status": {
            "nodeInfo": {"kubeletVersion": f"v{version}"},
            "conditions": READY if ready else [],
            "allocatable": {"cpu": cpu},
        },
    }


def pod(name, where, app="web", kind="ReplicaSet", ready=True, phase="Running", **spec):
    owners = [{"kind": kind, "name": app, "controller": True}] if kind else []
    return {
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": app}, "ownerReferences": owners},
        "spec": {"nodeName": where, **spec},
        "status": {"phase": phase, "conditions": READY if ready else []},
    }


def budget(app="web", status=None, **spec):
    spec = {"selector": {"matchLabels": {"app": app}}, **spec}
    return {"metadata": {"name": app, "namespace": "shop"}, "spec": spec, "status": status}


def workers(count, **fields):
    return [node(f"w{number}", **fields) for number in range(1, count + 1)]


def plan(nodes, pods=(), budgets=(), *, to="1.34.4", at="1.33.4", limit=1, versions=PATCHES, year=2020, **options):
    servers = at if isinstance(at, dict) else {"cp1": at, "cp2": at}
    given_names = {each["metadata"]["name"] for each in nodes}
    closed = [{"key": "control-plane", "effect": "NoSchedule"}]
    nodes = [*nodes, *(node(name, min(servers.values()), taints=closed) for name in servers.keys() - given_names)]
    now = datetime(year, 1, 1, tzinfo=timezone.utc)
    return plan_rollout(to, versions, servers, nodes, pods, budgets, limit, now=now, **options)


def reasons(result, kind="blockers"):
    return [finding["reason"] for finding in result[kind]]


def outline(result):
    return [f"{step['action']} {step['version']} {' '.join(step['nodes'])}".strip() for step in result["steps"]]


def batches(result):
    return [step["nodes"] for step in result["steps"] if step["action"] == "kubelet" and step["nodes"][0][0] == "w"]


def minor(version):
    return int(version.split(".")[1])


def test_two_minors_with_one_drain():
    result = plan(workers(3, version="1.32.4"), at={"cp1": "1.32.4"}, limit=2)
    assert describe(result["steps"]) == [
        "control plane to 1.33.4: cp1",
        "kubeadm 1.33.4 updates the kubelet's settings, with no drain: w1, w2, w3",
        "kube-proxy and CoreDNS roll everywhere for 1.33.4",
        "control plane to 1.34.4: cp1",
        "kubeadm 1.34.4 updates the kubelet's settings, with no drain: w1, w2, w3",
        "kube-proxy and CoreDNS roll everywhere for 1.34.4",
        "batch 1 of 3: w3 (drain, then run kubelet 1.34.4)",
        "batch 2 of 3: w1, w2 (drain, then run kubelet 1.34.4)",
        "batch 3 of 3: cp1 (drain, then run kubelet 1.34.4)",
    ]
    assert result["route"] == ["1.33.4", "1.34.4"]
    assert reasons(result, "warnings") == ["SingleControlPlane"]


@st.composite
def clusters(draw):
    start = draw(st.integers(23, 32))
    servers = {f"cp{number}": f"1.{start}.{draw(st.sampled_from([2, 4]))}" for number in range(draw(st.integers(1, 3)))}
    goal = start + draw(st.integers(0, 7))
    if goal > start and len(servers) > 1 and draw(st.booleans()):
        servers["cp1"] = f"1.{start + 1}.3"
    newest = max(map(minor, servers.values()))
    lagging = st.integers(max(newest - 3, min(25, newest - 2)), start)
    names = [*servers, *(f"w{number}" for number in range(draw(st.integers(0, 4))))]
    return servers, {name: f"1.{draw(lagging)}.2" for name in names}, f"1.{goal}.4"


def fewest_drains(kubelet, goal):
    reach = 3 if kubelet >= 25 else 2
    return 1 if goal - kubelet <= reach else 1 + fewest_drains(kubelet + reach, goal)


def replay(step, servers, kubelets, migrated):
    """Applies a step, checking the rules without the planner's help."""
    action, version, names = step["action"], step["version"], step["nodes"]
    if action == "control_plane":
        assert len(names) == 1
        assert version > servers[names[0]]
        assert minor(version) - minor(servers[names[0]]) <= 1
        servers[names[0]] = version
    for name in names if action == "migrate" else ():
        assert minor(version) - minor(migrated[name]) in (0, 1)
        assert minor(version) <= min(map(minor, servers.values()))
        migrated[name] = version
    for name in names if action == "kubelet" else ():
        assert version > kubelets[name]
        assert len(names) == 1 if name in servers else minor(migrated[name]) == minor(version)
        kubelets[name] = version
    oldest, newest = min(map(minor, servers.values())), max(map(minor, servers.values()))
    assert newest - oldest <= 1
    assert all(newest - (3 if at >= 25 else 2) <= at <= oldest for at in map(minor, kubelets.values()))


@given(clusters(), st.data())
def test_every_state_is_within_policy_and_any_prefix_resumes(cluster, data):
    servers, kubelets, target = cluster
    migrated = {name: version for name, version in kubelets.items() if name not in servers}
    fewest = {name: fewest_drains(minor(version), minor(target)) for name, version in kubelets.items()}

    def replan(passed=()):
        nodes = [node(name, version) for name, version in kubelets.items()]
        return plan(nodes, to=target, at=servers, limit=2, scope=Scope(migrated=migrated, passed=passed))

    first = current = replan()
    drains = Counter()
    while current["steps"]:
        assert not current["blockers"]
        for step in current["steps"][: data.draw(st.integers(1, len(current["steps"])))]:
            replay(step, servers, kubelets, migrated)
            drains.update(step["nodes"] if step["action"] == "kubelet" else ())
        current = replan(first["route"])
        assert current["hash"] == first["hash"]
    assert {*servers.values(), *kubelets.values(), *migrated.values()} == {target}
    assert drains == fewest


def partitions(names):
    if not names:
        yield []
        return
    for rest in partitions(names[1:]):
        yield [[names[0]], *rest]
        for index, group in enumerate(rest):
            yield [*rest[:index], [names[0], *group], *rest[index + 1 :]]


WORKER = st.fixed_dictionaries(
    {
        "pool": st.sampled_from("aab"),
        "zone": st.sampled_from("xxxy"),
        "state": st.sampled_from(["up"] * 6 + ["down", "cordoned"]),
        "pods": st.lists(st.sampled_from("pqr"), max_size=3),
    }
)


@given(st.lists(WORKER, min_size=4, max_size=7), st.integers(1, 5), st.tuples(*[st.integers(1, 3)] * 3))
def test_batches_keep_every_limit_and_none_could_be_saved(drawn, limit, allowances):
    fleet, allowed = {f"w{index}": each for index, each in enumerate(drawn)}, dict(zip("pqr", allowances))

    def is_allowed(group):
        for pool in "ab":
            out = {name for name, each in fleet.items() if each["pool"] == pool and each["state"] != "up"}
            taken = {name for name in group if fleet[name]["pool"] == pool}
            if len(taken) > 1 and (len(out) >= limit or len(out | taken) > limit):
                return False
        for app, most in allowed.items():
            counts = [fleet[name]["pods"].count(app) for name in group]
            if sum(counts) > max(most, *counts):
                return False
        return len({fleet[name]["zone"] for name in group}) == 1

    nodes, pods = [], []
    for name, each in fleet.items():
        labels = {POOL: each["pool"], ZONE: each["zone"]}
        nodes.append(
            node(name, ready=each["state"] != "down", labels=labels, unschedulable=each["state"] == "cordoned")
        )
        pods += [pod(f"{name}-{index}", name, app) for index, app in enumerate(each["pods"])]
    budgets = [budget(app, {"disruptionsAllowed": most}, maxUnavailable=most) for app, most in allowed.items()]
    found = batches(plan(nodes, pods, budgets, limit=limit))
    up = [name for name, each in fleet.items() if each["state"] != "down"]
    assert sorted(itertools.chain(*found)) == up
    assert all(map(is_allowed, found))
    if up:
        assert len(found[0]) == 1
        valid = (groups for groups in partitions(up) if min(map(len, groups)) == 1 and all(map(is_allowed, groups)))
        assert len(found) == min(map(len, valid))


@pytest.mark.parametrize(
    ("limit", "sizes"),
    [("50%", [1, 3, 3]), ("1%", [1] * 7), ("3", [1, 3, 3]), ({"": 6}, [1, 6]), ({"gpu": 6}, [1] * 7)],
)
def test_max_unavailable(limit, sizes):
    result = plan(workers(7), limit=limit)
    assert sorted(map(len, batches(result))) == sizes
    assert reasons(result, "warnings") == (["UnknownPool"] if limit == {"gpu": 6} else [])


def test_down_workers_are_skipped_and_use_up_the_allowance():
    result = plan([*workers(4), node("w5", ready=False)], limit=2, scope=Scope(down=["w4"]))
    assert batches(result) == [["w1"], ["w2"], ["w3"]]
    assert [(each["node"], each["reason"]) for each in result["skipped"]] == [("w4", "Unreachable"), ("w5", "NotReady")]
    assert "AllowanceUsedUp" in reasons(result, "warnings")


def test_a_kubelet_that_is_too_old_is_brought_up_first_and_reported_once():
    result = plan([node("w1", "1.29.4")], components={"kube_proxies": {"w1": "v1.29.4"}})
    assert outline(result)[:5] == [*(f"migrate 1.{at}.4 w1" for at in (30, 31, 32, 33)), "kubelet 1.33.4 w1"]
    assert (reasons(result), reasons(result, "warnings")) == ([], ["KubeletMinorVersionUnsupported"])


@pytest.mark.parametrize("scope", [Scope(down=["w1"]), Scope(only=["cp1", "cp2"]), Scope(control_plane_only=True)])
def test_a_node_that_cannot_move_blocks_only_once_it_would_fall_out_of_policy(scope):
    nodes = [node("w1", "1.31.4")]
    assert not reasons(plan(nodes, scope=scope))
    assert not any("w1" in step["nodes"] for step in plan(nodes, scope=scope)["steps"])
    assert reasons(plan(nodes, to="1.36.4", scope=scope)) == ["KubeletMinorVersionUnsupported"]


@pytest.mark.parametrize(
    ("nodes", "options", "reason"),
    [
        ([], {"to": "1.33.3", "at": {"cp1": "1.33.4"}}, "Downgrade"),
        ([], {"at": {"cp1": "1.32.4", "cp2": "1.34.4"}}, "APIServerMinorVersionUnsupported"),
        ([node("w1", "1.34.0")], {}, "KubeletMinorVersionAhead"),
        ([node("w1", "")], {}, "KubeletVersionUnknown"),
        ([node("cp1", ready=False)], {}, "ControlPlaneUnhealthy"),
        ([node("cp3")], {}, "ControlPlaneUnhealthy"),
        ([], {"scope": Scope(only=["cp1"])}, "ControlPlaneLeftOut"),
        ([], {"to": "1.35.0", "versions": {}}, "VersionUnresolved"),
        ([], {"to": "1.34", "versions": {}}, "VersionUnresolved"),
        ([], {"components": {"schedulers": {"cp1": "v1.34.0"}}}, "SchedulerMinorVersionAhead"),
    ],
)
def test_version_blockers(nodes, options, reason):
    assert reasons(plan(nodes, **options)) == [reason]


@pytest.mark.parametrize(
    "options",
    [
        {"scope": Scope(unfinished={"cp2": "1.33.4"})},
        {"scope": Scope(unfinished={"cp2": "1.32.4"})},
        {"scope": Scope(migrated={"cp2": "1.32.4"})},
        {"components": {"schedulers": {"cp2": "v1.32.4"}}},
    ],
)
def test_a_half_done_control_plane_step_is_repeated_first(options):
    result = plan([], at={"cp1": "1.32.4", "cp2": "1.33.4"}, versions={"1.33": "1.33.9"}, **options)
    assert outline(result)[:2] == ["control_plane 1.33.4 cp2", "control_plane 1.33.4 cp1"]
    assert not reasons(result)


def test_an_interrupted_node_is_finished_before_the_control_plane_moves_on():
    nodes = [node("w1"), node("w2", ready=False)]
    assert outline(plan(nodes, scope=Scope(refresh=["w2"])))[0] == "kubelet 1.33.4 w2"
    assert batches(plan(workers(2), scope=Scope(refresh=["w2"]))) == [["w2"], ["w1"]]
    assert outline(plan(nodes, to="1.33.4", scope=Scope(refresh=["w2"]))) == ["kubelet 1.33.4 w2"]


def test_no_kubelet_goes_back_a_patch():
    result = plan([node("w1", "1.33.9")], to="1.33.4")
    assert (result["steps"], reasons(result, "warnings")) == ([], ["KubeletNewerThanTarget"])


def test_minors_to_resolve_and_a_replay_without_a_patch():
    nodes = [node("w1", "1.31.4")]
    assert minors_to_resolve("1.36", {"1.35": "1.35.1"}, {"cp1": "1.33.4"}, nodes) == ["1.32", "1.34", "1.36"]
    result = plan(nodes, versions={})
    assert outline(result)[0] == "migrate 1.32.0 w1"
    assert (reasons(result), reasons(result, "warnings")) == ([], ["ReplayPatchAssumed"])


def test_the_hash_covers_versions_and_nodes_but_not_batching():
    first = plan(workers(3), to="1.35.4")
    scope = Scope(passed=first["route"])
    assert plan(workers(3)[::-1], to="1.35.4", limit=3, versions={}, scope=scope)["hash"] == first["hash"]
    assert plan(workers(4), to="1.35.4", scope=scope)["hash"] != first["hash"]
    assert plan(workers(3), to="1.35.5", scope=scope)["hash"] != first["hash"]
    assert plan(workers(3), to="1.35.4", versions={"1.34": "1.34.5"}, scope=scope)["hash"] != first["hash"]


def test_end_of_life():
    assert reasons(plan([], year=2027), "warnings") == ["EndOfLife"]
    assert not reasons(plan([], to="1.38.0", year=2030), "warnings")


@pytest.mark.parametrize(
    ("rules", "blockers", "warnings"),
    [
        ([budget(maxUnavailable=0)], ["BudgetNeverAllowsEviction"], []),
        ([budget(minAvailable=3)], ["BudgetNeverAllowsEviction"], []),
        ([budget(minAvailable="67%")], ["BudgetNeverAllowsEviction"], []),
        ([budget(maxUnavailable="1%")], [], ["BudgetExhausted"]),
        ([budget(minAvailable=1)], [], []),
        ([budget(minAvailable=3, status={"expectedPods": 4, "disruptionsAllowed": 0})], [], ["BudgetExhausted"]),
        ([budget(maxUnavailable=0, selector=None)], [], []),
        ([budget("other", maxUnavailable=0)], [], []),
        ([budget(minAvailable=1), budget("all", minAvailable=1, selector={})], ["PodUnderSeveralBudgets"] * 2, []),
    ],
)
def test_budgets(rules, blockers, warnings):
    pods = [pod("a", "w1"), pod("b", "w2"), pod("c", None, ready=False, phase="Pending")]
    result = plan(workers(2), pods, rules)
    assert (reasons(result), reasons(result, "warnings")) == (blockers, warnings)
    bypassed = plan(workers(2), pods, rules, scope=Scope(consent=Settings(bypass_budgets=True).consent))
    assert (reasons(bypassed), reasons(bypassed, "warnings")) == ([], blockers + warnings)


def test_losses_need_consent_but_only_on_nodes_that_are_drained():
    scratch = [{"emptyDir": {}}]
    pods = [pod("bare", "w1", kind=None), pod("cache", "w1", volumes=scratch)]
    pods += [pod("agent", "w1", kind="DaemonSet", volumes=scratch), pod("done", "w1", kind=None, phase="Succeeded")]
    assert reasons(plan(workers(2), pods)) == ["BarePod", "EmptyDirData"]
    consent = Scope(consent=Settings(evict_bare_pods=True, evict_emptydir_pods=True).consent)
    assert reasons(plan(workers(2), pods, scope=Scope(consent=Settings(evict_emptydir_pods=True).consent))) == [
        "BarePod"
    ]
    assert not reasons(plan(workers(2), pods, scope=consent))
    assert not reasons(plan(workers(2), pods, scope=Scope(only=["cp1", "cp2", "w2"])))


def test_alike_findings_are_folded():
    result = plan(workers(1), [pod(f"p{number}", "w1", kind=None) for number in range(1000)])
    assert len(result["blockers"]) == 6
    assert "995 more" in result["blockers"][-1]["message"]


def asking(cpu):
    return [{"resources": {"requests": {"cpu": cpu}}}]


def avoiding(key):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "DoesNotExist"}]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


TAINT = [{"key": "gpu", "effect": "NoSchedule"}]


@pytest.mark.parametrize(
    ("other", "spec", "homeless"),
    [
        ({}, {"containers": asking("2")}, 0),
        ({}, {"containers": asking("2001m")}, 1),
        ({}, {"containers": asking("1"), "initContainers": asking("5")}, 2),
        ({}, {"containers": [{"resources": {"limits": {"example.test/gpu": 1}}}]}, 2),
        ({}, {"nodeSelector": {"disk": "ssd"}}, 2),
        ({"labels": {"disk": "ssd"}}, {"affinity": avoiding("disk")}, 2),
        ({"taints": TAINT}, {}, 2),
        ({"taints": TAINT}, {"tolerations": [{"operator": "Exists"}]}, 0),
        ({"unschedulable": True}, {}, 2),
    ],
)
def test_pods_that_will_not_fit(other, spec, homeless):
    result = plan([node("w1"), node("w2", **other)], [pod("a", "w1", **spec), pod("b", "w1", **spec)], limit=2)
    assert reasons(result, "warnings") == ["PodWillNotFit"] * homeless


def test_single_replicas():
    hook = {"name": "policy.test", "service": "shop/policy", "failure_policy": "Fail", "nodes": ["w1"]}
    safe = [{**hook, "service": "shop/a", "failure_policy": "Ignore"}, {**hook, "service": "b", "nodes": ["w1", "w2"]}]
    result = plan(workers(2), [pod("a", "w1"), pod("b", "w1", kind="Job")], webhooks=[hook, *safe])
    assert reasons(result, "warnings") == ["SingleReplica", "SingleReplicaWebhook"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": 1.3}, "quotes"),
        ({"to": "2.0.0"}, "not a Kubernetes version"),
        ({"versions": {"1.33": "1.34.1"}}, "not a patch of 1.33"),
        ({"limit": 0}, "max_unavailable"),
        ({"limit": {"gpu": "many"}}, "max_unavailable.gpu"),
        ({"at": {}}, "apiservers"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(SlipwayError, match=message):
        plan([], **options)
