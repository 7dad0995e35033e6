"""What a shell makes of an unset variable must not widen a run to the whole cluster."""

import pytest
from lab_client import assert_refused, without_the_lab

pytestmark = pytest.mark.playbook

HOSTS = {"kube_control_plane": {"hosts": {"cp1": {}}}, "kube_node": {"hosts": {"w1": {}}}}


@pytest.mark.parametrize(
    ("job", "options", "cause"),
    [
        ("reset", ["-e", "slipway_nodes="], "names no node"),
        ("reset", ["-e", '{"slipway_nodes": [], "awx_job_id": 1}'], "names no node"),
        ("patch", ["-e", '{"slipway_nodes": "", "awx_job_id": 1}'], "names no node"),
        ("patch", ["-e", "slipway_nodes=,"], "names no node"),
        ("reset", ["-e", "node=w1"], "does not narrow a reset"),
        ("upgrade", ["-e", "slipway_trial="], "slipway_trial is empty"),
        ("upgrade", ["-e", "slipway_plan_hash="], "slipway_plan_hash is empty"),
        ("reset", ["--limit", ""], "--limit is empty"),
        ("remove_node", ["-e", "slipway_nodes=w1 cp1"], "belongs to no variable"),
    ],
)
def test_a_slip_is_refused(job, options, cause):
    assert_refused(without_the_lab(job, HOSTS, *options, confirm="kubernetes"), cause)


def test_an_empty_trial_does_not_fall_back_on_the_inventorys_no():
    hosts = {"kube_control_plane": {"hosts": {"cp1": {"slipway_trial": False}}}}
    assert_refused(without_the_lab("upgrade", hosts, "-e", "slipway_trial="), "InvalidVariable", "trial is empty")
    assert "is empty" not in without_the_lab("status", hosts, "-e", "slipway_trial=").output


def test_an_unanswered_survey_question_is_not_set():
    run = without_the_lab("replace", HOSTS, "-e", '{"slipway_nodes": "", "awx_job_id": 1}')
    assert ("names no node" in run.output, "unreachable" in run.output) == (False, True)
