import pytest
from ansible_collections.slipway.kube.plugins.module_utils._health import trial_signs
from ansible_collections.slipway.kube.plugins.module_utils._jobs.backup_files import surplus_snapshots
from ansible_collections.slipway.kube.plugins.module_utils._kube import emulation
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import Effect
from ansible_collections.slipway.kube.plugins.module_utils._model.trial import LastUpgrade
from hypothesis import given
from hypothesis import strategies as st
from situations import KUBERNETES, cordon, decide, edit, host_of, kinds, running, titles, unreachable

HA, OLD, NEW = "cp1 cp2 cp3 w1 w2", "1.33.4", "1.34.3"
PATCHES = {"1.32": "1.32.3", "1.33": OLD, "1.34": NEW, "1.35": "1.35.1"}


def emulating(situation, names="cp1 cp2 cp3", stage="running"):
    for host in (host_of(situation, name) for name in names.split()):
        trial = stage and {"base": OLD, "version": NEW, "stage": stage}
        edit(host.facts, trial=trial, emulated=dict.fromkeys(KUBERNETES, "1.33"), api_image_tag=f"v{NEW}")
        for name in KUBERNETES:
            host.components[name]["version"] = NEW
    return situation


def down(situation, name, component="kube-apiserver"):
    host_of(situation, name).components[component] = {"version": None, "error": "refused."}


def acts(plan):
    return [(step.kind, *step.targets) for step in plan.steps if step.effect >= Effect.CHANGES]


def upgraded(old, new, hours_ago=1, **given):
    situation = running(HA, at=new, **given)
    began = int(situation.now.timestamp()) - hours_ago * 3600
    situation.live.last_upgrade = LastUpgrade(
        new, old, dict.fromkeys(HA.split(), old), began, {new: "The backup is B."}
    )
    return situation


@given(st.sets(st.sampled_from(["cp1", "cp2", "cp3"])), st.sampled_from([NEW, "1.35.1"]))
def test_a_trial_only_changes_the_servers_that_lack_it(tried, target):
    plan = decide("upgrade", emulating(running(HA, version=target, versions=PATCHES, trial=True), " ".join(tried)))
    assert (plan.problems, acts(plan)) == ([], [("begin_trial", name) for name in HA.split()[:3] if name not in tried])
    assert {step.version for step in plan.steps if step.kind == "begin_trial"} <= {NEW}
    assert [step.canary for step in plan.steps if step.kind == "begin_trial"] == [True, False, False][: 3 - len(tried)]
    assert ("snapshot" in kinds(plan), bool(plan.steps)) == (not tried, len(tried) < 3)


def test_a_commit_is_announced_first_and_moves_the_add_ons_last():
    plan = decide("upgrade", emulating(running(HA, version="1.34")))
    runs = [step for step in plan.steps if step.runner == "kubeadm" and step.host.startswith("cp")]
    assert [(step.version, "addon/kube-proxy" in step.skip_phases) for step in runs] == [(NEW, True)] * 2 + [
        (NEW, False)
    ]
    assert kinds(plan)[: plan.steps.index(runs[0])].count("announce_commit") == 3
    assert plan.summary[0] == f"commit the trial of {NEW}"
    assert plan.summary[1].startswith("point of no return")


def test_a_soak_tries_each_minor_before_its_point_of_no_return():
    plan = decide("upgrade", running(HA, at="1.32.3", version=NEW, versions=PATCHES, trial_soak=60))
    order = [kind for kind in kinds(plan) if kind in ("attempt", "kubeadm_upgrade_apply")]
    assert (plan.problems, order) == ([], ["attempt", "kubeadm_upgrade_apply"] * 2)
    assert sum("point of no return" in line for line in plan.summary) == 2


@pytest.mark.parametrize(
    ("at", "version", "facts", "cause"),
    [
        ("1.31.4", "1.32.3", {}, "1.32.3 cannot be tried"),
        (OLD, NEW, {"alpha_features": ["Shiny"]}, "Shiny is on"),
        (OLD, NEW, {"untriable": ["/a.yaml"]}, "a trial needs /a.yaml"),
        (OLD, "1.33.5", {}, "A patch needs no trial"),
    ],
)
def test_what_cannot_be_tried_is_refused(at, version, facts, cause):
    situation = running(HA, at=at, version=version, trial=True)
    edit(host_of(situation, "cp2").facts, **facts)
    assert cause in " ".join(decide("plan", situation).problems)


@pytest.mark.parametrize("version", ["1.33.5", "1.34.0"])
def test_an_older_version_than_the_trials_does_not_commit_it(version):
    assert "1.34.3 is on trial" in decide("upgrade", emulating(running(HA, version=version))).problems[0]


