"""The pools' planners, against a model of a provider and a cluster that carries out their steps."""

import copy
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.durations import format_time
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._health.assessment import policies
from ansible_collections.slipway.kube.plugins.module_utils._health.repair_history import History
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace.planner import plan_round
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import LocalVolume, Watch
from ansible_collections.slipway.kube.plugins.module_utils._model.host import MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._model.node_objects import is_ready
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.machines import Round
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import first_boot
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.node_config import LOCAL_ENDPOINT
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from ansible_collections.slipway.kube.plugins.module_utils._rollout.pool_machines import Census
from ansible_collections.slipway.kube.plugins.module_utils._settings import pools
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.machine_steps import _SEED
from hypothesis import given
from hypothesis import strategies as st
from situations import AGENT, bare, decide, edit, etcd_members, host_of, member, node, running, titles, unreachable

ENDPOINT = "api.example:6443"


def spec(**given):
    [read] = pools.as_pools([{"name": "web", "size": 2, "provider": "any", **given}], "slipway_machine_pools")
    return {**read, "overrides": {}}


class World:
    def __init__(self, hosts="cp1", **given):
        self.situation = running(hosts, api_endpoint=ENDPOINT)
        self.live = self.situation.live
        self.live.configuration["controlPlaneEndpoint"] = ENDPOINT
        self.pool = MachinePool(spec(**given), replace(self.situation.settings), {})
        self.situation.pools = [self.pool]
        self.seen = []

    def round(self, asked):
        self.situation.now += timedelta(seconds=1)
        return plan_round(copy.deepcopy(self.situation), asked, JOBS["replace"])

    def run(self, aim="roll", named=(), steps=10**6):
        """Is killed after that many steps."""
        asked = Round("web", aim, None, list(named))
        while True:
            plan = self.round(asked)
            assert plan.problems == []
            for step in plan.steps[:steps]:
                getattr(self, step.kind, lambda **_given: None)(**vars(step))
                self.seen.append((len(self.serving()), len(self.pool.listed)))
            steps -= len(plan.steps)
            if steps < 0 or not plan.next_round:
                return plan
            asked = plan.next_round

    def serving(self):
        nodes = (self.live.nodes.get(name) for name in self.pool.listed)
        return [each for each in nodes if is_ready(each) and not each["spec"].get("unschedulable")]

    def add_node(self, name):
        self.live.nodes[name] = node("w9", self.live.configuration["kubernetesVersion"][1:])
        self.live.nodes[name]["metadata"]["name"] = name

    def create_machines(self, machines, **_step):
        self.pool.listed.update({each["name"]: each for each in machines})
        self.live.with_tokens += [each["name"] for each in machines]

    def await_machines(self, marks, **_step):
        for name in marks:
            self.add_node(name)
        self.revoke_machine_tokens(marks)
        self.mark_joined(marks)

    def revoke_machine_tokens(self, names, **_step):
        self.live.with_tokens = [name for name in self.live.with_tokens if name not in names]

    def mark_joined(self, marks, **_step):
        for name, metadata in marks.items():
            for key, values in metadata.items():
                self.live.nodes[name]["metadata"][key].update(values)

    def mark_leaving(self, marks, **_step):
        for name, metadata in marks.items():
            record = {**json.loads(metadata["annotations"]["slipway.kube/machine"]), "leaving": True}
            self.live.nodes[name]["metadata"]["annotations"]["slipway.kube/machine"] = json.dumps(record)

    def drain(self, names, **_given):
        for name in names:
            self.live.nodes[name]["spec"]["unschedulable"] = True
            self.live.nodes[name]["metadata"]["annotations"]["slipway.kube/cordon"] = "{}"

    def delete_machines(self, machines, **_step):
        for each in machines:
            assert self.live.nodes.get(each["name"], {"spec": {"unschedulable": True}})["spec"]["unschedulable"]
            del self.pool.listed[each["name"]]

    def delete_nodes(self, names, **_step):
        for name in names:
            self.live.nodes.pop(name, None)

    def spoil(self, name):
        self.live.nodes[name]["status"]["conditions"][0]["status"] = "Unknown"


