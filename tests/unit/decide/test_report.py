import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._report.progress import progress_of
from ansible_collections.slipway.kube.plugins.module_utils._report.record import (
    Run,
    abridged,
    cause_of,
    changes,
    judge,
    overview,
)
from ansible_collections.slipway.kube.plugins.module_utils._report.record import words as in_words

NOTHING = {
    key: []
    for key in ("summary", "warnings", "problems", "codes", "estimate", "shortfalls", "skipped", "pause", "drift")
}


def record(job, due=(), failed_tasks=(), outcomes=(), held="", check_mode=False, **plan):
    run = Run({"due": due, "failures": [], "drifted": []}, failed_tasks, outcomes, held)
    return {"name": "prod", **judge(JOBS[job], {**NOTHING, **plan}, run, check_mode)}


def words(job, **given):
    return in_words(JOBS[job], record(job, **given), False)


@pytest.mark.parametrize(
    ("given", "outcome"),
    [
        ({}, "unchanged"),
        ({"due": [{}]}, "done"),
        ({"due": [{}], "check_mode": True}, "planned"),
        ({"due": [{}], "shortfalls": ["w1 is down"]}, "incomplete"),
        ({"skipped": "it has no hosts."}, "skipped"),
        ({"problems": ["no"], "codes": ["Locked"]}, "refused"),
        ({"problems": ["no"], "codes": ["Locked"], "held": "c1 failed"}, "held"),
        ({"failed_tasks": [{"name": "Drain", "msg": "stuck"}]}, "failed"),
        ({"failed_tasks": [{"paused": "It is paused."}, {"name": "Stop the run", "echo": True}]}, "paused"),
        ({"failed_tasks": [{"paused": "It is paused."}, {"name": "Release the lock", "msg": "no API"}]}, "failed"),
    ],
)
def test_each_outcome(given, outcome):
    assert record("upgrade", **given)["outcome"] == outcome
    assert bool(words("upgrade", **given)[1]) == (outcome not in ("unchanged", "done", "planned", "skipped"))


def test_causes_are_printed_line_by_line():
    lines, failure = words("upgrade", problems=["first\njournal", "second"], codes=["Preflight", "BarePod"])
    assert lines[1:] == ["- Preflight: first", "  journal", "- BarePod: second"]
    assert failure == f"{lines[0]} Preflight: first (The rest is above.)"


@pytest.mark.parametrize(("repaired", "headline"), [([], "repaired no host:"), (["w1"], "repaired w1:")])
def test_a_remediation_says_first_whom_it_repaired(repaired, headline):
    lines, failure = words("remediate", summary=["2 of 3 healthy."], outcomes=[{**NOTHING, "repaired": repaired}])
    assert (lines[0], failure) == (f"The remediation of cluster prod {headline}", "")


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ({"msg": "non-zero", "stderr": "refused"}, "non-zero\nrefused"),
        ({"msg": "some failed", "results": [{"item": "a"}, {"item": "b", "failed": True, "msg": "no"}]}, "b: no"),
        ({"msg": "no package", "results": ["text"]}, "no package"),
        ({"msg": f"bad abcdef.0123456789abcdef in {'QUJD' * 99}="}, "bad <hidden> in <hidden>"),
    ],
)
def test_a_cause_is_found_wherever_the_task_left_it(result, cause):
    assert cause_of(result) == cause


def test_status_names_the_next_step_for_drift():
    assert (record("status")["next"], record("status", drift=["w1"])["next"]) == (
        "",
        "Run configure to undo the drift.",
    )


@pytest.mark.parametrize(
    ("begun", "failed", "rolled_back", "changed", "drift"),
    [
        (0, False, 0, "", "a b c d skipped"),
        (3, False, 0, "3 batches", "skipped"),
        (1, False, 0, "1 batch", "b c d skipped"),
        (1, True, 1, "1 batch rolled back", "a b c d skipped"),
        (2, True, 2, "1 batch, and 1 rolled back", "b c d skipped"),
        (2, True, 1, "2 batches begun", None),
        (1, True, 0, "1 batch begun", None),
    ],
)
def test_a_rollout_that_stops_says_how_far_it_got(begun, failed, rolled_back, changed, drift):
    planned = [["a.example"], ["b.example", "c.example"], ["d.example"]]
    found = {name: f"{name}.example" for name in ("a", "b", "c", "d", "skipped")}
    progress = progress_of([{"nodes": nodes} for nodes in planned[:begun]], failed, rolled_back)
    assert (progress.words(), progress.drift_left(found, planned)) == (changed, drift and drift.split())


def test_a_batch_that_only_ran_a_nodes_hooks_has_not_corrected_it():
    assert progress_of([{"nodes": ["a"]}], False, 0).drift_left({"a": "a"}, [["a"], ["a"]]) == ["a"]


def test_a_jobs_page_keeps_the_start_of_a_long_plan_and_the_verdict():
    lines = [str(number) for number in range(5000)]
    assert abridged(lines[:61]) == lines[:61]
    assert abridged(lines) == [*lines[:30], "(4940 more lines are in the output.)", *lines[-30:]]


def test_an_estimate_is_not_repeated_once_the_work_is_done():
    given = {"due": [{}], "summary": ["the plan"], "estimate": ["about 3 min"]}
    assert record("upgrade", check_mode=True, **given)["summary"] == ["the plan", "about 3 min"]
    assert record("upgrade", **given)["summary"] == ["the plan"]


def test_nobody_is_told_to_try_again_what_cannot_be_done():
    assert record("rollback", problems=["committed"], codes=["NoWayBack"])["next"] == ""
    assert record("rollback", problems=["locked"], codes=["Locked"])["next"].endswith("run rollback again.")


AFTER = {
    "name": "prod",
    "wave": 0,
    "outcome": "done",
    "trial": None,
    "repaired": [],
    "changed": "",
    "api_servers": {"1.33.4": 1},
    "kubelets": {"1.33.4": 3},
    "health": {"nodes": 3, "ready": 3},
}


@pytest.mark.parametrize(
    ("job", "trial", "said"),
    [
        ("bootstrap", None, "API none > 1.33.4; kubelets none > 1.33.4; 0 > 3 nodes"),
        ("rollback", {"version": "1.34.3"}, "trial ended"),
        ("restore", None, "2 steps"),
    ],
)
def test_a_cluster_whose_api_was_down_is_not_called_new(job, trial, said):
    before = {"api_servers": {}, "kubelets": {}, "health": None, "trial": trial}
    assert changes(JOBS[job], AFTER, before, 2, progress_of([], False, 0)) == said


def test_what_to_do_next_stands_below_the_table_once():
    planned = {**AFTER, **record("upgrade", due=[{}], check_mode=True)}
    assert overview([planned, {**planned, "name": "test"}])[3:] == ["Next for prod, test: Run upgrade to do this."]