def test_the_old_version_leaves_the_trial_alone_and_a_new_node_gets_it():
    plan = decide("upgrade", emulating(running(HA, version=OLD)))
    assert (plan.problems, plan.steps, "is on trial" in plan.warnings[-1]) == ([], [], True)
    plan = decide("bootstrap", emulating(running(HA, new="w3", version=NEW)))
    assert (plan.problems, plan.work["w3"]["version"]) == ([], OLD)


@pytest.mark.parametrize(("job", "new"), [("upgrade", ""), ("bootstrap", "w3")])
def test_someone_elses_emulation_lets_no_kubelet_get_ahead(job, new):
    situation = emulating(running(HA, at=NEW, new=new, version=NEW), stage=None)
    plan = decide(job, situation)
    assert (bool(plan.problems), "no trial of ours" in " ".join([*plan.problems, *plan.warnings])) == (True, True)
    situation.drift_checked = True
    assert "may not be newer than an API server" in " ".join(decide("status", situation).summary)


@given(st.sets(st.sampled_from(["cp1", "cp2", "cp3"])))
def test_rollback_takes_the_ailing_first_and_needs_no_api(ailing):
    situation = emulating(running(HA))
    for name in ailing:
        down(situation, name)
    situation.live = None
    plan = decide("rollback", situation)
    order = [name for _kind, name in acts(plan)]
    assert (plan.problems, sorted(order), {*order[: len(ailing)]}) == ([], ["cp1", "cp2", "cp3"], ailing)
    with_api = [step for step in plan.steps if step.runner == "cluster"]
    assert [(step, step.kind, {*step.names}) for step in with_api] == [(plan.steps[-1], "await_nodes", ailing)] * bool(
        ailing
    )


def test_a_host_that_is_lost_may_have_committed_only_if_that_was_announced():
    for stage, expected in (("running", 2), ("committing", 0)):
        situation = emulating(running(HA), stage=stage)
        unreachable(situation, "cp1")
        situation.live = None
        assert len(acts(decide("rollback", situation))) == expected


def test_a_patch_goes_back_but_for_etcd():
    plan = decide("rollback", upgraded("1.34.0", NEW))
    runs = [(step.host, step.version, step.keeps_etcd) for step in plan.steps if step.runner == "kubeadm"]
    assert (plan.problems, runs) == ([], [(name, "1.34.0", True) for name in ("cp1", "cp2", "cp3")])
    assert sorted(title for title in titles(plan) if "Switch" in title) == [f"Switch {n} to 1.34.0" for n in HA.split()]


@pytest.mark.parametrize(
    ("hours_ago", "version", "asks"),
    [
        (23, NEW, False),
        (1, "1.34", False),
        (1, "1.34.0", False),
        (25, NEW, True),
        (1, "1.35", True),
        (1, "1.34.4", True),
    ],
)
def test_a_patch_that_may_not_be_meant_needs_the_clusters_name(hours_ago, version, asks):
    situation = upgraded("1.34.0", NEW, hours_ago, version=version)
    assert ("slipway_confirm" in " ".join(decide("rollback", situation).problems)) is asks
    assert not decide("rollback", upgraded("1.34.0", NEW, hours_ago, version=version, confirm=situation.name)).problems


@pytest.mark.parametrize("wanted", ["2.9.1", "1.7.1"])
def test_a_rollback_leaves_the_runtime_as_it_is(wanted):
    plan = decide("rollback", upgraded("1.34.0", NEW, containerd_version=wanted))
    sides = [each for step in plan.steps if step.kind == "switch" for each in step.hosts.values()]
    assert (plan.problems, {each["new"]["containerd"] == each["old"]["containerd"] for each in sides}) == ([], {True})


def test_rollback_does_not_pass_over_a_lost_host_that_may_be_on_trial():
    situation = running(HA)
    situation.live.last_upgrade = LastUpgrade(NEW, OLD, {}, 0)
    unreachable(situation, "cp1")
    assert "cp1 may still be on trial" in decide("rollback", situation).shortfalls[0]


def test_nothing_holds_the_end_of_a_trial_and_a_dead_api_server_goes_first():
    situation = emulating(running(HA, version=NEW, after_batch="/hook.yml"))
    situation.live.pause, situation.live.owed_hooks = "by me", {"after_batch": ["w1"]}
    down(situation, "cp1", "kube-scheduler")
    down(situation, "cp3")
    plan = decide("rollback", situation)
    assert (plan.pause, {*kinds(plan)}) == ("", {"end_trial", "await_control_plane", "await_nodes"})
    assert plan.steps[-1].names == ["cp3"]
    assert ([name for _kind, name in acts(plan)], f'Set it to "{OLD}"' in plan.warnings[0]) == (
        ["cp3", "cp1", "cp2"],
        True,
    )