def grown(**given):
    world = World(**given)
    world.run("scale")
    world.seen.clear()
    return world


@given(
    size=st.integers(1, 7),
    pace=st.sampled_from([(1, 0), (0, 1), (2, 0), (2, 2), ("50%", "25%"), (0, "10%"), ("100%", 0)]),
    kills=st.lists(st.integers(0, 12), max_size=3),
    zones=st.sampled_from([[], ["a"], ["a", "b", "c"]]),
)
def test_a_roll_keeps_its_limits_and_leaks_nothing_wherever_it_is_killed(size, pace, kills, zones):
    world = grown(size=size, max_surge=pace[0], max_unavailable=pace[1], zones=zones)
    before = set(world.pool.listed)
    world.pool.spec["options"] = {"image": "newer"}
    for steps in (*kills, 10**6):
        world.run(steps=steps)
    surge = {"50%": -(-size // 2), "100%": size}.get(pace[0], pace[0])
    unavailable = {"25%": size // 4, "10%": 1}.get(pace[1], pace[1])
    assert min(serving for serving, _machines in world.seen) >= size - unavailable
    assert max(machines for _serving, machines in world.seen) <= size + surge
    assert len(world.serving()) == len(world.pool.listed) == size
    assert before.isdisjoint(world.pool.listed)
    assert world.live.nodes.keys() == {"cp1", *world.pool.listed}
    assert world.live.with_tokens == []
    counts = [sum(each["zone"] == zone for each in world.pool.listed.values()) for zone in zones]
    assert max(counts, default=0) - min(counts, default=0) <= 1
    assert world.run().steps == []


def test_scaling_down_takes_the_dead_first_and_replaces_nothing():
    world = grown(size=3)
    dead, *others = sorted(world.pool.listed)
    world.spoil(dead)
    world.pool.spec.update(size=2, options={"image": "newer"})
    world.run("scale")
    assert sorted(world.pool.listed) == others


def test_a_dead_machine_holds_a_roll_up_until_it_is_named():
    world = grown(size=3)
    world.pool.spec["options"] = {"image": "newer"}
    world.run(steps=9)
    [new] = [name for name in world.pool.listed if "leaving" not in str(world.live.nodes[name])][-1:]
    world.spoil(new)
    assert f"{new} is not" in world.run().shortfalls[0]
    world.run(named=[new])
    assert world.run().shortfalls == []
    assert len(world.serving()) == 3


def test_after_a_failure_only_the_machines_that_this_run_saw_fail_are_deleted():
    world = grown()
    before = set(world.pool.listed)
    world.pool.spec["options"] = {"image": "newer"}
    plan = world.run(steps=3)
    [created] = set(world.pool.listed) - before
    assert f"Delete {created}" in titles(world.round(plan.failed_round))
    assert not any("Delete" in title for title in titles(world.round(Round("web", "roll", None, failed=True))))


def test_machines_that_are_not_ours_are_never_deleted():
    theirs, ours = grown(), grown(size=0)
    ours.live.ca = "another"
    ours.pool.listed = {**theirs.pool.listed, "w7": {"name": "w7"}}
    plan = decide("replace", ours.situation)
    assert plan.steps == []
    assert "neither made for this cluster nor adopted" in plan.warnings[0]


def test_a_provider_that_hides_a_working_machine_is_refused():
    world = grown()
    world.pool.listed.clear()
    assert "does not list" in decide("replace", world.situation).problems[0]


def test_an_adopted_node_stays_until_the_pool_changes():
    world = World("cp1 w1 w2", size=1, adopt=["w1"])
    world.pool.listed = {name: {"name": name, "zone": None} for name in ("w1", "w2")}
    assert titles(world.run()) == ["Adopt w1"]
    assert world.run().steps == []
    world.pool.spec["options"] = {"image": "newer"}
    world.run()
    assert "w1" not in world.live.nodes
    assert "w2" in world.live.nodes.keys() & world.pool.listed.keys()


def test_adopting_never_deletes():
    world = World("cp1 w1 w2", size=1, adopt=["w1", "w2"])
    world.pool.listed = {name: {"name": name, "zone": None} for name in ("w1", "w2")}
    assert "Raise its size to 2" in decide("replace", world.situation).problems[0]


def test_replace_warns_of_a_version_behind_the_control_plane():
    assert "behind" in decide("replace", running("cp1 w1", version="1.32.3")).warnings[0]


def test_a_node_outside_the_pools_cannot_be_named():
    situation = running("cp1 w1", nodes="w1")
    assert "never deleted" in decide("replace", situation).problems[0]


def test_only_what_shapes_a_machine_rolls_it():
    world = World()

    def digest(agent=AGENT):
        return first_boot.digest(world.situation, world.pool, agent)

    before = digest()
    world.situation.node_agent = "bmV3"
    world.pool.spec.update(size=9, max_surge=3, zones=["a"])
    edit(world.pool.settings, drain_timeout=1)
    assert digest("# a newer release") == before
    edit(world.pool.settings, os_configs=[{"spec": {"files": [{"path": "/a", "content": {"inline": {"data": ""}}}]}}])
    assert digest() != before


@pytest.mark.parametrize("form", ["bash", "cloud-init", "ignition"])
def test_user_data_fits(form):
    assert len(first_boot.user_data(form, {"servers": ["x" * 50] * 5}, _SEED.read_text())) < 8000


def test_an_order_has_the_configuration_that_bootstrap_applies():
    world = World()
    world.situation.hosts.append(bare("w1", api_endpoint=ENDPOINT, agent=True, pool="web"))
    order = first_boot.order(first_boot.blueprint(world.situation, world.pool, "1.33.4"), "w1", None)
    work = decide("bootstrap", world.situation).work["w1"]
    assert order["installation"]["work"]["config"] == [merge(work["config"])]


def test_an_order_has_no_other_hosts_file():
    world = World()
    theirs = {"path": "/etc/theirs", "hostName": "db1", "content": {"inline": {"data": "their secret"}}}
    edit(world.pool.settings, os_configs=[{"spec": {"files": [theirs]}}])
    order = first_boot.order(first_boot.blueprint(world.situation, world.pool, "1.33.4"), "w1", None)
    assert "their secret" not in json.dumps(order)


def adopted_servers(names="cp1 cp2 cp3"):
    world = World(names, role="control_plane", size=5, adopt=names.split())
    for host in world.situation.hosts:
        host.replaceable = True
        edit(host.facts, etcd_members=etcd_members(names))
        world.pool.listed[host.name] = {"name": host.name, "zone": None}
    world.run("scale", steps=1)
    world.pool.spec["size"] = 3
    return world


def test_a_control_plane_machine_is_created_before_one_goes():
    world = adopted_servers()
    world.pool.spec["options"] = {"image": "newer"}
    plan = world.round(Round("web", "roll", None))
    assert [len(step.machines) for step in plan.steps if step.runner in ("create", "delete")] == [1]
    assert "token" not in plan.steps[-1].machines[0]["user_data"]


def test_the_member_leaves_etcd_before_its_machine_is_deleted():
    world = adopted_servers("cp1 cp2 cp3 cp4")
    kinds = [step.kind for step in world.round(Round("web", "roll", None, ["cp2"])).steps]
    order = ["mark_leaving", "drain", "retire", "remove_member", "delete_machines", "delete_nodes"]
    assert [kind for kind in kinds if kind in order] == order


def test_a_dead_control_plane_machine_goes_first_but_only_if_named_and_never_the_quorum():
    world = adopted_servers()
    world.pool.spec["options"] = {"image": "newer"}
    unreachable(world.situation, "cp2")
    assert "may not grow while cp2" in world.round(Round("web", "roll", None)).problems[0]
    assert "Delete cp2" in titles(world.round(Round("web", "roll", None, ["cp2"])))
    unreachable(world.situation, "cp3")
    assert "quorum needs 2" in world.round(Round("web", "roll", None, ["cp2"])).problems[0]


def test_an_upgrade_says_which_way_each_node_goes():
    world = grown(hosts="cp1 w1")
    world.situation.hosts = [member(name, "1.33.4", api_endpoint=ENDPOINT, version="1.34.3") for name in ("cp1", "w1")]
    edit(host_of(world.situation, "cp1").facts, etcd_members=etcd_members("cp1"))
    plan = decide("upgrade", world.situation)
    assert plan.problems == []
    assert "batch 1 of 2: w1 (drain, then run kubelet 1.34.3)" in plan.summary
    assert any(line.startswith("replace at 1.34.3, since pool web owns it") for line in plan.summary)
    assert titles(plan)[-2] == "Roll pool web"
    assert plan.work.keys() == {"cp1", "w1"}


@pytest.mark.parametrize(("ladder", "replaced"), [("", True), ("restart,reboot", False)])
def test_remediate_replaces_a_worker_if_the_ladder_has_that_step(ladder, replaced):
    world = grown(size=3)
    world.pool.settings = member("w1", "1.33.4", repair_ladder=ladder).settings
    world.spoil(next(iter(world.pool.listed)))
    world.live.watches = [Watch(policy) for policy in policies(world.situation.settings)]
    plan = decide("remediate", world.situation)
    assert plan.observe == []
    assert any(step.runner == "pool" for step in plan.steps) == replaced


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"sise": 1}, "Did you mean size"),
        ({"size": -1}, "from 0 to 1000"),
        ({"name": "Web"}, "lower-case"),
        ({"provider": None}, "provider: is required"),
        ({"role": "master"}, "worker or control_plane"),
        ({"max_surge": 0}, "could never roll"),
        ({"role": "control_plane", "max_surge": 2}, "one at a time"),
    ],
)
def test_a_bad_pool_is_refused(given, fault):
    with pytest.raises(SlipwayError, match=fault):
        spec(**given)


