"""`replace` on a cluster that is known only by its kubeconfig, with stand-ins for its nodes' owners."""

import json
import re
from pathlib import Path

import pytest
import yaml
from api_server import api_server, kubectl_binary
from lab_client import assert_refused, eventually, without_the_lab
from lab_machines import health_check
from node_owners import DEPLOYMENTS, KARPENTER, MACHINES, NODES, Owners

OLD, NEW = "1.33.4", "1.34.3"
MANUAL = Path(__file__).parents[2] / "docs/owned-nodes.md"
PROTECTED = {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}


@pytest.fixture(scope="module")
def owners():
    with api_server(NEW) as api, api_server(NEW) as management, (standing_in := Owners(api, management)).running():
        yield standing_in


@pytest.fixture
def run(owners):
    def job(name, *options, **variables):
        entry = {"shop": {"slipway_kubeconfig": str(owners.api.kubeconfig)}}
        return without_the_lab(name, {"kube_clusters": {"hosts": entry}}, *options, **variables)

    return job


def versions(owners):
    nodes = owners.api.items(NODES)
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"][1:] for node in nodes}


def test_a_budget_of_zero_keeps_every_node(owners, run):
    owners.node_pool([{"nodes": "2"}, {"nodes": "0", "schedule": "* * * * *", "duration": "1h"}])
    before = {owners.claim(OLD): OLD for _each in range(7)}
    assert_refused(run("replace"), "NodePool spot's budget is 0 now")
    assert versions(owners) == before


def test_it_stops_when_the_first_successor_is_no_newer(owners, run):
    owners.node_pool([{"nodes": "2"}])
    owners.image = OLD
    assert_refused(run("replace", max_unavailable=5), "so replacing more would not help")
    assert sorted(versions(owners)) == [f"spot-{number}" for number in range(2, 9)]


def test_karpenters_nodes_go_within_its_budget_and_the_protected_stay(owners, run):
    owners.image = NEW
    drifted, current = owners.claim(NEW, drifted=True), owners.claim(NEW)
    owners.api.patch(f"{NODES}/spot-2", {"metadata": PROTECTED})
    spec = {"nodeName": "spot-3", "containers": [{"name": "job", "image": "any"}]}
    owners.api.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job", **PROTECTED}, "spec": spec})
    before = versions(owners)
    assert "since it has drifted" in run("replace", "--check").output
    assert versions(owners) == before
    assert_refused(
        run("replace", max_unavailable=5), "spot-2: is not replaced", "its pod default/job has the annotation"
    )
    assert versions(owners).keys() & before.keys() == {"spot-2", "spot-3", current}
    assert drifted not in [claim["metadata"]["name"] for claim in owners.api.items(f"{KARPENTER}/nodeclaims")]
    assert owners.most_going == 2
    assert "belongs to Karpenter's NodePool spot" in run("status").output


def test_cluster_api_is_given_the_version_under_the_skew_guard(owners, run):
    owners.api.patch(f"{NODES}/spot-2", {"metadata": {"annotations": None}})
    owners.api.delete("/api/v1/namespaces/default/pods/job", grace=0)
    owners.deployment(OLD, 2)
    eventually(lambda: len(owners.management.items(MACHINES)) == 2)
    given = {"management_kubeconfig": str(owners.management.kubeconfig)}
    assert_refused(run("replace", version=NEW), "Set slipway_management_kubeconfig")
    assert_refused(run("replace", version="1.35.0", **given), "cannot go to 1.35.0")
    upgrade = run("upgrade", version="1.34", **given)
    assert upgrade.status == 0, upgrade
    assert set(versions(owners).values()) == {NEW}
    assert [machine["spec"]["version"] for machine in owners.management.items(MACHINES)] == [f"v{NEW}"] * 2
    again = run("replace", version=NEW, **given)
    assert (again.status, again.changed) == (0, 0)


