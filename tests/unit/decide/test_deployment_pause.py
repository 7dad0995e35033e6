import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace import deployment_checks as checks


def paused(version, template, note=""):
    machine = {"version": version, "infrastructureRef": {"name": template}}
    return {
        "metadata": {"namespace": "default", "annotations": {checks.OUR_PAUSE: note}},
        "spec": {"paused": True, "template": {"spec": machine}},
    }


@pytest.mark.parametrize(
    ("version", "template", "ours"), [("v1.34.3", "new", True), ("v1.33.4", "new", False), ("v1.34.3", "old", False)]
)
def test_a_pause_is_ours_only_on_the_rollout_that_we_stopped(version, template, ours):
    note = checks.pause_note(paused("v1.34.3", "new"))
    assert checks.is_paused_by_us(paused(version, template, note)) == ours