def test_a_pool_needs_unambiguous_settings():
    hosts = [bare("w1"), bare("w2", proxy="http://proxy:1")]
    with pytest.raises(SlipwayError, match="which slipway_proxy"):
        pools.settings_for(spec(), None, hosts)
    with pytest.raises(SlipwayError, match="slipway_api_endpoint"):
        pools.settings_for(spec(role="control_plane"), None, hosts[:1])


def test_a_repair_grows_the_control_plane_back():
    world = adopted_servers("cp1 cp2")
    assert any(title.startswith("Create") for title in titles(world.round(Round("web", "repair", None))))


def test_a_whole_control_plane_cannot_be_scaled_away():
    world = adopted_servers()
    world.pool.spec["size"] = 0
    assert "cannot be 0" in decide("replace", world.situation).problems[0]


def test_founders_whose_control_plane_works_outlive_a_failure():
    world, names = World(role="control_plane"), [f"kubernetes-web-0000abcdef-0000{number}" for number in (1, 2, 3)]
    world.situation.hosts = [member(f"cp{number}", "1.33.4") for number in (1, 2, 3)]
    for name, host in zip(names, world.situation.hosts):
        host.name = name
        edit(host.settings, node_name=name)
        edit(host.facts, node_name=name)
        world.pool.listed[name] = {"name": name}
        world.add_node(name)
        world.spoil(name)
    assert world.round(Round("web", "scale", None, failed=True, created=names)).steps == []