def test_a_machine_of_the_wrong_version_stops_the_rollout_and_a_slow_one_goes_on(owners, run):
    def kubelets():
        return sorted(version for name, version in versions(owners).items() if name.startswith("md-"))

    owners.template("old", OLD)
    owners.template("new", NEW)
    owners.deployment(OLD, 3, "old")
    eventually(lambda: kubelets() == [OLD] * 3, 30)
    given = {"version": NEW, "management_kubeconfig": str(owners.management.kubeconfig)}
    assert_refused(run("replace", **given), "would get its old image", "slipway_machine_templates")
    assert_refused(run("replace", machine_templates={"md": {NEW: "nwe"}}, **given), "HostTemplate nwe")

    owners.turns_to_act, before = 9, versions(owners)
    for words in ("so MachineDeployment md is paused", "with another version"):
        assert_refused(run("replace", machine_templates={"md": {NEW: "old"}}, **given), words)
    assert (owners.management.get(f"{DEPLOYMENTS}/md")["spec"]["paused"], len(versions(owners).keys() - before)) == (
        True,
        1,
    )

    assert_refused(run("replace", **{**given, "version": OLD}), "md is still paused")
    deployment = f"{DEPLOYMENTS}/md"
    for version in (OLD, NEW):
        # Half a back-out is still reported.
        owners.management.patch(deployment, {"spec": {"template": {"spec": {"version": f"v{version}"}}}})
        assert_refused(run("replace", **{**given, "version": OLD}), "md is still paused")

    slow = run("replace", machine_templates={"md": {NEW: "new"}}, drain_timeout=4, reboot_timeout=4, **given)
    assert (slow.status, kubelets()) == (0, [NEW] * 3), slow
    owners.turns_to_act = 1


def test_a_control_plane_of_a_cluster_class_is_left_to_the_command_that_is_printed(owners, run):
    marks = {f"cluster.x-k8s.io/owner-{key}": value for key, value in (("kind", "KubeadmControlPlane"), ("name", "cp"))}
    owners.node("cp", NEW, annotations=marks, labels={"node-role.kubernetes.io/control-plane": ""})
    cluster, topology = f"{MACHINES.removesuffix('machines')}clusters/lab", {"classRef": {"name": "a"}, "version": "v1"}
    owners.cluster(paused=False)
    owners.management.patch(cluster, {"spec": {"topology": topology}})
    given = {"management_kubeconfig": str(owners.management.kubeconfig)}
    ahead, level = run("upgrade", version="1.35.0", **given), run("upgrade", version=NEW, **given)
    owners.api.delete(f"{NODES}/cp")
    owners.management.patch(cluster, {"spec": {"topology": None}})
    assert (ahead.status, "kubectl -n default patch cluster lab" in ahead.output) == (0, True), ahead
    assert level.status == 0, level


def test_a_paused_cluster_is_refused(owners, run):
    owners.cluster(paused=True)
    result = run("replace", nodes=min(versions(owners)), management_kubeconfig=str(owners.management.kubeconfig))
    owners.cluster(paused=False)
    assert_refused(result, "Cluster lab, which is paused")


def test_a_cluster_that_is_paused_between_two_machines_keeps_the_second(owners, run, tmp_path):
    manager = str(owners.management.kubeconfig)
    pause = f"{kubectl_binary()} --kubeconfig {manager} --cache-dir {tmp_path} patch cluster lab --type=merge -p"
    hook = tmp_path / "pause.yml"
    hook.write_text(json.dumps([{"command": {"argv": [*pause.split(), '{"spec": {"paused": true}}']}}]))
    chosen = sorted(name for name in versions(owners) if name.startswith("md-"))[:2]
    result = run("replace", nodes=chosen, after_batch=str(hook), management_kubeconfig=manager)
    owners.cluster(paused=False)
    assert_refused(result, "Cluster lab has been paused")
    assert len({*chosen} & versions(owners).keys()) == 1


def test_remediate_deletes_a_machine_in_the_management_cluster_if_it_is_this_clusters(owners, run):
    rules = [{"type": "Ready", "status": "Unknown", "timeoutSeconds": 60}]
    check = health_check(checks={"unhealthyNodeConditions": rules})
    given = {"health_checks": [check], "management_kubeconfig": str(owners.management.kubeconfig)}
    machines = [name for name in versions(owners) if name.startswith("md-")]
    owners.fail(machines[0])

    def annotate(cluster):
        for name in machines:
            owners.api.patch(
                f"{NODES}/{name}", {"metadata": {"annotations": {"cluster.x-k8s.io/cluster-name": cluster}}}
            )

    annotate("twin")
    misspelt = [{**check, "spec": {**check["spec"], "clusterName": "lba", "selector": {}}}]
    assert_refused(run("remediate", **{**given, "health_checks": misspelt}), "has no Cluster lba")
    assert_refused(run("remediate", **given), "No Node here is annotated as one of Cluster default/lab")
    annotate("lab")
    spec = {"nodeName": machines[0], "containers": [{"name": "job", "image": "any"}]}
    owners.api.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec})
    assert_refused(run("remediate", **given), f"Machine {machines[0]} is not deleted", "default/bare")
    assert (result := run("remediate", evict_bare_pods=True, **given)).status == 0, result
    owners.api.delete("/api/v1/namespaces/default/pods/bare", grace=0)
    eventually(lambda: {*machines} - versions(owners).keys() == {machines[0]}, 10)
    eventually(lambda: len(owners.management.items(MACHINES)) == len(machines), 10)


