"""Private to slipway.kube. Tells a slice of an AWX job from a whole one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def refusal(variables: Mapping[str, Any]) -> str:
    """Empty unless the job is a slice.

    AWX gives a slice neither its number nor the count. But it runs the slices as a workflow job that has the name of
    their job template, and it gives each job both names.
    """
    template = variables.get("awx_job_template_name")
    if not template or template != variables.get("awx_workflow_job_name"):
        return ""
    return (
        f"This job is a slice of {template}: it sees only some of each cluster's hosts, while other slices work on the"
        " rest. Set the template's job slicing to 1. To spread a fleet over execution nodes, use the playbook"
        " awx_workflow. If nothing is sliced, rename the workflow, which has the name of this job template."
    )