def test_no_machine_joins_ahead_of_an_api_server():
    world = World("cp1 cp2 cp3")
    world.live.configuration["kubernetesVersion"] = "v1.34.3"
    assert "upgrade to 1.34.3 is unfinished" in world.round(Round("web", "scale", None)).problems[0]


def test_a_rerun_overlooks_a_named_machine_that_is_gone():
    world = grown()
    first, second = sorted(world.pool.listed)
    edit(world.situation.settings, nodes=[first, second])
    world.run(named=[first])
    plan = decide("replace", world.situation)
    assert (plan.problems, titles(plan)[0]) == ([], "Roll pool web")


def test_reset_deletes_the_workers_while_their_cluster_is_known():
    world = grown()
    edit(world.situation.settings, confirm="kubernetes")
    plan = decide("reset", world.situation)
    assert ([step.runner for step in plan.steps], plan.work) == (["delete", "reset"], {})


def test_a_pool_that_is_no_longer_declared_is_named():
    world = grown()
    world.situation.pools = []
    assert "give it the size 0" in decide("replace", world.situation).warnings[0]


def without_nodes(count, size=5, **settings):
    """A pool that has worked, and then had some of its Nodes deleted."""
    world = World(size=size)
    edit(world.situation.settings, **settings)
    edit(world.pool.settings, **settings)
    world.run("scale")
    world.live.watches = [Watch(policy) for policy in policies(world.situation.settings)]
    lost = sorted(world.pool.listed)[:count]
    for name in lost:
        del world.live.nodes[name]
    return world, lost


