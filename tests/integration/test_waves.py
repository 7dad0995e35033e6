"""A fleet of three real API servers that are known only by one kubeconfig. `replace` rolls their stand-in nodes."""

import contextlib
import json
import socket
import threading
from datetime import datetime

import pytest
import reports
from api_server import api_server
from lab_client import assert_refused, without_the_lab
from node_owners import KARPENTER, Owners

pytestmark = pytest.mark.long
VERSION, WAVES = "1.34.3", {"canary": 1, "east": 2, "west": 2}
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/slipway-lock"
NAMESPACE = "/api/v1/namespaces/kube-system"


@pytest.fixture(scope="module")
def fleet():
    with contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(api_server(VERSION)) for name in WAVES}
        owners = {name: Owners(api, api) for name, api in servers.items()}
        for each in owners.values():
            each.image = VERSION
            each.node_pool([])
            stack.enter_context(each.running())
        yield owners


@pytest.fixture
def run(fleet, tmp_path):
    merged = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "canary",
        "clusters": [],
        "users": [],
        "contexts": [],
    }
    for name, owners in fleet.items():
        own = json.loads(owners.api.kubeconfig.read_text())
        merged["clusters"].append({**own["clusters"][0], "name": name})
        merged["users"].append({**own["users"][0], "name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    (tmp_path / "kubeconfig").write_text(json.dumps(merged))

    def job(name, *options, more=None, **variables):
        entries = {each: {"slipway_wave": wave} for each, wave in WAVES.items()}
        group = {"hosts": {**entries, **(more or {})}, "vars": {"slipway_kubeconfig": str(tmp_path / "kubeconfig")}}
        result = without_the_lab(name, {"kube_clusters": group}, *options, report_dir=str(tmp_path), **variables)
        report = json.loads((tmp_path / f"{name}{'.check' * ('--check' in options)}.json").read_text())
        reports.validate(report)
        assert report["succeeded"] == (result.status == 0), result
        return result, {each["name"]: each for each in report["clusters"]}

    return job


def outcomes(clusters):
    return [each["outcome"] for each in clusters.values()]


def drifted(fleet):
    claims = {name: owners.api.items(f"{KARPENTER}/nodeclaims") for name, owners in fleet.items()}
    return [name for name, own in claims.items() if any(claim["status"].get("conditions") for claim in own)]


def mend(owners, ready=True):
    [node] = owners.api.items("/api/v1/nodes")
    condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": "2020-01-01T00:00:00Z"}
    owners.api.patch(f"/api/v1/nodes/{node['metadata']['name']}/status", {"status": {"conditions": [condition]}})


def test_a_pause_stops_the_canary_and_holds_the_rest_whatever_the_budget(fleet, run):
    for owners in fleet.values():
        owners.claim(VERSION, drifted=True)
    fleet["canary"].api.patch(NAMESPACE, {"metadata": {"annotations": {"slipway.kube/paused": "ticket 7"}}})
    result, clusters = run("replace", failure_budget="100%")
    assert_refused(result, "It is paused (ticket 7)")
    assert outcomes(clusters) == ["paused", "held", "held"]
    assert drifted(fleet) == list(WAVES)
    assert fleet["canary"].api.find(LEASE) is None
    fleet["canary"].api.patch(NAMESPACE, {"metadata": {"annotations": None}})


def test_no_batch_begins_outside_a_window(fleet, run):
    closed = {
        "schedule": f"0 {(datetime.now().astimezone().hour + 12) % 24} 29 2 *",
        "duration": "1m",
        "time_zone": "Asia/Tokyo",
    }
    result, _clusters = run("replace", "--limit=east", maintenance_windows=closed)
    assert_refused(result, "No maintenance window is open")
    assert drifted(fleet) == list(WAVES)


def test_the_users_check_holds_the_next_wave_unless_the_budget_allows(fleet, run, tmp_path):
    (tmp_path / "check.yml").write_text("- ansible.builtin.fail: {msg: 'errors on {{ slipway_cluster }}'}\n")
    result, clusters = run("replace", after_wave=str(tmp_path / "check.yml"))
    assert_refused(result, "errors on canary", "canary failed in an earlier wave")
    assert outcomes(clusters) == ["failed", "held", "held"]
    assert drifted(fleet) == ["east", "west"]
    _result, clusters = run(
        "replace", "--limit=canary,east", after_wave=str(tmp_path / "check.yml"), failure_budget="1"
    )
    assert outcomes(clusters) == ["failed", "done"]


def test_a_rerun_soaks_and_goes_on(fleet, run):
    _result, clusters = run("replace", wave_soak="4", max_clusters=1)
    assert outcomes(clusters) == ["unchanged", "unchanged", "done"]
    began, ended = (datetime.fromisoformat(clusters["canary"][key]) for key in ("started", "ended"))
    assert (ended - began).total_seconds() >= 4
    assert clusters["west"]["batches"][0]["started"] >= clusters["east"]["ended"] >= clusters["canary"]["ended"]
    assert drifted(fleet) == []
    events = fleet["west"].api.items("/api/v1/events?fieldSelector=source=slipway.kube")
    assert {"BatchStarted", "NodeClaimsDeleted"} <= {event["reason"] for event in events}


def test_an_unhealthy_cluster_holds_the_next_wave(fleet, run):
    mend(fleet["canary"], ready=False)
    result, clusters = run("replace", node_timeout=1)
    assert_refused(result, "is not Ready")
    assert outcomes(clusters) == ["failed", "held", "held"]


def test_clusters_without_hosts_are_read_and_a_dead_one_is_reported(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        dead = json.loads((tmp_path / "kubeconfig").read_text())
        dead["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{unused.getsockname()[1]}"
    (tmp_path / "dead").write_text(json.dumps(dead))
    more = {
        "dead": {"slipway_kubeconfig": str(tmp_path / "dead"), "slipway_kubeconfig_context": "canary"},
        "stranger": {},
    }
    result, clusters = run("status", more=more)
    assert_refused(result, "did not answer", "has no context stranger")
    assert [each["health"] and each["health"]["ready"] for each in clusters.values()] == [None, None, 0, 1, 1]
    assert all((tmp_path / f"status.{ending}").stat().st_size for ending in ("html", "prom"))
    assert "is unhealthy" in run("remediate", "--check")[0].output
    result, clusters = run("plan", "--limit=east", version="1.35.1")
    assert "upgrade it with its own tool" in result.output
    assert outcomes(run("patch")[1]) == ["skipped"] * 3


def test_a_cluster_alone_in_the_inventory_gets_its_own_context(fleet, run, tmp_path):
    fleet["east"].claim(VERSION, drifted=True)
    given = {"kubeconfig": str(tmp_path / "kubeconfig")}
    assert (
        "would do this" in without_the_lab("replace", {"kube_clusters": {"hosts": {"east": {}}}}, "-C", **given).output
    )
    assert_refused(without_the_lab("status", {"kube_clusters": {"hosts": {"north": {}}}}, **given), "no context north")


def test_a_check_that_cannot_finish_fails_its_cluster(fleet, run, tmp_path):
    check = tmp_path / "check.yml"
    check.write_text("- ansible.builtin.pause: {seconds: 1}\n")
    assert_refused(run("replace", "--limit=west", after_wave=str(check))[0], "uses pause", "nothing was changed")
    assert outcomes(run("replace", "--limit=west")[1]) == ["unchanged"]
    check.write_text("- {ansible.builtin.ping: , delegate_to: nowhere}\n")
    mend(fleet["canary"])
    clusters = run("replace", after_wave=str(check))[1]
    assert outcomes(clusters) == ["failed", "held", "held"]
    assert "nowhere is unreachable" in clusters["canary"]["failures"][0]
    assert drifted(fleet) == ["east"]


@pytest.mark.parametrize("one_by_one", ["--forks=1", "--extra-vars=slipway_max_clusters=1"])
def test_a_failure_holds_the_rest_of_its_own_wave_unless_the_budget_allows(run, tmp_path, one_by_one):
    check = tmp_path / "check.yml"
    check.write_text("- {ansible.builtin.ping: , delegate_to: nowhere, when: slipway_cluster == 'canary'}\n")
    given = {"more": {"east": {"slipway_wave": 1}}, "after_wave": str(check)}
    result, clusters = run("replace", "--limit=canary,east", one_by_one, **given)
    assert_refused(result, "canary failed before its turn")
    assert outcomes(clusters) == ["failed", "held"]
    given["more"] = {"east": {"slipway_wave": 3}, "west": {"slipway_wave": 1}}
    clusters = run("replace", "--limit=canary,west", one_by_one, failure_budget="50%", **given)[1]
    assert outcomes(clusters) == ["failed", "unchanged"]


def test_only_healthy_time_soaks_and_a_passing_lock_is_waited_for(fleet, run):
    mend(fleet["canary"], ready=False)
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"holderIdentity": "a repair"}}
    fleet["east"].api.apply({**lease, "metadata": {"name": "slipway-lock", "namespace": "kube-system"}})
    mended = []

    def recover():
        mended.append(datetime.now().astimezone())
        mend(fleet["canary"])

    timers = [threading.Timer(10, recover), threading.Timer(22, fleet["east"].api.delete, [LEASE])]
    for timer in timers:
        timer.start()
    clusters = run("replace", wave_soak=6)[1]
    for timer in timers:
        timer.join()
    assert outcomes(clusters) == ["unchanged", "done", "unchanged"]
    assert (datetime.fromisoformat(clusters["canary"]["ended"]) - mended[0]).total_seconds() >= 5


def test_break_lock_frees_a_cluster_that_needs_no_work(fleet, run):
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"holderIdentity": "a cancelled job"}}
    fleet["west"].api.apply({**lease, "metadata": {"name": "slipway-lock", "namespace": "kube-system"}})
    assert_refused(run("replace", "--limit=west")[0], "a cancelled job")
    assert run("replace", "--limit=west", break_lock=True)[0].status == 0
    assert not fleet["west"].api.find(LEASE)


