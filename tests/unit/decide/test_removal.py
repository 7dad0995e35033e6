from dataclasses import replace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.remove_node import plan_removal
from ansible_collections.slipway.kube.plugins.module_utils._kube import membership
from ansible_collections.slipway.kube.plugins.module_utils._settings.agreement import uneven_settings
from hypothesis import given
from hypothesis import strategies as st
from situations import decide, edit, etcd_members, host_of, node, running, titles, unreachable

FIVE = ["cp1", "cp2", "cp3", "cp4", "cp5"]


def cluster(servers, nodes, dead=()):
    situation = running(f"{servers} w1", nodes=nodes)
    for name in servers.split():
        edit(host_of(situation, name).facts, etcd_members=etcd_members(servers))
    for name in dead:
        unreachable(situation, name)
        situation.live.nodes[name] = node(name, "1.33.4", ready="Unknown")
    return situation


def removed(plan):
    return [step.member_id[3:] for step in plan.steps if step.kind == "remove_member"]


@given(st.sets(st.sampled_from(FIVE), max_size=2), st.lists(st.sampled_from(FIVE), min_size=1, unique=True))
def test_no_removal_costs_the_quorum_and_no_safe_one_is_refused(dead, leaving):
    plan, staying = plan_removal(cluster(" ".join(FIVE), leaving, dead)), set(FIVE) - set(leaving)
    assert bool(plan.problems) == (len(staying - dead) <= len(staying) // 2)
    if plan.problems:
        return
    assert sorted(removed(plan)) == sorted(leaving)
    members = set(FIVE)
    for name in removed(plan):
        members.remove(name)
        assert len(members - dead) > len(members) // 2


def test_a_member_is_matched_by_its_whole_address():
    situation = cluster("cp1 cp2 cp3", "cp3", dead=["cp3"])
    situation.live.nodes["cp3"]["status"]["addresses"][0]["address"] = "10.20.0.2"
    for host in situation.control_planes[:2]:
        host.facts.etcd_members[2:] = [
            {"id": f"id-{address}", "name": "old", "addresses": [address], "learner": False}
            for address in ("10.20.0.21", "10.20.0.2")
        ]
    assert removed(plan_removal(situation)) == ["10.20.0.2"]


def test_a_dead_nodes_address_may_be_a_living_ones_by_now():
    situation = cluster("cp1 cp2 cp3", "cp9")
    situation.live.nodes["cp9"] = node("cp2", "1.33.4", ready="Unknown")
    plan = plan_removal(situation)
    assert (removed(plan), titles(plan)) == ([], ["Remove the Node cp9"])


def test_the_node_goes_last_and_only_the_balancers_change_elsewhere():
    plan = plan_removal(cluster("cp1 cp2 cp3", "cp1"))
    wanted = ["Drain cp1", "Stop the API server on cp1", "Remove etcd's member cp1", "Reset cp1", "Remove the Node cp1"]
    assert [title for title in titles(plan) if not title.startswith("Check")] == wanted
    work = {"mode": "balance", "api_addresses": ["10.0.0.12", "10.0.0.13"]}
    assert (plan.work, plan.leaving) == (dict.fromkeys(["cp2", "cp3", "w1"], work), ["cp1"])
    assert plan_removal(cluster("cp1 cp2 cp3", "w1")).work == {}


@pytest.mark.parametrize(
    ("nodes", "problem"),
    [("", "is not set"), ("cp11", "Did you mean cp1"), ("cp2", "is the cluster's controlPlaneEndpoint")],
)
def test_refusals(nodes, problem):
    situation = cluster("cp1 cp2 cp3", nodes)
    situation.live.configuration["controlPlaneEndpoint"] = "10.0.0.12:6443"
    assert problem in plan_removal(situation).problems[0]


def test_an_unreachable_host_finds_its_node_by_address():
    situation = running("cp1 w1")
    situation.live.nodes["ip-10-0-0-101"] = situation.live.nodes.pop("w1")
    unreachable(situation, "w1")
    membership.match_by_address(situation)
    assert [host.node_name for host in situation.hosts] == ["cp1", "ip-10-0-0-101"]


def test_a_limit_protects_the_hosts_outside_it_and_names_the_balancers_that_it_misses():
    situation = cluster("cp1 cp2 cp3", "cp1")
    situation.limited = True
    situation.hosts.pop()
    assert "The load balancer on w1 was not reached." in plan_removal(situation).warnings
    host_of(situation, "cp1").selected = False
    assert plan_removal(situation).problems == ["slipway_nodes: --limit leaves out cp1."]


def test_a_name_that_could_mean_two_machines_is_refused():
    situation = running("cp1 w1 w2", nodes="w2")
    edit(host_of(situation, "w1").facts, node_name="w2")
    edit(host_of(situation, "w2").facts, node_name="w1")
    assert "one host's name and another's Node" in plan_removal(situation).problems[0]


@pytest.mark.parametrize(("answers", "refused"), [(True, True), (False, False)])
def test_a_reset_needs_consent_for_the_pods_that_outlived_their_kubelet(answers, refused):
    situation = cluster("cp1", "w1", dead=[] if answers else ["w1"])
    situation.live.nodes["w1"] = node("w1", "1.33.4", ready="Unknown")
    drains = [vars(step) for step in plan_removal(situation).steps if step.kind == "drain"]
    assert [each["leaving"] for each in drains] == [True] * answers
    situation.live.pods.append({"metadata": {"namespace": "n", "name": "bare"}, "spec": {"nodeName": "w1"}})
    assert (
        any("n/bare on w1 has no controller" in each for each in decide("remove_node", situation).problems) == refused
    )


def test_a_setting_that_only_some_hosts_have_is_not_dropped_in_silence():
    situation = running("cp1 w1")
    assert not list(uneven_settings(situation))
    host_of(situation, "w1").settings = replace(situation.settings, report_dir="reports")
    (warning,) = uneven_settings(situation)
    assert "slipway_report_dir counts as unset for the cluster, though it differs on w1" in warning