def test_machines_without_nodes_are_unhealthy_and_trip_the_short_circuit():
    plan = decide("remediate", without_nodes(4)[0].situation)
    assert "2 of 6 healthy" in plan.summary[0]
    assert titles(plan) == ["Record the event RemediationRestricted"]


def test_bootstrap_keeps_them_and_says_so():
    world, lost = without_nodes(4)
    plan = decide("bootstrap", world.situation)
    assert (plan.problems, plan.steps) == ([], [])
    assert f"{lost[-1]} have no Node" in plan.shortfalls[0]


@pytest.mark.parametrize("limit", [1, 2])
def test_each_gets_a_successor_first_within_the_limit_on_repairs(limit):
    world, lost = without_nodes(4, max_unhealthy="100%", max_repairs=limit)
    assert titles(decide("remediate", copy.deepcopy(world.situation)))[-1].startswith("Replace what")
    history = History("repairing", "2026-01-01T00:00:00Z", 1, running="replace", vanished=True)
    world.live.homeless_histories = dict.fromkeys(lost, history.text())
    plan = plan_round(world.situation, Round("web", "repair", None, lost), JOBS["remediate"])
    moves = [(step.runner, len(step.machines)) for step in plan.steps if step.runner in ("create", "delete")]
    assert (plan.problems, moves) == ([], [("create", 1), ("delete", 1)] * 4)


def test_the_short_circuit_holds_a_begun_replacement_while_another_is_closed():
    world, lost = without_nodes(3)
    begun = History("repairing", format_time(world.situation.now), 1, running="replace", vanished=True).text()
    world.live.homeless_histories = {lost[0]: begun}
    world.live.nodes[max(world.pool.listed)]["metadata"]["annotations"]["slipway.kube/repair"] = begun
    [asked] = [step.round for step in decide("remediate", world.situation).steps[-1:]]
    del world.live.nodes[max(world.pool.listed)]["metadata"]["annotations"]["slipway.kube/repair"]
    plan = plan_round(world.situation, asked, JOBS["remediate"])
    assert (plan.problems, titles(plan)) == ([], [])