@pytest.mark.parametrize("stored", [True, False])
def test_a_users_flag_that_would_hold_the_new_minor_back_is_refused(stored):
    for version, refused in ((NEW, True), ("1.33.5", False)):
        situation = running(HA, version=version)
        if stored:
            situation.live.configuration["scheduler"] = {"extraArgs": [{"name": "emulated-version", "value": "1.33"}]}
        else:
            edit(host_of(situation, "cp2").facts, emulated={"kube-apiserver": "1.33"})
        assert ("--emulated-version is set" in " ".join(decide("upgrade", situation).problems)) is refused


def test_a_resumed_commit_does_not_displace_the_backup_that_is_recorded():
    situation = running(HA, version=NEW)
    situation.live.last_upgrade = LastUpgrade(NEW, OLD, {}, 0, {NEW: "The backup is B."})
    edit(host_of(situation, "cp1").facts, unfinished="upgrade", attempted=NEW)
    [path] = [step.path for step in decide("upgrade", situation).steps if step.kind == "snapshot"]
    tries = [f"etcd-2000010{day}T000000Z-before-{NEW}.tar.gz" for day in (1, 2)]
    assert surplus_snapshots([*tries, path.rpartition("/")[2]]) == []


def test_after_a_commit_only_named_workers_go_back_within_the_policy():
    assert "The backup is B." in decide("rollback", upgraded(OLD, NEW)).problems[0]
    assert "committed to 1.34" in decide("rollback", upgraded(OLD, NEW, nodes="cp1")).problems[0]
    assert acts(decide("rollback", upgraded(OLD, NEW, nodes="w2"))) == [("drain", "w2"), ("switch", "w2")]
    assert "skew policy" in decide("rollback", upgraded("1.30.1", NEW, nodes="w2")).problems[0]


def test_the_way_back_names_the_kubelets_that_would_refuse_the_restore():
    situation = upgraded(OLD, NEW)
    situation.live.last_upgrade.backups[NEW] = "Run this restore."
    [message] = decide("rollback", situation).problems
    assert "Run this restore.\nThat restore is refused while cp1, cp2, cp3, w1, w2 run kubelet 1.34." in message


def test_a_trial_of_the_running_version_says_that_there_is_nothing_to_try():
    plan = decide("upgrade", running(HA, version=OLD, trial=True))
    assert (plan.steps, plan.problems) == ([], [])
    assert any("nothing to try" in each for each in plan.warnings)


def test_rollback_frees_a_node_that_a_killed_upgrade_has_cordoned():
    situation = running(HA, at="1.34.0")
    situation.live.last_upgrade = LastUpgrade(NEW, "1.34.0", {"w1": "1.34.0"}, int(situation.now.timestamp()))
    assert decide("rollback", situation).steps == []
    cordon(situation, "w1", "upgrade")
    assert "Uncordon w1" in titles(decide("rollback", situation))


@pytest.mark.parametrize("target", [OLD, "1.33.5"])
def test_rollback_takes_no_unnamed_kubelet_back_a_minor_and_leaves_none_cordoned(target):
    situation = running(HA)
    situation.live.last_upgrade = LastUpgrade(target, OLD, {"w1": "1.31.4"}, int(situation.now.timestamp()))
    cordon(situation, "w1", "upgrade")
    assert {f"Switch w1 to {OLD}", "Uncordon w1"} <= {*titles(decide("rollback", situation))}


def test_rollback_finishes_a_worker_that_was_catching_up_on_the_patch_that_it_returns_to():
    situation = upgraded("1.33.4", "1.33.5")
    situation.live.last_upgrade.kubelets["w1"] = "1.32.3"
    situation.live.nodes["w1"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.32.3"
    cordon(situation, "w1", "upgrade")
    assert "Switch w1 to 1.33.4" in titles(decide("rollback", situation))
    del situation.live.last_upgrade.kubelets["w1"]
    assert "Switch w1 to 1.33.5" in titles(decide("rollback", situation))


@pytest.mark.parametrize(
    ("value", "minor"), [("1.33", "1.33"), ("wardle=1.2,kube=1.31", "1.31"), ("wardle=1.2", None), ("", None)]
)
def test_the_flag_may_name_other_components(value, minor):
    assert emulation.minor_in(value) == minor


def metrics(good, bad):
    counts = (f'apiserver_request_total{{code="{code}",verb="GET"}} {n}' for code, n in ((200, good), (503, bad)))
    return trial_signs.requests_in("\n".join(["process_start_time_seconds 1.7e+09", *counts]))


@pytest.mark.parametrize(
    ("good", "bad", "usual", "fails"),
    [(900, 100, 0, True), (9, 19, 0, False), (1e4, 50, 0, False), (900, 100, 0.08, False)],
)
def test_only_more_errors_than_usual_count(good, bad, usual, fails):
    assert bool([*trial_signs.too_many_errors(metrics(50, 500), metrics(50 + good, 500 + bad), usual)]) is fails
