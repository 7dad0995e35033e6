import pytest
from ansible_collections.slipway.kube.plugins.module_utils._awx.slicing import refusal

JOB = {"awx_job_id": 7, "awx_job_template_name": "Slipway upgrade"}


def test_a_slice_is_refused():
    assert "job slicing to 1" in refusal({**JOB, "awx_workflow_job_name": "Slipway upgrade"})


@pytest.mark.parametrize("variables", [{}, JOB, {**JOB, "awx_workflow_job_name": "Slipway approved upgrade"}])
def test_a_whole_job_is_not(variables):
    assert refusal(variables) == ""