def test_a_repair_is_never_the_first_to_try_an_edit():
    world, lost = without_nodes(1)
    world.pool.spec["options"] = {"image": "untried"}
    plan = decide("remediate", copy.deepcopy(world.situation))
    assert (plan.steps, "no machine runs the change yet" in plan.shortfalls[0]) == ([], True)
    begun = History("repairing", format_time(world.situation.now), 1, running="replace", vanished=True)
    world.live.homeless_histories = {lost[0]: begun.text()}
    plan = plan_round(copy.deepcopy(world.situation), Round("web", "repair", None, lost), JOBS["remediate"])
    assert (plan.steps, len(plan.shortfalls)) == ([], 1)
    world.run(named=[max(world.pool.listed)])
    assert titles(decide("remediate", world.situation))[-1].startswith("Replace what")


@pytest.mark.parametrize(("zones", "made"), [(["new", "old"], ["old"]), (["new"], [])])
def test_a_repair_is_never_the_first_to_try_a_zone(zones, made):
    world = World(size=3, zones=["old"])
    world.run("scale")
    del world.live.nodes[lost := min(world.pool.listed)]
    begun = History("repairing", format_time(world.situation.now), 1, running="replace", vanished=True)
    world.live.homeless_histories, world.pool.spec["zones"] = {lost: begun.text()}, zones
    plan = plan_round(world.situation, Round("web", "repair", None, [lost]), JOBS["remediate"])
    assert [each["zone"] for step in plan.steps if step.runner == "create" for each in step.machines] == made


@pytest.mark.parametrize(("rolled", "form"), [(False, "cloud-init"), (True, "bash")])
def test_a_repair_is_never_the_first_to_try_a_format_of_user_data(rolled, form):
    world = World(size=3)
    world.run("scale")
    lost, world.pool.spec["user_data"] = min(world.pool.listed), "bash"
    if rolled:
        world.run(named=[max(world.pool.listed)])
    del world.live.nodes[lost]
    begun = History("repairing", format_time(world.situation.now), 1, running="replace", vanished=True)
    world.live.homeless_histories = {lost: begun.text()}
    plan = plan_round(world.situation, Round("web", "repair", None, [lost]), JOBS["remediate"])
    assert [step.pool["user_data"] for step in plan.steps if step.runner == "create"] == [form]


@pytest.mark.parametrize("change", ["kubelet settings", "control plane"])
def test_what_the_cluster_already_runs_holds_no_repair_back(change):
    world = World("cp1 cp2 cp3", size=5)
    world.live.configuration["controlPlaneEndpoint"] = LOCAL_ENDPOINT
    for settings in (world.pool.settings, *(host.settings for host in world.situation.hosts)):
        edit(settings, api_endpoint=None)
    world.run("scale")
    world.live.watches = [Watch(policy) for policy in policies(world.situation.settings)]
    if change == "control plane":
        del world.live.nodes[world.situation.hosts.pop().name]
    else:
        world.live.asked_before = {"KubeletConfiguration": {"maxPods": 200}}
    assert first_boot.digest(world.situation, world.pool) not in min(world.pool.listed)
    world.spoil(min(world.pool.listed))
    assert titles(decide("remediate", world.situation))[-1].startswith("Replace what")


@pytest.mark.parametrize("mistake", ["undeclared", "not adopted"])
def test_an_upgrade_is_incomplete_without_a_machine_that_no_pool_counts(mistake):
    world, _lost = without_nodes(0, size=1, version="1.34.3")
    if mistake == "undeclared":
        world.situation.pools = []
    else:
        world.add_node("w7")
        world.pool.listed["w7"] = {"name": "w7", "zone": None}
    [shortfall] = decide("upgrade", world.situation).shortfalls
    assert "stays behind 1.34.3" in shortfall


@pytest.mark.parametrize("edit", [{"provider": "other"}, {"user_data": "bash"}, {"max_unavailable": "100%"}])
def test_the_plans_hash_covers_a_pool(edit):
    world, _lost = without_nodes(0, size=1, version="1.34.3")
    before = decide("plan", copy.deepcopy(world.situation)).hash
    world.pool.spec.update(edit)
    assert decide("plan", world.situation).hash not in (None, before)


