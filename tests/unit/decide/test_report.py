import pytest
from ansible_collections.slipway.kube.plugins.module_utils._decide.report import cause_of, report

NOTHING = {key: [] for key in ("summary", "warnings", "problems", "shortfalls", "failed_tasks", "outcomes")}


def words(job, **given):
    progress = {"due": [], "failures": [], "drifted": []}
    return report(job, "prod", progress=progress, check_mode=False, **{**NOTHING, **given})


def test_causes_are_printed_line_by_line():
    lines, failure = words("upgrade", problems=["first\njournal", "second"])
    assert lines[1:] == ["- first", "  journal", "- second"]
    assert failure == f"{lines[0]} first (The rest is above.)"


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
    ],
)
def test_a_cause_is_found_wherever_the_task_left_it(result, cause):
    assert cause_of(result) == cause