def test_remediate_replaces_karpenters_node_only_for_a_check_that_asks(owners, run):
    check = yaml.safe_load(re.search(r"(?s)slipway_health_checks:.*?(?=```)", MANUAL.read_text())[0])
    given = {"health_checks": check["slipway_health_checks"], "max_repairs": 3}
    ill = [owners.claim(NEW) for _each in range(3)]
    owners.api.patch(f"{NODES}/{ill[0]}", {"metadata": PROTECTED})
    for name in ill:
        owners.fail(name)

    def going():
        claims = owners.api.items(f"{KARPENTER}/nodeclaims")
        return [each["metadata"]["name"] for each in claims if "deletionTimestamp" in each["metadata"]]

    owners.stalled = True
    owners.node_pool([{"nodes": "1"}, {"nodes": "0", "reasons": ["Drifted"]}])
    assert (run("remediate").status, run("remediate", "--check", **given).status, going()) == (0, 0, [])
    spec = {"nodeName": ill[1], "containers": [{"name": "job", "image": "any"}]}
    owners.api.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec})
    assert_refused(run("remediate", "--check", **given), f"The NodeClaim of {ill[1]} is not deleted", "default/bare")
    for _each in range(2):
        result = run("remediate", evict_bare_pods=True, **given)
        assert (result.status, going(), "budgets have no room" in result.output) == (0, [ill[1]], True), result
    owners.api.delete("/api/v1/namespaces/default/pods/bare", grace=0)

    owners.fail(machine := min(versions(owners)))
    rules = {"unhealthyNodeConditions": [{"type": "Ready", "status": "Unknown", "timeoutSeconds": 60}]}
    both, manager = [*given["health_checks"], health_check(checks=rules)], str(owners.management.kubeconfig)
    assert f"Machine {machine} must wait" in run("remediate", health_checks=both, management_kubeconfig=manager).output
    owners.api.patch(f"{NODES}/{machine}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    owners.api.delete(f"{KARPENTER}/nodeclaims/{ill[0]}")
    owners.api.delete(f"{KARPENTER}/nodeclaims/{ill[2]}")
    owners.stalled = False
    eventually(lambda: not going(), 20)
    owners.node_pool([{"nodes": "2"}])


def test_named_nodes_are_replaced_by_their_owners(owners, run):
    before = sorted(versions(owners))
    named = [before[0], before[-1]]
    result = run("replace", nodes=named, management_kubeconfig=str(owners.management.kubeconfig))
    assert result.status == 0, result
    assert set(before) - versions(owners).keys() == set(named)
    assert len(versions(owners)) == len(before)


@pytest.mark.parametrize("job", ["replace", "upgrade"])
def test_no_owner_is_asked_to_delete_a_node_with_a_local_volume(owners, run, job):
    before = versions(owners)
    holder = min(before)
    where = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [holder]}]}]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/data"},
        "claimRef": {"namespace": "default", "name": "db"},
        "nodeAffinity": {"required": where},
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec}
    owners.api.apply(volume, {"phase": "Bound"})
    owners.api.patch(f"{NODES}/{holder}/status", {"status": {"nodeInfo": {"kubeletVersion": f"v{OLD}"}}})
    given = {"nodes": holder} if job == "replace" else {"version": NEW}
    result = run(job, management_kubeconfig=str(owners.management.kubeconfig), **given)
    assert_refused(result, f"has its data on {holder}")
    assert (holder[:3], versions(owners).keys()) == ("md-", before.keys())


def test_a_deletion_that_fails_leaves_no_event_of_success(owners, run):
    stuck = owners.claim(NEW)
    owners.stalled = True
    assert run("replace", nodes=stuck, drain_timeout=1, reboot_timeout=1).status != 0
    events = owners.api.items("/api/v1/namespaces/default/events")
    last = max(events, key=lambda event: int(event["metadata"]["resourceVersion"]))
    assert last["reason"] == "StepFailed"
    assert not any(event["reason"] == "NodeClaimsDeleted" and stuck in event["message"] for event in events)