@pytest.mark.parametrize(
    ("facts", "refused"), [({}, True), ({"components": {}}, False), ({"unfinished": "init"}, False)]
)
def test_without_the_api_only_half_a_cluster_may_have_no_machines(facts, refused):
    world, _lost = without_nodes(0, size=2, confirm="kubernetes")
    world.pool.listed.clear()
    world.situation.live = None
    edit(host_of(world.situation, "cp1").facts, **facts)
    problems = decide("reset", world.situation).problems
    assert ["lists no machine" in each for each in problems] == [True] * refused


@pytest.mark.parametrize("mistake", ["lists none", "left out", "undeclared"])
def test_a_reset_strands_no_machine(mistake):
    world, _lost = without_nodes(0, size=2, confirm="kubernetes")
    assert decide("reset", copy.deepcopy(world.situation)).problems == []
    if mistake == "lists none":
        world.pool.listed.clear()
    elif mistake == "left out":
        world.pool.selected = False
    else:
        world.situation.pools = []
    nodes = world.situation.live.nodes
    nodes["stray"] = {**nodes["cp1"], "metadata": {"name": "stray", "labels": {}}}
    machines, others = decide("reset", world.situation).problems
    assert ("kubernetes-web-" in machines, others.startswith("stray: ")) == (True, True)


def test_a_machine_with_a_local_volume_is_not_deleted_without_consent():
    world, _lost = without_nodes(0, size=1)
    [name] = world.pool.listed
    edit(world.situation.settings, nodes=[name])
    affinity = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]}
    world.live.local_volumes = [LocalVolume("disk", "n/db", affinity)]
    [problem] = decide("replace", world.situation).problems
    assert "slipway_abandon_local_volumes" in problem


def test_a_repair_does_not_try_an_edited_format_where_the_machines_own_is_unknown():
    world, _lost = without_nodes(0)
    for name in world.pool.listed:
        annotations = world.live.nodes[name]["metadata"]["annotations"]
        record = json.loads(annotations["slipway.kube/machine"])
        annotations["slipway.kube/machine"] = json.dumps({key: record[key] for key in ("format", "pool", "digest")})
    assert decide("replace", copy.deepcopy(world.situation)).steps == []
    world.mark_joined(decide("remediate", copy.deepcopy(world.situation)).steps[0].marks)
    assert [decide(job, copy.deepcopy(world.situation)).steps for job in ("remediate", "replace")] == [[], []]
    world.spoil(min(world.pool.listed))
    assert titles(decide("remediate", copy.deepcopy(world.situation)))[-1].startswith("Replace what")
    world.pool.spec["user_data"] = "bash"
    plan = decide("remediate", copy.deepcopy(world.situation))
    assert (plan.steps, "user_data was cloud-init" in plan.shortfalls[0]) == ([], True)
    world.run(named=[min(world.pool.listed)])
    world.spoil(min(world.pool.listed))
    assert titles(decide("remediate", world.situation))[-1].startswith("Replace what")


def test_adoption_notes_the_format_of_user_data():
    world = World("cp1 w1 w2", size=1, adopt=["w1"])
    world.pool.listed = {name: {"name": name, "zone": None} for name in ("w1", "w2")}
    world.run()
    assert Census(world.situation, world.pool).pending_edit() == ""
    world.pool.spec["user_data"] = "ignition"
    assert "user_data was cloud-init" in Census(world.situation, world.pool).pending_edit()
    world.pool.spec.update(size=2, adopt=["w1", "w2"])
    assert titles(world.run()) == ["Adopt w2"]
    assert "user_data was cloud-init" in Census(world.situation, world.pool).pending_edit()


def test_a_machine_that_a_killed_run_made_does_not_vouch_for_an_edited_format():
    world = grown(size=1)
    world.pool.spec["user_data"] = "ignition"
    census = Census(world.situation, world.pool)
    assert census.format_of(*census.newcomers(1, "000000", [], [], [])) == {"user_data_seen": "cloud-init"}