def test_a_pause_ends_a_soak(fleet, run):
    fleet["canary"].api.patch(NAMESPACE, {"metadata": {"annotations": {"slipway.kube/paused": "errors"}}})
    assert outcomes(run("replace", wave_soak=600)[1]) == ["paused", "held", "held"]


@pytest.mark.parametrize("hidden", [False, True])
def test_a_provider_that_cannot_create_says_why_unless_it_has_no_log(tmp_path, hidden):
    (tasks := tmp_path / "provider/tasks").mkdir(parents=True)
    (tasks / "list.yml").write_text("- ansible.builtin.set_fact: {provider_machines: []}\n")
    (tasks / "delete.yml").write_text("- ansible.builtin.fail:\n")
    task = "- ansible.builtin.shell: echo over $(echo quota) >&2; exit 3\n"
    (tasks / "create.yml").write_text(task + "  no_log: true\n" * hidden)
    pools = [{"name": "cp", "role": "control_plane", "size": 1, "provider": str(tasks.parent)}]
    entry = {"kube_clusters": {"hosts": {"new": {}}}}
    result = without_the_lab("bootstrap", entry, version=VERSION, api_endpoint="127.0.0.1:1", machine_pools=pools)
    assert_refused(result, "Create new-cp-", "has no_log" if hidden else "over quota")
    assert ("over quota" in result.output) != hidden


@pytest.mark.parametrize("entry_point", ["list", "create"])
def test_a_provider_that_cannot_reach_its_host_says_so(tmp_path, entry_point):
    (tasks := tmp_path / "provider/tasks").mkdir(parents=True)
    for name in ("list", "create", "delete"):
        lost = "- {ansible.builtin.ping: , delegate_to: hypervisor}\n" * (name == entry_point)
        (tasks / f"{name}.yml").write_text(lost + "- ansible.builtin.set_fact: {provider_machines: []}\n")
    pools = [{"name": "cp", "role": "control_plane", "size": 1, "provider": str(tasks.parent)}]
    entry = {"kube_clusters": {"hosts": {"new": {}}}}
    result = without_the_lab("bootstrap", entry, version=VERSION, api_endpoint="127.0.0.1:1", machine_pools=pools)
    assert_refused(result, "unreachable=0")
    assert "hypervisor is unreachable" in result.output.partition("Show the outcome")[2]
