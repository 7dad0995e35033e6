from unittest import mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.pools import deployment_rollout
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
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


@pytest.mark.parametrize("machine", [None, {"name": "a", "uid": "1"}])
def test_a_pause_that_came_after_the_plan_stops_the_step(monkeypatch, machine):
    manager = mock.Mock()
    manager.get.return_value = paused("v1.33.4", "old", checks.pause_note(paused("v1.34.3", "new")))
    monkeypatch.setattr(deployment_rollout, "progress_of", mock.Mock())
    with pytest.raises(SlipwayError, match="has been paused"):
        deployment_rollout.roll(mock.MagicMock(), manager, mock.Mock(machine=machine))
    assert not (manager.patch.called or manager.request.called)
